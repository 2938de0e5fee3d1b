// Moves the bytes of blocks.
//
// What goes out is staged, so that its slots can be translated. What comes back is staged too, so
// that the host's descriptors are never written. Neighbours in a slab travel together, in one call
// of the driver.
#include "runtime/maps/blocks.h"

enum {
    HASHED_PIECE = 1 << 16,
    LARGEST_DESCRIPTOR =
        sizeof(Descriptor) + FORTRAN_MAX_RANK * sizeof(Dimension) + FORTRAN_ADDENDUM_SIZE,
};

static void copy_between(int to_device, void *to, int from_device, const void *from, size_t size) {
    if (TABLE_FUNCTION(omp_target_memcpy)(to, from, size, 0, 0, to_device, from_device) != 0)
        fatweld_rt_stop("cannot copy %zu bytes of a mapped object from device %d to device %d",
                        size, from_device, to_device);
}

void fatweld_rt_put(const Device *device, char *to, const void *from, size_t size) {
    copy_between(device->number, to, TABLE_FUNCTION(omp_get_initial_device)(), from, size);
}

void fatweld_rt_get(const Device *device, void *to, const char *from, size_t size) {
    copy_between(TABLE_FUNCTION(omp_get_initial_device)(), to, device->number, from, size);
}

// The number of the first slot that ends after the address.
static size_t slot_after(const Block *block, const char *address) {
    size_t low = 0, high = block->slots.count;
    if (!high || block->slots.items[high - 1].place.end <= address)
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (block->slots.items[middle].place.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The slot of that number, if it starts before the address.
static Slot *slot_before(const Block *block, size_t number, const char *address) {
    Slot *slot = number < block->slots.count ? &block->slots.items[number] : NULL;
    return slot && slot->place.begin < address ? slot : NULL;
}

// Slots that it overlaps are of an object that is no longer there.
static Slot *insert_slot(Block *block, size_t number, Range place) {
    size_t end = number;
    while (slot_before(block, end, place.end))
        end++;
    list_reserve(&block->slots, 1);
    Slot *slots = block->slots.items;
    if (end < block->slots.count)
        memmove(&slots[number + 1], &slots[end], (block->slots.count - end) * sizeof(Slot));
    block->slots.count += number + 1 - end;
    slots[number] = (Slot){.place = place};
    return &slots[number];
}

static uint64_t hash_of_slot(const Slot *slot) {
    return fatweld_rt_hash(slot->place) | 1;
}

Slot *fatweld_rt_add_slot(Block *block, PlannedSlot planned) {
    size_t number = slot_after(block, planned.place.begin);
    Slot *slot = slot_before(block, number, planned.place.end);
    // An entry may name a descriptor by its first word alone.
    if (!slot || slot->place.begin != planned.place.begin ||
        (slot->place.end != planned.place.end && range_size(planned.place) != sizeof(void *)))
        slot = insert_slot(block, number, planned.place);
    if (planned.anchor)
        slot->anchor = planned.anchor;
    return slot;
}

// Writes what the device should have in the slot, and notes that it has.
static void translate(Device *device, Slot *slot, char *out) {
    union {
        Descriptor descriptor;
        char bytes[LARGEST_DESCRIPTOR];
    } copy;
    size_t size = range_size(slot->place);
    memcpy(&copy, slot->place.begin, size);
    char *data = copy.descriptor.data;
    Range target = range_at(data, 1);
    if (is_descriptor(&copy, size))
        target = descriptor_span(&copy.descriptor);
    else if (size == sizeof(void *) && slot->anchor >= data) // C's, which has no bounds
        target.end = slot->anchor + 1;
    Block *block = NULL;
    if (data && slot->anchor >= target.begin && slot->anchor < target.end)
        block = block_touching(device, range_at(slot->anchor, 1));
    if (data && !block) {
        block = block_touching(device, target);
        slot->anchor = block ? range_common(target, block->node.range).begin : NULL;
    }
    slot->anchor = block ? slot->anchor : NULL;
    slot->hash = fatweld_rt_hash(range_at(&copy, size)) | 1;
    slot->address = copy.descriptor.data = block ? block_address(block, data) : data;
    memcpy(out, &copy, size);
}

void fatweld_rt_refresh_slot(Device *device, Block *block, Slot *slot) {
    char bytes[LARGEST_DESCRIPTOR], *on_device = block_address(block, slot->place.begin);
    Slot before = *slot;
    translate(device, slot, bytes);
    if (slot->hash == before.hash && slot->address == before.address)
        return;
    if (block->is_borrowed && !before.hash)
        fatweld_rt_get(device, (void *)&slot->lenders, on_device, sizeof slot->lenders);
    fatweld_rt_put(device, on_device, bytes, range_size(slot->place));
    // A change of the address alone follows from a block's coming or going, which its holders know.
    if (slot->hash != before.hash && block->holds && !block->is_planned)
        block_has_moved(device, block);
}

static Range piece_of(const Block *block, size_t number) {
    return range_common(block->node.range,
                        range_at(block->node.range.begin + number * HASHED_PIECE, HASHED_PIECE));
}

static size_t piece_at(const Block *block, const char *address) {
    return ((uintptr_t)address - (uintptr_t)block->node.range.begin) / HASHED_PIECE;
}

bool fatweld_rt_host_has_changed(const Block *block, Range range) {
    if (!block->hashes)
        return block->is_borrowed;
    for (size_t i = piece_at(block, range.begin); i <= piece_at(block, range.end - 1); i++)
        if (block->hashes[i] != fatweld_rt_hash(piece_of(block, i)))
            return true;
    return false;
}

static char *snapshot_at(const Block *block, const char *address) {
    return block->snapshot + ((uintptr_t)address - (uintptr_t)block->node.range.begin);
}

// Notes that host and device have the same bytes.
static void note_agreement(Block *block, Range range) {
    if (block->reason != REASON_ADDED || block->is_brief)
        return;
    if (!block->hashes)
        block->hashes =
            fatweld_rt_zeroed((piece_at(block, block->node.range.end - 1) + 1) * sizeof(uint64_t));
    for (size_t i = piece_at(block, range.begin); i <= piece_at(block, range.end - 1); i++)
        block->hashes[i] = fatweld_rt_hash(piece_of(block, i));
}

static size_t equal_bytes(const char *a, const char *b, size_t size) {
    size_t count = 0;
    while (count + sizeof(uint64_t) <= size && memcmp(a + count, b + count, sizeof(uint64_t)) == 0)
        count += sizeof(uint64_t);
    while (count < size && a[count] == b[count])
        count++;
    return count;
}

// Copies the elements that differ from the snapshot, or with no destination only looks for one.
static bool copy_changes(const Block *block, Range range, char *to, const char *from) {
    char *snapshot = snapshot_at(block, range.begin);
    size_t size = range_size(range), offset = (size_t)(snapshot - block->snapshot), done = 0;
    for (size_t at; (at = done + equal_bytes(from + done, snapshot + done, size - done)) < size;) {
        if (!to)
            return true;
        size_t inside = (offset + at) % block->grain, first = at > inside ? at - inside : 0;
        done = at + (block->grain - inside) < size ? at + (block->grain - inside) : size;
        memcpy(to + first, from + first, done - first);
        memcpy(snapshot + first, from + first, done - first);
    }
    return done;
}

static bool takes_only_changes(const Copy *copy) {
    return copy->extent == COPY_CHANGES && copy->block->snapshot;
}

// Copies all but the slots, between two buffers that stand for the copy's range. Returns whether
// there is anything to copy; `to` may be null to ask only that.
static bool copy_data(const Copy *copy, char *to, const char *from) {
    const Block *block = copy->block;
    bool has_any = false;
    Range rest = copy->range;
    for (size_t number = slot_after(block, rest.begin); !range_is_empty(rest); number++) {
        const Slot *slot = slot_before(block, number, rest.end);
        Range data = {rest.begin, slot ? slot->place.begin : rest.end};
        rest.begin = slot ? slot->place.end : rest.end;
        if (range_is_empty(data))
            continue;
        size_t offset = (uintptr_t)data.begin - (uintptr_t)copy->range.begin;
        if (takes_only_changes(copy)) {
            has_any |= copy_changes(block, data, to ? to + offset : NULL, from + offset);
            continue;
        }
        if (!to)
            return true;
        has_any = true;
        memcpy(to + offset, from + offset, range_size(data));
        if (block->snapshot)
            memcpy(snapshot_at(block, data.begin), to + offset, range_size(data));
    }
    return has_any;
}

static void refresh_slots(Device *device, const Copy *copy) {
    Slot *slot;
    for (size_t number = slot_after(copy->block, copy->range.begin);
         (slot = slot_before(copy->block, number, copy->range.end)); number++)
        fatweld_rt_refresh_slot(device, copy->block, slot);
}

// The device may have changes of its own between the host's, so its bytes make a round trip.
static void send_changes(Device *device, const Copy *copy) {
    size_t size = range_size(copy->range);
    char *on_device = block_address(copy->block, copy->range.begin),
         *buffer = fatweld_rt_resize(NULL, size);
    fatweld_rt_wait_for_kernels(device);
    fatweld_rt_get(device, buffer, on_device, size);
    copy_data(copy, buffer, copy->range.begin);
    fatweld_rt_put(device, on_device, buffer, size);
    free(buffer);
}

static void stage(Device *device, const Copy *copy, char *out) {
    Block *block = copy->block;
    copy_data(copy, out, copy->range.begin);
    Slot *slot;
    for (size_t number = slot_after(block, copy->range.begin);
         (slot = slot_before(block, number, copy->range.end)); number++) {
        if (slot->hash && slot->hash != hash_of_slot(slot) && block->holds)
            block_has_moved(device, block);
        translate(device, slot, out + (slot->place.begin - copy->range.begin));
    }
}

// flang names a descriptor in pieces.
static void widen_to_slots(Copy *copy) {
    const Block *block = copy->block;
    const Slot *first = slot_before(block, slot_after(block, copy->range.begin), copy->range.end),
               *last = slot_before(block, slot_after(block, copy->range.end - 1), copy->range.end);
    copy->range = first ? range_around(copy->range, first->place) : copy->range;
    copy->range = last ? range_around(copy->range, last->place) : copy->range;
}

static bool is_whole(const Copy *copy) {
    return range_equals(copy->range, copy->block->node.range);
}

// Drops what is copied already, or would be copied to or from memory that is gone.
static void sift(Device *device, Copies *copies) {
    uint64_t visit = ++device->clock;
    size_t kept = 0;
    list_each (copy, copies) {
        Block *block = copy->block;
        if (block->visit == visit || range_is_empty(copy->range) ||
            (block->reason >= REASON_POINTED_AT &&
             !fatweld_rt_is_readable(&device->readable, copy->range)))
            continue;
        if (is_whole(copy) && !takes_only_changes(copy))
            block->visit = visit;
        copies->items[kept++] = *copy;
    }
    copies->count = kept;
}

// The last of the copies from the first on that lie side by side on the device.
static const Copy *end_of_run(const Copy *first, const Copies *copies) {
    const Copy *last = first;
    while (last + 1 < copies->items + copies->count && is_whole(last) && is_whole(last + 1) &&
           last->block->slab && last[1].block->slab == last->block->slab &&
           last[1].block->place_in_slab == last->block->place_in_slab + 1)
        last++;
    return last;
}

static void transfer_run(Device *device, const Copy *first, const Copy *last, bool is_outward) {
    char *start = block_address(first->block, first->range.begin);
    size_t size = (size_t)(block_address(last->block, last->range.end) - start);
    const Block *block = first->block;
    bool is_staged = first != last || block->snapshot ||
                     slot_before(block, slot_after(block, first->range.begin), first->range.end);
    char *buffer = is_staged ? fatweld_rt_zeroed(size) : first->range.begin;
    if (!is_outward)
        fatweld_rt_get(device, buffer, start, size);
    for (const Copy *copy = first; copy <= last; copy++) {
        char *staged = buffer + (block_address(copy->block, copy->range.begin) - start);
        if (is_staged && is_outward)
            stage(device, copy, staged);
        else if (is_staged)
            copy_data(copy, copy->range.begin, staged);
        note_agreement(copy->block, copy->range);
    }
    if (is_outward)
        fatweld_rt_put(device, start, buffer, size);
    if (is_staged)
        free(buffer);
}

static void transfer(Device *device, Copies *copies, bool is_outward) {
    for (size_t i = 0; i < copies->count;) {
        const Copy *first = &copies->items[i], *last = end_of_run(first, copies);
        transfer_run(device, first, last, is_outward);
        i += (size_t)(last - first) + 1;
    }
    free(copies->items);
    *copies = (Copies){0};
}

// Returns whether the copy still has to be made whole.
static bool prepare_sending(Device *device, Copy *copy) {
    Block *block = copy->block;
    bool has_data = copy_data(copy, NULL, copy->range.begin),
         is_sent_whole = block->is_planned || (has_data && !takes_only_changes(copy));
    if (!is_sent_whole || block->is_borrowed)
        refresh_slots(device, copy);
    if (!is_sent_whole && has_data)
        send_changes(device, copy);
    widen_to_slots(copy);
    return is_sent_whole;
}

void fatweld_rt_send(Device *device, Copies *copies) {
    sift(device, copies);
    size_t kept = 0;
    list_each (copy, copies)
        if (prepare_sending(device, copy))
            copies->items[kept++] = *copy;
    copies->count = kept;
    transfer(device, copies, true);
}

void fatweld_rt_fetch(Device *device, Copies *copies) {
    sift(device, copies);
    size_t kept = 0;
    // A copy of nothing but descriptors matters only as a link between its neighbours.
    list_each (copy, copies)
        if (copy_data(&(Copy){copy->block, copy->range, COPY_ALL}, NULL, copy->range.begin) ||
            (kept && is_whole(copy) && copies->items[kept - 1].block->slab == copy->block->slab))
            copies->items[kept++] = *copy;
    copies->count = kept;
    transfer(device, copies, false);
}
