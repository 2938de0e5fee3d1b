// What differs between host CPUs, for the files that fatweld writes.
#pragma once

#include "base/diag.h"

#include <elf.h>

typedef struct {
    uint16_t id;
    const char *name;      // as in a target triple
    const char *emulation; // the linkers' name for it
    uint64_t page_size;    // the largest that its kernels use
    // Flags sections of the large code model. Linkers keep those apart from others of their name.
    uint64_t large_section_flag;
    uint32_t protection_property; // by which an object says that it suits branch protection
    struct {
        uint32_t word, distance_32;
        uint32_t relative, got_word, plt_word, resolved; // only in linked files
    } relocations;
} Machine;

// These return null for a machine that fatweld does not know.
const Machine *machine_find(uint16_t id);
const Machine *machine_of_emulation(const char *emulation);
const Machine *machine_of_this_program(void);

// Whether a dynamic relocation of this type stores a plain address.
bool machine_stores_address(const Machine *machine, uint32_t type);

// A part of the runtime, as built for the machine. Null on failure.
const char *machine_runtime_file(Arena *arena, const Machine *machine, const char *name,
                                 Diag *diag);
