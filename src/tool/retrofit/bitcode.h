// Compiles a linked file's OpenMP images of bitcode.
#pragma once

#include "container/catalog.h"
#include "device/options.h"
#include "weld/weld.h"

// Puts a cubin in the place of each bitcode image that has to be rewritten. The rewritten bitcode
// is added at the end as a fallback for other GPUs, and counted in fallback_count.
bool bitcode_recompile(const Weld *weld, const DeviceOptions *options, const Catalog *catalog,
                       Container *container, size_t *fallback_count);
