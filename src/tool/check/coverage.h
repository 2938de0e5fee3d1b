// Whether each named GPU, under the named driver, finds code that it can load in each container.
#pragma once

#include "check/checked_file.h"
#include "container/gpu_list.h"
#include "container/oldest_driver.h"

// For NVIDIA's GPUs. With none named, they are those that the file was built for.
bool check_coverage(CheckedFile *file, const GpuList *list, CudaVersion driver);

// vendors.c: for AMD's GPUs, and for a file that has code only for another vendor's.
void check_vendors(CheckedFile *file, const GpuList *gpus);
