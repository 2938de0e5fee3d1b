// Collects the CUDA images that clang -fgpu-rdc left in the objects' .llvm.offloading sections,
// unless clang's own device linker has already run. Whatever this link would drop in silence, such
// as unlinked OpenMP code, gets a warning.
#include "link/cuda_units.h"

#include "base/file.h"
#include "container/editable.h"
#include "device/facts.h"
#include "format/cubin.h"

// Whether a device linker ran before us and left an object that registers its result.
static bool is_linked_already(const Units *taken, const char *registration) {
    vec_each (unit, taken)
        if (unit_has_finished_code(*unit) && unit_imports(*unit, registration) &&
            (unit_imports(*unit, "__start_" OFFLOAD_ENTRIES_SECTION) ||
             unit_imports(*unit, "__start_" OFFLOAD_ENTRIES_SECTION_OF_LLVM_19)))
            return true;
    return false;
}

bool cuda_is_after_device_link(const Inputs *inputs) {
    SCOPED_ARENA(arena);
    Units certain = {0};
    vec_each (unit, &inputs->units)
        if (!(*unit)->is_optional)
            vec_push(&arena, &certain, *unit);
    return is_linked_already(&certain, "__cudaRegisterFatBinary") ||
           is_linked_already(&certain, "__tgt_register_lib");
}

// Code of an unknown version counts only if it is this link's job to link it.
static bool read_unlinked_images(Arena *arena, const Unit *unit, bool is_needed,
                                 OffloadImages *images, Diag *diag) {
    if (unit->embedded.size)
        return offload_read_all(arena, unit->embedded, images, diag) || fail_in(diag, unit->name);
    Containers containers = {0};
    if (unit_unlinked_code(unit) &&
        !unit_find_containers(arena, unit, &offload_format, &containers, diag))
        return false;
    vec_each (entry, &containers) {
        const Container *container = *entry;
        if (container->section != unit_unlinked_code(unit))
            continue;
        if (container_images(container))
            *images = *container_images(container);
        else if (is_needed)
            return fail(diag, "%s: %s is newer than this fatweld; use LLVM 22", unit->name,
                        container->codes.items[0].noun);
    }
    return true;
}

typedef struct {
    Arena *arena;
    CudaInputs *found;
    bool has_linked_cuda, has_linked_openmp, has_nvlink;
    bool has_bitcode;
    const Unit *unusable, *dropped;
} Finder;

// Returns whether all its code can be linked.
static bool take_codes(const Finder *finder, const OffloadImages *images, CudaUnit *cuda) {
    bool is_whole = true;
    vec_each (image, images) {
        if (image->offload_kind != OFFLOAD_CUDA || finder->has_linked_cuda)
            continue;
        CudaCode code = {.bytes = image->image,
                         .is_cubin = image->image_kind != OFFLOAD_IMAGE_BITCODE};
        if (arch_parse(offload_property(image, "arch"), &code.arch) &&
            (!code.is_cubin || (finder->has_nvlink && cubin_has_magic(code.bytes))))
            vec_push(finder->arena, &cuda->codes, code);
        else
            is_whole = false;
    }
    return is_whole;
}

// A member that the link leaves out must not stop it by being damaged.
static bool add_unit(Finder *finder, const Unit *unit, Diag *diag) {
    Arena *arena = finder->arena;
    OffloadImages images = {0};
    if (!read_unlinked_images(arena, unit, !finder->has_linked_cuda && !finder->has_linked_openmp,
                              &images, unit->is_left_out ? &(Diag){.arena = arena} : diag))
        return unit->is_left_out;
    CudaUnit cuda = {.name = unit->name};
    bool is_whole = take_codes(finder, &images, &cuda);
    if (cuda.codes.count)
        vec_push(arena, unit->is_left_out ? &finder->found->spares : &finder->found->units, cuda);
    if (unit->is_left_out)
        return true;
    finder->unusable = is_whole ? finder->unusable : unit;
    vec_each (code, &cuda.codes)
        finder->has_bitcode |= !code->is_cubin;
    vec_each (image, &images)
        if (image->offload_kind == OFFLOAD_OPENMP && !finder->has_linked_openmp &&
            !*offload_property(image, FACTS_PROPERTY))
            finder->dropped = unit;
    return true;
}

static bool has_relocatable_fatbin(const Unit *unit) {
    return elf_section_named(&unit->elf, "__nv_relfatbin") != NULL;
}

// Whether nvlink may take code from this archive. If the host's link takes a member, nvcc's device
// link has already had it, and a second copy of its variables would be wrong. libcudadevrt.a is the
// exception: it is made to be in many modules.
static bool is_device_library(const InputFile *file) {
    bool has_code = false, is_taken = false;
    vec_each (unit, &file->units) {
        has_code |= has_relocatable_fatbin(*unit);
        is_taken |= has_relocatable_fatbin(*unit) && !(*unit)->is_left_out;
    }
    return file->archive.count && has_code &&
           (!is_taken || text_equal(path_base_name(file->path), "libcudadevrt.a"));
}

static void find_libraries(Arena *arena, const Units *units, DeviceLibraries *libraries) {
    const InputFile *last = NULL;
    vec_each (unit, units) {
        const InputFile *file = (*unit)->file;
        if (file != last && is_device_library(file))
            vec_push(arena, libraries, (DeviceLibrary){file->path, file->bytes});
        last = file;
    }
}

static bool report_losses(const Finder *finder, const LinkLine *line, Diag *diag) {
    const DeviceOptions *options = &line->options;
    if (line->had_own_options && !finder->found->units.count &&
        (options->managed.count || options->grid_constants.count))
        warn(diag,
             "%s: managed and grid-constant have no effect, as no object holds CUDA bitcode; "
             "compile with clang -fgpu-rdc -foffload-lto",
             line->output);
    if (finder->dropped)
        warn(diag,
             "%s: its OpenMP device code is left out, so target regions will run on the host; link "
             "with the offload flags that it was compiled with",
             finder->dropped->name);
    if (!finder->unusable)
        return true;
    const char *problem = arena_printf(
        finder->arena,
        "%s: its kernels cannot be linked, as it holds cubins "
        "rather than bitcode; compile it with -foffload-lto%s",
        finder->unusable->name, finder->has_nvlink ? "" : ", or put ptxas and nvlink on PATH");
    if (finder->has_bitcode)
        return fail(diag, "%s", problem);
    warn(diag, "%s", problem);
    return true;
}

bool cuda_find_inputs(Arena *arena, const LinkLine *line, const Inputs *inputs, const Units *taken,
                      bool links_openmp, CudaInputs *found, Diag *diag) {
    Assembler assembler = assembler_find(arena, NULL);
    Finder finder = {
        arena, found, .has_linked_cuda = is_linked_already(taken, "__cudaRegisterFatBinary"),
        .has_linked_openmp = links_openmp || is_linked_already(taken, "__tgt_register_lib"),
        .has_nvlink = assembler.ptxas && nvlink_find(&assembler)};
    vec_each (unit, &inputs->units)
        if (!add_unit(&finder, *unit, diag))
            return false;
    vec_each (unit, &inputs->bitcode_units)
        if (!add_unit(&finder, *unit, diag))
            return false;
    if (found->units.count)
        find_libraries(arena, &inputs->units, &found->libraries);
    return report_losses(&finder, line, diag);
}

static bool serves(const CudaCode *code, Arch arch) {
    return code->is_cubin ? arch_equal(code->arch, arch) : arch_compiles_for(code->arch, arch);
}

CudaCodes cuda_unit_codes_for(Arena *arena, const CudaUnit *unit, Arch arch) {
    Arch best = {0};
    vec_each (code, &unit->codes)
        if (serves(code, arch) && (arch_equal(code->arch, arch) || code->arch.sm > best.sm))
            best = code->arch;
    CudaCodes codes = {0};
    vec_each (code, &unit->codes)
        if (serves(code, arch) && arch_equal(code->arch, best))
            vec_push(arena, &codes, code);
    return codes;
}
