// Edits to a unit's HLFIR that mend what flang's front end gets wrong, or add what it leaves out.
// Each runs on the host's side, and again on the device's. The two must agree on every kernel's
// name and arguments.
#pragma once

#include "compile/mlir.h"

typedef struct {
    Mlir *unit;
    const Mlir *host; // as flang wrote it. Its target regions are the unit's, in the same order
    bool is_for_device;
    Diag *diag;
    bool has_changed; // a repair sets this. The host is compiled from its source if none does
    bool is_refused;  // it fails for a cause in the source, and its message names the line
} Repair;

// Otherwise a repair fails only if the unit is not as flang is known to write it.
bool repairs_apply(Repair *repair);

// Whether the operation is a target region, or moves data to or from a device.
bool is_offload_construct(const MlirOp *op);
