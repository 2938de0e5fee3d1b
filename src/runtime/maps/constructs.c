// The steps that entries, exits and updates share, and the update, which needs little else.
#include "runtime/maps/constructs.h"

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
void fatweld_rt_settle_roots(Construct *construct) {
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

void fatweld_rt_add_holds(Copies *copies, const Record *record, bool is_outward, bool skips_users) {
    list_reserve(copies, record->holds.count);
    for (size_t i = first_part(record); i < record->holds.count; i++) {
        Block *block = held_block(&record->holds.items[i]);
        if (block && !(skips_users && block_has_users(block)))
            list_add(copies,
                     (Copy){block, record->holds.items[i].range,
                            is_outward && (block->reason != REASON_GUESSED || block->has_grown)
                                ? COPY_ALL
                                : COPY_CHANGES});
    }
}

// For an exit or an update, in which each entry stands alone.
void fatweld_rt_find_ours(Construct *construct) {
    Device *device = construct->device;
    fatweld_rt_settle_roots(construct);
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
void fatweld_rt_review_for_copies(Construct *construct) {
    Review review = {.plan.device = construct->device, .needs_sending = true, .only_looks = true};
    list_each (item, &construct->items)
        if (item->is_deep && acting_block(construct, item) &&
            (construct->step == STEP_UPDATE || (has(item, MAP_FROM) && record_of(construct, item))))
            fatweld_rt_review_root(&review, item->range, &item->shape);
    fatweld_rt_claim_findings(&review);
    fatweld_rt_finish_review(&review);
    fatweld_rt_end_plan(&review.plan);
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
        fatweld_rt_add_holds(copies, record_of(construct, item), has(item, MAP_TO), true);
}

void fatweld_rt_update(Construct *construct) {
    Device *device = construct->device;
    Copies outward = {0}, back = {0};
    fatweld_rt_find_ours(construct);
    fatweld_rt_review_for_copies(construct);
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
