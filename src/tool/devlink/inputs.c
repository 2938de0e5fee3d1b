// Gathers what goes into one image: the files' code for its target, what the user gave with
// -Xoffload-linker, and the device libraries.
#include "devlink/target.h"

#include "base/file.h"
#include "base/map.h"
#include "device/facts.h"
#include "elf/archive.h"
#include "format/bitcode.h"
#include "format/flang_releases.h"

#define OPENMP_RUNTIME "ompdevice"
#define FORTRAN_RUNTIME "flang_rt.runtime"

typedef struct {
    Arena *arena;
    Diag *diag;
    const DevlinkRequest *request;
    DevlinkTarget *target;
    DeviceOptions *options;
    Strings folders;
    Strings declared;
    bool has_optimised_unit;
    DeviceUnits users_libraries;
    unsigned flang_release;                      // the latest that made any of the code
    const char *first_source, *back_end_options; // of the launcher's first unit
} Gathering;

static bool is_fortran(Bytes code) {
    return may_name_type_info(code) || bytes_contain(code, "_QM") || bytes_contain(code, "_QQ") ||
           bytes_contain(code, "_QP") || bytes_contain(code, "_QF") ||
           bytes_contain(code, "_FortranA");
}

// The back end runs once for the whole program, so its options cannot differ between units.
static bool take_llvm_options(Gathering *gathering, const UnitFacts *facts) {
    Strings of_back_end = {0};
    vec_each (option, &facts->llvm_options) {
        strings_add_new(gathering->arena, &gathering->target->job.llvm_options, *option);
        if (strstr(*option, "nvptx") || strstr(*option, "nvvm"))
            strings_add_new(gathering->arena, &of_back_end, *option);
    }
    strings_sort(&of_back_end);
    const char *joined = strings_join(gathering->arena, &of_back_end, " ");
    if (!gathering->first_source) {
        gathering->first_source = facts->source;
        gathering->back_end_options = joined;
    }
    return text_equal(joined, gathering->back_end_options) ||
           fail(gathering->diag,
                "%s was compiled with -mllvm '%s' and %s with '%s', but device code is generated "
                "for the whole program at once; give every unit the same",
                facts->source, joined, gathering->first_source, gathering->back_end_options);
}

static bool add_launched(Gathering *gathering, DeviceUnit unit) {
    DevlinkTarget *target = gathering->target;
    UnitFacts facts;
    if (!facts_read(gathering->arena, unit.facts, &facts, gathering->diag))
        return fail_in(gathering->diag, unit.name);
    unit.name = facts.source; // an object may be a temporary, whose name would spoil the cache
    vec_push(gathering->arena, &target->job.units, unit);
    target->is_for_debugger |= facts.is_for_debugger;
    gathering->has_optimised_unit |= facts.is_optimised;
    target->is_all_unoptimised = !gathering->has_optimised_unit;
    target->wants_lines |= facts.wants_lines;
    strings_add_array(gathering->arena, &gathering->declared, facts.declared.items,
                      facts.declared.count);
    vec_each (option, &facts.own_options)
        if (!strings_contain(&gathering->options->as_given, *option))
            vec_push(gathering->arena, &gathering->options->as_given, *option);
    return unit.is_from_library || take_llvm_options(gathering, &facts);
}

static bool add_native(Gathering *gathering, DeviceUnit unit) {
    DeviceJob *job = &gathering->target->job;
    ElfFile elf;
    ElfSymbols symbols;
    if (!elf_read(gathering->arena, unit.code, &elf, gathering->diag) ||
        !elf_read_all_symbols(gathering->arena, &elf, &symbols, gathering->diag))
        return fail_in(gathering->diag, unit.name);
    vec_each (symbol, &symbols) {
        if (ELF64_ST_BIND(symbol->raw.st_info) == STB_LOCAL)
            continue;
        vec_push(gathering->arena, &job->exports, symbol->name);
        // The launcher once gave each unit weak copies of the device library.
        if (symbol->section && (ELF64_ST_BIND(symbol->raw.st_info) != STB_WEAK ||
                                !text_starts_with(symbol->name, "__")))
            vec_push(gathering->arena, &job->provided, symbol->name);
    }
    vec_push(gathering->arena, &gathering->target->natives, unit);
    // A cubin may be handed a procedure, and must then get its address on the device.
    job->has_stock_code |= devlink_is_for_gpu(gathering->target);
    return true;
}

static bool add_code(Gathering *gathering, DeviceUnit unit) {
    if (unit.facts)
        return add_launched(gathering, unit);
    gathering->target->job.has_stock_code |= is_fortran(unit.code);
    if (!bitcode_has_magic(unit.code))
        return add_native(gathering, unit);
    vec_push(gathering->arena, &gathering->target->job.units, unit);
    return true;
}

static const char *facts_of(const OffloadImage *code) {
    const char *facts = offload_property(code, FACTS_PROPERTY);
    return *facts ? facts : NULL;
}

static bool is_for_machine(const OffloadImage *code, const DevlinkTarget *target) {
    return text_starts_with(offload_property(code, "triple"), target->machine);
}

// The launcher's bitcode suits any GPU, and so does code that names none.
static const char *arch_to_take(const DevlinkFile *file, const DevlinkTarget *target) {
    const char *other = NULL;
    vec_each (code, &file->codes) {
        const char *arch = offload_property(code, "arch");
        if (is_for_machine(code, target) && text_equal(arch, target->arch))
            return arch;
        if (is_for_machine(code, target) && !other &&
            (facts_of(code) || !*arch || text_equal(arch, "generic")))
            other = arch;
    }
    return other;
}

static bool add_file(Gathering *gathering, const DevlinkFile *file) {
    const char *arch = arch_to_take(file, gathering->target);
    if (arch && file->flang_release > gathering->flang_release)
        gathering->flang_release = file->flang_release;
    vec_each (code, &file->codes) {
        if (!arch && !file->is_library && facts_of(code) && devlink_code_needs_image(code, false))
            return fail(gathering->diag,
                        "%s has target regions, but no code for %s; compile every unit for the "
                        "same targets",
                        file->name, gathering->target->triple);
        if (arch && is_for_machine(code, gathering->target) &&
            text_equal(offload_property(code, "arch"), arch) &&
            !add_code(gathering, (DeviceUnit){file->name, code->image, facts_of(code),
                                              .is_from_library = file->is_library}))
            return false;
    }
    return true;
}

static bool add_archive(Gathering *gathering, const char *path, Bytes bytes) {
    Archive archive;
    if (!archive_read(gathering->arena, path, bytes, &archive, gathering->diag))
        return fail_in(gathering->diag, path);
    vec_each (member, &archive) {
        DeviceUnit unit = {path, .code = member->bytes};
        if (member->name && bitcode_has_magic(unit.code))
            vec_push(gathering->arena, &gathering->users_libraries, unit);
        else if (member->name && !add_code(gathering, unit))
            return false;
    }
    return true;
}

static bool add_path(Gathering *gathering, const char *path) {
    Bytes bytes;
    if (!file_read(gathering->arena, path, &bytes, gathering->diag))
        return false;
    return archive_has_magic(bytes) ? add_archive(gathering, path, bytes)
                                    : add_code(gathering, (DeviceUnit){path, .code = bytes});
}

static const char *find_archive(const Gathering *gathering, const char *name) {
    vec_each (folder, &gathering->folders) {
        const char *path = arena_printf(gathering->arena, "%s/lib%s.a", *folder, name);
        if (file_is_regular(path))
            return path;
    }
    return NULL;
}

static bool add_linker_args(Gathering *gathering) {
    DevlinkTarget *target = gathering->target;
    Strings args =
        wrapper_linker_args(gathering->arena, gathering->request->wrapper, target->triple);
    vec_each (arg, &args)
        if (text_after(*arg, "-L"))
            vec_push(gathering->arena, &gathering->folders, text_after(*arg, "-L"));
    vec_push(gathering->arena, &gathering->folders,
             arena_printf(gathering->arena, LLVM_BIN_DIR "/../lib/%s", target->triple));
    vec_each (folder, &gathering->request->folders)
        vec_push(gathering->arena, &gathering->folders,
                 arena_printf(gathering->arena, "%s/%s", *folder, target->triple));
    if (devlink_is_for_gpu(target))
        strings_add_new(gathering->arena, &args, "-l" OPENMP_RUNTIME);
    vec_each (arg, &args) {
        const char *name = text_after(*arg, "-l");
        const char *path = **arg != '-' ? *arg : name ? find_archive(gathering, name) : NULL;
        if (path && !add_path(gathering, path))
            return false;
        bool is_taken = path || text_equal(*arg, "-l" OPENMP_RUNTIME) ||
                        (devlink_is_for_gpu(target) && text_starts_with(*arg, "-L"));
        if (!is_taken)
            vec_push(gathering->arena, &target->linker_flags, *arg);
    }
    return true;
}

static bool add_library(Gathering *gathering, const char *path, DeviceUnits *list) {
    if (!path || !file_is_regular(path))
        return true;
    vec_push(gathering->arena, list, (DeviceUnit){.name = path_base_name(path)});
    return file_read(gathering->arena, path, &vec_last(list)->code, gathering->diag);
}

static const char *own_library(const Gathering *gathering, const char *name) {
    return process_own_file(gathering->arena, arena_printf(gathering->arena, "lib/fatweld/%s/%s",
                                                           gathering->target->machine, name));
}

static const char *how_to_supply_runtimes(const Gathering *gathering) {
    if (gathering->flang_release <= WORKER_LLVM_MAJOR)
        return "build fatweld after 'make build-deps', or with LLVM_SOURCE set";
    return arena_printf(gathering->arena,
                        "fatweld has only LLVM %d's, so build LLVM %u's runtimes for %s, and name "
                        "the folder of their archives with -Xoffload-linker -LFOLDER",
                        WORKER_LLVM_MAJOR, gathering->flang_release, gathering->target->triple);
}

// A toolchain that has its own OpenMP runtime keeps it. LLVM's runtimes change with its compiler,
// so ours never go into a later flang's code. The CPU device then has the host's Fortran runtime.
static bool add_libraries(Gathering *gathering, const Assembler *assembler) {
    DeviceJob *job = &gathering->target->job;
    bool is_for_gpu = devlink_is_for_gpu(gathering->target),
         is_later = gathering->flang_release > WORKER_LLVM_MAJOR;
    const char *fortran = is_for_gpu && is_later ? find_archive(gathering, FORTRAN_RUNTIME) : NULL;
    if (fortran && !add_path(gathering, fortran))
        return false;
    job->has_stock_code |= fortran != NULL; // it reads the host's type info, as ours does not
    vec_each (library, &gathering->users_libraries)
        vec_push(gathering->arena,
                 strstr(path_base_name(library->name), OPENMP_RUNTIME) ? &job->openmp_libraries
                                                                       : &job->libraries,
                 *library);
    bool takes_our_openmp = !is_for_gpu || !(is_later || find_archive(gathering, OPENMP_RUNTIME));
    job->how_to_supply_runtimes = how_to_supply_runtimes(gathering);
    return add_library(gathering, own_library(gathering, "device.bc"), &job->libraries) &&
           add_library(gathering, is_later ? NULL : own_library(gathering, "fortran.bc"),
                       &job->libraries) &&
           add_library(gathering, is_for_gpu ? assembler_find_libdevice(assembler) : NULL,
                       &job->libraries) &&
           add_library(gathering, takes_our_openmp ? own_library(gathering, "openmp.bc") : NULL,
                       &job->openmp_libraries);
}

// Host code that names a procedure may hand its address to a kernel.
static void add_pointed_at(Gathering *gathering) {
    Map declared = {0};
    vec_each (name, &gathering->declared)
        map_put(gathering->arena, &declared, *name, *name);
    vec_each (name, &gathering->request->names_in_other_code)
        if (map_get(&declared, *name) || (text_starts_with(*name, "_QM") && strchr(*name, 'P')) ||
            (**name != '_' && text_ends_with(*name, "_")))
            vec_push(gathering->arena, &gathering->target->job.pointed_at, *name);
}

bool devlink_find_inputs(const Assembler *assembler, const DevlinkRequest *request,
                         DevlinkTarget *target, Diag *diag) {
    Arena *arena = assembler->arena;
    Gathering gathering = {arena, diag, request, target,
                           .options = arena_new(arena, DeviceOptions)};
    strings_add_array(arena, &gathering.options->as_given, request->options->as_given.items,
                      request->options->as_given.count);
    target->job = (DeviceJob){.options = gathering.options,
                              .is_whole_program = true,
                              .is_openmp = true,
                              .emit = devlink_is_for_gpu(target) ? EMIT_PTX : EMIT_OBJECT,
                              .output_name = path_base_name(request->output),
                              .triple = target->triple,
                              .toolchain_folders = request->folders,
                              .reports_ir = request->wrapper->saves_temps};
    vec_each (option, &request->wrapper->llvm_options)
        strings_add_new(arena, &target->job.llvm_options, *option);
    vec_each (file, &request->files)
        if (!add_file(&gathering, file))
            return false;
    add_pointed_at(&gathering);
    const FlangRelease *flang = flang_release(gathering.flang_release);
    target->job.packs_arguments =
        flang && flang->cpu_device_packs_arguments && !devlink_is_for_gpu(target);
    return add_linker_args(&gathering) && add_libraries(&gathering, assembler);
}
