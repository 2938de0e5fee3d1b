// The counts and copies that a construct calls for.
//
// The rules are OpenMP's: a block is sent when it is made, comes back when its last reference goes,
// and MAP_ALWAYS overrides both. There is one addition. A record's references are not the
// program's, so they must not cost it a copy that its own clauses would have made; see Reason in
// blocks.h.
//
// A variable's entries are ours or libomptarget's together, since a pointer and its target must be
// known to the same side.
#pragma once

#include "runtime/maps/entries.h"

typedef enum {
    STEP_ENTER,
    STEP_EXIT,
    STEP_UPDATE,
    STEP_KERNEL, // which enters, runs and exits with one list
} MapStep;

typedef struct {
    Device *device;
    MapStep step;
    Items items;
    Record *loose; // what a kernel has for its roots' loose leads; or null
} Construct;

#pragma GCC visibility push(hidden)

// Each sets is_ours in the items that libomptarget must not map.
void fatweld_rt_enter(Construct *construct);
void fatweld_rt_exit(Construct *construct);
void fatweld_rt_update(Construct *construct);

// constructs.c: the steps that those share.
void fatweld_rt_settle_roots(Construct *construct);
void fatweld_rt_find_ours(Construct *construct);
void fatweld_rt_review_for_copies(Construct *construct);
void fatweld_rt_add_holds(Copies *copies, const Record *record, bool is_outward, bool skips_users);

#pragma GCC visibility pop

static inline bool has(const Item *item, int64_t bits) {
    return item->entry.type & bits;
}

// Where the item's block is looked for.
static inline Range sought(const Item *item) {
    return range_is_empty(item->range) && item->range.begin ? range_at(item->range.begin, 1)
                                                            : item->range;
}

static inline Block *block_of(const Construct *construct, const Item *item) {
    return block_touching(construct->device, sought(item));
}

// The block that the item counts in or copies; or null.
static inline Block *acting_block(const Construct *construct, const Item *item) {
    return item->is_ours && !item->is_lookup && !item->is_implied ? block_of(construct, item)
                                                                  : NULL;
}

// libomptarget would not translate a pointer in its own block to a target that is ours. So that
// block stays borrowed for as long as the target is mapped.
static inline bool is_counted(const Item *item, const Block *block) {
    return has(item, MAP_ATTACH) ? block->is_borrowed
                                 : !item_is_member(item) || has(item, MAP_POINTER_AND_OBJECT);
}

static inline Lent how_much_is_lent(Device *device, Range range) {
    return range_is_empty(range) ? LENT_NOT : fatweld_rt_find_lent(device, &range);
}

// Whether each construct exchanges the range's changes. A clause that names something other than
// the target itself may be for new data, where a dead target was.
static inline bool is_kept_in_step(const Block *block, Range range) {
    return block->snapshot &&
           (block->reason == REASON_GUESSED || !range_equals(range, block->node.range));
}

static inline Copy copy_of(const Item *item, Block *block) {
    Range range = range_common(item->range, block->node.range);
    return (Copy){block, range, is_kept_in_step(block, item->range) ? COPY_CHANGES : COPY_ALL};
}

static inline Record *record_of(const Construct *construct, const Item *item) {
    return item->is_deep ? fatweld_rt_find_record(construct->device, item->range) : NULL;
}

// The first hold after the root's own, which only a record with a root has.
static inline size_t first_part(const Record *record) {
    return record->node.range.begin != NULL;
}
