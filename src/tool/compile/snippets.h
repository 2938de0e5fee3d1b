// The pieces of MLIR in snippets.mlir. Each is a line `name(parameter, ...):` and the indented
// lines after it. In those, $parameter stands for an argument, and %.name for a value that is new
// each time.
#pragma once

#include "compile/mlir.h"

// The text of one, for mlir_parse. The arguments are strings.
#define snippet(unit, ...) snippet_fill(unit, (const char *[]){__VA_ARGS__, NULL})
const char *snippet_fill(Mlir *unit, const char *const *name_and_arguments);
