// The least that can take the place of a cubin which no GPU is to load.
#pragma once

#include "format/elf.h"

// A cubin for the same GPU with nothing in it, but for a name that says so.
Bytes cubin_stand_in(Arena *arena, const ElfFile *cubin);
bool cubin_is_stand_in(Bytes cubin);
