// A GPU sets aside its stack and its heap before a kernel starts, and the program's own data cannot
// use that memory. So each is raised only for an image that needs it, and only to a share of what
// is free. libomptarget has already applied the user's variables, and those stand.
#include "runtime/services/limits.h"

#include "runtime/runtime.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    CUDA_LIMIT_STACK = 0,
    CUDA_LIMIT_HEAP = 2,
    CUDA_DEFAULT_HEAP = 8 << 20,

    ROOM_FOR_RECURSION = 32 << 10,
    STACK_SHARE = 8, // one part in so many
    HEAP_SHARE = 16,
    STACK_GRANULE = 16,

    // What is kept of a host thread's stack for the deepest calls, and for reporting the error.
    HOST_STACK_MARGIN = 256 << 10,
};

static size_t get_limit(const GpuDriver *driver, unsigned limit) {
    size_t value = 0;
    driver->cuCtxGetLimit(&value, limit);
    return value;
}

// A refusal leaves the old limit, and kernels are told of that one.
static void raise_limit(const GpuDriver *driver, unsigned limit, size_t wanted) {
    if (wanted > get_limit(driver, limit))
        driver->cuCtxSetLimit(limit, wanted);
}

static size_t free_memory(const GpuDriver *driver) {
    size_t size = 0, total;
    driver->cuMemGetInfo_v2(&size, &total);
    return size;
}

static size_t most_threads(const GpuDriver *driver) {
    int device = 0, multiprocessors = 1, threads = 1;
    driver->cuCtxGetDevice(&device);
    driver->cuDeviceGetAttribute(&multiprocessors, CUDA_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    driver->cuDeviceGetAttribute(&threads, CUDA_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device);
    return (size_t)multiprocessors * (size_t)threads;
}

// Without recursion the cubin states what each kernel needs, and the driver provides that.
static void size_stack(const GpuDriver *driver, size_t frames, HostServices *services) {
    size_t affordable = free_memory(driver) / STACK_SHARE / most_threads(driver);
    size_t room = affordable < ROOM_FOR_RECURSION ? affordable : ROOM_FOR_RECURSION;
    if (!getenv("LIBOMPTARGET_STACK_SIZE"))
        raise_limit(driver, CUDA_LIMIT_STACK, (frames + room) / STACK_GRANULE * STACK_GRANULE);
    services->stack_size = get_limit(driver, CUDA_LIMIT_STACK);
    services->stack_room = services->stack_size > frames ? services->stack_size - frames : 0;
    fatweld_rt_log("each thread has a stack of %zu bytes, %zu of them for recursion",
                   (size_t)services->stack_size, (size_t)services->stack_room);
}

static void size_heap(const GpuDriver *driver, HostServices *services) {
    if (!getenv("LIBOMPTARGET_HEAP_SIZE") &&
        get_limit(driver, CUDA_LIMIT_HEAP) == CUDA_DEFAULT_HEAP)
        raise_limit(driver, CUDA_LIMIT_HEAP, free_memory(driver) / HEAP_SHARE);
    services->heap_size = get_limit(driver, CUDA_LIMIT_HEAP);
    fatweld_rt_log("the GPU has a heap of %zu bytes", (size_t)services->heap_size);
}

void fatweld_rt_set_limits(const GpuDriver *driver, const ImageNeeds *needs,
                           HostServices *services) {
    if (needs->uses_heap)
        size_heap(driver, services);
    if (needs->recurses)
        size_stack(driver, needs->frames, services);
}

size_t fatweld_rt_size_of_full_stack(void) {
    static __thread struct {
        bool is_known;
        void *bottom;
        size_t size;
    } stack;
    pthread_attr_t attributes;
    if (!stack.is_known && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack.bottom, &stack.size);
        pthread_attr_destroy(&attributes);
    }
    stack.is_known = true;
    size_t margin = stack.size / 4 < HOST_STACK_MARGIN ? stack.size / 4 : HOST_STACK_MARGIN;
    uintptr_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.bottom;
    return left < margin ? stack.size : 0;
}
