#include "elf/openmp_records.h"

uint64_t openmp_find_registration(const Linked *file, const ElfSection *section,
                                  size_t image_count) {
    SCOPED_ARENA(arena);
    Addresses starts =
        linked_pointers_into(&arena, file, section->header.sh_addr, section->bytes.size);
    vec_each (start, &starts) {
        // Otherwise each number that looks like such an address would cost a search of the file.
        if (linked_target(file, *start + offsetof(OpenmpImageRecord, end)) -
                section->header.sh_addr >
            section->bytes.size)
            continue;
        Addresses lists = linked_pointers_into(&arena, file, *start, 1);
        vec_each (list, &lists) {
            uint64_t registration = *list - offsetof(OpenmpRegistration, images);
            if ((uint32_t)linked_word(file, registration) == image_count)
                return registration;
        }
    }
    return 0;
}
