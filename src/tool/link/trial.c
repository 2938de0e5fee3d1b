// Finds out which archive members a link takes, by asking the real linker: each member in doubt
// gets a stamp, and a trial link shows which stamps arrive. No trace option does this on all
// four linkers, and a map file cannot tell two members of one name apart.
//
// The same link shows the type info that host objects of bitcode turn out to hold.
#include "link/trial.h"

#include "base/file.h"
#include "link/activation.h"
#include "link/host_bitcode.h"

#define STAMP_SECTION ".fatweld.taken"

static bool has_device_code(const Unit *unit) {
    return unit_has_finished_code(unit) || unit_unlinked_code(unit);
}

static bool is_in_doubt(const Unit *unit) {
    return unit->is_optional && (has_device_code(unit) || activation_cares_about(unit) ||
                                 may_name_descriptor(unit->names.of_symbols));
}

// Members that hold only type info need no trial: all are rewritten, and the table refers to
// their symbols weakly. But a slot must not be made for a type that the host then lacks.
bool trial_is_needed(const Inputs *inputs) {
    bool has_cuda = false, has_doubt = false;
    vec_each (unit, &inputs->bitcode_units) {
        if ((*unit)->is_optional && (*unit)->embedded.size)
            return true;
        has_cuda |= (*unit)->embedded.size != 0;
    }
    vec_each (entry, &inputs->units) {
        const Unit *unit = *entry;
        if (unit->is_optional && has_device_code(unit))
            return true;
        has_cuda |= has_device_code(unit) && bytes_contain(unit->names.of_symbols, "cuda");
        has_doubt |= is_in_doubt(unit);
    }
    return has_cuda && has_doubt;
}

static void stamp_optional_units(Linker *linker) {
    const Units *units = &linker->inputs->units;
    for (uint32_t number = 0; number < units->count; number++) {
        Unit *unit = units->items[number];
        unit->is_left_out = is_in_doubt(unit);
        if (!unit->is_left_out)
            continue;
        Object *object = unit_edit(linker->arena, unit);
        size_t stamp = object_add_section(object, STAMP_SECTION, SHT_PROGBITS, 0, sizeof number);
        buffer_add(object_section_contents(object, stamp), &number, sizeof number);
    }
}

static bool read_output(Linker *linker, const char *path, LinkedTypes *lto_types) {
    Catalog output;
    if (!catalog_open(linker->arena, path, "the trial link", &output, linker->diag))
        return false;
    if (lto_types)
        *lto_types = linked_types_read(linker->arena, &output);
    host_bitcode_read_stamps(linker->inputs, &output.linked.elf);
    const ElfSection *section = elf_section_named(&output.linked.elf, STAMP_SECTION);
    Reader stamps = {.bytes = section ? section->bytes : (Bytes){0}};
    for (size_t at = 0; at < stamps.bytes.size; at += sizeof(uint32_t)) {
        uint32_t number = read_u32(&stamps, at);
        if (number < linker->inputs->units.count)
            linker->inputs->units.items[number]->is_left_out = false;
    }
    return true;
}

static bool has_llvm_plugin(const LinkLine *line) {
    vec_each (arg, &line->args)
        if (text_starts_with(*arg, "-plugin-opt=mcpu="))
            return true;
    return false;
}

bool trial_run(Linker *linker, LinkedTypes *lto_types, int *status) {
    stamp_optional_units(linker);
    if (!linker_ensure_scratch(linker) || !host_bitcode_stamp(linker))
        return false;
    const char *output = scratch_path(linker->scratch, path_base_name(linker->line->output));
    // Errors are left for the real link, which may not have them: it also gets our runtime.
    LinkerRun trial = {.is_trial = true};
    strings_add(linker->arena, &trial.after, "--no-gc-sections", "--unresolved-symbols=ignore-all",
                "--noinhibit-exec", "--no-fatal-warnings", "-o", output);
    if (lto_types)
        strings_add(linker->arena, &trial.after, "--export-dynamic");
    if (lto_types || has_llvm_plugin(linker->line))
        strings_add(linker->arena, &trial.after, "-plugin-opt=O0");
    return linker_run(linker, &trial, status) &&
           (*status != 0 || read_output(linker, output, lto_types));
}
