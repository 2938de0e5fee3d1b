// The blocks of one device. Everything here is done under that device's lock.
#pragma once

#include "runtime/maps/tree.h"

#include <pthread.h>
#include <stdatomic.h>

// Why a block is on the device. That decides which copies are safe and which are owed; the further
// down, the less the program has said about it.
typedef enum {
    // A clause or flang's own mapper names it. OpenMP's rules hold.
    REASON_NAMED,
    // An allocatable component that flang would have left out. The program may well map it itself,
    // and then gets the copies that it would have got without us.
    REASON_ADDED,
    // A pointer leads to it, so it may be dead. Only what the device has changed comes back.
    REASON_POINTED_AT,
    // It may be more than the program meant. Each construct exchanges what has changed in it.
    REASON_GUESSED,
} Reason;

// One allocation on the device, which small blocks share.
typedef struct {
    char *memory;
    size_t size, block_count;
} Slab;

typedef struct {
    Range place;
    uint64_t hash; // of the host's bytes, when they were last sent; 0 before that
    char *anchor;  // an address in its target, which chose the block that it points into
    char *address; // what the device has for its first word
    char *lenders; // in a borrowed block, what the device had there before
} Slot;

typedef struct Block Block;
struct Block {
    Node node;
    char *on_device;
    Slab *slab;        // null if it is borrowed
    Block *successor;  // the larger block that it has become a part of
    LIST(Slot) slots;  // in order
    char *snapshot;    // the bytes as host and device last agreed on them; or null
    uint64_t *hashes;  // of those bytes, piece by piece, for REASON_ADDED; or null
    uint64_t moved_at; // the device's clock, when a slot was last rewritten or the block went
    uint64_t made_at;  // the clock, when it was made and sent
    uint64_t visit;    // the clock, when the step in hand last saw it
    uint32_t users;    // references from clauses
    uint32_t pinned;   // those of them with MAP_HOLD
    uint32_t roots;    // those of them that made a record
    uint32_t holds;    // references from records
    uint32_t leaving;  // those of them that the construct in hand has ended
    uint32_t grain;    // changes are copied in elements of this size
    uint32_t place_in_slab;
    uint32_t lenders_exits; // that the construct in hand has still to pass on
    uint8_t reason;
    bool is_borrowed, is_planned, is_gone, is_brief, has_grown, needs_sending;
    bool has_lenders_user; // it is borrowed, and the clause that put it there is still in force
    bool is_owed;          // it is borrowed, and its data is to come back if we are its last user
};

typedef struct Device Device;
struct Device {
    int number;
    Device *next;
    pthread_mutex_t lock; // no kernel holds it while it runs
    Tree blocks, records;
    Tree lent;                 // what libomptarget was seen to map
    atomic_size_t block_count; // read without the lock, by constructs that have no root
    atomic_size_t running;     // kernels that use our blocks
    uint64_t clock;            // ticks whenever a step starts a new visit
    uint64_t moved_at;         // the latest of all its blocks
    void *place;               // in the source, of the construct in hand
    Readable readable;
    bool is_known, is_unified;
};

typedef struct {
    Range range;
    Reason reason;
    uint32_t grain;
    bool needs_sending;
    bool is_brief;      // it is for one kernel
    bool is_allocation; // of an allocatable component
} Claim;

typedef struct {
    Range place;
    char *anchor; // or null, for wherever its target is found
} PlannedSlot;

// The blocks and slots that a construct needs. Claims that overlap end up in one block, in
// whichever order they come.
typedef struct {
    Device *device;
    LIST(Block *) planned, outgrown;
    LIST(PlannedSlot) slots;
    uint64_t made_at;
} Plan;

typedef enum {
    COPY_ALL,
    COPY_CHANGES, // if the block has a snapshot
} Extent;

typedef struct {
    Block *block;
    Range range;
    Extent extent;
} Copy;

typedef LIST(Copy) Copies;

typedef enum {
    LENT_NOT,
    LENT_IN_PART,
    LENT_WHOLE,
} Lent;

#pragma GCC visibility push(hidden)

// blocks.c
void fatweld_rt_claim(Plan *plan, Claim claim);
// Makes the planned blocks and sends them. The plan holds them until it is ended.
void fatweld_rt_carry_out(Plan *plan);
void fatweld_rt_end_plan(Plan *plan);
// Takes the block off the device, though records may still hold it.
void fatweld_rt_remove_block(Device *device, Block *block);
// Frees the block if nothing refers to it.
void fatweld_rt_collect_block(Device *device, Block *block);
void fatweld_rt_wait_for_kernels(Device *device);

// transfers.c. The first two empty the list.
void fatweld_rt_send(Device *device, Copies *copies);
void fatweld_rt_fetch(Device *device, Copies *copies);
void fatweld_rt_put(const Device *device, char *to, const void *from, size_t size);
void fatweld_rt_get(const Device *device, void *to, const char *from, size_t size);
Slot *fatweld_rt_add_slot(Block *block, PlannedSlot planned);
// Rewrites the slot on the device, if the host's descriptor or its target's block has changed.
void fatweld_rt_refresh_slot(Device *device, Block *block, Slot *slot);
// For REASON_ADDED: whether the host has written to the range since it was last copied.
bool fatweld_rt_host_has_changed(const Block *block, Range range);

// lender.c
bool fatweld_rt_is_unified(Device *device);
// How much of the range libomptarget has. For a part, it narrows the range to that part.
Lent fatweld_rt_find_lent(Device *device, Range *range);
// To be called for each entry that libomptarget has entered or left.
void fatweld_rt_note_lent(Device *device, Range range);
void fatweld_rt_borrow(Device *device, Block *block);
void fatweld_rt_give_back(Device *device, Block *block);
// Ends a reference that was made before the block was borrowed.
void fatweld_rt_release_lent(Device *device, Range range, int64_t type);
void fatweld_rt_update_lent(Device *device, Range range, int64_t type);

#pragma GCC visibility pop

// The lowest block that overlaps the range; or null.
static inline Block *block_touching(Device *device, Range range) {
    return tree_overlap(&device->blocks, range);
}

static inline Block *block_containing(Device *device, Range range) {
    Block *block = block_touching(device, range);
    return block && range_contains(block->node.range, range) ? block : NULL;
}

// The address need not lie inside the block: a section is reached from its array's start.
static inline char *block_address(const Block *block, const char *host) {
    return (char *)((uintptr_t)block->on_device + (uintptr_t)host -
                    (uintptr_t)block->node.range.begin);
}

// Whether the plan has just sent all of it.
static inline bool block_is_new(const Block *block, const Plan *plan) {
    return block->made_at == plan->made_at;
}

static inline bool block_has_users(const Block *block) {
    return block->users || block->has_lenders_user;
}

static inline void block_has_moved(Device *device, Block *block) {
    block->moved_at = device->moved_at = ++device->clock;
}
