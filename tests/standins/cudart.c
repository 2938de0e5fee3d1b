// A stand-in for libcudart. Like the real one, it gives managed variables their storage only when
// their module is initialised. Each fatbin that it is given is saved as registered.N.fatbin.
#include "record.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_MANAGED = 32,
    MAX_MODULES = 16,
};

typedef struct {
    const char *name;
    uint64_t **cell;
    uint64_t *storage;
} Managed;

typedef struct {
    Managed managed[MAX_MANAGED];
    size_t managed_count;
} Module;

static Module modules[MAX_MODULES];
static int module_count;
static _Thread_local int pending_error, current_device;

// Under STANDIN_CONCURRENT=0, the host faults on managed memory from the first launch on.
static _Alignas(4096) uint64_t managed_memory[MAX_MODULES][MAX_MANAGED][MAX_MANAGED];
static int is_kernel_running;

static void let_host_in(int is_allowed) {
    if (!setting("STANDIN_CONCURRENT", 1))
        mprotect(managed_memory, sizeof managed_memory,
                 is_allowed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static int number_of(const Module *module) {
    return (int)(module - modules) + 1;
}

static int remember(int error) {
    pending_error = error ? error : pending_error;
    return error;
}

Module *__cudaRegisterFatBinary(const char *const *wrapper) {
    Module *module = &modules[module_count++];
    char path[32];
    (void)snprintf(path, sizeof path, "registered.%d.fatbin", module_count);
    const uint64_t *container = (const uint64_t *)wrapper[1];
    save_image(path, container, 16 + container[1]);
    record_loaded_files();
    record("register-fatbin %d", module_count);
    return module;
}

void __cudaRegisterFatBinaryEnd(Module *module) {
    record("register-end %d", number_of(module));
}

void __cudaUnregisterFatBinary(Module *module) {
    module->managed_count = 0;
    record("unregister-fatbin %d", number_of(module));
}

void __cudaRegisterFunction(Module *module, const void *stub, const char *name) {
    (void)stub;
    record("register-kernel %d %s", number_of(module), name);
}

void __cudaRegisterVar(Module *module, void *host, const char *device_name, const char *name,
                       int is_extern, size_t size, int is_constant, int is_global) {
    (void)host, (void)device_name, (void)is_extern, (void)is_global;
    record("register-variable %d %s %zu%s", number_of(module), name, size,
           is_constant ? " constant" : "");
}

void __cudaRegisterManagedVar(Module *module, uint64_t **cell, const char *device_name,
                              const char *name, int is_extern, size_t size, int is_constant,
                              int is_global) {
    if (strcmp(device_name, name) != 0 || is_extern || is_constant || is_global || *cell ||
        size > sizeof managed_memory[0][0])
        abort();
    size_t number = module->managed_count++;
    module->managed[number] = (Managed){name, cell, managed_memory[module - modules][number]};
    record("register-managed %d %s %zu", number_of(module), name, size);
}

char __cudaInitModule(Module *module) {
    record("init-module %d", number_of(module));
    for (size_t i = 0; i < module->managed_count && !setting("STANDIN_LEAVES_NULL", 0); i++)
        *module->managed[i].cell = module->managed[i].storage;
    return 1;
}

// As in flang's CUDA runtime, when that is a shared library.
Module *_FortranACUFRegisterModule(const char *container) {
    const char *wrapper[] = {NULL, container};
    Module *module = __cudaRegisterFatBinary(wrapper);
    __cudaRegisterFatBinaryEnd(module);
    return module;
}

int cudaHostRegister(void *start, size_t size, unsigned flags) {
    if (current_device == setting("STANDIN_BUSY_GPU", -1))
        return remember(CUDA_DEVICES_UNAVAILABLE);
    return remember(register_pages(start, size, flags));
}

int cudaHostUnregister(void *start) {
    return remember(unregister_pages(start));
}

int cudaGetLastError(void) {
    int error = pending_error;
    pending_error = CUDA_OK;
    return error;
}

int cudaGetDevice(int *device) {
    *device = current_device;
    return CUDA_OK;
}

int cudaDeviceGetAttribute(int *value, int attribute, int device) {
    *value = device_attribute(attribute, device);
    return CUDA_OK;
}

int cudaGetDeviceCount(int *count) {
    *count = 1;
    return CUDA_OK;
}

int cudaSetDevice(int device) {
    record("set-device %d", device);
    current_device = device;
    return CUDA_OK;
}

int cudaDeviceReset(void) {
    record("reset");
    forget_pages();
    is_kernel_running = 0;
    let_host_in(1);
    for (int m = 0; m < module_count; m++)
        for (size_t i = 0; i < modules[m].managed_count; i++)
            modules[m].managed[i].storage[0] = 0;
    return CUDA_OK;
}

int cudaLaunchKernel(void) {
    record(pending_error ? "launch with an error pending" : "launch");
    let_host_in(1);
    for (int m = 0; m < module_count; m++)
        for (size_t i = 0; i < modules[m].managed_count; i++)
            record("holds %s %#lx", modules[m].managed[i].name, modules[m].managed[i].storage[0]);
    is_kernel_running = 1;
    let_host_in(0);
    return CUDA_OK;
}

int cudaStreamCreateWithFlags(void **stream, unsigned flags) {
    *stream = modules;
    return flags == 1 ? CUDA_OK : CUDA_INVALID_VALUE; // any other would wait for the kernel
}

int cudaMemcpyAsync(void *to, const void *from, size_t size) {
    record("copy");
    let_host_in(1);
    memcpy(to, from, size);
    let_host_in(!is_kernel_running);
    return CUDA_OK;
}

__attribute__((alias("cudaLaunchKernel"))) int __cudaLaunchKernel(void);

static int succeed(void) {
    return CUDA_OK;
}

__attribute__((alias("succeed"))) int __cudaPushCallConfiguration(void);
__attribute__((alias("succeed"))) int __cudaPopCallConfiguration(void);
__attribute__((alias("succeed"))) int __cudaGetKernel(void);
__attribute__((alias("succeed"))) int cudaMemcpyFromSymbol(void);
__attribute__((alias("succeed"))) int cudaDeviceSynchronize(void);
__attribute__((alias("succeed"))) int cudaStreamSynchronize(void);
__attribute__((alias("succeed"))) int cudaStreamDestroy(void);
