#include "link/inputs.h"

#include "base/file.h"
#include "format/fatbin.h"
#include "format/offload.h"

static void note_lto_object(Inputs *inputs, const char *name, Bytes bytes) {
    if (inputs->lto_has_type_info)
        return;
    inputs->lto_object = name;
    inputs->lto_has_type_info = may_name_descriptor(bytes);
}

// Anything that is not ELF for this machine is left to the real linker.
static bool add_unit(Arena *arena, Inputs *inputs, InputFile *file, Unit unit, Bytes bytes,
                     Diag *diag) {
    if (bytes_start_with(bytes, "BC\xC0\xDE"))
        note_lto_object(inputs, unit.name, bytes);
    if (!elf_is_64bit_little_endian(bytes))
        return true;
    if (!elf_read(arena, bytes, &unit.elf, diag))
        return unit.is_optional || fail_in(diag, unit.name); // the link may never need it
    if (!inputs->machine)
        inputs->machine = machine_find(unit.elf.header.e_machine);
    if (!inputs->machine || unit.elf.header.e_machine != inputs->machine->id)
        return true;
    if (elf_section_named(&unit.elf, ".gnu.lto_.opts"))
        note_lto_object(inputs, unit.name, (Bytes){0}); // gfortran has no such type info

    Unit *added = arena_new(arena, Unit);
    *added = unit;
    if (unit.elf.header.e_type == ET_DYN) {
        vec_push(arena, &inputs->libraries, added);
    } else if (unit.elf.header.e_type == ET_REL && elf_section_of_type(&unit.elf, SHT_SYMTAB)) {
        vec_push(arena, &inputs->units, added);
        vec_push(arena, &file->units, added);
    }
    return true;
}

static bool open_file(Arena *arena, Inputs *inputs, const LineInput *input, InputFile *file,
                      Diag *diag) {
    Bytes bytes;
    if (!file_read(arena, input->path, &bytes, diag))
        return false;
    if (!archive_has_magic(bytes))
        return add_unit(arena, inputs, file,
                        (Unit){.name = input->path, .is_optional = input->is_lazy}, bytes, diag);
    if (!archive_read(arena, input->path, bytes, &file->archive, diag))
        return fail_in(diag, input->path);
    vec_each (member, &file->archive) {
        if (!member->name)
            continue;
        Unit unit = {.name = arena_printf(arena, "%s(%s)", input->path, member->name),
                     .member = member,
                     .is_optional = true};
        if (!add_unit(arena, inputs, file, unit, member->bytes, diag))
            return false;
    }
    return true;
}

static InputFile *find_open_archive(const Inputs *inputs, const char *path) {
    vec_each (file, &inputs->files)
        if ((*file)->archive.count &&
            text_equal(path_base_name((*file)->path), path_base_name(path)) &&
            file_same((*file)->path, path))
            return *file;
    return NULL;
}

bool inputs_open(Arena *arena, const LinkLine *line, Inputs *inputs, Diag *diag) {
    *inputs = (Inputs){.machine = line->machine};
    vec_each (input, &line->inputs) {
        InputFile *file = find_open_archive(inputs, input->path);
        if (!file) {
            file = arena_new(arena, InputFile);
            file->path = input->path;
            if (!open_file(arena, inputs, input, file, diag))
                return false;
        }
        vec_push(arena, &inputs->files, file);
    }
    return true;
}

static bool read_symbols(Arena *arena, const Units *units, uint32_t table_type, Diag *diag) {
    vec_each (entry, units) {
        Unit *unit = *entry;
        if (!elf_read_symbols(arena, &unit->elf, elf_section_of_type(&unit->elf, table_type),
                              &unit->symbols, diag))
            return fail_in(diag, unit->name);
    }
    return true;
}

bool inputs_read_symbols(Arena *arena, Inputs *inputs, Diag *diag) {
    return read_symbols(arena, &inputs->units, SHT_SYMTAB, diag) &&
           read_symbols(arena, &inputs->libraries, SHT_DYNSYM, diag);
}

bool unit_has_finished_code(const Unit *unit) {
    vec_each (section, &unit->elf.sections)
        if ((section->header.sh_flags & SHF_ALLOC) &&
            (text_equal(section->name, OFFLOAD_SECTION) || fatbin_is_section(section->name)))
            return true;
    return unit_may_hold_loose_fatbin(unit);
}

bool unit_may_hold_loose_fatbin(const Unit *unit) {
    return bytes_contain(unit_symbol_names(unit), "_FortranACUFRegisterModule");
}

Bytes unit_symbol_bytes(const ElfSymbol *symbol) {
    Reader section = {.bytes = symbol->section ? symbol->section->bytes : (Bytes){0}};
    return read_slice(&section, symbol->raw.st_value, symbol->raw.st_size);
}

const ElfSection *unit_unlinked_code(const Unit *unit) {
    vec_each (section, &unit->elf.sections)
        if (!(section->header.sh_flags & SHF_ALLOC) && text_equal(section->name, OFFLOAD_SECTION))
            return section;
    return NULL;
}

bool unit_imports(const Unit *unit, const char *symbol) {
    vec_each (candidate, &unit->symbols)
        if (candidate->raw.st_shndx == SHN_UNDEF && text_equal(candidate->name, symbol))
            return true;
    return false;
}

Bytes unit_symbol_names(const Unit *unit) {
    const ElfSection *symbols = elf_section_of_type(&unit->elf, SHT_SYMTAB);
    const ElfSection *names = symbols ? elf_section_at(&unit->elf, symbols->header.sh_link) : NULL;
    return names ? names->bytes : (Bytes){0};
}

Object *unit_edit(Arena *arena, Unit *unit) {
    if (!unit->edited)
        unit->edited = object_from(arena, &unit->elf);
    return unit->edited;
}

void inputs_drop_edits(Inputs *inputs) {
    vec_each (unit, &inputs->units)
        (*unit)->edited = NULL;
}
