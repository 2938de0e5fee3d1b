// Takes all the images through each tool together, so that the batch can run them side by side.
// LLVM links a module's bitcode and writes PTX, and ptxas makes a cubin of that. nvlink runs only
// for an image that also has cubins from nvcc or clang, or that needs a device library.
#include "link/cuda_images.h"

#include "base/file.h"
#include "device/driver_functions.h"
#include "format/cubin.h"
#include "link/cuda_symbols.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    Batch *batch;
    const char *output;
    const char *nvlink; // or null
    Bytes libdevice;
} Builder;

typedef VEC(CudaImage *) ImageList;

static bool has_cubins(const CudaImage *image) {
    vec_each (part, &image->parts)
        if (part->code->is_cubin)
            return true;
    return false;
}

static bool add_libdevice(Builder *builder, DeviceJob *job, const Strings *needs) {
    vec_each (name, needs) {
        if (job->libraries.count || !cuda_symbol_is_mathematical(*name))
            continue;
        const char *path =
            builder->libdevice.size ? NULL : assembler_find_libdevice(&builder->batch->assembler);
        if (path && !file_read(builder->arena, path, &builder->libdevice, builder->diag))
            return false;
        if (builder->libdevice.size)
            vec_push(builder->arena, &job->libraries,
                     (DeviceUnit){"libdevice", .code = builder->libdevice});
    }
    return true;
}

static bool complete_job(Builder *builder, CudaImage *image) {
    DeviceJob *job = &image->job;
    vec_each (part, &image->parts) {
        const DeviceSymbols *symbols = &part->code->symbols;
        if (part->code->is_cubin) {
            const Strings *lists[] = {&symbols->owns, &symbols->needs, &symbols->wants};
            for (size_t i = 0; i < COUNT_OF(lists); i++)
                strings_add_array(builder->arena, &job->exports, lists[i]->items, lists[i]->count);
            continue;
        }
        vec_push(builder->arena, &job->units,
                 (DeviceUnit){part->unit->name, .code = part->code->bytes});
        if (!add_libdevice(builder, job, &symbols->needs))
            return false;
    }
    return true;
}

static bool run_llvm(Builder *builder, const CudaImages *images) {
    VEC(DeviceJob) jobs = {0};
    vec_each (image, images) {
        if (!complete_job(builder, image))
            return false;
        if (image->job.units.count)
            vec_push(builder->arena, &jobs, image->job);
    }
    DeviceResult *results = arena_array(builder->arena, DeviceResult, jobs.count);
    if (!batch_run_stages(builder->batch, jobs.items, jobs.count, results, builder->diag))
        return false;
    vec_each (image, images)
        if (image->job.units.count) {
            image->result = *results++;
            image->ptx = image->result.code;
        }
    return true;
}

static const char *user_of(const Builder *builder, const CudaImage *image, const char *name) {
    vec_each (part, &image->parts)
        if (strings_contain(&part->code->symbols.needs, name))
            return part->unit->name;
    return builder->output;
}

// If an undefined name belongs to a unit that has no code for this GPU, empties the image with a
// warning and returns true.
static bool give_up_gpu(const Builder *builder, CudaImage *image, const Strings *undefined) {
    SCOPED_ARENA(arena);
    Map definers = {0};
    vec_each (unit, &image->lacking)
        cuda_symbols_add_definitions(&arena, *unit, &definers);
    vec_each (name, undefined) {
        const CudaUnit *lacking = map_get(&definers, *name);
        if (!lacking)
            continue;
        warn(builder->diag,
             "%s: it has no code for %s, so %s, which needs its %s, and the units linked with that "
             "will have none; compile every unit for that GPU",
             lacking->name, arch_name(&arena, image->job.arch), user_of(builder, image, *name),
             *name);
        *image = (CudaImage){0};
        return true;
    }
    return false;
}

static bool is_undefined(const Builder *builder, const CudaImage *image, const Strings *names) {
    const char *first = names->items[0];
    return fail(builder->diag, "%s: undefined in device code: %s; %s",
                user_of(builder, image, first), strings_join(builder->arena, names, ", "),
                cuda_symbol_is_mathematical(first) ? "set CUDA_PATH to a toolkit that has libdevice"
                : text_starts_with(first, "__cudaCDP") || text_starts_with(first, "cuda")
                    ? "link with -lcudadevrt, and put the CUDA toolkit's ptxas and nvlink on PATH"
                    : "link the object that defines it, compiled with -fgpu-rdc -foffload-lto");
}

// Without ptxas to ask, an undefined name passes only if the PTX manual promises that the driver
// defines it.
static bool check_without_tools(const Builder *builder, const CudaImage *image) {
    Strings names = {0};
    vec_each (name, &image->result.undefined)
        if (!driver_always_provides(*name))
            vec_push(builder->arena, &names, *name);
    return !names.count || is_undefined(builder, image, &names);
}

static bool run_ptxas(const Builder *builder, const CudaImages *images) {
    VEC(Assembly) assemblies = {0};
    vec_each (image, images)
        if (image->ptx.size)
            vec_push(builder->arena, &assemblies,
                     (Assembly){image->ptx, image->job.arch, .is_relocatable = has_cubins(image)});
    if (!batch_assemble(builder->batch, assemblies.items, assemblies.count, builder->diag))
        return fail_in(builder->diag, builder->output);
    size_t next = 0;
    vec_each (image, images)
        if (image->ptx.size && next < assemblies.count)
            image->cubin = assemblies.items[next++].cubin;
    return true;
}

static NativeLink native_link_of(Arena *arena, const CudaImage *image) {
    NativeLink link = {.arch = image->job.arch};
    if (image->cubin.size)
        vec_push(arena, &link.cubins, image->cubin);
    vec_each (part, &image->parts)
        if (part->code->is_cubin)
            vec_push(arena, &link.cubins, part->code->bytes);
    return link;
}

// Each image is first linked without device libraries, and gets them only if names are left
// undefined: nvlink may take more from a library than is needed.
static bool run_nvlink(const Builder *builder, const CudaImages *images,
                       const DeviceLibraries *libraries) {
    const char *nvlink = builder->nvlink;
    ImageList unfinished = {0};
    VEC(NativeLink) links = {0};
    vec_each (image, images) {
        if (!has_cubins(image) && (!image->cubin.size || cubin_is_loadable(image->cubin)))
            continue;
        if (!nvlink)
            return check_without_tools(builder, image) &&
                   fail(builder->diag,
                        "%s: its device code needs nvlink; put the CUDA toolkit on PATH",
                        builder->output);
        vec_push(builder->arena, &unfinished, image);
        vec_push(builder->arena, &links, native_link_of(builder->arena, image));
    }
    if (!batch_link(builder->batch, nvlink, links.items, links.count, builder->diag))
        return fail_in(builder->diag, builder->output);
    vec_each (link, &links)
        if (link->undefined.count && libraries->count)
            *link = (NativeLink){link->arch, link->cubins, .libraries = *libraries};
    if (!batch_link(builder->batch, nvlink, links.items, links.count, builder->diag))
        return fail_in(builder->diag, builder->output);
    for (size_t i = 0; i < links.count; i++) {
        CudaImage *image = unfinished.items[i];
        const Strings *undefined = &links.items[i].undefined;
        image->ptx = (Bytes){0}; // it is only a part of the module, which no driver could load
        image->cubin = links.items[i].cubin;
        if (undefined->count && !give_up_gpu(builder, image, undefined))
            return is_undefined(builder, image, undefined);
    }
    return true;
}

bool cuda_images_build(Batch *batch, const DeviceLibraries *libraries, const char *output,
                       CudaImages *images, Diag *diag) {
    Builder builder = {batch->assembler.arena, diag, batch, output,
                       .nvlink = nvlink_find(&batch->assembler)};
    if (!run_llvm(&builder, images))
        return false;
    vec_each (image, images)
        if (!give_up_gpu(&builder, image, &image->result.undefined) && !batch->assembler.ptxas &&
            !check_without_tools(&builder, image))
            return false;
    return !batch->assembler.ptxas ||
           (run_ptxas(&builder, images) && run_nvlink(&builder, images, libraries));
}
