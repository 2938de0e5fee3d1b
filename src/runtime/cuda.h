// The parts of CUDA that the runtime uses, declared here so that it builds without the toolkit.
#pragma once

#include "abi/libcuda.h"
#include "runtime/runtime.h"

// The driver and cudart agree on these numbers.
enum {
    CUDA_OK = 0,
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_STUB_LIBRARY = 34,
    CUDA_NO_DRIVER = 35,
    CUDA_DEVICES_UNAVAILABLE = 46,
    CUDA_NO_DEVICE = 100,
    CUDA_ALREADY_REGISTERED = 712,
    CUDA_SYSTEM_NOT_READY = 802,
    CUDA_DRIVER_MISMATCH = 803,
    CUDA_NO_FORWARD_COMPATIBILITY = 804,

    CUDA_REGISTER_PORTABLE = 1,
    CUDA_REGISTER_MAPPED = 2,
    CUDA_REGISTER_READ_ONLY = 8,

    CUDA_ATTRIBUTE_READS_ALL_HOST_MEMORY = 88,
    CUDA_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89,
    CUDA_ATTRIBUTE_READS_REGISTERED_MEMORY = 91,

    CUDA_CAPTURE_RELAXED = 2,
    CUDA_STREAM_NON_BLOCKING = 1,
    CUDA_COPY_TO_DEVICE = 1,
};

typedef void **__cudaRegisterFatBinary_type(const FatbinWrapper *wrapper);
typedef void __cudaRegisterFatBinaryEnd_type(void **handle);
typedef void __cudaUnregisterFatBinary_type(void **handle);
typedef void __cudaRegisterFunction_type(void **handle, const char *stub, const char *device_name,
                                         const char *name, int thread_limit, void *thread_id,
                                         void *block_id, void *block_size, void *grid_size,
                                         int *warp_size);
typedef void __cudaRegisterVar_type(void **handle, void *host, const char *device_name,
                                    const char *name, int is_extern, size_t size, int is_constant,
                                    int is_global);
// The same eight parameters; host is where cudart will put the variable's address.
typedef __cudaRegisterVar_type __cudaRegisterManagedVar_type;
typedef char __cudaInitModule_type(void **handle);
typedef int cudaHostRegister_type(void *start, size_t size, unsigned flags);
typedef int cudaHostUnregister_type(void *start);
typedef int cudaGetDevice_type(int *device);
typedef int cudaDeviceGetAttribute_type(int *value, int attribute, int device);
typedef int cudaThreadExchangeStreamCaptureMode_type(int *mode);
typedef int cudaStreamCreateWithFlags_type(void **stream, unsigned flags);
typedef int cudaMemcpyAsync_type(void *to, const void *from, size_t size, int kind, void *stream);
typedef int cudaStreamSynchronize_type(void *stream);
typedef int cudaStreamDestroy_type(void *stream);
typedef int cudaGetLastError_type(void);

// The calls that cudart and the driver both offer. All but the first may be null.
typedef struct {
    cudaHostRegister_type *register_pages;
    cudaHostUnregister_type *unregister_pages;
    cudaGetDevice_type *get_device;
    cudaDeviceGetAttribute_type *get_attribute;
    cuCtxSetCurrent_type *set_context; // with the driver, to put the thread's own context back
    CudaContext outer_context;
} Cuda;

typedef enum {
    CUDA_TO_REGISTER,
    CUDA_TO_UNREGISTER, // makes no context
} CudaPurpose;

// A bit for each GPU, by its number.
typedef uint64_t GpuSet;

#pragma GCC visibility push(hidden)

// Uses cudart where the program has it, since that knows which GPU was chosen, and otherwise the
// driver. False if neither is there. A successful open needs a close.
bool fatweld_rt_cuda_open(Cuda *cuda, CudaPurpose purpose);
void fatweld_rt_cuda_close(const Cuda *cuda);
// cudart alone, which needs no close. All its calls are null if the program lacks it.
Cuda fatweld_rt_cudart(void);

// Whether the error says that no GPU can be used, so that the program's own calls fail too.
bool fatweld_rt_cuda_means_no_gpu(int result);

GpuSet fatweld_rt_cuda_current_gpu(const Cuda *cuda);
// That one, and each on which the process has a primary context.
GpuSet fatweld_rt_cuda_gpus_in_use(const Cuda *cuda);
// Those of the given GPUs that have the attribute.
GpuSet fatweld_rt_cuda_gpus_with(const Cuda *cuda, GpuSet gpus, int attribute, bool if_unknown);

// After a failed call, so that the program's own checks do not find our error.
void fatweld_rt_cuda_forget_error(void);

// Activation may come while a stream is being captured, which forbids the calls it makes.
// Sets this thread's capture mode, and returns the previous one.
int fatweld_rt_cuda_capture_mode(int mode);

#pragma GCC visibility pop
