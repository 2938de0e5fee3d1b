// Holds an object as a list of sections. Each refers to the input's bytes until it is first
// changed, and then gets a buffer of its own. New sections and symbols are only ever appended.
// Writing lays all the sections out afresh.
#include "elf/object.h"

#include "base/map.h"

#include <assert.h>
#include <string.h>

typedef struct {
    Elf64_Shdr header;
    Bytes original;
    Buffer edited;      // in use once it has an arena
    size_t relocations; // the section that holds them, or 0
} Section;

struct Object {
    Arena *arena;
    Elf64_Ehdr header;
    VEC(Section *) sections;
    size_t names, symbols, large_indices; // section numbers; 0 if absent
    Map name_offsets, symbol_numbers;     // of the names and symbols added here
};

static Section *section_at(const Object *object, size_t index) {
    assert(index < object->sections.count);
    return object->sections.items[index];
}

static Bytes contents_of(const Section *section) {
    return section->edited.arena ? buffer_bytes(&section->edited) : section->original;
}

Elf64_Shdr *object_section_header(Object *object, size_t section) {
    return &section_at(object, section)->header;
}

Buffer *object_section_contents(Object *object, size_t section) {
    Section *edited = section_at(object, section);
    if (!edited->edited.arena) {
        edited->edited.arena = object->arena;
        buffer_add_bytes(&edited->edited, edited->original);
    }
    return &edited->edited;
}

static size_t append_section(Object *object, Elf64_Shdr header, Bytes bytes) {
    Section *section = arena_new(object->arena, Section);
    *section = (Section){.header = header, .original = bytes};
    vec_push(object->arena, &object->sections, section);
    return object->sections.count - 1;
}

static void set_name(Object *object, size_t section, const char *name) {
    uint32_t *offset = map_get(&object->name_offsets, name);
    if (!offset) {
        offset = arena_new(object->arena, uint32_t);
        *offset =
            (uint32_t)buffer_add_c_string(object_section_contents(object, object->names), name);
        map_put(object->arena, &object->name_offsets, name, offset);
    }
    section_at(object, section)->header.sh_name = *offset;
}

void object_rename_section(Object *object, size_t section, const char *name) {
    set_name(object, section, name);
    size_t relocations = section_at(object, section)->relocations;
    if (relocations)
        set_name(object, relocations, arena_printf(object->arena, ".rela%s", name));
}

void object_retain_section(Object *object, size_t section) {
    section_at(object, section)->header.sh_flags |= SHF_GNU_RETAIN;
    // Unless the object has the GNU ABI, gold does not know that flag, and gives the section an
    // output section of its own.
    object->header.e_ident[EI_OSABI] = ELFOSABI_GNU;
}

size_t object_add_section(Object *object, const char *name, uint32_t type, uint64_t flags,
                          uint64_t alignment) {
    Elf64_Shdr header = {.sh_type = type, .sh_flags = flags, .sh_addralign = alignment};
    size_t index = append_section(object, header, (Bytes){0});
    set_name(object, index, name);
    return index;
}

const Machine *object_machine(const Object *object) {
    return machine_find(object->header.e_machine);
}

// Says that the object needs no executable stack and suits branch protection, which holds because
// it has no code. One input without these notes costs the whole output its protection.
static void add_hardening_notes(Object *object, const Machine *machine) {
    object_add_section(object, ".note.GNU-stack", SHT_PROGBITS, 0, 1);
    const uint32_t branches_and_returns = 3;
    const struct {
        Elf64_Nhdr header;
        char owner[4];
        uint32_t property, size, value, padding;
    } note = {{4, 16, NT_GNU_PROPERTY_TYPE_0},
              "GNU",
              machine->protection_property,
              4,
              branches_and_returns,
              0};
    buffer_add(object_section_contents(object, object_add_section(object, ".note.gnu.property",
                                                                  SHT_NOTE, SHF_ALLOC, 8)),
               &note, sizeof note);
}

Object *object_new(Arena *arena, const Machine *machine) {
    Object *object = arena_new(arena, Object);
    object->arena = arena;
    object->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_machine = machine->id,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shstrndx = 1};
    append_section(object, (Elf64_Shdr){0}, (Bytes){0});
    object->names = append_section(object, (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_addralign = 1},
                                   (Bytes){(const uint8_t *)"", 1});
    set_name(object, object->names, ".strtab");

    object->symbols = object_add_section(object, ".symtab", SHT_SYMTAB, 0, 8);
    Elf64_Shdr *table = object_section_header(object, object->symbols);
    table->sh_link = (uint32_t)object->names;
    table->sh_info = 1;
    table->sh_entsize = sizeof(Elf64_Sym);
    buffer_add_zeros(object_section_contents(object, object->symbols), sizeof(Elf64_Sym));

    add_hardening_notes(object, machine);
    return object;
}

Object *object_from(Arena *arena, const ElfFile *file) {
    Object *object = arena_new(arena, Object);
    *object = (Object){.arena = arena, .header = file->header, .names = file->names_index};
    vec_each (section, &file->sections)
        append_section(object, section->header, section->bytes);
    vec_each (section, &file->sections) {
        size_t index = elf_section_index(file, section);
        if (section->header.sh_type == SHT_SYMTAB && !object->symbols)
            object->symbols = index;
        else if (section->header.sh_type == SHT_SYMTAB_SHNDX)
            object->large_indices = index;
        else if (section->header.sh_type == SHT_RELA &&
                 elf_section_at(file, section->header.sh_info))
            section_at(object, section->header.sh_info)->relocations = index;
    }
    return object;
}

static uint32_t append_symbol(Object *object, ObjectSymbol symbol) {
    size_t strings = object_section_header(object, object->symbols)->sh_link;
    bool is_large = symbol.section >= SHN_LORESERVE;
    Elf64_Sym raw = {.st_name = (uint32_t)buffer_add_c_string(
                         object_section_contents(object, strings), symbol.name),
                     .st_info = (uint8_t)ELF64_ST_INFO(symbol.is_weak ? STB_WEAK : STB_GLOBAL,
                                                       symbol.section ? STT_OBJECT : STT_NOTYPE),
                     .st_other = symbol.is_hidden ? STV_HIDDEN : STV_DEFAULT,
                     .st_shndx = is_large ? SHN_XINDEX : (uint16_t)symbol.section,
                     .st_value = symbol.value,
                     .st_size = symbol.size};
    if (object->large_indices) {
        uint32_t index = is_large ? (uint32_t)symbol.section : 0;
        buffer_add(object_section_contents(object, object->large_indices), &index, sizeof index);
    }
    Buffer *table = object_section_contents(object, object->symbols);
    return (uint32_t)(buffer_add(table, &raw, sizeof raw) / sizeof raw);
}

uint32_t object_add_symbol(Object *object, ObjectSymbol symbol) {
    uint32_t *number = map_get(&object->symbol_numbers, symbol.name);
    if (!number) {
        number = arena_new(object->arena, uint32_t);
        *number = append_symbol(object, symbol);
        map_put(object->arena, &object->symbol_numbers, symbol.name, number);
    }
    return *number;
}

void object_add_relocation(Object *object, size_t section, uint64_t offset, uint32_t type,
                           uint32_t symbol, int64_t addend) {
    Section *target = section_at(object, section);
    if (!target->relocations) {
        Reader names = {.bytes = contents_of(section_at(object, object->names))};
        const char *name =
            arena_printf(object->arena, ".rela%s", read_string(&names, target->header.sh_name));
        target->relocations = object_add_section(object, name, SHT_RELA, SHF_INFO_LINK, 8);
        Elf64_Shdr *header = object_section_header(object, target->relocations);
        header->sh_link = (uint32_t)object->symbols;
        header->sh_info = (uint32_t)section;
        header->sh_entsize = sizeof(Elf64_Rela);
    }
    Elf64_Rela record = {offset, ELF64_R_INFO(symbol, type), addend};
    buffer_add(object_section_contents(object, target->relocations), &record, sizeof record);
}

typedef struct {
    size_t section;
    uint64_t old_end, growth; // growth wraps round where the range shrinks
} Splice;

static uint64_t after_splice(const Splice *splice, uint64_t offset) {
    return offset >= splice->old_end ? offset + splice->growth : offset;
}

static bool read_symbol_in(const Object *object, size_t section, size_t index, Elf64_Sym *symbol) {
    Reader table = {.bytes = contents_of(section_at(object, object->symbols))};
    Reader large_indices = {.bytes = contents_of(section_at(object, object->large_indices))};
    read_into(&table, index * sizeof *symbol, symbol, sizeof *symbol);
    return section == (symbol->st_shndx == SHN_XINDEX ? read_u32(&large_indices, index * 4)
                                                      : symbol->st_shndx);
}

static void move_addends(Object *object, const Splice *splice, size_t table) {
    Reader records = {.bytes = contents_of(section_at(object, table))};
    for (size_t at = 0; at < records.bytes.size; at += sizeof(Elf64_Rela)) {
        Elf64_Rela record;
        Elf64_Sym symbol;
        read_into(&records, at, &record, sizeof record);
        if (!read_symbol_in(object, splice->section, ELF64_R_SYM(record.r_info), &symbol))
            continue;
        uint64_t target = after_splice(splice, symbol.st_value + (uint64_t)record.r_addend);
        record.r_addend = (int64_t)(target - after_splice(splice, symbol.st_value));
        buffer_overwrite(object_section_contents(object, table), at, &record, sizeof record);
    }
}

static void move_symbols(Object *object, const Splice *splice) {
    Buffer *table = object_section_contents(object, object->symbols);
    for (size_t i = 0; i < table->size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        if (!read_symbol_in(object, splice->section, i, &symbol))
            continue;
        uint64_t end = after_splice(splice, symbol.st_value + symbol.st_size);
        symbol.st_value = after_splice(splice, symbol.st_value);
        symbol.st_size = end - symbol.st_value;
        buffer_overwrite(table, i * sizeof symbol, &symbol, sizeof symbol);
    }
}

void object_splice(Object *object, size_t section, uint64_t offset, uint64_t old_size,
                   Bytes bytes) {
    Section *edited = section_at(object, section);
    Reader old = {.bytes = contents_of(edited)};
    Buffer spliced = {.arena = object->arena};
    buffer_add_bytes(&spliced, read_slice(&old, 0, offset));
    buffer_add_bytes(&spliced, bytes);
    buffer_add_bytes(&spliced, read_rest(&old, offset + old_size));
    edited->edited = spliced;

    Splice splice = {section, offset + old_size, bytes.size - old_size};
    for (size_t i = 0; i < object->sections.count; i++)
        if (section_at(object, i)->header.sh_type == SHT_RELA)
            move_addends(object, &splice, i);
    move_symbols(object, &splice);
}

Bytes object_write(Arena *arena, Object *object) {
    Buffer out = {.arena = arena};
    buffer_add_zeros(&out, sizeof object->header);
    for (size_t i = 1; i < object->sections.count; i++) {
        Section *section = section_at(object, i);
        // Only a linker reads these bytes, so no section needs more than a word's alignment.
        section->header.sh_offset = buffer_align(&out, 8);
        buffer_add_bytes(&out, contents_of(section));
        if (section->header.sh_type != SHT_NOBITS)
            section->header.sh_size = contents_of(section).size;
    }

    bool count_is_large = object->sections.count >= SHN_LORESERVE;
    object->header.e_shnum = count_is_large ? 0 : (uint16_t)object->sections.count;
    section_at(object, 0)->header.sh_size = count_is_large ? object->sections.count : 0;
    object->header.e_shoff = buffer_align(&out, 8);
    vec_each (section, &object->sections)
        buffer_add(&out, &(*section)->header, sizeof(Elf64_Shdr));
    buffer_overwrite(&out, 0, &object->header, sizeof object->header);
    return buffer_bytes(&out);
}
