// Splits a link's CUDA units into groups that do not refer to each other. Each group becomes a
// module of its own, which can be compiled beside the others and taken from the cache.
#pragma once

#include "device/stage.h"

// What one unit defines and needs, for all its GPUs together.
typedef VEC(const DeviceSymbols *) UnitSymbols;

// Gives each unit the number of its group. They are numbered from 0, in order of first appearance.
size_t *groups_find(Arena *arena, const UnitSymbols *units, size_t unit_count, size_t *group_count);
