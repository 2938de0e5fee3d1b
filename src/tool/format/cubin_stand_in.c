// A stand-in keeps what says which GPU and toolkit its cubin was for: the ELF header, the notes and
// .nv.compat. NVIDIA's readers reject a cubin without those, or without a table of symbols.
#include "format/cubin_stand_in.h"

#include "base/text.h"

typedef struct {
    char none[1], names[sizeof ".shstrtab"], strings[sizeof ".strtab"], symbols[sizeof ".symtab"];
    char notice[sizeof "fatweld removed this code"];
} Names;

static const Names names = {"", ".shstrtab", ".strtab", ".symtab", "fatweld removed this code"};

enum {
    NAMES_SECTION = 1,
    STRINGS_SECTION,
    SYMBOLS_SECTION,
    FIRST_KEPT_SECTION,
};

enum {
    NOTE_NUMBER_SHIFT = 24, // from ABI 8 on, the top byte of e_flags numbers a note's section
};

typedef VEC(const ElfSection *) Kept;

static uint32_t new_number(const ElfFile *cubin, const Kept *kept, uint32_t old) {
    vec_each (section, kept)
        if (*section == elf_section_at(cubin, old))
            return FIRST_KEPT_SECTION + (uint32_t)(section - kept->items);
    return 0;
}

static Elf64_Shdr add_section(Buffer *out, Elf64_Shdr header, Bytes contents) {
    header.sh_offset = buffer_align(out, sizeof(uint64_t));
    header.sh_size = contents.size;
    buffer_add_bytes(out, contents);
    return header;
}

Bytes cubin_stand_in(Arena *arena, const ElfFile *cubin) {
    Kept kept = {0};
    vec_each (section, &cubin->sections)
        if (section->header.sh_type == SHT_NOTE || text_equal(section->name, ".nv.compat"))
            vec_push(arena, &kept, section);
    size_t count = FIRST_KEPT_SECTION + kept.count;
    Elf64_Shdr *table = arena_array(arena, Elf64_Shdr, count),
               *kept_table = table + FIRST_KEPT_SECTION;
    Buffer all_names = {.arena = arena}, out = {.arena = arena};
    buffer_add(&all_names, &names, sizeof names);
    for (size_t i = 0; i < kept.count; i++) {
        Elf64_Shdr header = kept.items[i]->header;
        header.sh_name = (uint32_t)buffer_add_c_string(&all_names, kept.items[i]->name);
        header.sh_link = new_number(cubin, &kept, header.sh_link);
        header.sh_info = new_number(cubin, &kept, header.sh_info);
        kept_table[i] = header;
    }

    static const uint8_t no_symbol[sizeof(Elf64_Sym)];
    buffer_add_zeros(&out, sizeof(Elf64_Ehdr));
    table[NAMES_SECTION] =
        add_section(&out, (Elf64_Shdr){offsetof(Names, names), SHT_STRTAB, .sh_addralign = 1},
                    buffer_bytes(&all_names));
    table[STRINGS_SECTION] =
        add_section(&out, (Elf64_Shdr){offsetof(Names, strings), SHT_STRTAB, .sh_addralign = 1},
                    (Bytes){no_symbol, 1});
    table[SYMBOLS_SECTION] = add_section(
        &out,
        (Elf64_Shdr){offsetof(Names, symbols), SHT_SYMTAB, .sh_link = STRINGS_SECTION, .sh_info = 1,
                     .sh_addralign = sizeof(uint64_t), .sh_entsize = sizeof no_symbol},
        (Bytes){no_symbol, sizeof no_symbol});
    for (size_t i = 0; i < kept.count; i++)
        kept_table[i] = add_section(&out, kept_table[i], kept.items[i]->bytes);

    Elf64_Ehdr header = cubin->header;
    uint32_t note = header.e_flags >> NOTE_NUMBER_SHIFT;
    header.e_flags ^= (note ^ new_number(cubin, &kept, note)) << NOTE_NUMBER_SHIFT;
    header.e_shoff = buffer_align(&out, sizeof(uint64_t));
    header.e_shnum = (uint16_t)count;
    header.e_shstrndx = NAMES_SECTION;
    header.e_phoff = header.e_phnum = 0;
    buffer_add(&out, table, count * sizeof *table);
    buffer_overwrite(&out, 0, &header, sizeof header);
    return buffer_bytes(&out);
}

bool cubin_is_stand_in(Bytes cubin) {
    Bytes found = read_slice(&(Reader){.bytes = cubin}, sizeof(Elf64_Ehdr), sizeof names);
    return found.size == sizeof names && memcmp(found.data, &names, sizeof names) == 0;
}
