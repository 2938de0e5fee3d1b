// `check --load`: hands each container to this machine's driver, on each of its GPUs.
#pragma once

#include "check/checked_file.h"

// The calling thread's current CUDA context is the same afterwards.
bool check_with_real_driver(const CheckedFiles *files, Diag *diag);
