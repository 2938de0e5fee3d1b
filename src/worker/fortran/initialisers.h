// A global's initialiser must be a constant, so it keeps the device's address of a descriptor.
// That address must not get into an object. flang initialises a local by copying such a constant,
// and those copies can be mended; any other use makes the type private.
#pragma once

#include "worker/core/module_graph.h"

// Sets fixed_because on each descriptor whose device address could leak.
void initialisers_find_leaks(Worker *worker, const ModuleGraph *graph);

// After each copy, stores the shared descriptors again as operands that slots can replace.
void initialisers_mend_copies(Worker *worker, const ModuleGraph *graph);
