// For each named GPU that would have to compile PTX when it loads a container, runs ptxas on that
// PTX now, with the options stored beside it. A cubin is added only if the oldest driver to be
// served can load it. Otherwise the PTX stays, with a warning.
#include "package/native.h"

#include "base/words.h"
#include "container/editable.h"
#include "format/cubin.h"
#include "package/patches.h"

#include <string.h>

typedef struct {
    Compiler *compiler;
    Arena *arena;
    const Container *container;
    Fatbin added;
} Compilation;

const char *package_why_not_compiled(const StoredTable *table, const Container *container,
                                     const Code *code) {
    if (!container_fatbin(container))
        return "it is an OpenMP image; build the program for that GPU";
    if (container->is_relocatable)
        return "it is relocatable, and needs a device link; build the file for that GPU";
    if (code->is_opaque)
        return "only NVIDIA's tools can read it; build the file for that GPU";
    return patches_find(table, container, code)
               ? "the program writes its types' addresses into that text; package the file before "
                 "fatweld links or retrofits it"
               : NULL;
}

static unsigned ask_ptxas_for_major(const Assembler *assembler) {
    SCOPED_ARENA(arena);
    Diag ignored = {.arena = &arena}; // a ptxas that does not run is reported when it is needed
    const char *log = scratch_path(assembler->scratch, "ptxas.version");
    Command command = {.stdout_path = log, .stderr_path = log};
    strings_add(&arena, &command.args, assembler->ptxas, "--version");
    int status;
    Bytes said;
    if (!process_run(&command, &status, &ignored) || !file_read(&arena, log, &said, &ignored))
        return 0;
    const char *release = strstr(bytes_to_string(&arena, said), "release ");
    return release ? (unsigned)strtoul(text_after(release, "release "), NULL, 10) : 0;
}

static bool suits_driver(unsigned major, CudaVersion driver, Diag *diag) {
    return major <= driver / CUDA_MAJOR ||
           fail(diag,
                "this ptxas makes cubins that need driver %u.0; put an older toolkit first on "
                "PATH, or pass --driver %u.0",
                major, major);
}

static bool add_cubin(Compilation *compilation, const Code *ptx, unsigned sm, CudaVersion driver) {
    Compiler *compiler = compilation->compiler;
    Arena *arena = compilation->arena;
    Diag *diag = compiler->diag;
    const char *obstacle = package_why_not_compiled(compiler->table, compilation->container, ptx);
    if (obstacle)
        return fail(diag, "%s", obstacle);
    if (compiler->assembler.ptxas && !compiler->has_asked_ptxas)
        compiler->ptxas_major = ask_ptxas_for_major(&compiler->assembler);
    compiler->has_asked_ptxas = true;

    Assembler assembler = compiler->assembler;
    assembler.arena = arena;
    Arch target = {sm, ptx->target.arch.suffix};
    Strings options = words_split(arena, ptx->ptxas_options);
    Bytes text, cubin;
    return suits_driver(compiler->ptxas_major, driver, diag) &&
           code_decode(arena, compiler->selection->catalog, compilation->container, ptx, &text,
                       diag) &&
           assemble_cubin(&assembler, text, target, &options, &cubin, diag) &&
           (cubin_is_loadable(cubin) || fail(diag, "it uses names that it does not define")) &&
           suits_driver(cubin_origin(cubin).toolkit_major, driver, diag) &&
           fatbin_add_cubin(arena, &compilation->added, target, cubin, CODEC_NONE, diag);
}

// The driver that the user named, or else the oldest that could load one of the candidates. Either
// is raised to the first driver that knows the GPU.
static CudaVersion oldest_driver_to_serve(const Compiler *compiler, const NamedGpu *gpu,
                                          const Candidates *candidates) {
    CudaVersion oldest = compiler->selection->request->driver;
    for (size_t i = 0; !compiler->selection->request->driver && i < candidates->codes.count; i++) {
        CudaVersion need = oldest_driver_for(candidates->codes.items[i], (Bytes){0}).for_code;
        oldest = !i || need < oldest ? need : oldest;
    }
    const Gpu *known = gpu_find(gpu->arch.sm);
    return known && known->first_driver > oldest ? known->first_driver : oldest;
}

static bool has_cubin_for(const Compilation *compilation, unsigned sm) {
    vec_each (code, &compilation->container->codes)
        if (code->kind == CODE_CUBIN && code->target.arch.sm == sm)
            return true;
    vec_each (entry, &compilation->added.entries)
        if (entry->header.sm == sm)
            return true;
    return false;
}

// --add-gpu compiles whenever some driver might not take a cubin. --gpu compiles only where there
// is no cubin at all, and never relocatable code, which the driver has to link.
static bool wants_cubin(const Compilation *compilation, const NamedGpu *gpu,
                        const Candidates *candidates) {
    if (!candidates->best_ptx.count || has_cubin_for(compilation, gpu->arch.sm))
        return false;
    if (gpu->is_added)
        return !candidates_are_native(candidates);
    return !candidates_count_cubins(candidates) && !compilation->container->is_relocatable &&
           container_fatbin(compilation->container);
}

// ptxas takes more than a second and 20 MB for each megabyte. That is spent on a large entry only
// on request, or if the named driver could not compile it.
static bool is_too_large(const Compilation *compilation, const NamedGpu *gpu, const Codes *ptx) {
    const uint64_t largest = 8000000;
    const Selection *selection = compilation->compiler->selection;
    CudaVersion driver = selection->request->driver;
    vec_each (code, ptx) {
        if (selection->request->added_gpus.nvidia.count || (*code)->size <= largest ||
            (driver && oldest_driver_for(*code, (Bytes){0}).for_code > driver))
            continue;
        const char *name = arch_name(compilation->arena, gpu->arch);
        note(compilation->compiler->diag,
             "%s: %s of PTX stay for the driver to compile; --add-gpu %s compiles them now",
             selection->catalog->name, size_text(compilation->arena, (*code)->size), name);
        return true;
    }
    return false;
}

// PTX that ties, such as that for sm_90 and for sm_90a, is compiled all or not at all.
static bool compile_for(Compilation *compilation, const NamedGpu *gpu) {
    Compiler *compiler = compilation->compiler;
    Candidates candidates =
        candidates_find(compilation->arena, compilation->container, &gpu->loaders);
    if (!wants_cubin(compilation, gpu, &candidates))
        return true;
    if (is_too_large(compilation, gpu, &candidates.best_ptx))
        return false;
    CudaVersion driver = oldest_driver_to_serve(compiler, gpu, &candidates);
    size_t count_before = compilation->added.entries.count;
    vec_each (ptx, &candidates.best_ptx) {
        if (add_cubin(compilation, *ptx, gpu->arch.sm, driver))
            continue;
        if (scratch_may_go_on(compiler->diag)) // a cancel is no reason to warn
            warn(compiler->diag, "%s: PTX stays, for %s to compile when it loads it: %s",
                 compiler->selection->catalog->name, arch_name(compilation->arena, gpu->arch),
                 compiler->diag->error);
        compilation->added.entries.count = count_before;
        return false;
    }
    return true;
}

// A later GPU of the family would prefer a new cubin to PTX of its own, which may use features
// that the cubin does not. So that PTX is compiled too.
static bool compile_for_later_gpus(Compilation *compilation, const NamedGpu *gpu) {
    const PackageRequest *request = compilation->compiler->selection->request;
    vec_each (code, &compilation->container->codes) {
        unsigned sm = code->target.arch.sm;
        if (code->kind != CODE_PTX || sm <= gpu->arch.sm || sm / 10 != gpu->arch.sm / 10)
            continue;
        NamedGpu later = {{.sm = sm}, loaders_from(compilation->arena, sm, request->driver), false};
        if (!compile_for(compilation, &later))
            return false;
    }
    return true;
}

// A file's worth of cubins would be too much to keep in memory.
static bool move_to_file(const Compiler *compiler, Bytes fatbin, const Container **added) {
    Search search = {compiler->assembler.arena, .diag = compiler->diag};
    const char *path = scratch_path(compiler->assembler.scratch, "compiled.fatbin");
    Bytes mapped;
    if (!file_write(path, fatbin, search.diag) ||
        !file_read(search.arena, path, &mapped, search.diag) ||
        !find_in_bytes(&search, &fatbin_format, NULL, mapped))
        return false;
    *added = search.found.items[0];
    return true;
}

bool native_compile(Compiler *compiler, const Container *container, const Container **added) {
    SCOPED_ARENA(arena);
    const Selection *selection = compiler->selection;
    Compilation compilation = {compiler, &arena, .container = container};
    vec_each (gpu, &selection->gpus) {
        size_t count_before = compilation.added.entries.count;
        compile_for(&compilation, gpu);
        if (!selection->drops_unneeded && compilation.added.entries.count > count_before &&
            !compile_for_later_gpus(&compilation, gpu))
            compilation.added.entries.count = count_before;
    }
    *added = NULL;
    return !compilation.added.entries.count ||
           move_to_file(compiler, fatbin_write(&arena, &compilation.added), added);
}
