// Users name kernels and variables as the source does; device code has their mangled symbols.
#pragma once

#include "base/diag.h"
#include "base/text.h"

// Finds the symbol that a name means: itself, a Fortran name, or a C++ name outside any namespace.
// Sets symbol to null if there is none, and fails if there are several.
bool user_name_find(const char *name, const Strings *symbols, bool is_kernel, const char **symbol,
                    Diag *diag);

// The error for a name that must be there and is not. Returns false.
bool user_name_is_missing(const char *name, bool is_kernel, Diag *diag);
