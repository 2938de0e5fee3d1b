#include "runtime/cuda.h"

#include <string.h>

static struct {
    void *library;
    int (*init)(unsigned flags);
    int (*get_context)(void **context);
    int (*set_context)(void *context);
    int (*get_device)(int *device, int ordinal);
    int (*retain_primary_context)(void **context, int device);
    Cuda calls;
} driver;

static bool load(void *function_pointer, const char *name) {
    void *address = dlsym(driver.library, name);
    memcpy(function_pointer, (const void *)&address, sizeof address);
    return address != NULL;
}

static bool load_driver(void) {
    if (!driver.library && dlopen)
        driver.library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver.library && dlopen)
        driver.library = dlopen("libcuda.so", RTLD_LAZY); // the name that libomptarget opens
    if (!driver.library)
        return false;
    load((void *)&driver.get_context, "cuCtxGetCurrent");
    load((void *)&driver.calls.unregister_pages, "cuMemHostUnregister");
    load((void *)&driver.calls.get_device, "cuCtxGetDevice");
    load((void *)&driver.calls.get_attribute, "cuDeviceGetAttribute");
    return load((void *)&driver.init, "cuInit") &&
           load((void *)&driver.set_context, "cuCtxSetCurrent") &&
           load((void *)&driver.get_device, "cuDeviceGet") &&
           load((void *)&driver.retain_primary_context, "cuDevicePrimaryCtxRetain") &&
           load((void *)&driver.calls.register_pages, "cuMemHostRegister_v2");
}

static bool open_driver(Cuda *cuda) {
    if (!load_driver() || driver.init(0) != CUDA_OK)
        return false;
    *cuda = driver.calls;
    void *context = NULL;
    if (driver.get_context && driver.get_context(&context) == CUDA_OK && context)
        return true;
    // The reference is never released: dropping the last one would undo the registration.
    int device;
    cuda->borrowed_context = driver.get_device(&device, 0) == CUDA_OK &&
                             driver.retain_primary_context(&context, device) == CUDA_OK &&
                             driver.set_context(context) == CUDA_OK;
    return cuda->borrowed_context;
}

bool fatweld_rt_cuda_open(Cuda *cuda) {
    *cuda = (Cuda){.register_pages = TABLE_FUNCTION(cudaHostRegister),
                   .unregister_pages = TABLE_FUNCTION(cudaHostUnregister),
                   .get_device = TABLE_FUNCTION(cudaGetDevice),
                   .get_attribute = TABLE_FUNCTION(cudaDeviceGetAttribute)};
    return cuda->register_pages || open_driver(cuda);
}

void fatweld_rt_cuda_close(const Cuda *cuda) {
    if (cuda->borrowed_context)
        driver.set_context(NULL);
}

void fatweld_rt_cuda_forget_error(void) {
    if (TABLE_FUNCTION(cudaGetLastError))
        TABLE_FUNCTION(cudaGetLastError)();
}

int fatweld_rt_cuda_capture_mode(int mode) {
    if (TABLE_FUNCTION(cudaThreadExchangeStreamCaptureMode) &&
        TABLE_FUNCTION(cudaThreadExchangeStreamCaptureMode)(&mode) != CUDA_OK)
        fatweld_rt_cuda_forget_error();
    return mode;
}
