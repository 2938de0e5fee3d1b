// Plans, makes and frees blocks.
//
// A claim enters the tree at once as a planned block, with no memory yet, and swallows whatever it
// overlaps. Carrying out the plan then gives all small blocks one allocation, so that one copy
// sends them. A block that was already on the device and is swallowed is *outgrown*: its bytes move
// into its successor, and every slot that pointed into it is rewritten.
#include "runtime/maps/blocks.h"

#include <sched.h>

#pragma weak sched_yield

enum {
    SMALL_BLOCK = 4096,
    ALIGNMENT = 16, // a block keeps its host address's remainder
    // A larger target of a pointer that flang follows is copied as flang would have copied it.
    LARGEST_SNAPSHOT = 1 << 20,
};

// Holds the lock meanwhile, which a kernel does not need in order to finish.
void fatweld_rt_wait_for_kernels(Device *device) {
    while (device->running)
        sched_yield();
}

static void take_out(Device *device, Block *block) {
    fatweld_rt_tree_remove(&device->blocks, &block->node);
    device->block_count--;
    block->is_gone = true;
}

static void swallow(Plan *plan, Block *block, Block *other) {
    if (!range_contains(block->node.range, other->node.range)) {
        block->reason = other->reason > block->reason ? other->reason : block->reason;
        block->grain = 1;
        block->node.range = range_around(block->node.range, other->node.range);
    }
    block->needs_sending |= other->needs_sending;
    block->is_brief &= other->is_brief;
    take_out(plan->device, other);
    if (!other->is_planned)
        list_add(&plan->outgrown, other);
    // Whatever keeps the old part there will keep the rest too, and must not hold back its copies.
    if (!other->is_planned || other->has_grown) {
        block->has_grown = block->needs_sending = true;
        block->reason = REASON_GUESSED;
    }
}

static bool touches_other_kind(Device *device, Range range, bool is_borrowed) {
    for (Block *block; (block = block_touching(device, range)); range.begin = block->node.range.end)
        if (block->is_borrowed != is_borrowed)
            return true;
    return false;
}

static bool joins_block(Device *device, Claim claim) {
    Block *block = block_containing(device, claim.range);
    if (!block || !block->is_planned)
        return block;
    block->needs_sending |= claim.needs_sending;
    block->is_brief &= claim.is_brief;
    if (claim.reason < block->reason && !block->has_grown &&
        range_equals(claim.range, block->node.range))
        block->reason = (uint8_t)claim.reason;
    return true;
}

void fatweld_rt_claim(Plan *plan, Claim claim) {
    Device *device = plan->device;
    if (range_is_empty(claim.range) || joins_block(device, claim))
        return;
    Lent lent = fatweld_rt_find_lent(device, &claim.range);
    if ((lent == LENT_IN_PART && joins_block(device, claim)) ||
        touches_other_kind(device, claim.range, lent != LENT_NOT))
        return;
    Block *block = fatweld_rt_zeroed(sizeof *block);
    block->node.range = claim.range;
    block->grain = claim.grain ? claim.grain : 1;
    block->reason = (uint8_t)claim.reason;
    block->is_borrowed = block->has_lenders_user = lent != LENT_NOT;
    block->is_planned = true;
    block->is_brief = claim.is_brief;
    block->needs_sending = claim.needs_sending;
    for (Block *other; (other = block_touching(device, claim.range));)
        swallow(plan, block, other);
    if (block->is_borrowed && block->reason != REASON_ADDED)
        block->reason = REASON_NAMED;
    fatweld_rt_tree_add(&device->blocks, &block->node);
    device->block_count++;
    list_add(&plan->planned, block);
}

// Until the slab has its memory, the block's address is an offset.
static void place_in(Slab *slab, Block *block) {
    size_t offset = (slab->size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT +
                    (uintptr_t)block->node.range.begin % ALIGNMENT;
    block->slab = slab;
    block->on_device = (char *)offset;
    block->place_in_slab = (uint32_t)slab->block_count++;
    slab->size = offset + range_size(block->node.range);
}

// Blocks that are for one kernel have a slab to themselves, or one that stays would keep them all.
static void lay_out(Plan *plan) {
    Slab *shared[2] = {NULL, NULL};
    size_t kept = 0;
    list_each (planned, &plan->planned) {
        Block *block = *planned;
        if (block->is_gone) {
            free(block);
            continue;
        }
        plan->planned.items[kept++] = block;
        if (block->is_borrowed)
            continue;
        Slab *own = NULL,
             **slab = range_size(block->node.range) > SMALL_BLOCK ? &own : &shared[block->is_brief];
        *slab = *slab ? *slab : fatweld_rt_zeroed(sizeof(Slab));
        place_in(*slab, block);
    }
    plan->planned.count = kept;
}

static void give_memory(Device *device, Block *block) {
    Slab *slab = block->slab;
    size_t size = range_size(block->node.range);
    if (!slab->memory)
        slab->memory = TABLE_FUNCTION(omp_target_alloc)(slab->size, device->number);
    if (!slab->memory)
        fatweld_rt_stop("device %d has no room for %zu more bytes of mapped objects",
                        device->number, slab->size);
    block->on_device = slab->memory + (uintptr_t)block->on_device;
    if (block->reason == REASON_GUESSED ||
        (block->reason == REASON_POINTED_AT && size <= LARGEST_SNAPSHOT))
        block->snapshot = fatweld_rt_resize(NULL, size);
    block->needs_sending |= size <= SMALL_BLOCK || block->reason != REASON_NAMED;
}

static void release_memory(Device *device, Block *block) {
    if (block->is_borrowed) {
        fatweld_rt_give_back(device, block);
    } else if (!--block->slab->block_count) {
        TABLE_FUNCTION(omp_target_free)(block->slab->memory, device->number);
        free(block->slab);
    }
    free(block->slots.items);
    free(block->snapshot);
    free(block->hashes);
    block->slots = (__typeof__(block->slots)){0};
    block->snapshot = NULL;
    block->hashes = NULL;
    block->slab = NULL;
}

static void move_bytes(Device *device, Block *old, Block *successor) {
    Range range = old->node.range;
    int number = device->number;
    if (TABLE_FUNCTION(omp_target_memcpy)(block_address(successor, range.begin), old->on_device,
                                          range_size(range), 0, 0, number, number) != 0)
        fatweld_rt_stop("cannot move a mapped object within device %d", number);
    if (old->snapshot && successor->snapshot)
        memcpy(successor->snapshot + (range.begin - successor->node.range.begin), old->snapshot,
               range_size(range));
}

static void hand_over(Device *device, Block *old, Block *successor) {
    old->successor = successor;
    successor->holds++;
    successor->users += old->users;
    successor->pinned += old->pinned;
    successor->roots += old->roots;
    successor->has_lenders_user &= old->has_lenders_user;
    old->users = 0;
    if (!old->is_borrowed)
        move_bytes(device, old, successor);
    list_each (slot, &old->slots)
        *fatweld_rt_add_slot(successor, (PlannedSlot){slot->place, NULL}) = *slot;
    old->slots.count = 0;
    release_memory(device, old);
    block_has_moved(device, old);
    fatweld_rt_collect_block(device, old);
}

// The host's descriptors are not read: nothing says that they are still alive.
static void repoint_slots(Device *device, Range range, ptrdiff_t distance) {
    Range rest = all_memory();
    for (Block *block; (block = block_touching(device, rest)); rest.begin = block->node.range.end)
        list_each (slot, &block->slots)
            if (slot->anchor >= range.begin && slot->anchor < range.end) {
                slot->address += distance;
                fatweld_rt_put(device, block_address(block, slot->place.begin),
                               (const void *)&slot->address, sizeof slot->address);
            }
}

static void send_planned(Plan *plan) {
    Copies copies = {0};
    list_reserve(&copies, plan->planned.count);
    list_each (block, &plan->planned)
        if (!(*block)->is_borrowed && (*block)->needs_sending)
            list_add(&copies, (Copy){*block, (*block)->node.range, COPY_ALL});
    fatweld_rt_send(plan->device, &copies);
}

// The host's bytes go first, and the device's own are then laid over them.
static void grow(Plan *plan) {
    Device *device = plan->device;
    send_planned(plan);
    fatweld_rt_wait_for_kernels(device);
    list_each (old, &plan->outgrown) {
        Range range = (*old)->node.range;
        Block *successor = block_containing(device, range);
        if (!successor)
            __builtin_unreachable(); // it swallowed this one
        ptrdiff_t distance = block_address(successor, range.begin) - (*old)->on_device;
        hand_over(device, *old, successor);
        if (distance)
            repoint_slots(device, range, distance);
    }
}

void fatweld_rt_carry_out(Plan *plan) {
    Device *device = plan->device;
    bool grows = plan->outgrown.count;
    plan->made_at = ++device->clock;
    lay_out(plan);
    list_each (planned, &plan->planned) {
        Block *block = *planned;
        block->holds++;
        block->made_at = block->is_borrowed || grows ? 0 : plan->made_at;
        block->is_borrowed ? fatweld_rt_borrow(device, block) : give_memory(device, block);
    }
    if (grows)
        grow(plan);
    list_each (planned, &plan->slots) {
        Block *block = block_containing(device, planned->place);
        Slot *slot = block ? fatweld_rt_add_slot(block, *planned) : NULL;
        if (slot && block_is_new(block, plan))
            block->needs_sending = true;
        else if (slot)
            fatweld_rt_refresh_slot(device, block, slot);
    }
    if (!grows)
        send_planned(plan);
    list_each (block, &plan->planned)
        (*block)->is_planned = false;
}

void fatweld_rt_end_plan(Plan *plan) {
    list_each (block, &plan->planned) {
        (*block)->holds--;
        fatweld_rt_collect_block(plan->device, *block);
    }
    free(plan->planned.items);
    free(plan->outgrown.items);
    free(plan->slots.items);
}

void fatweld_rt_remove_block(Device *device, Block *block) {
    take_out(device, block);
    release_memory(device, block);
    if (block->holds)
        block_has_moved(device, block);
}

void fatweld_rt_collect_block(Device *device, Block *block) {
    while (block && !block->users && !block->holds) {
        Block *successor = block->successor;
        if (!block->is_gone)
            fatweld_rt_remove_block(device, block);
        free(block);
        block = successor;
        if (block)
            block->holds--;
    }
}
