// Collects the OpenMP device code of the objects that the link takes, and of its shared libraries.
#include "link/openmp_link.h"

#include "base/file.h"
#include "device/facts.h"
#include "link/kept_code.h"

static bool is_launched(const OffloadImage *code) {
    return *offload_property(code, FACTS_PROPERTY) != 0;
}

static bool add_codes(Arena *arena, Bytes binaries, DevlinkFile *file, Diag *diag) {
    OffloadImages images;
    if (offload_unknown_version(binaries))
        return true; // the search for CUDA code names it
    if (!offload_read_all(arena, binaries, &images, diag))
        return fail_in(diag, file->name);
    vec_each (image, &images)
        if (image->offload_kind == OFFLOAD_OPENMP)
            vec_push(arena, &file->codes, *image);
    return true;
}

static bool add_unit(Arena *arena, const Unit *unit, bool is_library, DevlinkRequest *request,
                     Diag *diag) {
    DevlinkFile file = {unit->name, .is_library = is_library,
                        .flang_release = unit_flang_release(unit)};
    if (unit->embedded.size && !add_codes(arena, unit->embedded, &file, diag))
        return false;
    vec_each (section, &unit->elf.sections)
        if (unit_section_is_unlinked(section) && !add_codes(arena, section->bytes, &file, diag))
            return false;
    if (file.codes.count)
        vec_push(arena, &request->files, file);
    return true;
}

static bool find_files(const Linker *linker, const Units *taken, DevlinkRequest *request,
                       Map *libraries) {
    vec_each (unit, taken)
        if (!add_unit(linker->arena, *unit, false, request, linker->diag))
            return false;
    vec_each (unit, &linker->inputs->bitcode_units)
        if (!(*unit)->is_left_out && !add_unit(linker->arena, *unit, false, request, linker->diag))
            return false;
    vec_each (unit, &linker->inputs->libraries) {
        size_t count = request->files.count;
        if (!add_unit(linker->arena, *unit, true, request, linker->diag))
            return false;
        if (request->files.count > count)
            kept_code_index(linker->arena, *unit, &vec_last(&request->files)->codes, libraries);
    }
    return true;
}

// Archives that have no Fortran, such as the runtimes', are not searched.
static void find_names_in_other_code(const Linker *linker, Strings *names) {
    vec_each (entry, &linker->inputs->opened) {
        const Unit *unit = *entry;
        Reader table = {.bytes = unit->names.of_symbols};
        if (elf_type(unit->bytes) != ET_REL || unit->has_kept_code || unit->is_left_out ||
            (unit->is_optional && !bytes_contain(table.bytes, "_QM")))
            continue;
        for (size_t at = 0; at < table.bytes.size && !table.overrun;
             at += strlen(*vec_last(names)) + 1)
            vec_push(linker->arena, names, read_string(&table, at));
    }
}

// Those that the driver adds. They load no Fortran.
static bool is_toolchains(const Unit *library) {
    static const char *const names[] = {"libc.",         "libm.",      "libmvec.",
                                        "libgcc_s.",     "ld-linux",   "libomp.",
                                        "libomptarget.", "libatomic.", "libflang_rt."};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(path_base_name(library->file->path), names[i]))
            return true;
    return false;
}

// A type could also come from a shared library or one that it loads, or from the program that loads
// this library. Host bitcode does not show its types.
static bool has_every_type(const Linker *linker) {
    vec_each (entry, &linker->inputs->opened) {
        const Unit *unit = *entry;
        Bytes names = unit->names.of_symbols;
        if (elf_type(unit->bytes) == ET_DYN
                ? !is_toolchains(unit)
                : bytes_contain(names, "dlopen") || bytes_contain(names, "dlmopen"))
            return false;
    }
    return !linker->line->is_shared && !linker->inputs->lto_object;
}

static Strings host_descriptors(Arena *arena, const Units *taken) {
    Strings names = {0};
    vec_each (unit, taken)
        vec_each (symbol, &(*unit)->type_info)
            if (type_info_kind((*symbol)->name) == TYPE_INFO_DESCRIPTOR &&
                !type_is_built_in((*symbol)->name))
                vec_push(arena, &names, (*symbol)->name);
    return names;
}

static void describe_line(const Linker *linker, DevlinkRequest *request) {
    const LinkLine *line = linker->line;
    request->sysroot = line->sysroot;
    request->folders = line->folders;
    for (size_t i = 0; i < linker->inputs->files.count; i++) {
        const LineInput *input = &line->inputs.items[i];
        const InputFile *file = linker->inputs->files.items[i];
        if (input->kind == INPUT_LIBRARY)
            vec_push(linker->arena, &request->libraries,
                     arena_printf(linker->arena, "-l%s", input->name));
        else if (file && (archive_has_magic(file->bytes) || elf_type(file->bytes) == ET_DYN))
            vec_push(linker->arena, &request->libraries, file->path);
    }
    request->has_runtime = strings_contain(&request->libraries, "-lomptarget");
}

static Unit *take_out_clangs_result(Units *taken) {
    vec_each (unit, taken) {
        const ElfSection *section = elf_section_named(&(*unit)->elf, OFFLOAD_SECTION);
        if (section && unit_holds_openmp_images(*unit, section) &&
            unit_imports(*unit, "__tgt_register_lib")) {
            Unit *found = *unit;
            memmove((void *)unit, (const void *)(unit + 1),
                    (size_t)(vec_last(taken) - unit) * sizeof *unit);
            taken->count--;
            return found;
        }
    }
    return NULL;
}

static bool check_targets(const DevlinkRequest *request, Diag *diag) {
    vec_each (file, &request->files)
        vec_each (code, &file->codes)
            if (!devlink_knows_target(code))
                return fail(diag,
                            "%s has device code for %s, which fatweld cannot link; compile every "
                            "unit for that target too, or none",
                            file->name, offload_target_name(code));
    return true;
}

bool openmp_link_run(Linker *linker, Units *taken, OpenmpLink *result) {
    const LinkLine *line = linker->line;
    WrapperOptions wrapper = line->wrapper;
    DevlinkRequest request = {
        .output = line->output, .options = &line->options, .wrapper = &wrapper};
    *result = (OpenmpLink){0};
    if (!find_files(linker, taken, &request, &result->libraries))
        return false;
    if (request.files.count)
        describe_line(linker, &request);
    bool has_entries = false, has_launched = false;
    vec_each (file, &request.files)
        vec_each (code, &file->codes) {
            has_launched |= is_launched(code);
            has_entries |= !file->is_library &&
                           devlink_code_needs_image(code, request.has_runtime) &&
                           (is_launched(code) || wrapper.stands_in);
            if (line->is_shared && is_launched(code) && !file->is_library)
                vec_push(linker->arena, &result->kept, *code);
        }
    if (!has_entries)
        return true;
    if (!wrapper.stands_in) {
        wrapper_options_of_parent(linker->arena, &wrapper);
        result->replaced = take_out_clangs_result(taken);
    }
    request.has_every_type = has_every_type(linker);
    request.host_descriptors = host_descriptors(linker->arena, taken);
    if (has_launched)
        find_names_in_other_code(linker, &request.names_in_other_code);
    if (!check_targets(&request, linker->diag) || !linker_ensure_scratch(linker))
        return false;
    Assembler assembler = assembler_find(linker->arena, linker->scratch);
    if (wrapper.cuda_path)
        assembler_use_toolkit(&assembler, wrapper.cuda_path);
    return devlink_run(assembler, &request, &result->images, linker->diag) ||
           fail_in(linker->diag, line->output);
}

bool openmp_link_is_whole(const OpenmpLink *link) {
    vec_each (image, &link->images)
        if (!image->is_whole)
            return false;
    return true;
}
