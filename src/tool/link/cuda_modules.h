// Divides a link's CUDA units among modules, each of which can be compiled beside the others and
// taken from the cache.
#pragma once

#include "link/cuda_units.h"

typedef struct {
    VEC(const CudaUnit *) units;
    Strings kernels, variables; // that the host finds in this module
    Strings kernels_elsewhere;  // of templates: an earlier module has them too
} CudaModule;

typedef VEC(CudaModule) CudaModules;

// The units must have their symbols. The GPUs are all that any of them names.
CudaModules cuda_modules_find(Arena *arena, const CudaUnits *units, const Archs *archs);
