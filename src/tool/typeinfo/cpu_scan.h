// The reading of a CPU image, shared by image_cpu.c and the file for each instruction set.
#pragma once

#include "elf/machine.h"
#include "typeinfo/image.h"
#include "typeinfo/regions.h"

typedef struct {
    Image *image;
    const Machine *machine;
    ElfFile elf;
    Regions regions;
    Map holds_host_address;         // the descriptors whose first word does
    uint64_t relative_count_offset; // of DT_RELACOUNT's value, or 0
    const char *unreadable_because;
} CpuScan;

// Records that the code refers to an address. Returns the region there, if any.
const Region *cpu_scan_refer(CpuScan *scan, const Region *code, uint64_t target);

// Whether the address is in the first word of a descriptor. The other fields are still to be had
// from the device's copy.
bool cpu_scan_starts_descriptor(const Region *region, uint64_t address);

// An instruction forms a descriptor's address. With these bytes at this offset in the code's
// section, it would load from there instead. No bytes mean that it cannot be changed.
void cpu_scan_turn_into_load(CpuScan *scan, const Region *code, uint64_t offset, Bytes bytes,
                             const Region *descriptor);

bool cpu_scan_is_got(const Region *region);

void cpu_scan_x86_64(CpuScan *scan, const Region *code);
void cpu_scan_aarch64(CpuScan *scan, const Region *code);
