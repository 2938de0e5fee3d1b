// Type-bound calls between files. A library's kernel may be given an object whose binding is
// overridden in the executable, or the other way round.
//
// An image from the device link lists what it calls, and the types that it knows, in properties.
// One from release 0.2's launcher has a symbol for each call. What either offers others is its
// pins.
#pragma once

#include "format/offload.h"
#include "typeinfo/host_bindings.h"

#define CALLS_PROPERTY "fatweld-calls"     // call marks (names.h), between spaces
#define TYPES_PROPERTY "fatweld-types"     // descriptors, likewise
#define KERNELS_PROPERTY "fatweld-kernels" // JSON: each one's file and indirect calls, by name

typedef struct {
    const char *file, *target;
    bool is_for_cpu;
    bool is_whole; // so it stops at a type that it does not know
    Map marks, known_types;
    Strings pinned; // procedures
    Map is_pinned;
} DeviceCalls;

typedef VEC(DeviceCalls) DeviceCallsList;

// Adds each image that has marks or pins.
bool device_calls_add(Arena *arena, DeviceCallsList *list, const char *file,
                      const OffloadImages *images, Diag *diag);

// Adds to a CPU image's graph the procedures that it can reach in other files.
void device_calls_add_to_graph(const DeviceCallsList *others, Graph *graph);

typedef struct {
    Strings types;
    const char *problem, *cure; // null if there are no such types
} UnreachableBindings;

// The host's types with a binding that the caller calls, and for which it would get host code.
UnreachableBindings device_calls_find_unreachable(Arena *arena, const DeviceCalls *caller,
                                                  const DeviceCallsList *all,
                                                  const HostBindings *host);

// Says which procedures the host points at that an image calls through pointers and has no pin for.
// Null if there are none.
const char *device_calls_find_unpinned(Arena *arena, const Graph *graph);
#define UNPINNED_CURE "take its address in the unit that defines it too, or make it a binding there"
