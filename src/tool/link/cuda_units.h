// Finds the CUDA code that no device link has taken.
#pragma once

#include "device/nvlink.h"
#include "device/stage.h"
#include "link/inputs.h"

// A unit's code for one GPU.
typedef struct {
    Arch arch;
    Bytes bytes;
    bool is_cubin;         // otherwise it is bitcode
    DeviceSymbols symbols; // once they are read
} CudaCode;

// An object's CUDA code. After `ld -r` it may hold several sources, each with code for each GPU.
typedef struct {
    const char *name;
    VEC(CudaCode) codes;
} CudaUnit;

typedef VEC(CudaUnit) CudaUnits;

typedef struct {
    CudaUnits units;
    CudaUnits spares;          // in archive members that the host's link leaves out
    DeviceLibraries libraries; // of relocatable code from nvcc, such as libcudadevrt.a
} CudaInputs;

// Whether a device linker ran before us, and so has seen all the objects.
bool cuda_is_after_device_link(const Inputs *inputs);

bool cuda_find_inputs(Arena *arena, const LinkLine *line, const Inputs *inputs, const Units *taken,
                      bool links_openmp, CudaInputs *found, Diag *diag);

typedef VEC(const CudaCode *) CudaCodes;

// The unit's code for that GPU, or else its bitcode for the nearest older one. It may have none.
CudaCodes cuda_unit_codes_for(Arena *arena, const CudaUnit *unit, Arch arch);
