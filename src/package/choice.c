// Keeps what the named GPUs would load, and whatever fatweld does not understand.
#include "base/words.h"
#include "format/cubin.h"
#include "package/steps.h"

const StoredImage *choice_find_binding(const Packaging *packaging, const Container *container,
                                       const Code *code) {
    return stored_table_image(&packaging->table,
                              linked_address_of(container->section, code->stored.data));
}

static bool is_for_some_gpu(const Code *code) {
    return code->arch.sm &&
           (code->kind == CODE_CUBIN || code->kind == CODE_PTX || code->kind == CODE_BITCODE);
}

static bool *keep_of(const Choice *choice, const Container *container, const Code *code) {
    return &choice->keeps[code - container->codes.items];
}

// The result must not need a later driver than the user named, or else than the PTX did.
static bool assemble(Packaging *packaging, Arena *arena, const Container *container,
                     const Code *ptx, Arch gpu, Bytes *cubin) {
    Diag *diag = packaging->diag;
    if (choice_find_binding(packaging, container, ptx))
        return fail(diag, "the program writes its types' addresses into that text; package the "
                          "file before fatweld links or retrofits it");
    Assembler assembler = packaging->assembler;
    assembler.arena = arena;
    Bytes text;
    Strings options = words_split(arena, fatbin_entry_options(arena, ptx->entry));
    if (!code_decode(arena, &packaging->catalog, container, ptx, &text, diag) ||
        !assemble_cubin(&assembler, text, gpu, &options, cubin, diag))
        return false;
    if (!cubin_is_loadable(*cubin))
        return fail(diag, "it uses names that it does not define");
    CudaVersion driver =
        packaging->request->driver ? packaging->request->driver : loading_need(ptx, text).for_code;
    unsigned major = cubin_origin(*cubin).toolkit_major;
    return major <= driver / CUDA_MAJOR ||
           fail(diag,
                "this ptxas makes cubins that need driver %u.0; put an older toolkit first on "
                "PATH, or pass --driver %u.0",
                major, major);
}

// False if the PTX has to stay instead.
static bool compile(Packaging *packaging, Arena *arena, const Container *container, const Code *ptx,
                    unsigned sm, Choice *choice) {
    // The driver links relocatable PTX with the other units'.
    if (ptx->kind != CODE_PTX || !ptx->entry || container->is_relocatable)
        return false;
    Arch gpu = {sm, ptx->arch.suffix};
    Bytes cubin;
    if (assemble(packaging, arena, container, ptx, gpu, &cubin) &&
        fatbin_add_cubin(arena, &choice->added, gpu, cubin, packaging->codec, packaging->diag))
        return true;
    warn(packaging->diag, "%s: PTX stays, for %s to compile when it loads it: %s",
         packaging->catalog.name, arch_name(arena, (Arch){.sm = sm}), packaging->diag->error);
    return false;
}

static void keep_newest_ptx(const Container *container, const Choice *choice) {
    const Code *newest = NULL;
    vec_each (code, &container->codes)
        if ((code->kind == CODE_PTX || code->kind == CODE_BITCODE) && code->arch.suffix != 'a' &&
            (!newest || (code->arch.suffix == newest->arch.suffix ? code->arch.sm > newest->arch.sm
                                                                  : !code->arch.suffix)))
            newest = code;
    if (newest)
        *keep_of(choice, container, newest) = true;
}

// cudart is never handed an empty container.
static void keep_smallest(const Container *container, const Choice *choice) {
    const Code *smallest = NULL;
    vec_each (code, &container->codes) {
        if (!is_for_some_gpu(code))
            continue;
        if (*keep_of(choice, container, code))
            return;
        smallest = !smallest || code->stored.size < smallest->stored.size ? code : smallest;
    }
    if (smallest)
        *keep_of(choice, container, smallest) = true;
}

bool choice_make(Packaging *packaging, Arena *arena, const Container *container, Choice *choice) {
    const PackageRequest *request = packaging->request;
    *choice = (Choice){.keeps = arena_array(arena, bool, container->codes.count)};
    bool has_gpu_code = false, serves_a_gpu = !request->gpus.count;
    vec_each (code, &container->codes) {
        *keep_of(choice, container, code) = !request->gpus.count || !is_for_some_gpu(code);
        has_gpu_code |= is_for_some_gpu(code);
    }
    vec_each (gpu, &request->gpus) {
        const Code *chosen = loading_choose(container, gpu->sm);
        serves_a_gpu |= chosen != NULL;
        if (!chosen || compile(packaging, arena, container, chosen, gpu->sm, choice))
            continue;
        vec_each (code, &container->codes)
            *keep_of(choice, container, code) |= loading_ties(code, chosen, gpu->sm);
    }
    if (request->keeps_ptx)
        keep_newest_ptx(container, choice);
    if (has_gpu_code && !serves_a_gpu) {
        keep_smallest(container, choice);
        vec_push(packaging->arena, &packaging->uncovered,
                 arena_printf(packaging->arena, "%zu", container->number));
    }
    packaging->compiled_count += choice->added.entries.count;
    vec_each (code, &container->codes)
        *(*keep_of(choice, container, code) ? &packaging->kept_count : &packaging->dropped_count) +=
            1;
    return scratch_may_go_on(packaging->diag);
}

// With no driver named, zstd must not raise what some GPU needs already.
Codec choice_of_codec(const Packaging *packaging) {
    const PackageRequest *request = packaging->request;
    if (request->has_codec || request->driver)
        return request->has_codec                  ? request->codec
               : request->driver >= CUDA_WITH_ZSTD ? CODEC_ZSTD
                                                   : CODEC_LZ4;
    vec_each (container, &packaging->catalog.containers)
        vec_each (code, &(*container)->codes) {
            bool stays = !request->gpus.count;
            vec_each (gpu, &request->gpus)
                stays |= loading_choose(*container, gpu->sm) == code;
            if (stays && code->entry &&
                driver_need_total(loading_need(code, (Bytes){0})) < CUDA_WITH_ZSTD)
                return CODEC_LZ4;
        }
    return CODEC_ZSTD;
}
