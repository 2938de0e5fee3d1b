// A job of the device stage on its way to the worker, as JSON. One table of fields serves for
// writing it, reading it and making its cache key, so nothing reaches the worker that the key
// lacks.
#pragma once

#include "device/stage.h"

// The job's code goes into scratch files, which the request names.
bool request_write(Scratch *scratch, const DeviceJob *job, const char *output_path,
                   const char *request_path, Diag *diag);
bool request_read(Arena *arena, const char *request_path, DeviceJob *job, const char **output_path,
                  Diag *diag);
