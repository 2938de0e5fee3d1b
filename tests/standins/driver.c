// A stand-in for libcuda that is enough for the real libomptarget. Device memory is host memory.
// Each image that it is given is saved as loaded.cubin.
#include "record.h"

#include <elf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEVICES = 8,
};

// libomptarget sees no device unless all these names exist.
#define DOES_NOTHING(name)                                                                         \
    int name(void) {                                                                               \
        return CUDA_OK;                                                                            \
    }
#define GIVES(name, Type, value)                                                                   \
    int name(Type *result) {                                                                       \
        *result = (Type)(value);                                                                   \
        return CUDA_OK;                                                                            \
    }

// clang-format off
DOES_NOTHING(cuLaunchHostFunc) DOES_NOTHING(cuOccupancyMaxPotentialBlockSize)
DOES_NOTHING(cuDeviceGetName) DOES_NOTHING(cuDeviceGetUuid) DOES_NOTHING(cuDeviceCanAccessPeer)
DOES_NOTHING(cuDevicePrimaryCtxSetFlags_v2)
DOES_NOTHING(cuCtxSetLimit) DOES_NOTHING(cuCtxEnablePeerAccess) DOES_NOTHING(cuModuleUnload)
DOES_NOTHING(cuFuncSetAttribute) DOES_NOTHING(cuMemFree_v2) DOES_NOTHING(cuMemFreeHost)
DOES_NOTHING(cuMemFreeAsync) DOES_NOTHING(cuMemcpyDtoDAsync_v2) DOES_NOTHING(cuMemcpyPeerAsync)
DOES_NOTHING(cuMemsetD8Async) DOES_NOTHING(cuMemsetD16Async) DOES_NOTHING(cuMemsetD32Async)
DOES_NOTHING(cuMemsetD2D8Async) DOES_NOTHING(cuMemsetD2D16Async) DOES_NOTHING(cuMemsetD2D32Async)
DOES_NOTHING(cuStreamDestroy_v2) DOES_NOTHING(cuStreamSynchronize) DOES_NOTHING(cuStreamQuery)
DOES_NOTHING(cuStreamAddCallback) DOES_NOTHING(cuStreamWaitEvent) DOES_NOTHING(cuEventRecord)
DOES_NOTHING(cuEventQuery) DOES_NOTHING(cuEventSynchronize) DOES_NOTHING(cuEventDestroy)

GIVES(cuDriverGetVersion, int, 13000)
GIVES(cuDeviceGetCount, int, setting("STANDIN_DEVICES", 1))
GIVES(cuDeviceTotalMem_v2, size_t, 1U << 30)
GIVES(cuCtxGetLimit, size_t, 1024)
GIVES(cuFuncGetAttribute, int, 1024)
GIVES(cuStreamCreate, uintptr_t, 1)
GIVES(cuEventCreate, uintptr_t, 1)

// A primary context is its device's number plus one, and any other has MAX_DEVICES more.
static _Thread_local uintptr_t context;
GIVES(cuCtxGetCurrent, uintptr_t, context)
GIVES(cuCtxGetDevice, int, (context - 1) % MAX_DEVICES)
// clang-format on

static int references[MAX_DEVICES];
static uintptr_t registering_context;

int cuInit(void) {
    record_loaded_files();
    return CUDA_OK;
}

int cuGetErrorString(int error, const char **text) {
    (void)error;
    *text = "error from the stand-in driver";
    return CUDA_OK;
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return ordinal < setting("STANDIN_DEVICES", 1) ? CUDA_OK : CUDA_INVALID_VALUE;
}

// STANDIN_OLD_GPUS says how many of the first devices are too old for any image.
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 75 && device < setting("STANDIN_OLD_GPUS", 0)
                 ? 5
                 : device_attribute(attribute, device);
    return CUDA_OK;
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *state) {
    *flags = 0;
    *state = references[device] > 0;
    return CUDA_OK;
}

int cuDevicePrimaryCtxRetain(uintptr_t *result, int device) {
    if (references[device]++ == 0)
        record("context on device %d", device);
    *result = (uintptr_t)device + 1;
    return CUDA_OK;
}

int cuCtxCreate_v2(uintptr_t *result, unsigned flags, int device) {
    (void)flags;
    *result = context = (uintptr_t)device + 1 + MAX_DEVICES;
    return CUDA_OK;
}

// Registered pages go with the context that registered them.
int cuCtxDestroy_v2(uintptr_t old_context) {
    if (old_context == registering_context) {
        record("pages-lost");
        forget_pages();
    }
    return CUDA_OK;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    return --references[device] ? CUDA_OK : cuCtxDestroy_v2((uintptr_t)device + 1);
}

int cuCtxSetCurrent(uintptr_t new_context) {
    context = new_context;
    return CUDA_OK;
}

int cuMemHostRegister_v2(void *start, size_t size, unsigned flags) {
    registering_context = context;
    return context ? register_pages(start, size, flags) : CUDA_INVALID_VALUE;
}

int cuMemHostUnregister(void *start) {
    return unregister_pages(start);
}

int cuMemAlloc_v2(void **memory, size_t size) {
    *memory = calloc(1, size);
    return CUDA_OK;
}

__attribute__((alias("cuMemAlloc_v2"))) int cuMemAllocHost_v2(void **memory, size_t size);
__attribute__((alias("cuMemAlloc_v2"))) int cuMemAllocManaged(void **memory, size_t size);
__attribute__((alias("cuMemAlloc_v2"))) int cuMemAllocAsync(void **memory, size_t size);

int cuMemcpyHtoD_v2(void *to, const void *from, size_t size) {
    memcpy(to, from, size);
    return CUDA_OK;
}

__attribute__((alias("cuMemcpyHtoD_v2"))) int cuMemcpyDtoH_v2(void *, const void *, size_t);
__attribute__((alias("cuMemcpyHtoD_v2"))) int cuMemcpyHtoDAsync_v2(void *, const void *, size_t);
__attribute__((alias("cuMemcpyHtoD_v2"))) int cuMemcpyDtoHAsync_v2(void *, const void *, size_t);

typedef struct {
    const Elf64_Sym *symbols;
    const char *names;
    size_t count;
    uint64_t *storage[]; // of each global that the host has asked for
} Module;

int cuModuleLoadDataEx(Module **result, const char *image) {
    if (memcmp(image, ELFMAG, SELFMAG) != 0) {
        record("load-fatbin");
        *result = NULL;
        return setting("STANDIN_LOAD_ERROR", CUDA_OK);
    }
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff), *table = sections;
    // NVIDIA's tools write the program headers last.
    save_image("loaded.cubin", image, header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr));
    while (table->sh_type != SHT_SYMTAB)
        table++;
    size_t count = table->sh_size / sizeof(Elf64_Sym);
    *result = calloc(1, sizeof(Module) + count * sizeof(void *));
    if (!*result)
        abort();
    **result = (Module){(const Elf64_Sym *)(image + table->sh_offset),
                        image + sections[table->sh_link].sh_offset, count};
    record("load-module");
    return CUDA_OK;
}

int cuModuleGetGlobal_v2(void **address, size_t *size, Module *module, const char *name) {
    for (size_t i = 0; i < module->count; i++) {
        if (strcmp(module->names + module->symbols[i].st_name, name) != 0)
            continue;
        *size = module->symbols[i].st_size;
        if (!module->storage[i]) { // not zero, because a real image has addresses there
            module->storage[i] = calloc(*size + 1, sizeof(uint64_t));
            *module->storage[i] = 0xde000000 + i * 0x100;
        }
        *address = module->storage[i];
        return CUDA_OK;
    }
    return CUDA_NOT_FOUND;
}

// A kernel's handle is its module.
int cuModuleGetFunction(Module **kernel, Module *module) {
    *kernel = module;
    return CUDA_OK;
}

int cuFuncGetParamInfo(void) {
    return CUDA_INVALID_VALUE;
}

int cuLaunchKernel(const Module *module) {
    record("launch on device %d", (int)context - 1);
    for (size_t i = 0; i < module->count; i++)
        if (module->storage[i])
            record("device %d has %s %#lx", (int)context - 1,
                   module->names + module->symbols[i].st_name, *module->storage[i]);
    return CUDA_OK;
}
