// Which of a container's codes an AMD GPU can run, by LLVM's rules for target IDs.
#pragma once

#include "container/container.h"

typedef enum {
    AMD_HAS_NO_CODE,
    AMD_DEPENDS_ON_MODE, // on xnack or sramecc, which the GPU's name leaves open
    AMD_RUNS,
} AmdFit;

// The GPU is such as gfx90a or gfx90a:xnack-.
AmdFit amd_gpu_fit(const Container *container, const char *gpu);
