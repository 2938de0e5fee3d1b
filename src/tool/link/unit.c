// Questions about one object of a link. The hints come from searching its string tables, which is
// quick and may say yes in error. The other functions look at its sections and symbols, once a hint
// has caused it to be read.
#include "abi/table_format.h"
#include "container/find.h"
#include "elf/linked.h"
#include "format/bitcode.h"
#include "format/flang_releases.h"
#include "format/offload.h"
#include "link/inputs.h"

void unit_note_hints(Unit *unit) {
    Bytes sections = unit->names.of_sections, symbols = unit->names.of_symbols;
    unit->has_kept_code = bytes_contain(sections, OFFLOAD_KEPT_SECTION);
    if (elf_type(unit->bytes) != ET_REL) {
        unit->is_welded_openmp_library =
            bytes_contain(sections, TABLE_NOTE_SECTION) && bytes_contain(sections, OFFLOAD_SECTION);
        return;
    }
    unit->may_hold_loose_fatbin = bytes_contain(symbols, "_FortranACUFRegisterModule");
    unit->may_have_device_code = unit->may_hold_loose_fatbin || bytes_contain(sections, "fatbin") ||
                                 bytes_contain(sections, OFFLOAD_SECTION);
    unit->calls_runtime =
        bytes_contain(symbols, "fatweld_") && (bytes_contain(symbols, "fatweld_activate") ||
                                               bytes_contain(symbols, "fatweld_managed_address"));
}

bool unit_has_finished_code(const Unit *unit) {
    if (!unit->may_have_device_code)
        return false;
    vec_each (section, &unit->elf.sections)
        if ((section->header.sh_flags & SHF_ALLOC) && linked_is_device_section(section))
            return true;
    return unit->may_hold_loose_fatbin;
}

bool unit_holds_openmp_images(const Unit *unit, const ElfSection *section) {
    return unit->may_have_device_code && (section->header.sh_flags & SHF_ALLOC) &&
           offload_is_section(section->name);
}

bool unit_find_containers(Arena *arena, const Unit *unit, const ContainerFormat *format,
                          Containers *containers, Diag *diag) {
    Search search = {arena, .diag = diag};
    bool is_read = !(unit->may_have_device_code || unit->is_welded_openmp_library) ||
                   find_in_sections(&search, &unit->elf, format);
    *containers = search.found;
    return is_read || fail_in(diag, unit->name);
}

Bytes unit_symbol_bytes(const ElfSymbol *symbol) {
    Reader section = {.bytes = symbol->section ? symbol->section->bytes : (Bytes){0}};
    return read_slice(&section, symbol->raw.st_value, symbol->raw.st_size);
}

bool unit_section_is_unlinked(const ElfSection *section) {
    return !(section->header.sh_flags & SHF_ALLOC) && offload_is_section(section->name);
}

const ElfSection *unit_unlinked_code(const Unit *unit) {
    if (!unit->may_have_device_code)
        return NULL;
    vec_each (section, &unit->elf.sections)
        if (unit_section_is_unlinked(section))
            return section;
    return NULL;
}

bool unit_imports(const Unit *unit, const char *symbol) {
    vec_each (candidate, &unit->symbols)
        if (candidate->raw.st_shndx == SHN_UNDEF && text_equal(candidate->name, symbol))
            return true;
    return false;
}

Object *unit_edit(Arena *arena, Unit *unit) {
    if (!unit->edited)
        unit->edited = object_from(arena, &unit->elf);
    return unit->edited;
}

unsigned unit_flang_release(const Unit *unit) {
    return bitcode_has_magic(unit->bytes) ? flang_that_signed(unit->bytes)
                                          : flang_that_made(&unit->elf);
}
