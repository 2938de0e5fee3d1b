// Each GPU has a first driver that knows it, and old ones have a last. This reports GPUs outside
// that range. Where the user names a driver and no GPU, it also works out which GPUs the file is
// meant for.
#include "check/drivers.h"

static void report_gpu(CheckedFile *file, const Gpu *gpu, CudaVersion driver) {
    Arena *arena = file->arena;
    bool is_too_new = driver < gpu->first_driver;
    Strings names = {0};
    vec_push(arena, &names, arch_name(arena, (Arch){.sm = gpu->sm}));
    check_add_finding(
        file,
        (Finding){is_too_new ? "gpu-too-new" : "gpu-too-old", file->catalog.name,
                  arena_printf(arena, "driver %s %s %s", cuda_version_name(arena, driver),
                               is_too_new ? "does not know" : "no longer supports", names.items[0]),
                  arena_printf(
                      arena, "that GPU needs driver %s%s",
                      cuda_version_name(arena, is_too_new ? gpu->first_driver : gpu->last_driver),
                      is_too_new ? "" : " or older"),
                  names});
}

void drivers_check_gpus(CheckedFile *file, const Archs *gpus, CudaVersion driver) {
    vec_each (named, gpus) {
        const Gpu *gpu = gpu_find(named->sm);
        if (driver && !gpu_has_driver(named->sm, driver) &&
            !(gpu->renamed_to && gpu_has_driver(gpu->renamed_to, driver)))
            report_gpu(file, gpu, driver);
    }
}

// The oldest GPU that the driver supports and the code is meant for; 0 if there is none.
static unsigned first_gpu_for(const Code *code, CudaVersion driver) {
    if (gpu_has_driver(code->target.arch.sm, driver))
        return code->target.arch.sm;
    vec_each (gpu, &known_gpus)
        if (code->kind != CODE_CUBIN && !code->target.arch.suffix &&
            gpu->sm > code->target.arch.sm && gpu_has_driver(gpu->sm, driver) &&
            gpu_find(code->target.arch.sm)->first_driver <= driver)
            return gpu->sm;
    return 0;
}

Archs drivers_list_gpus(Arena *arena, const Container *container, CudaVersion driver) {
    Archs gpus = {0};
    vec_each (code, &container->codes)
        if (code_follows_gpu_rule(code) && first_gpu_for(code, driver))
            archs_add(arena, &gpus, (Arch){.sm = first_gpu_for(code, driver)});
    return gpus;
}

void drivers_check_targets(CheckedFile *file, CudaVersion driver) {
    SCOPED_ARENA(arena);
    Archs targets = {0};
    vec_each (container, &file->catalog.containers)
        vec_each (code, &(*container)->codes) {
            if (!code_follows_gpu_rule(code) || !check_is_ever_loaded(file, *container))
                continue;
            if (first_gpu_for(code, driver))
                return;
            archs_add(&arena, &targets, (Arch){.sm = code->target.arch.sm});
        }
    drivers_check_gpus(file, &targets, driver);
}
