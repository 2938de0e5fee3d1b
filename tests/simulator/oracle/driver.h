// What compare.c and launch.c share.
#pragma once

#include "../../standins/driver_calls.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
