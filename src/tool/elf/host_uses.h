// Finds the addresses inside one section that a linked file's own code forms. No relocation records
// them, so the instructions have to be read.
#pragma once

#include "elf/linked.h"

// In a file with fixed addresses, any constant with such a value counts.
Addresses host_uses_find(Arena *arena, const Linked *file, const MappedFile *source,
                         const ElfSection *section);
