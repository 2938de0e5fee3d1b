// Loads libcuda when it is asked for, so that fatweld runs without it. On each GPU, every container
// is loaded as a module and unloaded again. No kernel runs.
#include "check/real_driver.h"

#include "abi/libcuda.h"
#include "container/candidates.h"
#include "container/editable.h"

typedef struct {
    LIBCUDA_MEMBER(cuInit);
    LIBCUDA_MEMBER(cuGetErrorString);
    LIBCUDA_MEMBER(cuDeviceGetCount);
    LIBCUDA_MEMBER(cuDeviceGet);
    LIBCUDA_MEMBER(cuDeviceGetAttribute);
    LIBCUDA_MEMBER(cuDevicePrimaryCtxRetain);
    LIBCUDA_MEMBER(cuDevicePrimaryCtxRelease_v2);
    LIBCUDA_MEMBER(cuCtxGetCurrent);
    LIBCUDA_MEMBER(cuCtxSetCurrent);
    LIBCUDA_MEMBER(cuModuleLoadDataEx);
    LIBCUDA_MEMBER(cuModuleUnload);
} Driver;

// The library is never closed: the driver starts threads that do not survive that.
static bool open_driver(Driver *driver) {
    void *library = dlopen(LIBCUDA_NAME, RTLD_LAZY);
    return library && LIBCUDA_FIND(library, driver, cuInit) &&
           LIBCUDA_FIND(library, driver, cuGetErrorString) &&
           LIBCUDA_FIND(library, driver, cuDeviceGetCount) &&
           LIBCUDA_FIND(library, driver, cuDeviceGet) &&
           LIBCUDA_FIND(library, driver, cuDeviceGetAttribute) &&
           LIBCUDA_FIND(library, driver, cuDevicePrimaryCtxRetain) &&
           LIBCUDA_FIND(library, driver, cuDevicePrimaryCtxRelease_v2) &&
           LIBCUDA_FIND(library, driver, cuCtxGetCurrent) &&
           LIBCUDA_FIND(library, driver, cuCtxSetCurrent) &&
           LIBCUDA_FIND(library, driver, cuModuleLoadDataEx) &&
           LIBCUDA_FIND(library, driver, cuModuleUnload);
}

static const char *explain(Arena *arena, const Driver *driver, CudaResult error) {
    const char *text = NULL;
    driver->cuGetErrorString(error, &text);
    return arena_printf(arena, "%s (error %u)", text ? text : "no reason given", error);
}

static bool has_loadable_kind(const Container *container) {
    vec_each (code, &container->codes)
        if (code->kind != CODE_LTO_IR)
            return true;
    return false;
}

// What the program would hand to the driver; null if it would hand it nothing. That is a whole
// fatbin, but only one of a file's bare cubins or OpenMP images.
static const void *image_to_load(Arena *arena, const Container *container, unsigned sm) {
    if (container->is_relocatable)
        return NULL;
    if (container_fatbin(container))
        return has_loadable_kind(container) ? container->bytes.data : NULL;
    Loaders loaders = loaders_from(arena, sm, 0);
    Codes codes = candidates_find(arena, container, &loaders).codes;
    const Code *code = codes.count ? codes.items[0] : NULL;
    if (code && code->kind == CODE_PTX && !container_images(container))
        return bytes_to_string(arena, code->stored);
    return code && code->kind == CODE_CUBIN ? code->stored.data : NULL;
}

static void load_container(const Driver *driver, CheckedFile *file, const Container *container,
                           unsigned sm) {
    Arena *arena = file->arena;
    const void *image = image_to_load(arena, container, sm);
    if (!image)
        return;
    CudaModule module;
    CudaResult error = driver->cuModuleLoadDataEx(&module, image, 0, NULL, NULL);
    file->loaded_count += !error;
    if (!error) {
        driver->cuModuleUnload(module);
        return;
    }
    Strings gpus = {0};
    vec_push(arena, &gpus, arch_name(arena, (Arch){.sm = sm}));
    check_add_finding(file,
                      (Finding){"load-failed", container_place(arena, &file->catalog, container),
                                arena_printf(arena, "the driver cannot load it on %s: %s",
                                             gpus.items[0], explain(arena, driver, error)),
                                "check it with --gpu and --driver for the cause", gpus});
}

static bool load_on_device(const CheckedFiles *files, const Driver *driver, int ordinal,
                           Diag *diag) {
    int device = 0, major = 0, minor = 0;
    CudaContext context = NULL, callers_context = NULL;
    CudaResult error = driver->cuCtxGetCurrent(&callers_context);
    if (!error)
        error = driver->cuDeviceGet(&device, ordinal);
    if (!error)
        error = driver->cuDevicePrimaryCtxRetain(&context, device);
    if (error)
        return fail(diag, "cannot use GPU %d: %s", ordinal, explain(diag->arena, driver, error));
    driver->cuCtxSetCurrent(context);
    driver->cuDeviceGetAttribute(&major, CUDA_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    driver->cuDeviceGetAttribute(&minor, CUDA_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    vec_each (file, files)
        vec_each (container, &(*file)->catalog.containers)
            load_container(driver, *file, *container, (unsigned)(major * 10 + minor));
    driver->cuCtxSetCurrent(callers_context);
    driver->cuDevicePrimaryCtxRelease_v2(device);
    return true;
}

bool check_with_real_driver(const CheckedFiles *files, Diag *diag) {
    static const char way_out[] = "nothing was loaded; use --gpu and --driver instead of --load";
    Driver driver;
    if (!open_driver(&driver))
        return fail(diag, "there is no NVIDIA driver on this machine (libcuda.so.1), so %s",
                    way_out);
    int count = 0;
    CudaResult error = driver.cuInit(0);
    if (!error)
        error = driver.cuDeviceGetCount(&count);
    if (error || !count)
        return fail(diag, "the NVIDIA driver finds no GPU (error %u), so %s", error, way_out);
    for (int ordinal = 0; ordinal < count; ordinal++)
        if (!load_on_device(files, &driver, ordinal, diag))
            return false;
    return true;
}
