// A libcuda.so.1 that runs sm_90 cubins on the host, for the tests and the demo. It is not a GPU:
// what it knows of the instructions comes from what ptxas does with them, and is held against the
// same programs run on the host.
//
//   driver.c, driver_memory.c     the entry points; every call is synchronous
//   memory.c      what memory a kernel may touch
//   module.c      loads and relocates a cubin
//   listing.c     has nvdisasm turn its instructions into text
//   decode.c      matches that text with a form, when an instruction first runs
//   launch.c      runs blocks, warps and threads
//   integer.c, floating.c, access.c, control.c     the forms, and what each does
//   services.c    malloc, free, printf and assert for kernels
//
// A kernel's fault is reported as a driver reports it, by an error from later calls. What the
// simulator does not know ends the process instead, so that no test can take it for a fault.
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    CUDA_OK = 0,
    CUDA_INVALID_VALUE = 1,
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_INVALID_DEVICE = 101,
    CUDA_INVALID_IMAGE = 200,
    CUDA_INVALID_CONTEXT = 201,
    CUDA_NO_BINARY_FOR_GPU = 209,
    CUDA_NOT_FOUND = 500,
    CUDA_ILLEGAL_ADDRESS = 700,
    CUDA_OUT_OF_RESOURCES = 701,
    CUDA_CONTEXT_IS_DESTROYED = 709,
    CUDA_ASSERT = 710,
    CUDA_ALREADY_REGISTERED = 712,
    CUDA_NOT_REGISTERED = 713,
    CUDA_MISALIGNED_ADDRESS = 716,
    CUDA_INVALID_ADDRESS_SPACE = 717,
    CUDA_INVALID_PC = 718,
    CUDA_LAUNCH_FAILED = 719,
    CUDA_NOT_SUPPORTED = 801,
} Status;

enum {
    MULTIPROCESSORS = 2,
    MAX_BLOCK_THREADS = 1024,
    UNSET_BYTE = 0xcd, // fills whatever a program has not written yet
};

// The host maps nothing at these addresses, so it faults if it follows a device's pointer.
#define DEVICE_MEMORY_BASE 0x300000000000UL
#define LOCAL_WINDOW 0x310000000000UL
#define SHARED_WINDOW 0x320000000000UL
#define CODE_BASE 0x330000000000UL
#define SERVICE_BASE 0x340000000000UL

// A device and its primary context.
typedef struct {
    unsigned references;
    Status fault; // every later call returns it
    size_t stack_size, heap_size, heap_used;
    bool has_used_heap;
} Device;

typedef struct CallCount {
    const char *name;
    uint64_t count;
    struct CallCount *next;
} CallCount;

typedef struct {
    uint64_t instructions; // of each thread, with those whose guard was false
    uint64_t host_reads, host_writes, indirect_calls, launches, deepest_stack;
    uint64_t bytes_to_device, bytes_to_host, registered_ranges, heap_allocations;
    CallCount *calls;
} Counts;

// Like all else here, it is guarded by the lock in driver.c.
extern Counts counts;

void count_call(CallCount *call);
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);
__attribute__((noreturn, format(printf, 1, 2))) void give_up(const char *format, ...);

#define LESSER(left, right) ((left) < (right) ? (left) : (right))
#define GREATER(left, right) ((left) > (right) ? (left) : (right))

static inline uint64_t round_up(uint64_t value, uint64_t step) {
    return (value + step - 1) / step * step;
}
