// Gives the device's HLFIR the host's binding tables.
//
// flang 22 drops from the device's tables every binding whose procedure is not device code in this
// unit, and then numbers calls by what is left. So a call finds no binding, or the wrong one.
#pragma once

#include "compile/hlfir.h"

// The repaired text is the device's own unless a table changes. Fails if the host's and the
// device's tables contradict each other.
bool binding_tables_repair(Arena *arena, const Hlfir *host, const Hlfir *device, Bytes *repaired,
                           Diag *diag);

// The symbols that tell the link which bindings the device calls (typeinfo/names.h).
Strings binding_tables_call_marks(Arena *arena, const Hlfir *host, const Hlfir *device);
