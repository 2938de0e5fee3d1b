// Follows the addresses of a kernel's by-value parameters through everything that it can run.
#pragma once

#include "worker/core/ir.h"

// What may happen to a parameter. Each field is text for a message, or null if that cannot happen.
typedef struct {
    const char *written_in;
    const char *escapes; // to code or to a use that could tell a shared copy from a private one
} Fate;

// An analysis keeps what it learns of each function, so the module's code must not change while it
// is in use.
typedef struct PointsTo PointsTo;

PointsTo *points_to_new(Arena *arena, LLVMModuleRef module);

// The numbers count from 1. Only a by-value parameter can be followed.
bool points_to_is_by_value(LLVMValueRef kernel, unsigned number);
Fate points_to_follow(PointsTo *analysis, LLVMValueRef kernel, unsigned number);
