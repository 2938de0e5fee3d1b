// Works out once for each file what the request means for it: the GPUs with all their possible
// drivers, the codec to write, and which GPUs still need the relocatable code.
#include "package/selection.h"

#include "container/fatbin_wrappers.h"

enum {
    FUTURE_GPU = 999, // stands for all that are newer than any code
};

static void name_gpu(Arena *arena, NamedGpus *gpus, Arch arch, CudaVersion driver, bool is_added) {
    vec_each (gpu, gpus)
        if (arch_equal(gpu->arch, arch))
            return;
    vec_push(arena, gpus, (NamedGpu){arch, loaders_from(arena, arch.sm, driver), is_added});
}

static NamedGpus every_gpu(Arena *arena, CudaVersion driver) {
    NamedGpus all = {0};
    vec_each (gpu, &known_gpus)
        name_gpu(arena, &all, (Arch){.sm = gpu->sm}, driver, false);
    name_gpu(arena, &all, (Arch){.sm = FUTURE_GPU}, driver, false);
    return all;
}

// Outside a linked file, offload images are the inputs of clang's device link, which picks them by
// a rule of its own.
bool selection_covers(const Catalog *catalog, const Container *container) {
    const ContainerFormat *format = container->format;
    return !container->is_loose && format->write_part &&
           (catalog->kind == CATALOG_LINKED ? repack_is_possible(container->section)
                                            : format->chosen_by == CHOSEN_BY_NEAREST_TARGET);
}

bool selection_empties(const Selection *selection, const Container *container) {
    return selection->drops_relocatable && container->is_relocatable;
}

static bool stays(const Selection *selection, const Container *container, const Code *code) {
    SCOPED_ARENA(arena);
    vec_each (gpu, &selection->gpus) {
        Candidates candidates = candidates_find(&arena, container, &gpu->loaders);
        if (candidates_contain(&candidates, code))
            return true;
    }
    return !selection->drops_unneeded;
}

// With no driver named, zstd is used only if all the code that stays already needs a driver that
// reads it.
static Codec choose_codec(const Selection *selection) {
    const PackageRequest *request = selection->request;
    if (request->has_codec)
        return request->codec;
    if (request->driver)
        return request->driver >= CUDA_WITH_ZSTD ? CODEC_ZSTD : CODEC_LZ4;
    vec_each (container, &selection->catalog->containers)
        vec_each (code, &(*container)->codes)
            if (code->format->can_compress &&
                driver_need_total(oldest_driver_for(code, (Bytes){0})) < CUDA_WITH_ZSTD &&
                stays(selection, *container, code))
                return CODEC_LZ4;
    return CODEC_ZSTD;
}

static bool has_linked_cubins(const Containers *device_links, Loader *loader) {
    vec_each (container, device_links) {
        SCOPED_ARENA(arena);
        Candidates candidates =
            candidates_find(&arena, *container, &(Loaders){.items = loader, .count = 1});
        if (!candidates_are_native(&candidates))
            return false;
    }
    return true;
}

// Lists the GPU with the drivers under which it finds no linked cubin, if there are any.
static void add_linking_gpu(Arena *arena, Selection *selection, const Containers *device_links,
                            const NamedGpu *gpu) {
    NamedGpu linking = {.arch = gpu->arch};
    vec_each (loader, &gpu->loaders)
        if (!has_linked_cubins(device_links, loader))
            vec_push(arena, &linking.loaders, *loader);
    if (linking.loaders.count)
        vec_push(arena, &selection->linking_gpus, linking);
}

static void find_linking_gpus(Arena *arena, Selection *selection) {
    const Catalog *catalog = selection->catalog;
    Containers device_links = {0};
    vec_each (container, &catalog->containers)
        if (!(*container)->is_relocatable && fatbin_is_from_device_link(catalog, *container))
            vec_push(arena, &device_links, *container);
    selection->drops_relocatable = device_links.count != 0;
    NamedGpus all = every_gpu(arena, selection->request->driver);
    vec_each (gpu,
              selection->drops_unneeded && !selection->bystanders.count ? &selection->gpus : &all)
        add_linking_gpu(arena, selection, &device_links, gpu);
}

// `all` asks for the GPUs that the file serves now, which is what no list at all does.
Selection selection_new(Arena *arena, const PackageRequest *request, const Catalog *catalog,
                        const Catalog *whole) {
    GpuList listed = request->gpus;
    listed.has_all_major &= !listed.has_all;
    listed.has_all = false;
    GpuList named = gpu_list_for(arena, &listed, &catalog->containers),
            added = gpu_list_for(arena, &request->added_gpus, &catalog->containers);
    Selection selection = {request, catalog, whole, .with_ptx = named.with_ptx,
                           .drops_unneeded = named.nvidia.count && !request->gpus.has_all};
    if (listed.has_all_major)
        selection.bystanders = every_gpu(arena, request->driver);
    vec_each (gpu, &added.with_ptx)
        archs_add(arena, &selection.with_ptx, *gpu);
    vec_each (gpu, &added.nvidia)
        name_gpu(arena, &selection.gpus, *gpu, request->driver, true);
    vec_each (gpu, &named.nvidia)
        name_gpu(arena, &selection.gpus, *gpu, request->driver, false);
    selection.codec = choose_codec(&selection);
    if (request->drops_relocatable && catalog->kind == CATALOG_LINKED)
        find_linking_gpus(arena, &selection);
    return selection;
}
