// A job of the device stage on its way to the worker. One table of fields serves for writing it,
// reading it and making its cache key, so nothing reaches the worker that the key lacks.
#pragma once

#include "device/stage.h"

// Writes the job's code to scratch files, which the request names.
bool request_write(Arena *arena, Scratch *scratch, const DeviceJob *job, const char *output_path,
                   Bytes *request, Diag *diag);
bool request_read(Arena *arena, Bytes request, DeviceJob *job, const char **output_path,
                  Diag *diag);
