// `fatweld device`: the device stage on files.
#pragma once

#include "device/stage.h"

typedef struct {
    Strings inputs; // bitcode, IR text or PTX, bare or in containers or host objects
    const char *output;
    DeviceOptions options;
    Arch arch; // {0}: as the inputs say
    Emit emit;
    bool is_dry_run;
} DeviceRequest;

bool device_job_run(const DeviceRequest *request, Diag *diag);
