// Whether a linked file's host code can hand its kernels to cudart at all, on any GPU.
#pragma once

#include "check/checked_file.h"

// Any of the files may hold its device link.
bool check_registration(CheckedFile *file, const CheckedFiles *all);
