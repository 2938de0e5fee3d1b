// Edits to a unit's HLFIR that mend what flang's front end gets wrong, or add what it leaves out.
// Each runs on the host's side, and again on the device's. The two must agree on every kernel's
// name and arguments.
#pragma once

#include "compile/intents.h"
#include "compile/mlir.h"
#include "format/flang_releases.h"

typedef struct {
    Mlir *unit;
    const Mlir *host; // as flang wrote it. Its target regions are the unit's, in the same order
    const FlangRelease *flang;
    Intents *intents; // on the host's side only
    bool is_for_device;
    Diag *diag;
    bool has_changed; // a repair sets this. The host is compiled from its source if none does
    bool is_refused;  // it fails for a cause in the source, and its message names the line
} Repair;

// Otherwise a repair fails only if the unit is not as flang is known to write it.
bool repairs_apply(Repair *repair);

// Whether the operation is a target region, or moves data to or from a device.
bool is_offload_construct(const MlirOp *op);

#define BY_REFERENCE "#omp<variable_capture_kind(ByRef)>"
// Whether the map passes a scalar as a kernel's argument; and whether that cannot carry it.
bool is_passed_by_value(const MlirOp *map);
bool is_passed_in_part(const Repair *repair, const MlirOp *map);
// Whether the map is for a descriptor's data, and the type of what it maps.
bool is_map_of_data(const MlirOp *map);
const char *mapped_type(const Repair *repair, const MlirOp *map);

// concurrent.c
bool repair_do_concurrent(Repair *repair);

// private.c. flang takes PRIVATE and FIRSTPRIVATE on a target construct only with this option. It
// also changes how every scalar reaches a kernel, so only a unit that needs it gets it.
#define PRIVATE_ON_TARGET_OPTION "-mmlir", "--enable-delayed-privatization-staging"
#define PRIVATE_ON_TARGET_REFUSAL "PRIVATE in TARGET construct"
bool repair_private_variables(Repair *repair);
// Where a recipe, of a private variable or of a reduction, makes a small array of a fixed size.
bool keep_copy_on_stack(Repair *repair, MlirOp *recipe);

// reductions.c
bool repair_array_reductions(Repair *repair);

// serial.c
bool repair_serial_statements(Repair *repair);
bool repair_waits(Repair *repair);
// Whether any with effects stand outside the region's parallel and teams constructs.
bool has_serial_statements(const Mlir *unit, const MlirOp *target);
