// The records through which libomptarget finds a linked file's images, with pointers as addresses.
#pragma once

#include "elf/linked.h"

// __tgt_device_image
typedef struct {
    uint64_t start, end, entries, entries_end;
} OpenmpImageRecord;

// __tgt_bin_desc
typedef struct {
    uint32_t image_count;
    uint64_t images, entries, entries_end;
} OpenmpRegistration;

// The address of the one that lists all of the section's images; 0 if none does.
uint64_t openmp_find_registration(const Linked *file, const ElfSection *section,
                                  size_t image_count);
