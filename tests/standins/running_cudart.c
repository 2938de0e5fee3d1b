// A stand-in for libcudart that runs kernels, through the driver's own calls. The tests put it on
// the simulator. It follows NVIDIA's manual where fatweld depends on it: a module is loaded only
// when it is first needed, its managed variables get their storage then, and a reset drops both.
// It knows one device and one thread, and every copy and launch is done when its call returns.
#include "driver_calls.h"

#include <stdbool.h>
#include <stdlib.h>

enum {
    MAX_NAMES = 256,
    CUDA_INVALID_SYMBOL = 13,
    CUDA_INVALID_DEVICE = 101,
};

typedef struct {
    const void *fatbin;
    void *loaded;
} Module;

// A kernel or variable, known by an address on the host. A managed variable's is its cell.
typedef struct {
    Module *module; // null once that is unregistered
    const void *host;
    const char *name;
    bool is_managed;
} Name;

static Name names[MAX_NAMES];
static size_t name_count;
static int pending_error;

static int remember(int error) {
    pending_error = error ? error : pending_error;
    return error;
}

static int enter_context(void) {
    static void *context;
    int error = context ? 0 : cuDevicePrimaryCtxRetain(&context, 0);
    return error ? error : cuCtxSetCurrent(context);
}

// Makes the call in the context, and keeps its error for cudaGetLastError.
#define FORWARD(call) remember(enter_context() ?: (call))

static int load(Module *module) {
    if (module->loaded)
        return 0;
    int error = FORWARD(cuModuleLoadData(&module->loaded, module->fatbin));
    for (Name *name = names; !error && name < names + name_count; name++)
        if (name->module == module && name->is_managed)
            cuModuleGetGlobal_v2((void **)name->host, NULL, module->loaded, name->name);
    return error;
}

static void unload(Module *module) {
    if (module->loaded)
        cuModuleUnload(module->loaded);
    module->loaded = NULL;
}

static void add_name(Module *module, const void *host, const char *name, bool is_managed) {
    if (name_count == MAX_NAMES)
        abort();
    names[name_count++] = (Name){module, host, name, is_managed};
}

// Also loads its module.
static int find_name(const void *host, const Name **result) {
    for (*result = names; *result < names + name_count; ++*result)
        if ((*result)->module && (*result)->host == host)
            return load((*result)->module);
    return CUDA_INVALID_SYMBOL;
}

Module *__cudaRegisterFatBinary(const void *const *wrapper) {
    Module *module = calloc(1, sizeof *module);
    if (!module)
        abort();
    module->fatbin = wrapper[1];
    return module;
}

void __cudaRegisterFatBinaryEnd(void) {
}

// As in flang's CUDA runtime.
Module *_FortranACUFRegisterModule(const void *fatbin) {
    return __cudaRegisterFatBinary((const void *[]){NULL, fatbin});
}

void __cudaUnregisterFatBinary(Module *module) {
    for (Name *name = names; name < names + name_count; name++)
        if (name->module == module)
            name->module = NULL;
    unload(module);
    free(module);
}

void __cudaRegisterFunction(Module *module, const void *stub, const char *name) {
    add_name(module, stub, name, false);
}

void __cudaRegisterVar(Module *module, const void *host, const char *name) {
    add_name(module, host, name, false);
}

void __cudaRegisterManagedVar(Module *module, void **cell, const char *name) {
    add_name(module, cell, name, true);
}

char __cudaInitModule(Module *module) {
    return (char)!load(module);
}

#define SAME_AS(function) __attribute__((alias(#function))) __typeof__(function)

typedef struct {
    unsigned x, y, z;
} Extent;

static struct Configuration {
    Extent grid, block;
    size_t shared_size;
    void *stream;
} pushed;

int __cudaPushCallConfiguration(Extent grid, Extent block, size_t shared_size, void *stream) {
    pushed = (struct Configuration){grid, block, shared_size, stream};
    return 0;
}

int __cudaPopCallConfiguration(Extent *grid, Extent *block, size_t *shared_size, void **stream) {
    *grid = pushed.grid;
    *block = pushed.block;
    *shared_size = pushed.shared_size;
    *stream = pushed.stream;
    return 0;
}

// A kernel's handle is its stub.
int __cudaGetKernel(const void **kernel, const void *stub) {
    *kernel = stub;
    return 0;
}

int cudaLaunchKernel(const void *stub, Extent grid, Extent block, void **values, size_t shared_size,
                     void *stream) {
    const Name *name;
    void *kernel;
    return FORWARD(find_name(stub, &name)
                       ?: cuModuleGetFunction(&kernel, name->module->loaded, name->name)
                       ?: cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                         (unsigned)shared_size, stream, values, NULL));
}

SAME_AS(cudaLaunchKernel) __cudaLaunchKernel;

int cudaGetSymbolAddress(void **address, const void *host) {
    const Name *name;
    return FORWARD(find_name(host, &name)
                       ?: cuModuleGetGlobal_v2(address, NULL, name->module->loaded, name->name));
}

int cudaMemcpy(void *to, const void *from, size_t size) {
    return FORWARD(cuMemcpy(to, from, size));
}

SAME_AS(cudaMemcpy) cudaMemcpyAsync;

int cudaMemcpyFromSymbol(void *to, const void *host, size_t size, size_t offset) {
    void *address;
    return cudaGetSymbolAddress(&address, host) ?: cudaMemcpy(to, (char *)address + offset, size);
}

int cudaMalloc(void **memory, size_t size) {
    return FORWARD(cuMemAlloc_v2(memory, size));
}

int cudaMallocManaged(void **memory, size_t size, unsigned flags) {
    return FORWARD(cuMemAllocManaged(memory, size, flags));
}

int cudaFree(void *memory) {
    return FORWARD(cuMemFree_v2(memory));
}

int cudaHostRegister(void *start, size_t size, unsigned flags) {
    return FORWARD(cuMemHostRegister_v2(start, size, flags));
}

int cudaHostUnregister(void *start) {
    return FORWARD(cuMemHostUnregister(start));
}

int cudaDeviceSynchronize(void) {
    return FORWARD(cuCtxSynchronize());
}

__attribute__((alias("cudaDeviceSynchronize"))) int cudaStreamSynchronize(void);
__attribute__((alias("cudaDeviceSynchronize"))) int cudaStreamDestroy(void);

int cudaStreamCreateWithFlags(void **stream) {
    *stream = NULL;
    return 0;
}

int cudaGetLastError(void) {
    int error = pending_error;
    pending_error = 0;
    return error;
}

int cudaGetDevice(int *device) {
    *device = 0;
    return 0;
}

int cudaSetDevice(int device) {
    return remember(device ? CUDA_INVALID_DEVICE : enter_context());
}

int cudaDeviceGetAttribute(int *value, int attribute, int device) {
    return remember(cuDeviceGetAttribute(value, attribute, device));
}

int cudaDeviceReset(void) {
    for (Name *name = names; name < names + name_count; name++)
        if (name->module)
            unload(name->module);
    return remember(cuDevicePrimaryCtxReset_v2(0));
}
