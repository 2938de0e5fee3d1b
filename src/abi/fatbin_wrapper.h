// The small record that points to a fatbin. A program registers its fatbins by giving these to
// cudart.
#pragma once

#include <stdint.h>

// As nvcc and clang lay it out.
typedef struct {
    uint32_t magic, version;
    const void *container, *unused;
} FatbinWrapper;

#define FATBIN_WRAPPER_MAGIC 0x466243B1U
#define FATBIN_WRAPPER_OF_DEVICE_LINK 2U // the version of a device link's wrapper; others have 1
