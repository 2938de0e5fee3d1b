// Runs many jobs of the device stage, ptxas or nvlink side by side, and only those that the cache
// lacks. What a job says is reported in the order of the jobs, whichever ends first.
#pragma once

#include "base/cache.h"
#include "device/nvlink.h"
#include "device/stage.h"

typedef struct {
    Assembler assembler; // whose arena and scratch folder serve for everything
    Cache cache;
    Strings toolchain_folders; // for the jobs of batch_run_on_each
    CacheKey own_key;          // the worker's on our own LLVM, which changes with fatweld's release
} Batch;

bool batch_open(Assembler assembler, Batch *batch, Diag *diag);

bool batch_run_stages(Batch *batch, const DeviceJob *jobs, size_t count, DeviceResult *results,
                      Diag *diag);

// For a task that handles each unit by itself. Small units share a start of the worker.
bool batch_run_on_each(Batch *batch, StageTask task, const DeviceUnits *units, UnitResult **results,
                       Diag *diag);

typedef struct {
    Bytes ptx;
    Arch arch;
    bool is_relocatable; // PTX that uses an undefined name is made so anyway
    bool has_lines;
    bool may_clone; // a function for each kernel that calls it, which takes fewer registers
    Bytes cubin;    // the result
} Assembly;

bool batch_assemble(const Batch *batch, Assembly *assemblies, size_t count, Diag *diag);

// Links that have a result already are left as they are.
bool batch_link(const Batch *batch, const char *nvlink, NativeLink *links, size_t count,
                Diag *diag);
