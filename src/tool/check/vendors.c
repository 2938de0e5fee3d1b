// A file may hold code for two vendors' GPUs, and each GPU is held only against its own vendor's.
#include "check/coverage.h"
#include "container/amd_gpus.h"

static bool has_vendor(const CheckedFile *file, Vendor vendor) {
    vec_each (container, &file->catalog.containers)
        if (container_has_vendor(*container, vendor))
            return true;
    return false;
}

static void report_other_vendor(CheckedFile *file, Strings gpus, Vendor other) {
    const char *names = strings_join(file->arena, &gpus, ", ");
    check_add_finding(file, (Finding){"no-code", file->catalog.name,
                                      arena_printf(file->arena, "no code for %s, only for %s GPUs",
                                                   names, vendor_name(other)),
                                      arena_printf(file->arena, "build it for %s", names), gpus});
}

static void report_lacking(CheckedFile *file, const Container *container, Strings gpus) {
    Arena *arena = file->arena;
    Strings has = {0};
    bool has_unknown = false; // such as SPIR-V, which may serve any GPU
    vec_each (code, &container->codes) {
        strings_add_new(arena, &has, code->target.name);
        has_unknown |= code->is_unknown;
    }
    const char *names = strings_join(arena, &gpus, ", ");
    check_add_finding(file,
                      (Finding){has_unknown ? "unsure" : "no-code", check_describe(file, container),
                                arena_printf(arena, "no code %sfor %s, only %s",
                                             has_unknown ? "that fatweld can judge " : "", names,
                                             strings_abridge(arena, &has)),
                                arena_printf(arena, "build it for %s", names), gpus});
}

static void report_mode(CheckedFile *file, const Container *container, const char *gpu) {
    Arena *arena = file->arena;
    Strings gpus = {0};
    vec_push(arena, &gpus, gpu);
    check_add_finding(
        file, (Finding){"unsure", check_describe(file, container),
                        arena_printf(arena,
                                     "unsure whether it runs on %s: its code needs one setting of "
                                     "xnack or sramecc",
                                     gpu),
                        "build it without naming that feature, or name the GPU with its settings, "
                        "as rocminfo does",
                        gpus});
}

static void check_amd_gpus(CheckedFile *file, const Container *container, const Strings *gpus) {
    Strings lacking = {0};
    vec_each (gpu, gpus) {
        AmdFit fit = amd_gpu_fit(container, *gpu);
        if (fit == AMD_HAS_NO_CODE)
            vec_push(file->arena, &lacking, *gpu);
        else if (fit == AMD_DEPENDS_ON_MODE)
            report_mode(file, container, *gpu);
    }
    if (lacking.count)
        report_lacking(file, container, lacking);
}

void check_vendors(CheckedFile *file, const GpuList *gpus) {
    bool has_nvidia = has_vendor(file, VENDOR_NVIDIA), has_amd = has_vendor(file, VENDOR_AMD);
    if (gpus->amd.count && has_nvidia && !has_amd)
        report_other_vendor(file, gpus->amd, VENDOR_NVIDIA);
    if (gpus->nvidia.count && has_amd && !has_nvidia) {
        Strings names = {0};
        vec_each (gpu, &gpus->nvidia)
            vec_push(file->arena, &names, arch_name(file->arena, *gpu));
        report_other_vendor(file, names, VENDOR_AMD);
    }
    vec_each (container, &file->catalog.containers)
        if (container_has_vendor(*container, VENDOR_AMD) && check_is_ever_loaded(file, *container))
            check_amd_gpus(file, *container, &gpus->amd);
}
