// What goes wrong only when the given files meet in one process.
#pragma once

#include "check/checked_file.h"
#include "typeinfo/device_calls.h"

bool check_may_have_managed(const CheckedFile *file);
bool check_managed_names(const CheckedFiles *all);
void check_extensions(const CheckedFiles *files);
// Reads which type-bound calls the files' OpenMP images make and can take. Call it before any file
// is judged, since one file's procedures may serve another's kernels.
bool check_read_device_calls(const CheckedFiles *files, DeviceCallsList *calls);
void check_calls_between_files(const CheckedFiles *files, const DeviceCallsList *calls);
