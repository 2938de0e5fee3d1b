// What differs between host CPUs, for the objects that fatweld writes.
#pragma once

#include <elf.h>

enum {
    HOST_MACHINE = EM_X86_64,
    HOST_PAGE_SIZE = 4096,
    HOST_RELOCATION_WORD = R_X86_64_64,
    HOST_RELOCATION_RELATIVE_32 = R_X86_64_PC32,
};

// Marks sections of the large code model. Linkers keep those apart from others of their name.
#define HOST_SECTION_LARGE 0x10000000U
