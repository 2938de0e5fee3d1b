// The last checks before the user's file is replaced: whether slimming it makes sense, and whether
// the result still serves every named GPU.
#pragma once

#include "package/slim.h"

// These two give a reason to leave the file as it is, or null.
const char *outcome_find_no_code(Arena *arena, const Selection *selection);
const char *outcome_find_nothing_added(Arena *arena, const Selection *selection,
                                       const Catalog *result);

// Fails if a named GPU has lost code, and warns of what it lacks.
bool outcome_check(const Selection *selection, const Tally *tally, const Catalog *result,
                   Diag *diag);
// If new compression makes some code need a later driver than before, notes that and returns the
// driver. Otherwise 0.
CudaVersion outcome_find_raised_driver(const Catalog *input, const Catalog *result, Diag *diag);
