// Gathers the host's type info in one writable section, on pages of its own. flang puts each such
// global alone in a section, so a linker script can gather them by name. For a linker that takes no
// script, the sections are renamed instead. That is done in every object, because the linker keeps
// the first copy of a COMDAT group, whichever that is.
#include "link/type_section.h"

#include "abi/table_format.h"
#include "base/file.h"
#include "link/layout.h"

static void add_host_types(Arena *arena, HostTypes *host, const Units *units, bool is_own) {
    vec_each (unit, units)
        vec_each (symbol, &(*unit)->type_info)
            if (ELF64_ST_BIND((*symbol)->raw.st_info) != STB_LOCAL)
                host_types_add(arena, host,
                               (HostObject){(*symbol)->name, (*symbol)->raw.st_size,
                                            .is_own = is_own,
                                            .is_extension = defines_extension(*symbol)});
}

HostTypes type_section_find_host_types(Arena *arena, const Units *taken, const HostTypes *of_lto,
                                       const Units *libraries) {
    HostTypes host = {0};
    add_host_types(arena, &host, taken, true);
    vec_each (object, &of_lto->objects)
        host_types_add(arena, &host, **object);
    add_host_types(arena, &host, libraries, false);
    return host;
}

static bool is_in_place(const ElfSymbol *symbol) {
    return text_equal(symbol->section->name, TYPE_INFO_SECTION);
}

// An empty global takes one byte.
static bool fills_its_section(const ElfSymbol *symbol) {
    return symbol->raw.st_size == symbol->section->header.sh_size ||
           (symbol->raw.st_size == 0 && text_ends_with(symbol->section->name, symbol->name));
}

const char *type_section_obstacle(Linker *linker, const Units *taken) {
    if (linker->inputs->lto_with_type_info && !layout_can_gather_type_info(linker))
        return arena_printf(linker->arena,
                            "%s holds type info as bitcode, which only bfd and lld can gather, and "
                            "only without -T; set FATWELD_LD, or compile it without -flto",
                            linker->inputs->lto_with_type_info);
    vec_each (unit, taken)
        vec_each (symbol, &(*unit)->type_info)
            if (!fills_its_section(*symbol) && !is_in_place(*symbol))
                return arena_printf(linker->arena,
                                    "%s keeps %s among other data in %s; compile it without "
                                    "-skip-external-rtti-definition",
                                    (*unit)->name, (*symbol)->name, (*symbol)->section->name);
    return layout_obstacle(linker->arena, linker->inputs, taken);
}

void type_section_arrange(Linker *linker, const Units *taken, LinkerRun *run) {
    bool has_script = layout_can_gather_type_info(linker);
    if (has_script)
        layout_gather_type_info(linker->arena, run);
    vec_each (unit, taken)
        vec_each (entry, &(*unit)->type_info) {
            const ElfSymbol *symbol = *entry;
            if (is_in_place(symbol) ||
                (has_script && layout_gathers_section(symbol->section->name)))
                continue;
            Object *object = unit_edit(linker->arena, *unit);
            size_t section = elf_section_index(&(*unit)->elf, symbol->section);
            object_rename_section(object, section, TYPE_INFO_SECTION);
            Elf64_Shdr *header = object_section_header(object, section);
            header->sh_flags &=
                ~(uint64_t)(linker->inputs->machine->large_section_flag | SHF_MERGE | SHF_STRINGS);
            header->sh_flags |= SHF_WRITE; // not every GPU can register read-only pages
            header->sh_entsize = 0;
        }
    // An empty last piece: its alignment becomes the whole section's, and its place aligns the end.
    object_retain_section(run->closing_object,
                          object_add_section(run->closing_object, TYPE_INFO_SECTION, SHT_PROGBITS,
                                             SHF_ALLOC | SHF_WRITE,
                                             linker->inputs->machine->page_size));
}

static const char *find_flaw(Arena *arena, const ElfFile *output, const ElfSymbols *symbols) {
    const ElfSection *whole = elf_section_named(output, TYPE_INFO_SECTION);
    vec_each (symbol, symbols)
        if (symbol->section != whole && defines_type_info(symbol))
            return arena_printf(arena, "%s ended up in %s; let no linker script place it",
                                symbol->name, symbol->section->name);
    uint64_t page_size = machine_find(output->header.e_machine)->page_size;
    if (whole && whole->header.sh_size &&
        (whole->header.sh_addr % page_size || whole->header.sh_size % page_size))
        return TYPE_INFO_SECTION
            " does not fill whole pages; let no linker script or sorting option reorder it";
    return NULL;
}

bool type_section_check(Arena *arena, const char *path, const char **obstacle, Diag *diag) {
    SCOPED_ARENA(temporary);
    Bytes bytes = {0};
    ElfFile output;
    ElfSymbols symbols;
    *obstacle = NULL;
    if (file_is_regular(path) && !file_read(&temporary, path, &bytes, diag))
        return false;
    if (!bytes_start_with(bytes, ELFMAG)) // such as /dev/null
        return true;
    if (!elf_read(&temporary, bytes, &output, diag) ||
        !elf_read_all_symbols(&temporary, &output, &symbols, diag))
        return fail_in(diag, path);
    *obstacle = find_flaw(arena, &output, &symbols);
    return true;
}
