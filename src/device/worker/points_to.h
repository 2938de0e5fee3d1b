// Follows the addresses of a kernel's by-value parameters through everything that it can run.
#pragma once

#include "base/map.h"
#include "device/worker/ir.h"

// Each is a place or a cause for a message, or null if it cannot happen.
typedef struct {
    const char *written_in;
    const char *escapes; // to code or to a use that could tell a shared copy from a private one
} Fate;

// The number counts from 1.
bool points_to_is_by_value(LLVMValueRef kernel, unsigned number);

// One for each parameter.
const Fate *points_to_follow(Arena *arena, LLVMModuleRef module, LLVMValueRef kernel);
