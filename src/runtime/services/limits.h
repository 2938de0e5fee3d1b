// The stack and the heap that kernels run with.
#pragma once

#include "abi/channel.h"
#include "abi/libcuda.h"

typedef struct {
    LIBCUDA_MEMBER(cuCtxGetCurrent);
    LIBCUDA_MEMBER(cuCtxPushCurrent_v2);
    LIBCUDA_MEMBER(cuCtxPopCurrent_v2);
    LIBCUDA_MEMBER(cuCtxSynchronize);
    LIBCUDA_MEMBER(cuCtxGetDevice);
    LIBCUDA_MEMBER(cuCtxGetLimit);
    LIBCUDA_MEMBER(cuCtxSetLimit);
    LIBCUDA_MEMBER(cuDeviceGetAttribute);
    LIBCUDA_MEMBER(cuMemGetInfo_v2);
} GpuDriver;

#pragma GCC visibility push(hidden)

// Sets the limits of the calling thread's CUDA context, and notes them in the services.
void fatweld_rt_set_limits(const GpuDriver *driver, const ImageNeeds *needs,
                           HostServices *services);

// For the CPU device. 0 while the calling thread has room on its stack.
size_t fatweld_rt_size_of_full_stack(void);

#pragma GCC visibility pop
