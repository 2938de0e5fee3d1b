// Builds the code of CUDA modules for each GPU: LLVM, then ptxas, and then nvlink if need be.
#pragma once

#include "device/batch.h"
#include "link/cuda_units.h"

typedef struct {
    const CudaUnit *unit;
    const CudaCode *code;
} CudaPart;

// One module's code for one GPU.
typedef struct {
    VEC(CudaPart) parts;
    VEC(const CudaUnit *) lacking; // the module's units that have no code for this GPU
    DeviceJob job;                 // without its units

    // The results. With neither PTX nor a cubin, the module must do without this GPU.
    DeviceResult result;
    Bytes ptx, cubin;
} CudaImage;

typedef VEC(CudaImage) CudaImages;

// `output` is the name of the file being linked, for messages.
bool cuda_images_build(Batch *batch, const DeviceLibraries *libraries, const char *output,
                       CudaImages *images, Diag *diag);
