// The end of a construct. All its references go first, then whatever is owed is copied back, and
// only then are blocks freed. So the order of the list does not matter.
#include "runtime/maps/constructs.h"

typedef struct {
    Record *record;
    bool is_wanted, is_asked_for;
} Ending;

// The end of a construct, from when its references go until its blocks do.
typedef struct {
    Construct *construct;
    LIST(Ending) endings;
    LIST(Hold) released; // blocks that lost a user; the range is set for one that is deleted
    Copies copies;
} Exit;

// `target exit data map(from:)`, or the like. The end of a `tofrom` region does not count, since
// procedures wrap those around data that may be resident.
static bool asks_for_data(const Construct *construct, const Item *item) {
    return construct->step == STEP_EXIT && has(item, MAP_FROM) && !has(item, MAP_TO) &&
           !item->is_holder;
}

static void end_record(Exit *leaving, Record *record, const Item *item) {
    bool is_wanted = has(item, MAP_FROM) && !item->is_holder;
    fatweld_rt_end_record(leaving->construct->device, record);
    list_add(&leaving->endings,
             (Ending){record, is_wanted, asks_for_data(leaving->construct, item)});
}

static void end_records_in(Exit *leaving, Block *block, const Item *item) {
    Tree *records = &leaving->construct->device->records;
    Range range = block->node.range;
    for (Node *node; block->roots &&
                     (node = fatweld_rt_tree_from(records, (Range){NULL, range.begin + 1})) &&
                     node->range.end <= range.end;)
        end_record(leaving, (Record *)node, item);
    block->roots = 0;
}

static void release_root(Exit *leaving, const Item *item) {
    Block *block = acting_block(leaving->construct, item);
    Record *record = block ? record_of(leaving->construct, item) : NULL;
    if (!record)
        return;
    if (has(item, MAP_FROM) && has(item, MAP_ALWAYS))
        fatweld_rt_add_holds(&leaving->copies, record, false, false);
    block->roots--;
    Record *ended = !--record->count                        ? record
                    : leaving->construct->step == STEP_EXIT ? fatweld_rt_split_record(record)
                                                            : NULL;
    if (ended)
        end_record(leaving, ended, item);
}

// A clause on a component comes with an entry for its holder, which must not end the holder's own.
static void release_user(Exit *leaving, const Item *item) {
    Block *block = acting_block(leaving->construct, item);
    if (!block || !is_counted(item, block))
        return;
    block->pinned -= has(item, MAP_HOLD) && block->pinned;
    uint32_t floor = item->is_holder && block->roots > block->pinned ? block->roots : block->pinned;
    bool deletes = has(item, MAP_DELETE) && !(item->is_holder && block->roots);
    if (block->users > floor) {
        block->users = has(item, MAP_DELETE) ? floor : block->users - 1;
    } else if (block->is_borrowed && !block->users && !has(item, MAP_ATTACH)) {
        block->has_lenders_user = false;
        block->lenders_exits += !deletes;
    }
    block->has_lenders_user &= !deletes;
    if (!block->users)
        end_records_in(leaving, block, item);
    block->holds++;
    block->leaving++;
    list_add(&leaving->released,
             (Hold){block, .range = deletes && !block->users &&
                                            range_contains(item->range, block->node.range)
                                        ? block->node.range
                                        : (Range){0}});
}

static void fetch_if_last(Exit *leaving, Copy copy, bool is_asked_for) {
    Block *block = copy.block;
    bool is_last = !block->users && block->holds == block->leaving;
    if ((is_asked_for && !block_has_users(block)) || (is_last && !block->is_borrowed))
        list_add(&leaving->copies, copy);
    else if (is_last)
        block->is_owed = true;
}

static void add_exit_copy(Exit *leaving, const Item *item) {
    Block *block = acting_block(leaving->construct, item);
    if (!block || !has(item, MAP_FROM))
        return;
    Copy copy = copy_of(item, block);
    if (item->is_holder && item->is_root) // only as much as flang would have copied
        copy.range =
            range_common(copy.range, range_at(item->range.begin, (size_t)item->entry.size));
    if (!item->is_holder && (has(item, MAP_ALWAYS) || copy.extent == COPY_CHANGES))
        list_add(&leaving->copies, copy);
    else
        fetch_if_last(leaving, copy,
                      asks_for_data(leaving->construct, item) ||
                          (block->reason == REASON_ADDED && !item->is_holder));
}

static void add_ending_copies(Exit *leaving, const Ending *ending) {
    const Record *record = ending->record;
    // A root that another clause keeps on the device keeps its components there too.
    const Block *root =
        first_part(record) && record->holds.count ? held_block(record->holds.items) : NULL;
    bool is_asked_for = ending->is_asked_for && root && !block_has_users(root);
    list_reserve(&leaving->copies, record->holds.count);
    for (size_t i = first_part(record); i < record->holds.count; i++) {
        Copy copy = {held_block(&record->holds.items[i]), record->holds.items[i].range,
                     COPY_CHANGES};
        if (copy.block && copy.block->reason == REASON_GUESSED &&
            (ending->is_wanted || record == leaving->construct->loose))
            list_add(&leaving->copies, copy);
        else if (copy.block && ending->is_wanted)
            fetch_if_last(leaving, copy, is_asked_for && copy.block->reason < REASON_POINTED_AT);
    }
}

// Ends references of libomptarget's from before the block was borrowed. If that took ours too, the
// memory is gone.
static void pass_on_exits(Device *device, Block *block, bool deletes) {
    Range range = block->node.range;
    for (; block->lenders_exits; block->lenders_exits--)
        fatweld_rt_release_lent(device, range, 0);
    if (deletes)
        fatweld_rt_release_lent(device, range, MAP_DELETE);
    if (how_much_is_lent(device, range) == LENT_NOT)
        fatweld_rt_remove_block(device, block);
}

static void finish_exit(Exit *leaving) {
    Device *device = leaving->construct->device;
    list_each (ending, &leaving->endings)
        fatweld_rt_free_record(device, ending->record);
    list_each (released, &leaving->released) {
        Block *block = released->block;
        bool deletes = released->range.begin;
        if (!block->is_gone && block->is_borrowed && (deletes || block->lenders_exits))
            pass_on_exits(device, block, deletes);
        if (!block->is_gone && deletes && !block->is_borrowed && block->holds > block->leaving) {
            fatweld_rt_wait_for_kernels(device);
            fatweld_rt_remove_block(device, block);
        }
        block->holds--;
        block->leaving--;
        fatweld_rt_collect_block(device, block);
    }
    free(leaving->endings.items);
    free(leaving->released.items);
}

void fatweld_rt_exit(Construct *construct) {
    Exit leaving = {.construct = construct};
    if (construct->step != STEP_KERNEL) {
        fatweld_rt_find_ours(construct);
        fatweld_rt_review_for_copies(construct);
    }
    if (construct->loose) {
        fatweld_rt_end_record(construct->device, construct->loose);
        bool is_wanted = false;
        list_each (item, &construct->items)
            is_wanted |= item->is_deep && has(item, MAP_FROM);
        list_add(&leaving.endings, (Ending){construct->loose, .is_wanted = is_wanted});
    }
    list_each (item, &construct->items)
        release_root(&leaving, item);
    list_each (item, &construct->items)
        release_user(&leaving, item);
    list_each (item, &construct->items)
        add_exit_copy(&leaving, item);
    list_each (ending, &leaving.endings)
        add_ending_copies(&leaving, ending);
    fatweld_rt_fetch(construct->device, &leaving.copies);
    finish_exit(&leaving);
}
