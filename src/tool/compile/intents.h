// Which arguments of a subroutine are INTENT(OUT). HLFIR shows that only for a procedure with a
// body, so this reads flang's listing of the unit's symbols, which has every interface.
#pragma once

#include "base/scratch.h"
#include "compile/mlir.h"

typedef struct {
    const char *symbol; // as in HLFIR
    Strings arguments, outputs;
} Interface;

// The caller sets the first three fields.
typedef struct {
    Arena *arena;
    Scratch *scratch;
    const Strings *step; // the host's front end
    VEC(Interface) interfaces;
    bool is_loaded;
} Intents;

// Runs flang, the first time.
bool intents_load(Intents *intents, Diag *diag);
// Whether the operation is a call that passes the address to an INTENT(OUT) argument.
bool intents_is_output(const Intents *intents, const Mlir *unit, const MlirOp *call,
                       const char *address);
