// A linked file's direct calls to its own functions. No relocation records them.
#pragma once

#include "elf/editor.h"

// The calls and jumps to a function, each confirmed by decoding the function that holds it.
Addresses host_calls_find(Arena *arena, const Linked *file, const MappedFile *source,
                          uint64_t function);

// Whether such a call can reach the target, and making it do so.
bool host_call_can_aim(const Linked *file, uint64_t call, uint64_t target);
void host_call_aim(Editor *editor, const Linked *file, uint64_t call, uint64_t target);
