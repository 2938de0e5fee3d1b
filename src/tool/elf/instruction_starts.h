// Where x86-64 instructions really start. They differ in length, so bytes that are read from the
// wrong one on can look like an instruction that the program does not have.
#pragma once

#include "elf/linked.h"

#include <Zydis/Zydis.h>

typedef struct InstructionStarts InstructionStarts;

// It reads nothing until it is asked, and is quickest when asked in order of address.
InstructionStarts *instruction_starts_new(Arena *arena, const Linked *file,
                                          const ZydisDecoder *decoder);

// True only if the function around this offset decodes without a fault, and neither its run of
// instructions nor any of its jumps comes to the offset.
bool instruction_is_out_of_step(InstructionStarts *starts, const ElfSection *code, size_t offset);
