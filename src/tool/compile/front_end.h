// Runs flang on one source for the host and for each device, with a stop at HLFIR on the way.
#pragma once

#include "base/scratch.h"
#include "compile/device_unit.h"
#include "format/flang_releases.h"

// The caller sets the first five fields, and leaves the rest zero.
typedef struct {
    Arena *arena;
    Scratch *scratch;
    Diag *diag;
    const FlangRelease *flang;
    Strings device_step; // of any one device
    Strings host_step;
    const char *printouts; // of the device's front end, once that has run
    int device_status;
    Bytes host_text, device_text; // the second only if the unit has entries
    Mlir host;                    // never edited
    UnitFacts facts;
    bool has_private_on_target;
} FrontEnd;

// Each sets flang's exit status, and fails only for a cause of fatweld's own.
bool front_end_run_host(FrontEnd *front_end, const Strings *step, int *status);
// Gives bitcode that LLVM has not optimised. For a device link, `keep` is KEEP_ALL.
bool front_end_run_device(FrontEnd *front_end, const Strings *step, Keep keep, Bytes *bitcode,
                          UnitFacts *facts, int *status);
