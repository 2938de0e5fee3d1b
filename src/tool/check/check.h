// `fatweld check`: what would go wrong at run time, found without running anything.
#pragma once

#include "base/report.h"
#include "container/gpu_list.h"
#include "container/oldest_driver.h"

typedef struct {
    Strings files; // or wheels, or folders
    GpuList gpus;
    CudaVersion driver; // or 0
    bool asks_real_driver;
    const char *baseline; // or null
    uint64_t max_size;    // or 0
} CheckRequest;

// Findings are no failure: they are counted in the report.
bool check_run(Arena *arena, const CheckRequest *request, Report *report, Diag *diag);
