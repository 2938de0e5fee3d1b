// The calls from the file into cudart and libomptarget that the runtime is to receive.
#pragma once

#include "retrofit/runtime.h"
#include "weld/weld.h"

// How to stand between the file's code and a function that it calls.
typedef struct {
    const char *name;
    Addresses calls, words;
} Interception;

// Starts as {edit, runtime}.
typedef struct {
    const Edit *edit;
    const Runtime *runtime;
    VEC(Interception) list;
} Interceptions;

// Finds the calls that register fatbins. False if some could not be intercepted.
bool interception_is_possible(Interceptions *interceptions);
// Plans the mending of polymorphic maps, or warns that it cannot be done.
void interception_plan_maps(Interceptions *interceptions, Weld *weld);
// Redirects the calls of each function whose name is in `wanted`.
void interception_apply(const Interceptions *interceptions, const Strings *wanted);
