// The counts and copies that a construct calls for.
//
// The rules are OpenMP's: a block is sent when it is made, comes back when its last reference goes,
// and MAP_ALWAYS overrides both. There is one addition. A record's references are not the
// program's, so they must not cost it a copy that its own clauses would have made; see Reason in
// blocks.h.
//
// A variable's entries are ours or libomptarget's together, since a pointer and its target must be
// known to the same side.
#include "runtime/maps/entries.h"

static bool has(const Item *item, int64_t bits) {
    return item->entry.type & bits;
}

// Where the item's block is looked for.
static Range sought(const Item *item) {
    return range_is_empty(item->range) && item->range.begin ? range_at(item->range.begin, 1)
                                                            : item->range;
}

static Block *block_of(const Construct *construct, const Item *item) {
    return block_touching(construct->device, sought(item));
}

// The block that the item counts in or copies; or null.
static Block *acting_block(const Construct *construct, const Item *item) {
    return item->is_ours && !item->is_lookup && !item->is_implied ? block_of(construct, item)
                                                                  : NULL;
}

// libomptarget would not translate a pointer in its own block to a target that is ours. So that
// block stays borrowed for as long as the target is mapped.
static bool is_counted(const Item *item, const Block *block) {
    return has(item, MAP_ATTACH) ? block->is_borrowed
                                 : !item_is_member(item) || has(item, MAP_POINTER_AND_OBJECT);
}

static Range pointer_of(const Item *item) {
    if (item->descriptor)
        return range_at(item->descriptor, descriptor_size(item->descriptor));
    return has(item, MAP_ATTACH) ? item->range : range_at(item->entry.base, sizeof(void *));
}

static Lent how_much_is_lent(Device *device, Range range) {
    return range_is_empty(range) ? LENT_NOT : fatweld_rt_find_lent(device, &range);
}

static void leave_to_flang(Construct *construct, Item *item) {
    item->range = item_given_range(item);
    item->shape = (Shape){0};
    item->is_root = item->is_deep = false;
    item->is_lookup = !item->entry.size;
    item->entry.mapper = item->entry.size ? item->entry.mapper : NULL;
    for (Item *later = item + 1;
         later < construct->items.items + construct->items.count && item_is_member(later); later++)
        later->is_implied = false;
}

// A guess is no reason to copy more of an array that is there already.
static void settle_guess(Construct *construct, Item *item) {
    Block *block = block_containing(construct->device, item->if_exact);
    if (block && block->reason != REASON_GUESSED) {
        item->range = item->if_exact;
        item->shape.reason = REASON_NAMED;
    } else if (!block && how_much_is_lent(construct->device, item->if_exact) == LENT_WHOLE) {
        leave_to_flang(construct, item);
    }
}

// An entry that tells no type is deep too, if it names a root that has a record.
static void find_by_record(Construct *construct, Item *item) {
    if (item->is_holder || item->is_descriptor || item->is_implied || item->is_lookup ||
        item->number < 0 || item->has_users_mapper || has(item, MAP_ATTACH))
        return;
    const Record *record = fatweld_rt_find_record(construct->device, item->range);
    if (record && !record->shape.strided) {
        item->shape = record->shape;
        item->is_root = item->is_deep = true;
    }
}

// What is on the device already can change what an entry is taken to mean.
static void settle_roots(Construct *construct) {
    Device *device = construct->device;
    list_each (item, &construct->items) {
        if (!item->is_root)
            find_by_record(construct, item);
        else if (!range_is_empty(item->if_exact))
            settle_guess(construct, item);
        if (!item->is_root || item->is_lookup || block_containing(device, item->range))
            continue;
        Lent lent = how_much_is_lent(device, item->range);
        if (lent == LENT_IN_PART ||
            (lent == LENT_NOT && has(item, MAP_PRESENT) && !block_of(construct, item)))
            leave_to_flang(construct, item);
    }
}

// Whether each construct exchanges the range's changes. A clause that names something other than
// the target itself may be for new data, where a dead target was.
static bool is_kept_in_step(const Block *block, Range range) {
    return block->snapshot &&
           (block->reason == REASON_GUESSED || !range_equals(range, block->node.range));
}

static Copy copy_of(const Item *item, Block *block) {
    Range range = range_common(item->range, block->node.range);
    return (Copy){block, range, is_kept_in_step(block, item->range) ? COPY_CHANGES : COPY_ALL};
}

static Record *record_of(const Construct *construct, const Item *item) {
    return item->is_deep ? fatweld_rt_find_record(construct->device, item->range) : NULL;
}

// The first hold after the root's own, which only a record with a root has.
static size_t first_part(const Record *record) {
    return record->node.range.begin != NULL;
}

static void add_holds(Copies *copies, const Record *record, bool is_outward, bool skips_users) {
    list_reserve(copies, record->holds.count);
    for (size_t i = first_part(record); i < record->holds.count; i++) {
        Block *block = held_block(&record->holds.items[i]);
        if (block && !(skips_users && block_has_users(block)))
            list_add(copies, (Copy){block, record->holds.items[i].range,
                                    is_outward && block->reason != REASON_GUESSED ? COPY_ALL
                                                                                  : COPY_CHANGES});
    }
}

static bool touches_ours(const Construct *construct, const Item *item) {
    Device *device = construct->device;
    return block_of(construct, item) ||
           (has(item, MAP_POINTER_AND_OBJECT) &&
            block_touching(device, range_at(item->entry.base, 1))) ||
           (has(item, MAP_ATTACH) && block_touching(device, range_at(item->entry.begin, 1)));
}

static void claim_if_lent(Plan *plan, Range range) {
    if (how_much_is_lent(plan->device, range) != LENT_NOT)
        fatweld_rt_claim(plan, (Claim){.range = range});
}

static void stop_unless_present(const Construct *construct, const Item *item) {
    if (!has(item, MAP_PRESENT) || item->is_descriptor || block_of(construct, item) ||
        how_much_is_lent(construct->device, item->range) != LENT_NOT)
        return;
    fatweld_rt_stop("a clause says that %zu bytes at %p are present on device %d, and they are not",
                    range_size(item->range), (void *)item->range.begin, construct->device->number);
}

static void claim_item(const Construct *construct, Plan *plan, const Item *item) {
    if (item->is_implied)
        return;
    bool is_attachment = has(item, MAP_ATTACH);
    if (is_attachment || has(item, MAP_POINTER_AND_OBJECT)) {
        list_add(&plan->slots, (PlannedSlot){pointer_of(item), is_attachment ? item->entry.begin
                                                                             : item->range.begin});
        if (!item_is_member(item))
            claim_if_lent(plan, pointer_of(item));
    }
    if (is_attachment) {
        claim_if_lent(plan, range_at(item->entry.begin, item->entry.begin != NULL));
    } else if (item->is_lookup) {
        if (has(item, MAP_POINTER_AND_OBJECT))
            claim_if_lent(plan, sought(item));
    } else {
        stop_unless_present(construct, item);
        fatweld_rt_claim(plan, (Claim){item->range, item->shape.reason, item->shape.grain,
                                       has(item, MAP_TO) || item->is_root,
                                       construct->step == STEP_KERNEL});
    }
}

// A procedure's own descriptor would outlive its frame, and hide whatever lies there next. Each
// kernel sends the one that it uses.
static void claim_group(Construct *construct, Plan *plan, size_t group) {
    Items *items = &construct->items;
    bool keeps_temporaries = construct->step == STEP_KERNEL;
    for (size_t i = group; i < items->count && items->items[i].group == group; i++)
        keeps_temporaries |= has(&items->items[i], MAP_RETURN);
    for (size_t i = group; i < items->count && items->items[i].group == group; i++) {
        Item *item = &items->items[i];
        item->is_ours = true;
        item->is_implied |= item->is_temporary && !keeps_temporaries;
        claim_item(construct, plan, item);
    }
}

static bool is_attached_to_ours(const Construct *construct, const Item *item) {
    list_each (other, &construct->items)
        if (other->is_ours && has(other, MAP_ATTACH) &&
            (range_contains(item->range, other->range) ||
             range_contains(item->range, range_at(other->entry.begin, 1))))
            return true;
    return false;
}

static void claim_groups(Construct *construct, Plan *plan) {
    bool has_attachment = false;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        list_each (item, &construct->items) {
            if (item->is_ours || has(item, MAP_LITERAL | MAP_PRIVATE) ||
                !(item->is_root || touches_ours(construct, item) ||
                  (has_attachment && is_attached_to_ours(construct, item))))
                continue;
            claim_group(construct, plan, item->group);
            has_attachment |= has(item, MAP_ATTACH);
            has_grown = true;
        }
    }
}

static void add_entry_copies(const Construct *construct, const Plan *plan, const Item *item,
                             Copies *copies) {
    Block *block = acting_block(construct, item);
    if (!block || item->is_holder || has(item, MAP_ATTACH))
        return;
    Copy copy = copy_of(item, block);
    bool is_always = has(item, MAP_TO) && has(item, MAP_ALWAYS);
    if (is_always || copy.extent == COPY_CHANGES ||
        (has(item, MAP_TO) && block->reason == REASON_ADDED && !block_has_users(block) &&
         !block_is_new(block, plan) && fatweld_rt_host_has_changed(block, copy.range)))
        list_add(copies, copy);
    if (is_always && item->is_deep)
        add_holds(copies, record_of(construct, item), true, false);
    if (is_always && item->is_deep && construct->loose)
        add_holds(copies, construct->loose, true, false);
}

static void send_for_entry(Construct *construct, const Plan *plan) {
    Copies copies = {0};
    list_each (item, &construct->items)
        add_entry_copies(construct, plan, item, &copies);
    size_t kept = 0;
    list_each (copy, &copies)
        if (!block_is_new(copy->block, plan))
            copies.items[kept++] = *copy;
    copies.count = kept;
    fatweld_rt_send(construct->device, &copies);
}

static void count_entry(Construct *construct, Item *item) {
    Block *block = acting_block(construct, item);
    if (block && is_counted(item, block)) {
        block->users++;
        block->pinned += has(item, MAP_HOLD);
    }
    if (block && item->is_deep) {
        record_of(construct, item)->count++;
        block->roots++;
    }
    block = item->is_ours ? block_of(construct, item) : NULL;
    char *base = item->entry.base;
    if (item->is_ours && has(item, MAP_POINTER_AND_OBJECT))
        base = *(char **)base;
    item->on_device = block ? block_address(block, base) : base;
    if (!block && item->is_lookup && !has(item, MAP_POINTER_AND_OBJECT))
        item->is_ours = false;
}

void fatweld_rt_enter(Construct *construct) {
    Review review = {.plan.device = construct->device,
                     .is_for_kernel = construct->step == STEP_KERNEL,
                     .is_for_entry = construct->step == STEP_ENTER};
    settle_roots(construct);
    list_each (item, &construct->items)
        if (item->is_deep) {
            fatweld_rt_review_root(&review, item->range, &item->shape);
            review.needs_sending |= has(item, MAP_TO) || !item->shape.declared_size;
        }
    if (review.is_for_kernel)
        construct->loose = fatweld_rt_review_loose(&review);
    fatweld_rt_claim_findings(&review);
    claim_groups(construct, &review.plan);
    fatweld_rt_finish_review(&review);
    send_for_entry(construct, &review.plan);
    list_each (item, &construct->items)
        count_entry(construct, item);
    fatweld_rt_end_plan(&review.plan);
}

// For an exit or an update, in which each entry stands alone.
static void find_ours(Construct *construct) {
    Device *device = construct->device;
    settle_roots(construct);
    const Item *root = NULL;
    list_each (item, &construct->items) {
        root = item->is_deep ? item : root;
        if (item->is_implied && root) {
            item->is_ours = root->is_ours;
            item->entry.mapper = root->entry.mapper ? item->entry.mapper : NULL;
            continue;
        }
        Block *block = block_of(construct, item);
        item->is_ours = block && (!block->is_borrowed || construct->step == STEP_UPDATE ||
                                  range_contains(block->node.range, item->range));
        if (item->is_ours || !item->is_root)
            continue;
        if (how_much_is_lent(device, item->range) == LENT_NOT) {
            item->entry.mapper = NULL;
        } else if (!item->entry.mapper && item->shape.reason == REASON_NAMED) {
            item->entry.begin = item->range.begin;
            item->entry.size = (int64_t)range_size(item->range);
        }
    }
}

// Brings up to date the records that are about to be replayed.
static void review_for_copies(Construct *construct, Review *review) {
    *review = (Review){.plan.device = construct->device, .needs_sending = true, .only_looks = true};
    list_each (item, &construct->items)
        if (item->is_deep && acting_block(construct, item) &&
            (construct->step == STEP_UPDATE || (has(item, MAP_FROM) && record_of(construct, item))))
            fatweld_rt_review_root(review, item->range, &item->shape);
    fatweld_rt_claim_findings(review);
    fatweld_rt_finish_review(review);
    fatweld_rt_end_plan(&review->plan);
}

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
        add_holds(&leaving->copies, record, false, false);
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
        find_ours(construct);
        review_for_copies(construct, &(Review){0});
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

// Between our blocks there may be memory of libomptarget's.
static void add_update_copies(Construct *construct, const Item *item, Copies *copies) {
    Device *device = construct->device;
    for (Range rest = item->range; !range_is_empty(rest);) {
        Block *block = block_touching(device, rest);
        Range gap = {rest.begin, block ? block->node.range.begin : rest.end};
        if (!range_is_empty(gap))
            fatweld_rt_update_lent(device, gap, item->entry.type & (MAP_TO | MAP_FROM));
        if (block)
            list_add(copies, copy_of(item, block));
        rest.begin = block ? block->node.range.end : rest.end;
    }
    // A component that the program has mapped by name is also for it to update.
    if (item->is_deep)
        add_holds(copies, record_of(construct, item), has(item, MAP_TO), true);
}

void fatweld_rt_update(Construct *construct) {
    Device *device = construct->device;
    Copies outward = {0}, back = {0};
    find_ours(construct);
    review_for_copies(construct, &(Review){0});
    list_each (item, &construct->items)
        if (acting_block(construct, item) && !item->is_holder && has(item, MAP_TO | MAP_FROM))
            add_update_copies(construct, item, has(item, MAP_TO) ? &outward : &back);
    fatweld_rt_send(device, &outward);
    fatweld_rt_fetch(device, &back);
    list_each (item, &construct->items) {
        Record *record = item->is_ours ? record_of(construct, item) : NULL;
        if (record && !record->count) {
            fatweld_rt_end_record(device, record);
            fatweld_rt_free_record(device, record);
        }
    }
}
