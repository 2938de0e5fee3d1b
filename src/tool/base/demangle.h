// C++ names as their authors wrote them. Any other name is given back as it is.
#pragma once

#include "base/arena.h"

// With its template arguments, but without parameters or the namespaces that name a build:
// cub::DeviceScanKernel<float, 256>.
const char *demangle(Arena *arena, const char *symbol);
// What all the instances of a template have in common: cub::DeviceScanKernel.
const char *demangle_template(Arena *arena, const char *symbol);
