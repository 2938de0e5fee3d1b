// Runs flang's front end for the host and for a device, so that the device's code gets whole
// binding tables (binding_tables.h).
#pragma once

#include "base/scratch.h"
#include "compile/hlfir.h"

// What is known of the source in hand.
typedef struct {
    Arena *arena;
    Scratch *scratch;
    Diag *diag;
    Hlfir host;
    Strings call_marks;
    const char *replaced_source; // set if the device's step reads a temporary in its place
} FrontEnd;

// Runs the step that makes the host's bitcode, and reads the HLFIR that it had on the way.
bool front_end_run_host(FrontEnd *front_end, const Strings *step, int *status);

// If the unit has type-bound calls, runs the device's step as far as HLFIR, and changes the step to
// go on from there.
bool front_end_prepare_device(FrontEnd *front_end, Strings *step, int *status);
