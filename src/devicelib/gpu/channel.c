// A GPU's end of the ring in abi/channel.h.
//
// The ring is host memory, so each access is volatile, and a fence of system scope stands between a
// slot's contents and its turn. A thread may wait while others of its warp go on, which every GPU
// from sm_70 allows.
#include "devicelib/channel.h"

#include "devicelib/image.h"

enum {
    SHORTEST_SLEEP = 256, // in nanoseconds
    LONGEST_SLEEP = 1000000,
};

uint32_t __fatweld_next_ticket, __fatweld_last_statement;

static void fence(void) {
    __asm__ volatile("membar.sys;" ::: "memory");
}

static void sleep_for(unsigned nanoseconds) {
    __asm__ volatile("nanosleep.u32 %0;" ::"r"(nanoseconds));
}

static volatile Slot *slot_of(uint32_t ticket) {
    return &__fatweld_image.services.slots[ticket % CHANNEL_SLOTS];
}

// Each look crosses the bus, which a whole grid of waiting threads would fill.
static void await(uint32_t ticket, SlotState state) {
    for (unsigned sleep = SHORTEST_SLEEP; slot_of(ticket)->turn != slot_turn(ticket, state);
         sleep = sleep < LONGEST_SLEEP / 2 ? 2 * sleep : LONGEST_SLEEP)
        sleep_for(sleep);
    fence();
}

static void hand_over(uint32_t ticket, SlotState state) {
    fence();
    slot_of(ticket)->turn = slot_turn(ticket, state);
}

static uint32_t take_slot(Statement *statement, PartKind kind, unsigned size) {
    uint32_t ticket = __atomic_fetch_add(&__fatweld_next_ticket, 1, __ATOMIC_RELAXED);
    await(ticket, SLOT_FREE);
    slot_of(ticket)->statement = (uint32_t)(uintptr_t)statement;
    slot_of(ticket)->head.kind = kind;
    slot_of(ticket)->size = size;
    return ticket;
}

// The host keeps all of a statement's state, so a number is enough here.
Statement *__fatweld_begin(void) {
    return (Statement *)(uintptr_t)__atomic_add_fetch(&__fatweld_last_statement, 1,
                                                      __ATOMIC_RELAXED);
}

__attribute__((noinline)) void __fatweld_send(Statement *statement, PartKind kind, unsigned code,
                                              int64_t first, int64_t second, const void *bytes,
                                              size_t size) {
    const char *next = bytes;
    do {
        unsigned count = size < SLOT_BYTES ? (unsigned)size : SLOT_BYTES;
        uint32_t ticket = take_slot(statement, kind, count);
        volatile Slot *slot = slot_of(ticket);
        slot->head.code = code;
        slot->head.first = first;
        slot->head.second = second;
#pragma nounroll
        for (unsigned i = 0; i < count; i++)
            slot->bytes[i] = *next++;
        hand_over(ticket, SLOT_POSTED);
        size -= count;
        kind = PART_MORE;
    } while (size);
}

__attribute__((noinline)) int __fatweld_end(Statement *statement) {
    for (;;) {
        uint32_t ticket = take_slot(statement, PART_END, 0);
        hand_over(ticket, SLOT_POSTED);
        await(ticket, SLOT_ANSWERED);
        volatile Slot *answer = slot_of(ticket);
        char *variable = (char *)answer->head.first;
#pragma nounroll
        for (unsigned i = 0, count = answer->size; i < count; i++)
            variable[i] = answer->bytes[i];
        unsigned has_more = answer->head.code;
        int status = (int)answer->head.second;
        hand_over(ticket, SLOT_FREE_AGAIN);
        if (!has_more)
            return status;
    }
}

// The thread stays until the host has ended the process. If it left, the others would go on past
// its barriers with what it never computed. If it trapped, libomptarget would abort first.
void __fatweld_end_run(Statement *statement) {
    __fatweld_send(statement, PART_END, 0, 0, 0, NULL, 0);
    for (;;)
        sleep_for(LONGEST_SLEEP);
}
