// Reaches CUDA: through cudart if the program has it, and otherwise through the driver's library.
#include "runtime/cuda.h"

#include <limits.h>
#include <stdatomic.h>

enum {
    GPU_LIMIT = sizeof(GpuSet) * CHAR_BIT,
};

typedef struct {
    LIBCUDA_MEMBER(cuInit);
    LIBCUDA_MEMBER(cuDeviceGet);
    LIBCUDA_MEMBER(cuDeviceGetAttribute);
    LIBCUDA_MEMBER(cuDevicePrimaryCtxGetState);
    LIBCUDA_MEMBER(cuDevicePrimaryCtxRetain);
    LIBCUDA_MEMBER(cuCtxGetCurrent);
    LIBCUDA_MEMBER(cuCtxSetCurrent);
    LIBCUDA_MEMBER(cuCtxGetDevice);
    LIBCUDA_MEMBER(cuMemHostRegister_v2);
    LIBCUDA_MEMBER(cuMemHostUnregister);
} Driver;

static bool load_driver(Driver *driver, int mode) {
    void *library = dlopen ? dlopen(LIBCUDA_NAME, mode) : NULL;
    return library && LIBCUDA_FIND(library, driver, cuInit) &&
           LIBCUDA_FIND(library, driver, cuDeviceGet) &&
           LIBCUDA_FIND(library, driver, cuDeviceGetAttribute) &&
           LIBCUDA_FIND(library, driver, cuDevicePrimaryCtxGetState) &&
           LIBCUDA_FIND(library, driver, cuDevicePrimaryCtxRetain) &&
           LIBCUDA_FIND(library, driver, cuCtxGetCurrent) &&
           LIBCUDA_FIND(library, driver, cuCtxSetCurrent) &&
           LIBCUDA_FIND(library, driver, cuCtxGetDevice) &&
           LIBCUDA_FIND(library, driver, cuMemHostRegister_v2) &&
           LIBCUDA_FIND(library, driver, cuMemHostUnregister);
}

static GpuSet only(int gpu) {
    return gpu >= 0 && gpu < GPU_LIMIT ? (GpuSet)1 << gpu : 0;
}

// libomptarget and cudart each make a GPU's primary context when they first use that GPU.
static GpuSet gpus_with_context(const Driver *driver) {
    GpuSet gpus = 0;
    for (int gpu = 0, device, is_active;
         gpu < GPU_LIMIT && driver->cuDeviceGet(&device, gpu) == CUDA_OK; gpu++)
        if (driver->cuDevicePrimaryCtxGetState(device, &(unsigned){0}, &is_active) == CUDA_OK &&
            is_active)
            gpus |= only(gpu);
    return gpus;
}

// A context costs hundreds of megabytes on its GPU, so a GPU that the process uses is preferred.
static bool choose_gpu(const Driver *driver, CudaContext current, int *device) {
    if (current && driver->cuCtxGetDevice(device) == CUDA_OK)
        return true;
    GpuSet used = gpus_with_context(driver);
    // libomptarget has a context on each GPU that it uses, so with none its devices are the CPU's.
    unsigned uses_cpu = TABLE_GPU_IS_OPENMPS | TABLE_HAS_CPU_IMAGE;
    return (used || (fatweld_rt_table.flags & uses_cpu) != uses_cpu) &&
           driver->cuDeviceGet(device, used ? __builtin_ctzll(used) : 0) == CUDA_OK;
}

// Registered pages belong to the context that registered them, and go with it. The program may
// destroy a context of its own, and libomptarget releases the primary one. So the runtime takes a
// reference to a primary context, and never drops it.
static bool enter_held_context(const Driver *driver, CudaContext outer, CudaPurpose purpose) {
    static _Atomic(CudaContext) held;
    static atomic_int held_device;
    CudaContext context = held;
    int device = held_device;
    if (purpose == CUDA_TO_REGISTER) {
        // Retaining it again revives a context that the program has reset.
        if ((!context && !choose_gpu(driver, outer, &device)) ||
            driver->cuDevicePrimaryCtxRetain(&context, device) != CUDA_OK)
            return false;
        held_device = device;
        held = context;
    }
    return context && driver->cuCtxSetCurrent(context) == CUDA_OK;
}

static bool open_driver(Cuda *cuda, CudaPurpose purpose) {
    Driver driver;
    if (!load_driver(&driver, RTLD_LAZY) || driver.cuInit(0) != CUDA_OK)
        return false;
    // These four differ from cudart's only in whether their numbers are signed.
    *cuda = (Cuda){.register_pages = (cudaHostRegister_type *)driver.cuMemHostRegister_v2,
                   .unregister_pages = (cudaHostUnregister_type *)driver.cuMemHostUnregister,
                   .get_device = (cudaGetDevice_type *)driver.cuCtxGetDevice,
                   .get_attribute = (cudaDeviceGetAttribute_type *)driver.cuDeviceGetAttribute,
                   .set_context = driver.cuCtxSetCurrent};
    driver.cuCtxGetCurrent(&cuda->outer_context);
    if (enter_held_context(&driver, cuda->outer_context, purpose))
        return true;
    fatweld_rt_cuda_close(cuda);
    return false;
}

Cuda fatweld_rt_cudart(void) {
    return (Cuda){.register_pages = TABLE_FUNCTION(cudaHostRegister),
                  .unregister_pages = TABLE_FUNCTION(cudaHostUnregister),
                  .get_device = TABLE_FUNCTION(cudaGetDevice),
                  .get_attribute = TABLE_FUNCTION(cudaDeviceGetAttribute)};
}

bool fatweld_rt_cuda_open(Cuda *cuda, CudaPurpose purpose) {
    *cuda = fatweld_rt_cudart();
    return cuda->register_pages || open_driver(cuda, purpose);
}

void fatweld_rt_cuda_close(const Cuda *cuda) {
    if (cuda->set_context)
        cuda->set_context(cuda->outer_context);
}

bool fatweld_rt_cuda_means_no_gpu(int result) {
    return result == CUDA_STUB_LIBRARY || result == CUDA_NO_DRIVER ||
           result == CUDA_DEVICES_UNAVAILABLE || result == CUDA_NO_DEVICE ||
           result == CUDA_SYSTEM_NOT_READY || result == CUDA_DRIVER_MISMATCH ||
           result == CUDA_NO_FORWARD_COMPATIBILITY;
}

GpuSet fatweld_rt_cuda_current_gpu(const Cuda *cuda) {
    int gpu;
    if (!cuda->get_device)
        return 0;
    if (cuda->get_device(&gpu) == CUDA_OK)
        return only(gpu);
    fatweld_rt_cuda_forget_error();
    return 0;
}

GpuSet fatweld_rt_cuda_gpus_in_use(const Cuda *cuda) {
    GpuSet current = fatweld_rt_cuda_current_gpu(cuda);
    Driver driver;
    return load_driver(&driver, RTLD_LAZY | RTLD_NOLOAD) ? current | gpus_with_context(&driver)
                                                         : current;
}

GpuSet fatweld_rt_cuda_gpus_with(const Cuda *cuda, GpuSet gpus, int attribute, bool if_unknown) {
    if (!cuda->get_attribute)
        return if_unknown ? gpus : 0;
    for (int gpu = 0; gpu < GPU_LIMIT; gpu++) {
        int value = if_unknown;
        if ((gpus & only(gpu)) && cuda->get_attribute(&value, attribute, gpu) != CUDA_OK) {
            fatweld_rt_cuda_forget_error();
            value = if_unknown;
        }
        if (!value)
            gpus &= ~only(gpu);
    }
    return gpus;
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
