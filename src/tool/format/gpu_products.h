// NVIDIA's cards and generations by their trade names, and its drivers by their own numbers.
#pragma once

// The name is in lower case, and may be all that nvidia-smi prints. The result is one GPU or
// several, such as "80 86"; or null.
const char *gpu_product_find(const char *name);

// The CUDA version that a driver's branch, such as 535, supports: 1202. It is 0 for a branch that
// is older or newer than the table.
unsigned driver_branch_cuda_version(unsigned branch);
