// What a GPU would load from a container, and which driver that takes, by NVIDIA's published rules.
#pragma once

#include "base/text.h"
#include "elf/catalog.h"

// A driver is named by the CUDA version that it supports: 1202 is 12.2.
typedef unsigned CudaVersion;

enum {
    CUDA_MAJOR = 100,
    CUDA_WITH_ZSTD = 1204,
};

bool cuda_version_parse(const char *text, CudaVersion *version, Diag *diag);
const char *cuda_version_name(Arena *arena, CudaVersion version);

// The first release that knew the GPU; 0 if fatweld does not know which that was.
CudaVersion gpu_oldest_driver(unsigned sm);

// A cubin is preferred to PTX, and then the nearest architecture. Null if nothing fits.
const Code *loading_choose(const Container *container, unsigned sm);
// Whether the driver might take this one instead. How it breaks ties is not published.
bool loading_ties(const Code *code, const Code *chosen, unsigned sm);

typedef struct {
    CudaVersion for_code, for_codec;
} DriverNeed;

// From the headers alone. A cubin's own bytes, if given, may show that it needs a later one.
DriverNeed loading_need(const Code *code, Bytes decoded);
CudaVersion driver_need_total(DriverNeed need);
