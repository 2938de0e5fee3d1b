// Lets one source be compiled twice: as CUDA for the simulator, and as plain C++ for the host,
// where compare.c plays the threads. A kernel writes down values, and the two runs must agree.
#pragma once

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;
typedef float f32;
typedef double f64;

enum {
    BLOCKS = 2,
    THREADS = 80, // so that the last warp is not full
    INPUT_COUNT = 4096,
    MAX_NOTES = 1024,
    TOTAL_COUNT = 64,
};

// A value, and the line that gave it. Each thread has MAX_NOTES.
typedef struct {
    u64 value;
    u32 line, tolerance;
} Note;

typedef void Kernel(const u64 *inputs, Note *notes, u64 *totals, u64 uniform);

#ifdef __cplusplus
extern "C" {
#endif
extern u32 host_thread, host_block;
void host_barrier(void);
// Waits for the lanes, and gives what each offered.
const u64 *host_exchange(u32 lanes, u64 offer);
void host_add_kernel(const char *name, Kernel *run);
#ifdef __cplusplus
}

#define PARAMETERS const u64 *inputs, Note *notes, u64 *totals, u64 uniform

#ifdef __CUDA__
#define DEVICE static __attribute__((device))
#define SHARED __attribute__((shared))
#define CONSTANT static __attribute__((constant))
#define KERNEL(name) extern "C" __attribute__((global)) void name(PARAMETERS)
#define THREAD ((u32)__nvvm_read_ptx_sreg_tid_x())
#define BLOCK ((u32)__nvvm_read_ptx_sreg_ctaid_x())
#define ON_EACH_SIDE(device, host) (device)
#else
#define DEVICE static
#define SHARED static
#define CONSTANT static
#define KERNEL(name)                                                                               \
    static Kernel name;                                                                            \
    static int name##_is_added = (host_add_kernel(#name, name), 1);                                \
    static void name(PARAMETERS)
#define THREAD host_thread
#define BLOCK host_block
#define ON_EACH_SIDE(device, host) (host)
#endif

#define LANE (THREAD % 32)
#define WHOLE_WARP (THREAD / 32 < THREADS / 32 ? ~0U : (1U << THREADS % 32) - 1)
#define OWN_INDEX (BLOCK * THREADS + THREAD)

// Floats are noted as integers in the same order, so that a tolerance counts in last places.
template <class T> DEVICE u64 noted(T value) {
    return (u64)value;
}

DEVICE u64 noted(f32 value) {
    i32 bits = __builtin_bit_cast(i32, value);
    return value != value ? 1UL << 63 : (u64)(i64)(bits < 0 ? bits ^ 0x7fffffff : bits);
}

DEVICE u64 noted(f64 value) {
    i64 bits = __builtin_bit_cast(i64, value);
    return value != value ? 1UL << 63 : (u64)(bits < 0 ? bits ^ 0x7fffffffffffffff : bits);
}

#define NOTE_WITHIN(index, tolerance, ...)                                                         \
    (notes[OWN_INDEX * MAX_NOTES + (index)] = Note{noted(__VA_ARGS__), __LINE__, tolerance})
#define NOTE(index, ...) NOTE_WITHIN(index, 0, __VA_ARGS__)

// compare.c makes the inputs in three kinds: integers, floats and doubles.
template <class T> DEVICE T input(const u64 *inputs, u32 index) {
    index = index % (INPUT_COUNT / 3) * 3;
    if constexpr (__is_same(T, f32))
        return __builtin_bit_cast(f32, (u32)inputs[index + 1]);
    else if constexpr (__is_same(T, f64))
        return __builtin_bit_cast(f64, inputs[index + 2]);
    else
        return (T)inputs[index];
}
#endif
