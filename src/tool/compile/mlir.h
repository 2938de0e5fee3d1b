// A unit as flang's front end leaves it, HLFIR, as a tree that can be edited and written back.
//
// flang prints it in MLIR's generic syntax, which has one form for every operation:
//
//     %5:2 = "hlfir.declare"(%4) [^bb1] <{PROPERTIES}> ({REGION}, ...) {ATTRIBUTES} : TYPE loc(...)
//
// That grammar is parsed in full, and anything outside it is an error. Types and the values of
// attributes stay text. So this needs no knowledge of a dialect, nor MLIR's libraries, and flang
// verifies the edited unit as it reads it.
#pragma once

#include "base/diag.h"
#include "base/map.h"
#include "base/text.h"

// The options that make flang print that syntax, with what is needed to read it back.
#define MLIR_PRINT_OPTIONS                                                                         \
    "-mmlir", "--mlir-print-op-generic", "-mmlir", "--mlir-print-debuginfo", "-mmlir",             \
        "--mlir-print-local-scope"

#define MLIR_ALIAS_PREFIX "!fatweld_type"

typedef struct MlirOp MlirOp;
typedef VEC(MlirOp *) MlirOps;

typedef struct {
    const char *name;
    const char *value; // "" for one that is only present or absent
} MlirAttribute;

typedef VEC(MlirAttribute) MlirAttributes;

typedef struct {
    const char *name, *type, *location;
} MlirArgument;

typedef struct {
    const char *label; // null for a region's first block, unless that has arguments
    VEC(MlirArgument) arguments;
    MlirOps ops;
} MlirBlock;

typedef VEC(MlirBlock *) MlirRegion;

struct MlirOp {
    const char *name;   // such as fir.call
    const char *result; // such as %5, whose several values are %5#0 and %5#1; or null
    Strings operands, successors;
    MlirAttributes properties, attributes;
    VEC(MlirRegion) regions;
    Strings operand_types, result_types;
    const char *location; // loc(...), or ""
    MlirOp *parent;       // null for the module
};

typedef struct {
    Arena *arena;
    MlirOp *module;
    // flang spells out a derived type, with all that it holds, wherever it is used: nine tenths of
    // the text. In the tree each is an alias, such as !fatweld_type3.
    Strings derived_types; // their spellings, by the alias's number
    Map aliases;           // by spelling
    size_t names_made;
} Mlir;

bool mlir_read(Arena *arena, Bytes text, Mlir *unit, Diag *diag);
// Gives the other unit the aliases of the first, so that operations may move between the two.
bool mlir_read_beside(const Mlir *first, Bytes text, Mlir *unit, Diag *diag);
Bytes mlir_write(Arena *arena, const Mlir *unit);

// Parses operations, as from snippets.h. Null if it cannot.
const MlirOps *mlir_parse(Mlir *unit, Diag *diag, const char *text);
// A name for a value, which no other has.
const char *mlir_new_value(Mlir *unit);

// The module's own operations: procedures, variables and types.
MlirOps *mlir_definitions(const Mlir *unit);
// The operations of this name inside another, at any depth and in order. A null name takes all.
MlirOps mlir_find_all(Arena *arena, const MlirOp *root, const char *name);
bool mlir_is(const MlirOp *op, const char *name);
// Whether its first region has any code.
bool mlir_has_body(const MlirOp *op);
// Puts operations in front of one, in its block.
void mlir_insert_before(Mlir *unit, const MlirOp *op, const MlirOps *added);

// A property or an attribute, as it is written; null if the operation has none of that name.
const char *mlir_get(const MlirOp *op, const char *name);
// The same for a string or a symbol, without its quotes or its @.
const char *mlir_get_name(Arena *arena, const MlirOp *op, const char *name);
// The text as a string attribute.
const char *mlir_quote(Arena *arena, const char *text);
// A null value removes it.
void mlir_set(Arena *arena, MlirAttributes *list, const char *name, const char *value);

// The first derived type in a type: its alias, its whole spelling, and its name, such as
// _QMshapesTcircle. Each is null if there is none.
const char *mlir_derived_alias(const Mlir *unit, const char *type);
const char *mlir_derived_spelling(const Mlir *unit, const char *type);
const char *mlir_derived_name(const Mlir *unit, const char *type);
