// Each cure first asks packaging's own rules whether it could change the container. If it could,
// the cure is a `fatweld package` command. Otherwise it is to rebuild.
#include "check/advice.h"

#include "package/package.h"

// Whether packaging could change the container. Finding that out means reading the host's code, so
// it is done once, when a finding first needs it.
static bool is_editable(CheckedFile *file, const Container *container) {
    if (!file->knows_editable)
        file->editable = package_find_editable(file->arena, &file->catalog, &file->table);
    file->knows_editable = true;
    return map_get_pointer(&file->editable, container) != NULL;
}

// The oldest toolkit whose ptxas reads the PTX and knows the GPU.
static CudaVersion toolkit_for(const Codes *ptx, unsigned sm) {
    const Gpu *gpu = gpu_find(sm);
    CudaVersion toolkit = gpu ? gpu->first_driver : 0;
    vec_each (code, ptx) {
        CudaVersion need = oldest_driver_for(*code, (Bytes){0}).for_code;
        toolkit = need > toolkit ? need : toolkit;
    }
    return toolkit;
}

// Null if packaging cannot give the GPU a cubin that the driver loads.
static const char *advise_compiling(const Subject *subject, const Candidates *candidates,
                                    Arch gpu) {
    Arena *arena = subject->file->arena;
    CudaVersion driver = subject->driver, toolkit = toolkit_for(&candidates->best_ptx, gpu.sm);
    if (!candidates->best_ptx.count ||
        (driver && (toolkit / CUDA_MAJOR > driver / CUDA_MAJOR || !gpu_has_driver(gpu.sm, driver))))
        return NULL;
    vec_each (ptx, &candidates->best_ptx)
        if (package_why_not_compiled(&subject->file->table, subject->container, *ptx))
            return NULL;
    vec_each (code, &subject->container->codes)
        if (code->kind == CODE_CUBIN && code->target.arch.sm == gpu.sm)
            return NULL;
    if (!is_editable(subject->file, subject->container))
        return NULL;
    return arena_printf(
        arena, "compile it with fatweld package --add-gpu %s%s%s, using the ptxas of CUDA %s",
        arch_name(arena, gpu), driver ? " --driver " : "",
        driver ? cuda_version_name(arena, driver) : "", cuda_version_name(arena, toolkit));
}

const char *advice_for_doubt(const Subject *subject, const Candidates *candidates, Arch gpu) {
    Arena *arena = subject->file->arena;
    const Gpu *known = gpu_find(gpu.sm);
    CudaVersion driver = subject->driver;
    if (known && known->renamed_to && (!driver || !gpu_has_driver(gpu.sm, driver)))
        return arena_printf(arena, "build it for both %s and sm_%u, which are one GPU's two names",
                            arch_name(arena, gpu), known->renamed_to);
    const char *cure = advise_compiling(subject, candidates, gpu);
    return cure ? cure : arena_printf(arena, "build it for %s", arch_name(arena, gpu));
}

const char *advice_for_new_code(const Subject *subject, const Candidates *candidates,
                                const Code *code, Arch gpu) {
    Arena *arena = subject->file->arena;
    const char *cure = code->kind == CODE_PTX ? advise_compiling(subject, candidates, gpu) : NULL;
    return cure ? cure
                : arena_printf(arena, "build it with CUDA %s or older, or update the driver",
                               cuda_version_name(arena, subject->driver));
}

const char *advice_for_new_codec(const Subject *subject, const Code *code) {
    if (code->is_opaque || !is_editable(subject->file, subject->container))
        return code->is_concatenated
                   ? "build it without nvcc --concat, or update the driver"
                   : "build it with nvcc --compress-mode=speed, or update the driver";
    return arena_printf(subject->file->arena, "recompress it with fatweld package --driver %s",
                        cuda_version_name(subject->file->arena, subject->driver));
}
