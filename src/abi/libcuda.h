// The functions of NVIDIA's driver library that fatweld calls, declared here so that it builds
// without the toolkit. Each has its exported name. tests/library.bats holds them against cuda.h.
#pragma once

#include <dlfcn.h>
#include <stddef.h>

#define LIBCUDA_NAME "libcuda.so.1"

// Declares a pointer to a function under the function's own name, as a member of a structure.
#define LIBCUDA_MEMBER(name) name##_type *name
// Sets such a member from the opened library. Its value is null if the library lacks the function.
#define LIBCUDA_FIND(library, functions, name)                                                     \
    ((functions)->name = (name##_type *)dlsym(library, #name))

// cuda.h has enumerations where these have unsigned, which is the same type to the compiler.
typedef unsigned CudaResult;
typedef struct CUctx_st *CudaContext;
typedef struct CUmod_st *CudaModule;

enum {
    CUDA_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CUDA_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    CUDA_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CUDA_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
};

typedef CudaResult cuInit_type(unsigned flags);
typedef CudaResult cuGetErrorString_type(CudaResult error, const char **text);
typedef CudaResult cuDeviceGetCount_type(int *count);
typedef CudaResult cuDeviceGet_type(int *device, int ordinal);
typedef CudaResult cuDeviceGetAttribute_type(int *value, unsigned attribute, int device);
typedef CudaResult cuDevicePrimaryCtxGetState_type(int device, unsigned *flags, int *is_active);
typedef CudaResult cuDevicePrimaryCtxRetain_type(CudaContext *context, int device);
typedef CudaResult cuDevicePrimaryCtxRelease_v2_type(int device);
typedef CudaResult cuCtxGetCurrent_type(CudaContext *context);
typedef CudaResult cuCtxSetCurrent_type(CudaContext context);
typedef CudaResult cuCtxGetDevice_type(int *device);
typedef CudaResult cuCtxPushCurrent_v2_type(CudaContext context);
typedef CudaResult cuCtxPopCurrent_v2_type(CudaContext *context);
typedef CudaResult cuCtxSynchronize_type(void);
typedef CudaResult cuCtxGetLimit_type(size_t *value, unsigned limit);
typedef CudaResult cuCtxSetLimit_type(unsigned limit, size_t value);
typedef CudaResult cuMemGetInfo_v2_type(size_t *free, size_t *total);
typedef CudaResult cuMemHostRegister_v2_type(void *start, size_t size, unsigned flags);
typedef CudaResult cuMemHostUnregister_type(void *start);
typedef CudaResult cuModuleLoadDataEx_type(CudaModule *module, const void *image,
                                           unsigned option_count, unsigned *options, void **values);
typedef CudaResult cuModuleUnload_type(CudaModule module);
