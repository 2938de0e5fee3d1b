// Which driver an entry needs, by NVIDIA's published rules. container/candidates.h chooses the
// entry.
#pragma once

#include "base/text.h"
#include "container/catalog.h"

// A driver is named by the CUDA version that it supports: 1202 is 12.2.
typedef unsigned CudaVersion;

enum {
    CUDA_MAJOR = 100,
    CUDA_WITH_ZSTD = 1204,
    CUDA_WITH_CONCATENATION = 1304,
};

bool cuda_version_parse(const char *text, CudaVersion *version, Diag *diag);
const char *cuda_version_name(Arena *arena, CudaVersion version);

typedef struct {
    CudaVersion for_code, for_codec;
} DriverNeed;

// Goes by the entry's header. If a cubin's decoded bytes are given, they may show that it needs a
// later driver.
DriverNeed oldest_driver_for(const Code *code, Bytes decoded);
CudaVersion driver_need_total(DriverNeed need);
// What for_codec is needed for: "zstd" or "concatenation".
const char *driver_need_storage_name(DriverNeed need);

// The oldest driver that can load the code, and that also knows the GPU that it was built for.
CudaVersion oldest_driver_on_own_gpu(const Code *code, Bytes decoded);
