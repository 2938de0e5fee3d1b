// The part of CUDA's driver that tests call on the simulator, so that they need no toolkit.
#pragma once

#include <stddef.h>

int cuDeviceGetAttribute(int *value, int attribute, int device);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuDevicePrimaryCtxReset_v2(int device);
int cuCtxSetCurrent(void *context);
int cuCtxSetLimit(int limit, size_t value);
int cuCtxSynchronize(void);
int cuStreamCreate(void **stream, unsigned flags);
int cuStreamSynchronize(void *stream);
int cuModuleLoadData(void **module, const void *image);
int cuModuleUnload(void *module);
int cuModuleGetFunction(void **kernel, void *module, const char *name);
int cuModuleGetGlobal_v2(void **address, size_t *size, void *module, const char *name);
int cuMemAlloc_v2(void **memory, size_t size);
int cuMemAllocManaged(void **memory, size_t size, unsigned flags);
int cuMemAllocHost_v2(void **memory, size_t size);
int cuMemFree_v2(void *memory);
int cuMemHostRegister_v2(void *start, size_t size, unsigned flags);
int cuMemHostUnregister(void *start);
int cuMemcpy(void *to, const void *from, size_t size);
int cuLaunchKernel(void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_size,
                   void *stream, void **values, void **extra);
