// Host objects that were built with -flto. Only LLVM can read them, or add to them.
#pragma once

#include "link/linker.h"

// Takes the device code out of those that have any.
bool host_bitcode_read(Linker *linker);

// For a trial link: leaves out each archive member among them, and gives it a stamp.
bool host_bitcode_stamp(Linker *linker);
// Takes back the members whose stamps are in that link's output.
void host_bitcode_read_stamps(const Inputs *inputs, const ElfFile *output);
