// OpenMP images of bitcode, which libomptarget would compile as the program starts. Each is
// rewritten and compiled for its GPU. The rewritten bitcode stays behind the cubin, for other GPUs:
// libomptarget takes the first image that fits.
#include "retrofit/bitcode.h"

#include "container/editable.h"
#include "device/stage.h"
#include "format/cubin.h"

static bool is_wanted(const DeviceOptions *options, const Code *code) {
    return code->kind == CODE_BITCODE && code->target.vendor == VENDOR_NVIDIA &&
           (may_name_descriptor(code->stored) || options->managed.count ||
            options->grid_constants.count);
}

static bool recompile(const Weld *weld, const DeviceOptions *options, const Code *code,
                      OffloadImage *cubin, OffloadImage *bitcode) {
    const Assembler *assembler = &weld->assembler;
    DeviceUnit unit = {arena_printf(weld->arena, "%s image", code->target.name),
                       .code = code->stored};
    DeviceJob job = {.units = {.items = &unit, .count = 1},
                     .options = options,
                     .is_openmp = true,
                     .emit = EMIT_BC,
                     .arch = code->target.arch,
                     .output_name = weld->output};
    DeviceResult rewritten, ptx;
    if (!device_stage_run(weld->arena, assembler->scratch, &job, &rewritten, weld->diag))
        return false;
    job.emit = EMIT_PTX;
    if (!device_stage_run(weld->arena, assembler->scratch, &job, &ptx, weld->diag) ||
        !assemble_cubin(assembler, ptx.code, code->target.arch, NULL, &cubin->image, weld->diag))
        return false;
    cubin->image_kind = OFFLOAD_IMAGE_OBJECT;
    bitcode->image = rewritten.code;
    return cubin_is_loadable(cubin->image) ||
           fail(weld->diag,
                "it uses names that it does not define; link the device runtime into it");
}

bool bitcode_recompile(const Weld *weld, const DeviceOptions *options, const Catalog *catalog,
                       Container *container, size_t *fallback_count) {
    OffloadImages images = {0}, fallbacks = {0};
    vec_each (code, &container->codes) {
        OffloadImage cubin = *(const OffloadImage *)code->parsed, bitcode = cubin;
        bool is_recompiled =
            is_wanted(options, code) && recompile(weld, options, code, &cubin, &bitcode);
        if (is_wanted(options, code) && !is_recompiled)
            return fail_in(weld->diag, code_place(weld->arena, catalog, container, code));
        vec_push(weld->arena, &images, cubin);
        if (is_recompiled)
            vec_push(weld->arena, &fallbacks, bitcode);
    }
    *fallback_count = fallbacks.count;
    if (!fallbacks.count)
        return true;
    vec_each (image, &fallbacks)
        vec_push(weld->arena, &images, *image);
    container_set_images(weld->arena, container, images);
    return true;
}
