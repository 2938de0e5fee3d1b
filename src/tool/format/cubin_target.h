// Which GPU a cubin is for, by its own account.
#pragma once

#include "format/arch.h"
#include "format/elf.h"

// {0} for an ELF ABI that is newer than fatweld. A cubin does not record the suffix f, with which
// it runs on the same GPUs as without.
Arch cubin_target(const ElfFile *cubin);

// Whether the records of a .nv.compat section say that the code is for one chip, as sm_90a is.
bool cubin_compat_is_for_one_chip(Bytes records);
