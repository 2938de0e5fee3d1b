// Holds GPUs against the named driver: whether it supports them at all.
#pragma once

#include "check/checked_file.h"
#include "container/candidates.h"

void drivers_check_gpus(CheckedFile *file, const Archs *gpus, CudaVersion driver);

// These two are for when no GPU is named. The first lists those that the container was built for
// and the driver supports; the second reports a file that has no such GPU.
Archs drivers_list_gpus(Arena *arena, const Container *container, CudaVersion driver);
void drivers_check_targets(CheckedFile *file, CudaVersion driver);
