// OpenMP images of bitcode, which libomptarget would compile as the program starts. Each is
// rewritten and compiled for its GPU. The rewritten bitcode stays behind the cubin, for other GPUs:
// libomptarget takes the first image that fits.
#include "device/stage.h"
#include "format/cubin.h"
#include "retrofit/steps.h"

static bool is_wanted(const Retrofit *retrofit, const Code *code) {
    const DeviceOptions *options = retrofit->options;
    return code->kind == CODE_BITCODE && code->arch.sm &&
           (may_name_descriptor(code->stored) || options->managed.count ||
            options->grid_constants.count);
}

static bool recompile(Retrofit *retrofit, const Code *code, OffloadImage *cubin,
                      OffloadImage *bitcode) {
    const Assembler *assembler = &retrofit->weld.assembler;
    DeviceUnit unit = {arena_printf(retrofit->arena, "%s image", code->target), code->stored};
    DeviceJob job = {.units = {.items = &unit, .count = 1},
                     .options = retrofit->options,
                     .scope = STAGE_OPENMP_UNIT,
                     .emit = EMIT_BC,
                     .arch = code->arch,
                     .output_name = retrofit->weld.output};
    DeviceResult rewritten, ptx;
    if (!device_stage_run(retrofit->arena, assembler->scratch, &job, &rewritten, retrofit->diag))
        return false;
    job.emit = EMIT_PTX;
    if (!device_stage_run(retrofit->arena, assembler->scratch, &job, &ptx, retrofit->diag) ||
        !assemble_cubin(assembler, ptx.code, code->arch, NULL, &cubin->image, retrofit->diag))
        return false;
    cubin->image_kind = OFFLOAD_IMAGE_OBJECT;
    bitcode->image = rewritten.code;
    return cubin_is_loadable(cubin->image) ||
           fail(retrofit->diag,
                "it uses names that it does not define; link the device runtime into it");
}

bool bitcode_recompile(Retrofit *retrofit) {
    Container *container = retrofit->openmp;
    OffloadImages images = {0}, fallbacks = {0};
    vec_each (code, &container->codes) {
        OffloadImage cubin = *code->image, bitcode = cubin;
        bool is_recompiled =
            is_wanted(retrofit, code) && recompile(retrofit, code, &cubin, &bitcode);
        if (is_wanted(retrofit, code) && !is_recompiled)
            return fail_in(retrofit->diag,
                           code_place(retrofit->arena, retrofit->catalog, container, code));
        vec_push(retrofit->arena, &images, cubin);
        if (is_recompiled)
            vec_push(retrofit->arena, &fallbacks, bitcode);
    }
    retrofit->fallback_count = fallbacks.count;
    if (!fallbacks.count)
        return true;
    vec_each (image, &fallbacks)
        vec_push(retrofit->arena, &images, *image);
    container->images = images;
    container_list_codes(retrofit->arena, container);
    return true;
}
