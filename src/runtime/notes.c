// Finds a note of a loaded file. Files know each other by notes, which no version script can hide.
#include "runtime/runtime.h"

// Without the C library's help, which a retrofitted static program may lack.
static bool is_from(const Elf64_Nhdr *header, const char *owner) {
    const char *name = (const char *)(header + 1);
    for (size_t i = 0; i < header->n_namesz && name[i] == owner[i]; i++)
        if (!owner[i])
            return true;
    return false;
}

static const Elf64_Nhdr *find_in_segment(uintptr_t base, const Elf64_Phdr *segment,
                                         const char *owner, uint32_t type) {
    const char *notes = (const char *)(base + segment->p_vaddr);
    size_t size = segment->p_memsz, mask = segment->p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *header = (const Elf64_Nhdr *)(notes + at);
        size_t contents = (at + sizeof *header + header->n_namesz + mask) & ~mask;
        if (header->n_type == type && is_from(header, owner))
            return header;
        at = (contents + header->n_descsz + mask) & ~mask;
    }
    return NULL;
}

const Elf64_Nhdr *fatweld_rt_find_note(const struct dl_phdr_info *file, const char *owner,
                                       uint32_t type) {
    const Elf64_Nhdr *found = NULL;
    for (size_t i = 0; !found && i < file->dlpi_phnum; i++)
        if (file->dlpi_phdr[i].p_type == PT_NOTE)
            found = find_in_segment(file->dlpi_addr, &file->dlpi_phdr[i], owner, type);
    return found;
}
