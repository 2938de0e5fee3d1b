// Whether a file's host and device code agree on its Fortran types.
#pragma once

#include "check/checked_file.h"
#include "typeinfo/device_calls.h"

// The host's copy of a type may be in any of the files. `calls` comes from check_read_device_calls.
bool check_type_identity(CheckedFile *file, const CheckedFiles *all, const DeviceCallsList *calls);
