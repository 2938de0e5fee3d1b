// The driver's entry points for devices, contexts, modules and launches. SIMULATOR_DEVICES says how
// many devices there are. Each has only its primary context, whose handle is the Device.
#include "entry.h"
#include "machine.h"
#include "memory.h"

#include <pthread.h>
#include <stdio.h>

enum {
    MAX_DEVICES = 8,
    MAX_PUSHED_CONTEXTS = 16,
    DEFAULT_STACK_SIZE = 1024,
    MAX_STACK_SIZE = 512 << 10,
    DEFAULT_HEAP_SIZE = 8 << 20,
    MAX_SHARED_LIMIT = 227 << 10,
    LIMIT_STACK_SIZE = 0,
    LIMIT_MALLOC_HEAP_SIZE = 2,
};

#define TOTAL_MEMORY (16UL << 30)

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Device devices[MAX_DEVICES];
static _Thread_local Device *contexts[MAX_PUSHED_CONTEXTS];
static _Thread_local unsigned top_context;

bool enter_driver(CallCount *call) {
    pthread_mutex_lock(&lock);
    count_call(call);
    return true;
}

void leave_driver(const bool *is_inside) {
    (void)is_inside;
    pthread_mutex_unlock(&lock);
}

static Status state_of(const Device *device) {
    return !device               ? CUDA_INVALID_CONTEXT
           : !device->references ? CUDA_CONTEXT_IS_DESTROYED
                                 : device->fault;
}

Status current_device(Device **device) {
    *device = contexts[top_context];
    return state_of(*device);
}

// A stream's handle is its context, and work on it needs no current one: libomptarget sets none for
// a launch that maps nothing. The first three handles name default streams of the current context.
static Device *device_of(void *stream) {
    return (uintptr_t)stream > 2 ? stream : contexts[top_context];
}

static int device_count(void) {
    const char *setting = getenv("SIMULATOR_DEVICES");
    return setting ? (int)LESSER(strtoul(setting, NULL, 10), MAX_DEVICES) : 1;
}

#define ENTER_DEVICE(number)                                                                       \
    ENTER;                                                                                         \
    if ((number) < 0 || (number) >= device_count())                                                \
    return CUDA_INVALID_DEVICE

// Defines a call that only gives a value.
#define GIVES(name, Type, value)                                                                   \
    EXPORT Status name(Type *result) {                                                             \
        ENTER;                                                                                     \
        *result = (value);                                                                         \
        return CUDA_OK;                                                                            \
    }

GIVES(cuDriverGetVersion, int, 13000)
GIVES(cuDeviceGetCount, int, device_count())
GIVES(cuDeviceTotalMem_v2, size_t, TOTAL_MEMORY)
GIVES(cuDeviceCanAccessPeer, int, 0)
GIVES(cuCtxGetCurrent, Device *, contexts[top_context])
GIVES(cuStreamCreate, Device *, contexts[top_context])
GIVES(cuEventCreate, void *, devices)

// All work is done by the time that its call returns, so there is nothing to order or wait for.
#define DOES_NOTHING(name)                                                                         \
    EXPORT Status name(void) {                                                                     \
        ENTER;                                                                                     \
        return CUDA_OK;                                                                            \
    }
#define REPORTS_FAULT(name)                                                                        \
    EXPORT Status name(void) {                                                                     \
        ENTER;                                                                                     \
        return contexts[top_context] ? contexts[top_context]->fault : CUDA_OK;                     \
    }
// libomptarget sees no device unless these names exist.
#define NOT_SUPPORTED(name)                                                                        \
    EXPORT Status name(void) {                                                                     \
        ENTER;                                                                                     \
        return CUDA_NOT_SUPPORTED;                                                                 \
    }

DOES_NOTHING(cuInit)
DOES_NOTHING(cuDevicePrimaryCtxSetFlags_v2)
DOES_NOTHING(cuStreamDestroy_v2)
DOES_NOTHING(cuStreamWaitEvent)
DOES_NOTHING(cuEventRecord)
DOES_NOTHING(cuEventDestroy)
DOES_NOTHING(cuEventDestroy_v2)
REPORTS_FAULT(cuCtxSynchronize)
REPORTS_FAULT(cuEventSynchronize)
REPORTS_FAULT(cuEventQuery)
NOT_SUPPORTED(cuCtxEnablePeerAccess)
NOT_SUPPORTED(cuMemcpyPeerAsync)
NOT_SUPPORTED(cuOccupancyMaxPotentialBlockSize)
NOT_SUPPORTED(cuEventElapsedTime)
NOT_SUPPORTED(cuMemAddressFree)
NOT_SUPPORTED(cuMemAddressReserve)
NOT_SUPPORTED(cuMemCreate)
NOT_SUPPORTED(cuMemMap)
NOT_SUPPORTED(cuMemPrefetchAsync)
NOT_SUPPORTED(cuMemRelease)
NOT_SUPPORTED(cuMemSetAccess)
NOT_SUPPORTED(cuMemUnmap)
NOT_SUPPORTED(cuOccupancyMaxActiveBlocksPerMultiprocessor)
NOT_SUPPORTED(cuPointerGetAttribute)
NOT_SUPPORTED(cuMemsetD2D8Async)
NOT_SUPPORTED(cuMemsetD2D16Async)
NOT_SUPPORTED(cuMemsetD2D32Async)

EXPORT Status cuMemGetAllocationGranularity(size_t *granularity) {
    ENTER;
    *granularity = 2 << 20;
    return CUDA_OK;
}

EXPORT Status cuGetErrorString(Status status, const char **text) {
    ENTER;
    static const char *const texts[CUDA_NOT_SUPPORTED + 1] = {
        [CUDA_OK] = "no error",
        [CUDA_INVALID_VALUE] = "invalid argument",
        [CUDA_OUT_OF_MEMORY] = "out of memory",
        [CUDA_INVALID_DEVICE] = "no such device",
        [CUDA_INVALID_IMAGE] = "the image is invalid",
        [CUDA_INVALID_CONTEXT] = "no context is current",
        [CUDA_NO_BINARY_FOR_GPU] = "the image has no code for this device",
        [CUDA_NOT_FOUND] = "named symbol not found",
        [CUDA_ILLEGAL_ADDRESS] = "an illegal memory access was encountered",
        [CUDA_OUT_OF_RESOURCES] = "the launch needs too many registers",
        [CUDA_CONTEXT_IS_DESTROYED] = "the context is destroyed",
        [CUDA_ASSERT] = "an assertion failed in a kernel",
        [CUDA_ALREADY_REGISTERED] = "the memory is already registered",
        [CUDA_NOT_REGISTERED] = "the memory is not registered",
        [CUDA_MISALIGNED_ADDRESS] = "misaligned address",
        [CUDA_INVALID_ADDRESS_SPACE] = "an operation on the wrong address space",
        [CUDA_INVALID_PC] = "invalid program counter",
        [CUDA_LAUNCH_FAILED] = "unspecified launch failure",
        [CUDA_NOT_SUPPORTED] = "not supported by the simulator",
    };
    *text = status < COUNT_OF(texts) ? texts[status] : NULL;
    return *text ? CUDA_OK : CUDA_INVALID_VALUE;
}

EXPORT Status cuDeviceGet(int *handle, int number) {
    ENTER_DEVICE(number);
    *handle = number;
    return CUDA_OK;
}

EXPORT Status cuDeviceGetName(char *name, int size, int number) {
    ENTER_DEVICE(number);
    (void)snprintf(name, (size_t)size, "sm_90 simulator");
    return CUDA_OK;
}

EXPORT Status cuDeviceGetUuid(uint8_t uuid[16], int number) {
    ENTER_DEVICE(number);
    memset(uuid, number + 1, 16);
    return CUDA_OK;
}

EXPORT Status cuDeviceGetAttribute(int *value, int attribute, int number) {
    ENTER_DEVICE(number);
    static const int known[][2] = {
        {1, MAX_BLOCK_THREADS},
        {2, MAX_BLOCK_THREADS}, // a block's greatest x, y and z
        {3, MAX_BLOCK_THREADS},
        {4, 64},
        {5, INT32_MAX}, // a grid's
        {6, UINT16_MAX},
        {7, UINT16_MAX},
        {8, DEFAULT_SHARED_LIMIT},
        {10, WARP_SIZE},
        {16, MULTIPROCESSORS},
        {19, 1},   // maps host memory
        {39, 256}, // threads on a multiprocessor
        {41, 1},   // one address space with the host
        {75, 9},   // compute capability
        {76, 0},
        {83, 1},  // has managed memory
        {88, 0},  // reads all host memory
        {89, 1},  // lets the host touch managed memory while a kernel runs
        {91, 1},  // reads registered memory at the host's address
        {99, 1},  // registers host memory
        {113, 1}, // and read-only pages too
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i][0] == attribute) {
            *value = known[i][1];
            return CUDA_OK;
        }
    return CUDA_INVALID_VALUE;
}

EXPORT Status cuDevicePrimaryCtxGetState(int number, unsigned *flags, int *is_active) {
    ENTER_DEVICE(number);
    *flags = 0;
    *is_active = devices[number].references > 0;
    return CUDA_OK;
}

static void reset(Device *device) {
    memory_release_all(device);
    *device = (Device){.references = device->references,
                       .stack_size = DEFAULT_STACK_SIZE,
                       .heap_size = DEFAULT_HEAP_SIZE};
}

// What a destroyed context held goes only when it is made again, so that leaks can be counted.
EXPORT Status cuDevicePrimaryCtxRetain(Device **context, int number) {
    ENTER_DEVICE(number);
    *context = &devices[number];
    if (!devices[number].references++)
        reset(*context);
    return CUDA_OK;
}

EXPORT Status cuDevicePrimaryCtxRelease_v2(int number) {
    ENTER_DEVICE(number);
    if (!devices[number].references)
        return CUDA_INVALID_CONTEXT;
    devices[number].references--;
    return CUDA_OK;
}

EXPORT Status cuDevicePrimaryCtxReset_v2(int number) {
    ENTER_DEVICE(number);
    reset(&devices[number]);
    return CUDA_OK;
}

EXPORT Status cuCtxSetCurrent(Device *context) {
    ENTER;
    contexts[top_context] = context;
    return CUDA_OK;
}

EXPORT Status cuCtxPushCurrent_v2(Device *context) {
    ENTER;
    if (!context || top_context + 1 == MAX_PUSHED_CONTEXTS)
        return CUDA_INVALID_VALUE;
    contexts[++top_context] = context;
    return CUDA_OK;
}

EXPORT Status cuCtxPopCurrent_v2(Device **context) {
    ENTER;
    if (!contexts[top_context])
        return CUDA_INVALID_CONTEXT;
    if (context)
        *context = contexts[top_context];
    contexts[top_context] = NULL;
    top_context -= top_context > 0;
    return CUDA_OK;
}

EXPORT Status cuCtxGetDevice(int *number) {
    ENTER;
    if (!contexts[top_context])
        return CUDA_INVALID_CONTEXT;
    *number = (int)(contexts[top_context] - devices);
    return CUDA_OK;
}

EXPORT Status cuCtxGetLimit(size_t *value, int limit) {
    ENTER_CONTEXT;
    if (limit != LIMIT_STACK_SIZE && limit != LIMIT_MALLOC_HEAP_SIZE)
        return CUDA_NOT_SUPPORTED;
    *value = limit == LIMIT_STACK_SIZE ? device->stack_size : device->heap_size;
    return CUDA_OK;
}

// As NVIDIA's manual says, the heap's size is fixed once a kernel that can use it has run.
EXPORT Status cuCtxSetLimit(int limit, size_t value) {
    ENTER_CONTEXT;
    if (limit != LIMIT_STACK_SIZE && limit != LIMIT_MALLOC_HEAP_SIZE)
        return CUDA_NOT_SUPPORTED;
    if (limit == LIMIT_STACK_SIZE ? value > MAX_STACK_SIZE : device->has_used_heap)
        return CUDA_INVALID_VALUE;
    if (value > TOTAL_MEMORY)
        return CUDA_OUT_OF_MEMORY;
    *(limit == LIMIT_STACK_SIZE ? &device->stack_size : &device->heap_size) = value;
    return CUDA_OK;
}

EXPORT Status cuMemGetInfo_v2(size_t *unused, size_t *total) {
    ENTER_CONTEXT;
    *total = TOTAL_MEMORY;
    *unused = TOTAL_MEMORY - LESSER(memory_usage(MEMORY_DEVICE).bytes, TOTAL_MEMORY);
    return CUDA_OK;
}

EXPORT Status cuModuleLoadData(Module **module, const void *image) {
    ENTER_CONTEXT;
    return module_load(device, image, module);
}

EXPORT Status cuModuleLoadDataEx(Module **module, const void *image) {
    ENTER_CONTEXT;
    return module_load(device, image, module);
}

EXPORT Status cuModuleUnload(Module *module) {
    ENTER;
    module_unload(module);
    return CUDA_OK;
}

EXPORT Status cuModuleGetGlobal_v2(uint64_t *address, size_t *size, const Module *module,
                                   const char *name) {
    ENTER;
    const Symbol *variable = module_variable(module, name);
    if (variable && address)
        *address = variable->address;
    if (variable && size)
        *size = variable->size;
    return variable ? CUDA_OK : CUDA_NOT_FOUND;
}

EXPORT Status cuModuleGetFunction(Kernel **kernel, const Module *module, const char *name) {
    ENTER;
    *kernel = module_kernel(module, name);
    return *kernel ? CUDA_OK : CUDA_NOT_FOUND;
}

EXPORT Status cuFuncGetParamInfo(const Kernel *kernel, size_t index, size_t *offset, size_t *size) {
    ENTER;
    if (index >= kernel->parameters.count)
        return CUDA_INVALID_VALUE;
    *offset = kernel->parameters.items[index].offset;
    *size = kernel->parameters.items[index].size;
    return CUDA_OK;
}

enum {
    FUNCTION_MAX_THREADS = 0,
    FUNCTION_SHARED_SIZE = 1,
    FUNCTION_LOCAL_SIZE = 3,
    FUNCTION_REGISTERS = 4,
    FUNCTION_MAX_DYNAMIC_SHARED_SIZE = 8,
};

static uint32_t own_shared_size(const Kernel *kernel) {
    return kernel->shared_size - RESERVED_SHARED_SIZE;
}

EXPORT Status cuFuncGetAttribute(uint32_t *value, int attribute, const Kernel *kernel) {
    ENTER;
    if (attribute == FUNCTION_MAX_THREADS)
        *value = kernel->max_threads;
    else if (attribute == FUNCTION_SHARED_SIZE)
        *value = own_shared_size(kernel);
    else if (attribute == FUNCTION_LOCAL_SIZE)
        *value = kernel->stack_size;
    else if (attribute == FUNCTION_REGISTERS)
        *value = kernel->registers;
    else
        return CUDA_NOT_SUPPORTED;
    return CUDA_OK;
}

EXPORT Status cuFuncSetAttribute(Kernel *kernel, int attribute, uint32_t value) {
    ENTER;
    if (attribute != FUNCTION_MAX_DYNAMIC_SHARED_SIZE)
        return CUDA_NOT_SUPPORTED;
    if (value > MAX_SHARED_LIMIT - own_shared_size(kernel))
        return CUDA_INVALID_VALUE;
    kernel->shared_limit = own_shared_size(kernel) + value;
    return CUDA_OK;
}

// They come one by one, or in `extra` as {1, buffer, 2, &size, 0}.
static bool pass_parameters(const Kernel *kernel, void **values, void **extra) {
    uint8_t *bank = kernel->banks[PARAMETER_BANK].bytes + PARAMETERS_START;
    if (values)
        for (size_t i = 0; i < kernel->parameters.count; i++)
            memcpy(bank + kernel->parameters.items[i].offset, values[i],
                   kernel->parameters.items[i].size);
    else if (extra && extra[1])
        memcpy(bank, extra[1], LESSER(*(size_t *)extra[3], kernel->parameters_size));
    return values || extra || !kernel->parameters.count;
}

EXPORT Status cuLaunchKernel(Kernel *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_size, void *stream, void **values, void **extra) {
    ENTER;
    const Device *device = device_of(stream);
    if (state_of(device))
        return state_of(device);
    uint64_t threads = (uint64_t)block_x * block_y * block_z;
    if (kernel->module->device != device)
        return CUDA_INVALID_CONTEXT;
    if (!threads || threads > MAX_BLOCK_THREADS || !grid_x || !grid_y || !grid_z ||
        (uint64_t)own_shared_size(kernel) + shared_size > kernel->shared_limit ||
        kernel->stack_size > MAX_STACK_SIZE || !pass_parameters(kernel, values, extra))
        return CUDA_INVALID_VALUE;
    if (threads > kernel->max_threads)
        return CUDA_OUT_OF_RESOURCES;
    run_launch(
        &(Launch){kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_size});
    return CUDA_OK;
}

typedef struct {
    unsigned grid[3], block[3], shared_size;
    void *stream;
    const struct {
        unsigned id;
        union {
            uint64_t alignment;
            char room[64];
            int flag;
        } value;
    } *attributes;
    unsigned attribute_count;
} LaunchConfiguration;

// LLVM 23 always gives the attribute for a cooperative launch, and leaves it off.
EXPORT Status cuLaunchKernelEx(const LaunchConfiguration *how, Kernel *kernel, void **values,
                               void **extra) {
    for (unsigned i = 0; i < how->attribute_count; i++)
        if (how->attributes[i].value.flag)
            return CUDA_NOT_SUPPORTED;
    return cuLaunchKernel(kernel, how->grid[0], how->grid[1], how->grid[2], how->block[0],
                          how->block[1], how->block[2], how->shared_size, how->stream, values,
                          extra);
}

EXPORT Status cuLaunchHostFunc(void *stream, void (*function)(void *), void *argument) {
    ENTER;
    Status status = state_of(device_of(stream));
    if (!status)
        function(argument);
    return status;
}

EXPORT Status cuStreamSynchronize(void *stream) {
    ENTER;
    return state_of(device_of(stream));
}

EXPORT Status cuStreamQuery(void *stream) {
    ENTER;
    return state_of(device_of(stream));
}

EXPORT Status cuStreamAddCallback(void *stream, void (*function)(void *, Status, void *),
                                  void *argument) {
    ENTER;
    function(stream, state_of(device_of(stream)), argument);
    return CUDA_OK;
}
