// Follows values through a unit's HLFIR, and moves code about. A value's name is unique only within
// one of the module's own operations, so no question here reaches beyond one.
#pragma once

#include "compile/mlir.h"

// Whether the operand is this value, or one of the results of this name.
bool mlir_names(const char *operand, const char *value);
// The operation that gives an operand of `user`. Null for an argument of a block.
MlirOp *mlir_definer(const MlirOp *user, const char *value);
// Those inside root that have the value, or any result of that name, as an operand.
MlirOps mlir_users(Arena *arena, const MlirOp *root, const char *value);
void mlir_replace_operand(MlirOp *op, const char *old, const char *new);
// The address that an assignment or a store writes to. Null for any other operation.
const char *mlir_assigned(const MlirOp *op);

// The first block of the first region, or null.
MlirBlock *mlir_entry(const MlirOp *op);
// The nearest operation of this name around another, or null.
MlirOp *mlir_enclosing(const MlirOp *op, const char *name);
// An operation counts as inside itself.
bool mlir_is_inside(const MlirOp *op, const MlirOp *outer);
// The operation after this one in its block, or null.
MlirOp *mlir_next(const MlirOp *op);
void mlir_remove(const MlirOp *op);
// The module's own operation with this name, which may have its @ and its quotes. Or null.
MlirOp *mlir_symbol(const Mlir *unit, const char *name);
// As FILE:LINE, for messages.
const char *mlir_source_line(Arena *arena, const MlirOp *op);

// The items of an attribute such as [@a, @b] or array<i32: 1, 0>, and the inverse.
Strings mlir_get_list(Arena *arena, const MlirOp *op, const char *name);
void mlir_set_list(Arena *arena, MlirOp *op, const char *name, const char *opening,
                   const Strings *items);

// Also takes the character after it.
uint64_t mlir_take_number(const char **text);
// 0 unless the type is a number, a logical or a string, or an array of them with a fixed size.
uint64_t mlir_size_of_type(const char *type);

// Parses operations and puts them in front of one, whose location they take.
bool mlir_add_before(Mlir *unit, const MlirOp *op, Diag *diag, const char *text);
// Moves the operations from `first` to just before `end` into a new one, which takes their place.
// They go in front of the innermost operation of its text, which is a terminator.
bool mlir_wrap(Mlir *unit, MlirOp *first, const MlirOp *end, Diag *diag, const char *wrapper);
// Declares a procedure of a runtime, unless the unit has it.
bool mlir_declare(Mlir *unit, const char *name, const char *type, Diag *diag);
// Puts a copy of a region of one block in front of an operation, with these values for its
// arguments. The region must use nothing from outside. Returns what it yields, or null.
const char *mlir_inline(Mlir *unit, const MlirRegion *region, const char *const *arguments,
                        const MlirOp *before);

// The entry of a type's table that a fir.dispatch calls, and its number there. Null if there is no
// table, or no such entry.
const MlirOp *mlir_find_binding(Arena *arena, const MlirOp *table, const MlirOp *call,
                                size_t *number);
