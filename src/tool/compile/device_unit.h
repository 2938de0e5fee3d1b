// Turns a unit's HLFIR into that of its device code, in which every procedure has a device version.
#pragma once

#include "compile/mlir.h"
#include "device/facts.h"

// Which procedures keep their bodies. Code that no kernel reaches must never fail a build, so if
// flang cannot compile one choice, the next is tried.
typedef enum {
    KEEP_ALL,
    KEEP_WITHOUT_OPENMP, // and those that are declare target
    KEEP_DECLARED,       // what flang itself compiles for a device
} Keep;

typedef struct {
    const char *triple;
    const char *host_bitcode; // from which flang takes the list of kernels; or null
    Keep keep;
} DeviceTarget;

// Whether the device's code differs from the host's in more than its target: the unit has kernels
// or declare-target variables.
bool device_unit_has_entries(const Mlir *host);
void device_unit_note_facts(const Mlir *host, UnitFacts *facts);

// Adds to what the device's front end wrote the type info that it was told to leave out.
void device_unit_complete(Mlir *device, const Mlir *host);
bool device_unit_make(Mlir *unit, const DeviceTarget *target, Diag *diag);
