// The fatbins of a linked file. One whose cubins are uncompressed is patched where it lies.
#pragma once

#include "retrofit/interception.h"
#include "retrofit/places.h"

typedef struct {
    WeldedFatbin welded;
    const Container *container;
    const char *place;
    uint64_t wrapper; // the address of the new wrapper, if the fatbin needs one
} PlannedFatbin;

// Starts as {edit, places}.
typedef struct {
    const Edit *edit;
    Places *places;
    VEC(PlannedFatbin) list;
} PlannedFatbins;

// These three are a retrofit's steps for fatbins, in order: plan, add writable sections, and put
// the changed fatbins in the file.
bool fatbins_weld(PlannedFatbins *fatbins, Weld *weld, Interceptions *interceptions);
void fatbins_add_wrappers(PlannedFatbins *fatbins);
void fatbins_place(const PlannedFatbins *fatbins);
