// Reads HLFIR, flang's form of a unit before code generation, as text in MLIR's generic syntax.
// That syntax has an operation to a line, and indents what a region holds.
#pragma once

#include "base/diag.h"
#include "base/map.h"
#include "base/text.h"

// The options that make flang's front end print that syntax, with what is needed to read it back.
#define HLFIR_PRINT_OPTIONS                                                                        \
    "-mmlir", "--mlir-print-op-generic", "-mmlir", "--mlir-print-debuginfo", "-mmlir",             \
        "--mlir-print-local-scope"

typedef struct {
    const char *name;
    Bytes line;
} HlfirBinding;

typedef struct {
    const char *type;
    VEC(HlfirBinding) bindings; // a call uses the position in this list
    Bytes region; // their lines, and the one that ends them; empty if the type has no table
} HlfirTable;

typedef struct {
    const char *type, *binding;
    bool is_on_device; // in a target region, or in a procedure that is declared target
} HlfirCall;

typedef struct {
    Bytes text;
    VEC(HlfirTable *) tables;
    Map tables_by_type;
    VEC(HlfirCall) calls;
    Strings bindings;          // the procedures in the tables
    Strings pointed_at;        // the procedures whose address is taken for anything else
    VEC(Bytes) constant_marks; // where each type descriptor is said to be constant
} Hlfir;

// Fails if the text is not as flang 22 writes it.
bool hlfir_read(Arena *arena, Bytes text, Hlfir *hlfir, Diag *diag);
