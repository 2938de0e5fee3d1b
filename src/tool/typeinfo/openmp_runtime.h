// Recognises the OpenMP device runtime's functions, for the rule in privacy.c.
#pragma once

#include "typeinfo/graph.h"

// Whether the function is part of the OpenMP device runtime, so that its indirect calls reach only
// code that the user's own functions refer to.
bool openmp_runtime_calls_only_bodies(const Node *function);
