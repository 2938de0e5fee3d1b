// The part of CUDA's driver that the simulator's own tests call, so that they need no toolkit.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuCtxSetLimit(int limit, size_t value);
int cuCtxSynchronize(void);
int cuModuleLoadData(void **module, const void *image);
int cuModuleGetFunction(void **kernel, void *module, const char *name);
int cuMemAlloc_v2(void **memory, size_t size);
int cuMemAllocHost_v2(void **memory, size_t size);
int cuMemFree_v2(void *memory);
int cuMemHostRegister_v2(void *start, size_t size, unsigned flags);
int cuMemcpy(void *to, const void *from, size_t size);
int cuLaunchKernel(void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_size,
                   void *stream, void **values, void **extra);

enum {
    LIMIT_STACK_SIZE = 0,
    LIMIT_MALLOC_HEAP_SIZE = 2,
    MAX_CUBIN_SIZE = 64 << 20,
};

#define MUST(call) must(call, #call)

static inline void must(int error, const char *call) {
    if (error) {
        printf("error %d from %.*s\n", error, (int)strcspn(call, "("), call);
        exit(1);
    }
}

// Also makes the device current.
static inline void *load_cubin(const char *path, int device) {
    static char image[MAX_CUBIN_SIZE];
    void *context, *module;
    FILE *file = fopen(path, "r");
    MUST(!file || !fread(image, 1, sizeof image, file) || fclose(file));
    MUST(cuDevicePrimaryCtxRetain(&context, device));
    MUST(cuCtxSetCurrent(context));
    MUST(cuModuleLoadData(&module, image));
    return module;
}
