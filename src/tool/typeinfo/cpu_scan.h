// The reading of a CPU image, shared by image_cpu.c and the file for each instruction set.
#pragma once

#include "elf/machine.h"
#include "typeinfo/extents.h"
#include "typeinfo/image.h"

typedef struct {
    Image *image;
    const Machine *machine;
    ElfFile elf;
    Extents extents;
    Map holds_host_address;         // the descriptors whose first word does
    uint64_t relative_count_offset; // of DT_RELACOUNT's value, or 0
    const char *unreadable_because;
} CpuScan;

// Records that the code refers to an address. Returns the extent there, if any.
const Extent *cpu_scan_refer(CpuScan *scan, const Extent *code, uint64_t target);

// Whether the address is in the first word of a descriptor. The other fields are still to be had
// from the device's copy.
bool cpu_scan_starts_descriptor(const Extent *extent, uint64_t address);

// An instruction forms a descriptor's address. With these bytes at this offset in the code's
// section, it would load from there instead. No bytes mean that it cannot be changed.
void cpu_scan_turn_into_load(CpuScan *scan, const Extent *code, uint64_t offset, Bytes bytes,
                             const Extent *descriptor);

bool cpu_scan_is_got(const Extent *extent);

void cpu_scan_x86_64(CpuScan *scan, const Extent *code);
void cpu_scan_aarch64(CpuScan *scan, const Extent *code);
