// `fatweld package`: makes a library ready to ship.
#pragma once

#include "base/report.h"
#include "device/loading.h"
#include "device/options.h"

typedef struct {
    const char *input;  // a file or a folder
    const char *output; // null: in place
    Archs gpus;         // none: keep every entry
    CudaVersion driver; // 0: whichever the code needs anyway
    bool has_codec;
    Codec codec;
    bool keeps_ptx;
    bool is_dry_run;
    DeviceOptions options;
} PackageRequest;

// Fails for options that contradict each other. It comes before package_run.
bool package_check_request(const PackageRequest *request, Diag *diag);

// In a tree, a file that is refused is a finding, and the others are still packaged.
bool package_run(Arena *arena, const PackageRequest *request, Report *report, Diag *diag);
