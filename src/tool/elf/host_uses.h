// Finds the addresses inside one section that a linked file's own code forms. No relocation records
// them, so the instructions have to be read.
#pragma once

#include "elf/linked.h"

typedef struct {
    uint64_t address;
    bool may_be_number; // with fixed addresses, a constant does not say which it is
} HostUse;
typedef VEC(HostUse) HostUses;

HostUses host_uses_find(Arena *arena, const Linked *file, const MappedFile *source,
                        const ElfSection *section);
