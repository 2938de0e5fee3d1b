// Finds an ELF file's string tables from as few of its section headers as it can. A link does this
// for every input and every archive member, to learn which few are worth reading. libelf is too
// slow for that, because opening a file with it builds a record for each section.
#include "format/elf.h"

static Elf64_Shdr peek_section(Reader *file, const Elf64_Ehdr *header, uint64_t index) {
    Elf64_Shdr section;
    read_into(file, header->e_shoff + index * sizeof section, &section, sizeof section);
    return section;
}

bool elf_peek_names(Bytes bytes, ElfNames *names) {
    Reader file = {.bytes = bytes};
    Elf64_Ehdr header;
    read_into(&file, 0, &header, sizeof header);
    *names = (ElfNames){0};
    if (!header.e_shoff)
        return !file.overrun;
    // Numbers too large for the header are in the first section's.
    Elf64_Shdr first = peek_section(&file, &header, 0);
    Elf64_Shdr table = peek_section(
        &file, &header, header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx);
    names->of_sections = read_slice(&file, table.sh_offset, table.sh_size);
    // Assemblers put the symbols last.
    for (uint64_t i = header.e_shnum ? header.e_shnum : first.sh_size; i-- && !file.overrun;) {
        Elf64_Shdr symbols = peek_section(&file, &header, i);
        if (symbols.sh_type != (header.e_type == ET_REL ? SHT_SYMTAB : SHT_DYNSYM))
            continue;
        table = peek_section(&file, &header, symbols.sh_link);
        names->of_symbols = read_slice(&file, table.sh_offset, table.sh_size);
        break;
    }
    return !file.overrun;
}
