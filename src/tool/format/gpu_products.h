// NVIDIA's cards and generations by their trade names, and its drivers by their own numbers.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;
    unsigned gpus[4]; // rising; unused ones are 0
    bool is_generation;
} GpuProduct;

// The name is in lower case, and may be all that nvidia-smi prints. Null if it is no product.
const GpuProduct *gpu_product_find(const char *name);

// The CUDA version that a driver's branch, such as 535, supports: 1202. A branch that is later than
// the table supports at least the table's last. It is 0 for one that is older.
unsigned driver_branch_cuda_version(unsigned branch);
bool driver_branch_is_later_than_known(unsigned branch);
