// What a piece of device code was built for, whoever makes the device.
#pragma once

#include "format/arch.h"

typedef enum {
    VENDOR_NONE, // a CPU, or a device that fatweld knows nothing of
    VENDOR_NVIDIA,
    VENDOR_AMD,
} Vendor;

typedef struct {
    Vendor vendor;
    const char *name; // sm_90, gfx90a:xnack-, or a triple
    Arch arch;        // {0} unless it is NVIDIA's
} Target;

Target target_of_arch(Arena *arena, Arch arch);
// For a name that a file gives. The target keeps the pointer.
Target target_named(const char *name);

// NVIDIA's come last and by number; the others go by name.
int target_compare(const Target *left, const Target *right);
const char *vendor_name(Vendor vendor); // null for none
