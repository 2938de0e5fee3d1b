// Walks a cubin's sections in file order. A section gets a break if it differs in kind from the one
// before it, or if the last break is far behind.
#include "format/cubin_breaks.h"

#include "format/elf.h"

enum {
    SHORTEST_RUN = 1 << 10, // below this, a block's tables cost more than they save
    LONG_RUN = 1 << 16,     // from here on, any new section is worth a break
};

static int compare_offsets(const void *left, const void *right) {
    return ORDER(((const ElfSection *)left)->header.sh_offset,
                 ((const ElfSection *)right)->header.sh_offset);
}

static bool is_alike(const Elf64_Shdr *left, const Elf64_Shdr *right) {
    return left->sh_type == right->sh_type && !((left->sh_flags ^ right->sh_flags) & SHF_EXECINSTR);
}

void cubin_add_breaks(Arena *arena, Bytes cubin, uint64_t start, Breaks *breaks) {
    SCOPED_ARENA(temporary);
    ElfFile elf;
    if (!elf_read(&temporary, cubin, &elf, &(Diag){.arena = &temporary}))
        return;
    vec_sort(&elf.sections, compare_offsets);
    const Elf64_Shdr *previous = NULL;
    uint64_t last = 0;
    vec_each (section, &elf.sections) {
        const Elf64_Shdr *header = &section->header;
        if (!section->bytes.size)
            continue;
        uint64_t least = previous && is_alike(previous, header) ? LONG_RUN : SHORTEST_RUN;
        if (header->sh_offset >= last + least) {
            last = header->sh_offset;
            vec_push(arena, breaks, start + last);
        }
        previous = header;
    }
    if (elf.header.e_shoff >= last + SHORTEST_RUN && elf.header.e_shoff < cubin.size)
        vec_push(arena, breaks, start + elf.header.e_shoff);
}
