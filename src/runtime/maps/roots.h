// Maps that the runtime makes itself, and its questions about the program's.
#pragma once

#include "runtime/maps/basics.h"

typedef struct {
    Range range;
    const DerivedType *type; // of its elements, if what they lead to is to go too
    int64_t motion;          // MAP_TO and MAP_FROM
} MapRoot;

#pragma GCC visibility push(hidden)

// Starts or ends a `target data` construct that maps these.
void fatweld_rt_map_roots(void *place, int device, const MapRoot *roots, size_t count,
                          bool is_entry);
// A byte of the range that is on the device; or null.
char *fatweld_rt_mapped_byte(int device, Range range);
// Null unless all of the range is there, in one piece.
char *fatweld_rt_mapped_address(int device, Range range);

#pragma GCC visibility pop
