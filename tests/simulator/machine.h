// The state of a running kernel, and how instructions reach it.
#pragma once

#include "module.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>

enum {
    WARP_SIZE = 32,
    STACK_TOP = 0xfffdc0, // in local memory
    STACK_POINTER = 1,
};

typedef struct {
    uint32_t x, y, z;
} Extent;

typedef struct {
    Kernel *kernel;
    Extent grid, block;
    uint32_t dynamic_shared_size;
    // Set by run_launch:
    Extent block_index;
    uint8_t *shared;
    uint32_t shared_size, stack_size;
    uint64_t pc; // of the instruction that is running
    jmp_buf on_fault;
} Launch;

struct Thread {
    uint32_t r[REGISTER_COUNT];
    uint64_t pc; // current only when it is not running, and in an instruction that steers
    Warp *warp;
    Launch *launch;
    uint8_t *stack;
    uint32_t index;
    Lanes lane;           // its own bit
    Lanes party;          // it runs only with these, until it has met others
    Lanes awaited;        // while it waits for others of its warp
    uint64_t after_block; // where it goes on after a collective block
    bool barrier_vote;    // for a barrier that counts
    uint32_t barrier_sum; // what that gave
    bool barrier_verdict;
};

// Each live thread is in one of the four other sets.
struct Warp {
    Thread threads[WARP_SIZE];
    Lanes live;
    Lanes ready;
    Lanes rejoining;             // at BSYNC
    Lanes synchronising;         // at WARPSYNC
    Lanes at_barrier;            // at BAR
    Lanes active;                // those that are running together now
    bool has_yielded, has_slept; // in this turn
    bool has_ever_yielded;
    unsigned next_lane; // whose turn it is
    // The barrier that it is at, and how many threads that waits for; zero means all.
    const Instruction *barrier;
    uint32_t barrier_number, barrier_threads;
};

#define each_lane(lane, lanes)                                                                     \
    for (unsigned rest_##lane = (lanes), lane;                                                     \
         rest_##lane && (lane = (unsigned)__builtin_ctz(rest_##lane), true);                       \
         rest_##lane &= rest_##lane - 1)

// The parameters are in the kernel's bank already. A fault is left in the device.
void run_launch(Launch *launch);
__attribute__((noreturn, format(printf, 3, 4))) void fault(const Thread *thread, Status status,
                                                           const char *format, ...);

// The bytes at a generic address, or a fault.
uint8_t *reach(Thread *thread, uint64_t address, unsigned size, bool is_write, uint32_t *hint);
// Whether run_launch fills this part of the parameter bank.
bool is_known_driver_constant(uint32_t offset, uint32_t size);

// Zero if the driver has no such function for kernels.
uint64_t service_address(const char *name);
// False if none is at that address.
bool call_service(Thread *thread, uint64_t address);

static inline uint64_t register_pair(const Thread *thread, unsigned reg) {
    uint64_t value;
    memcpy(&value, &thread->r[reg], sizeof value);
    return value;
}

static inline uint32_t word(const Thread *thread, const Operand *operand) {
    return thread->r[operand->reg] + (uint32_t)operand->number;
}

static inline uint64_t pair(const Thread *thread, const Operand *operand) {
    return register_pair(thread, operand->reg) + operand->number;
}

static inline bool truth(const Thread *thread, const Operand *operand) {
    return (thread->r[operand->reg] != 0) != operand->is_inverted;
}

static inline void set_word(Thread *thread, const Operand *operand, uint32_t value) {
    thread->r[operand->reg] = value;
}

static inline void set_pair(Thread *thread, const Operand *operand, uint64_t value) {
    memcpy(&thread->r[operand->reg], &value, sizeof value);
}

static inline float flushed(float value) {
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

// How a comparison's result is joined with another predicate.
static inline bool join(const Instruction *instruction, bool result, bool other) {
    return HAS(instruction, OR)    ? result || other
           : HAS(instruction, XOR) ? result != other
                                   : result && other;
}

// Defines what an instruction does in each thread t that runs it. Its operands are in o.
#define OPERATION(name)                                                                            \
    static inline void name##_in_thread(Thread *t, Instruction *in, const Operand *o);             \
    static void name(Warp *warp, Lanes lanes, Instruction *instruction) {                          \
        each_lane (lane, lanes)                                                                    \
            name##_in_thread(&warp->threads[lane], instruction, instruction->operands);            \
    }                                                                                              \
    static inline void name##_in_thread(__attribute__((unused)) Thread *t,                         \
                                        __attribute__((unused)) Instruction *in,                   \
                                        __attribute__((unused)) const Operand *o)
