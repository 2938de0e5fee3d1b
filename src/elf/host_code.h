// Where a linked file's own code refers to an address. No relocation records that.
#pragma once

#include "base/file.h"
#include "elf/editor.h"

// The direct calls and jumps to a function, each confirmed by decoding the function that holds it.
Addresses host_code_find_calls(Arena *arena, const Linked *file, const MappedFile *source,
                               uint64_t function);

// Whether such a call can reach the target, and making it do so.
bool host_code_can_aim(const Linked *file, uint64_t call, uint64_t target);
void host_code_aim(Editor *editor, const Linked *file, uint64_t call, uint64_t target);

// Those of the sorted addresses that some instruction may form. This errs on the side of yes.
Addresses host_code_find_uses(Arena *arena, const Linked *file, const MappedFile *source,
                              const Addresses *sorted);
