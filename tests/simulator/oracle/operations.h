// What generated kernels use. Each has one right result, however the threads take turns.
#pragma once

#include "oracle.h"

template <class T> constexpr bool is_signed = T(-1) < T(0);

template <class T> DEVICE T divisor(T value) {
    return value == 0 || (is_signed<T> && value == T(-1)) ? T(3) : value;
}

template <class T, class Float> DEVICE T truncated(Float value) {
    Float limit = Float(1UL << (sizeof(T) * 8 - 1)) * (is_signed<T> ? 1 : 2);
    return value > (is_signed<T> ? -limit : -1) && value < limit ? T(value) : T(7);
}

// Which zero fmin and fmax give is left open, and so is what they make of a signalling NaN.
template <class Float> DEVICE Float plain(Float value) {
    return value == 0 ? 0 : value != value ? Float(__builtin_nan("")) : value;
}

typedef _Float16 f16;

DEVICE f16 half(f32 value) {
    return f16(value);
}

DEVICE void barrier() {
    ON_EACH_SIDE(__syncthreads(), host_barrier());
}

#ifndef __CUDA__
template <class Step> static u32 fold(u32 lanes, u64 offer, u32 result, Step step) {
    const u64 *offers = host_exchange(lanes, offer);
    for (u32 lane = 0; lane < 32; lane++)
        if (lanes >> lane & 1)
            result = step(result, offers[lane], lane);
    return result;
}

static u32 count_in_block(bool vote) {
    static u32 count;
    count += vote;
    host_barrier();
    u32 result = count;
    host_barrier();
    count = 0;
    host_barrier();
    return result;
}
#endif

DEVICE u32 barrier_count(bool vote) {
    return ON_EACH_SIDE(__nvvm_bar0_popc(vote), count_in_block(vote));
}

DEVICE u32 barrier_all(bool vote) {
    return ON_EACH_SIDE(__nvvm_bar0_and(vote) != 0, count_in_block(vote) == THREADS);
}

DEVICE u32 barrier_any(bool vote) {
    return ON_EACH_SIDE(__nvvm_bar0_or(vote) != 0, count_in_block(vote) > 0);
}

#define FOLD(lanes, offer, start, step)                                                            \
    fold(lanes, offer, start, [=](u32 sum, u64 other, u32 lane) -> u32 { return step; })

DEVICE u32 ballot(u32 lanes, bool vote) {
    return ON_EACH_SIDE(__nvvm_vote_ballot_sync(lanes, vote),
                        FOLD(lanes, vote, 0, sum | other << lane));
}

DEVICE u32 vote_all(u32 lanes, bool vote) {
    return ON_EACH_SIDE(__nvvm_vote_all_sync(lanes, vote), ballot(lanes, vote) == lanes);
}

DEVICE u32 vote_any(u32 lanes, bool vote) {
    return ON_EACH_SIDE(__nvvm_vote_any_sync(lanes, vote), ballot(lanes, vote) != 0);
}

DEVICE u32 vote_alike(u32 lanes, bool vote) {
    return ON_EACH_SIDE(__nvvm_vote_uni_sync(lanes, vote), ballot(lanes, vote) % (u64)lanes == 0);
}

DEVICE u32 match(u32 lanes, u32 value) {
    return ON_EACH_SIDE(__nvvm_match_any_sync_i32(lanes, value),
                        FOLD(lanes, value, 0, sum | u32(other == value) << lane));
}

DEVICE u32 match_wide(u32 lanes, u64 value) {
    return ON_EACH_SIDE(__nvvm_match_any_sync_i64(lanes, value),
                        FOLD(lanes, value, 0, sum | u32(other == value) << lane));
}

#define REDUCTION(name, start, step)                                                               \
    DEVICE u32 reduce_##name(u32 lanes, u32 value) {                                               \
        return ON_EACH_SIDE(__nvvm_redux_sync_##name(value, lanes),                                \
                            FOLD(lanes, value, start, step));                                      \
    }

REDUCTION(add, 0, sum + other)
REDUCTION(and, ~0U, sum &other)
REDUCTION(or, 0, sum | other)
REDUCTION(xor, 0, sum ^ other)
REDUCTION(umin, ~0U, other < sum ? other : sum)
REDUCTION(max, 1U << 31, (i32)other > (i32)sum ? other : sum)

// The source is as CUDA's manual gives it. What comes from a lane outside the mask is dropped.
#define SHUFFLE(name, clamp, source)                                                               \
    DEVICE u32 shuffle_##name(u32 lanes, u32 value, u32 step, u32 width) {                         \
        u32 first = LANE - LANE % width, from = source;                                            \
        u32 result = ON_EACH_SIDE(                                                                 \
            __nvvm_shfl_sync_##name##_i32(lanes, value, step, (32 - width) << 8 | clamp),          \
            host_exchange(lanes, value)[from]);                                                    \
        return lanes >> from & 1 ? result : 0;                                                     \
    }

SHUFFLE(idx, 31, first + step % width)
SHUFFLE(up, 0, LANE >= first + step ? LANE - step : LANE)
SHUFFLE(down, 31, LANE + step < first + width ? LANE + step : LANE)
SHUFFLE(bfly, 31, (LANE ^ step) < first + width ? LANE ^ step : LANE)

// With a limit that is always the same, the order of these does not matter.
DEVICE void count_up(u32 *cell) {
    ON_EACH_SIDE(__nvvm_atom_inc_gen_ui(cell, 37), *cell = *cell >= 37 ? 0 : *cell + 1);
}

DEVICE void count_down(u32 *cell) {
    ON_EACH_SIDE(__nvvm_atom_dec_gen_ui(cell, 37), *cell = *cell ? *cell - 1 : 37);
}

template <class T> DEVICE void multiply_atomically(T *cell, T factor) {
    T old = __atomic_load_n(cell, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(cell, &old, T((old | 1) * (factor | 1)), false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        continue;
}

// The threads of one warp contend for the lock, so its holder must get on while they spin.
// Inlined, it lets ptxas 13.0 move a later WARPSYNC to where the lock is held.
DEVICE __attribute__((noinline)) void add_under_lock(u32 *lock, volatile u64 *cell, u64 value) {
    while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE))
        continue;
    *cell = *cell + value;
    __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
}
