// Links CUDA units into fatbins, and plans their registration.
#pragma once

#include "link/additions.h"
#include "link/cuda_units.h"
#include "weld/weld.h"

bool cuda_link(Weld *weld, Additions *additions, const DeviceOptions *options,
               const CudaInputs *inputs);
