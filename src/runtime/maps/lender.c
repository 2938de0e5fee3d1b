// The memory that libomptarget has mapped itself. A root that leads there *borrows* it: the block
// holds one of libomptarget's references, and uses libomptarget's copy on the device.
//
// libomptarget answers only about single bytes, so it cannot say that it has something inside a
// range. The entries that it was seen to map are therefore noted too.
#include "runtime/maps/blocks.h"

static bool has_byte(const Device *device, const char *address) {
    return REAL(omp_target_is_present)(address, device->number);
}

static char *address_of(const Device *device, const char *address) {
    return REAL(omp_get_mapped_ptr)(address, device->number);
}

static void call(__tgt_target_data_begin_mapper_type *function, const Device *device, Range range,
                 int64_t type) {
    char *base = range.begin;
    int64_t size = (int64_t)range_size(range);
    function(device->place, device->number, 1, &base, &range.begin, &size, &type, NULL, NULL);
}

// With unified memory, a map leaves no trace. No call tells that more directly.
bool fatweld_rt_is_unified(Device *device) {
    if (!device->is_known) {
        Range sample = range_at(&device->is_unified, 1);
        call(REAL(__tgt_target_data_begin_mapper), device, sample, 0);
        device->is_unified = !has_byte(device, sample.begin);
        call(REAL(__tgt_target_data_end_mapper), device, sample, 0);
        device->is_known = true;
    }
    return device->is_unified;
}

Lent fatweld_rt_find_lent(Device *device, Range *range) {
    char *last = range->end - 1;
    bool has_first = has_byte(device, range->begin), has_last = has_byte(device, last);
    if (has_first && has_last &&
        address_of(device, last) - address_of(device, range->begin) == last - range->begin)
        return LENT_WHOLE;
    Range rest = *range;
    for (Node *note; (note = tree_overlap(&device->lent, rest)); rest.begin = note->range.end) {
        Range part = range_common(*range, note->range);
        if (has_byte(device, part.begin)) {
            *range = part;
            return LENT_IN_PART;
        }
    }
    if (!has_first && !has_last)
        return LENT_NOT;
    *range = range_at(has_first ? range->begin : last, 1);
    return LENT_IN_PART;
}

void fatweld_rt_note_lent(Device *device, Range range) {
    for (Node *note; (note = tree_overlap(&device->lent, range));) {
        if (has_byte(device, note->range.begin) && has_byte(device, note->range.end - 1) &&
            !(range_contains(range, note->range) && !range_equals(range, note->range)))
            return;
        fatweld_rt_tree_remove(&device->lent, note);
        free(note);
    }
    if (range_is_empty(range) || !has_byte(device, range.begin) || !has_byte(device, range.end - 1))
        return;
    Node *note = fatweld_rt_zeroed(sizeof *note);
    note->range = range;
    fatweld_rt_tree_add(&device->lent, note);
}

// MAP_TO matters only if another thread has just unmapped it.
void fatweld_rt_borrow(Device *device, Block *block) {
    call(REAL(__tgt_target_data_begin_mapper), device, block->node.range, MAP_TO | MAP_IMPLICIT);
    block->on_device = address_of(device, block->node.range.begin);
}

void fatweld_rt_release_lent(Device *device, Range range, int64_t type) {
    call(REAL(__tgt_target_data_end_mapper), device, range, type | MAP_IMPLICIT);
    fatweld_rt_note_lent(device, range);
}

// libomptarget will copy the slots back like any other bytes, so our addresses must not stay.
void fatweld_rt_give_back(Device *device, Block *block) {
    Range range = block->node.range;
    if (!has_byte(device, range.begin))
        return;
    list_each (slot, &block->slots)
        if (slot->hash && slot->address != slot->lenders)
            fatweld_rt_put(device, block_address(block, slot->place.begin),
                           (const void *)&slot->lenders, sizeof slot->lenders);
    fatweld_rt_release_lent(device, range, block->is_owed ? MAP_FROM : 0);
}

void fatweld_rt_update_lent(Device *device, Range range, int64_t type) {
    call(REAL(__tgt_target_data_update_mapper), device, range, type);
}
