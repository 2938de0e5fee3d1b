#pragma once

#include <stdint.h>

// What cudart takes for a fatbin.
typedef struct {
    uint32_t magic, version;
    const void *container, *unused;
} FatbinWrapper;

#define FATBIN_WRAPPER_MAGIC 0x466243B1U
#define FATBIN_WRAPPER_OF_DEVICE_LINK 2U // its version; otherwise 1
