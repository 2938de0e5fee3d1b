// Host objects that were built with -flto. Only LLVM can read them, or add to them.
#pragma once

#include "link/linker.h"

// Takes the device code out of those that have any.
bool host_bitcode_read(Linker *linker);

// For a trial link: leaves out each archive member among them, and gives it a mark.
bool host_bitcode_mark(Linker *linker);
// Takes back the members whose marks are in that link's output.
void host_bitcode_read_marks(const Inputs *inputs, const ElfFile *output);
