// The host's binding tables, which say more than the device's. Optimised device code can call
// through a host object's table without naming its type at all, and flang leaves out of a device
// table every procedure that another unit defines.
#pragma once

#include "typeinfo/graph.h"

typedef struct {
    uint64_t number;
    const char *name, *procedure;
} HostBinding;

typedef struct {
    const ElfSymbol *symbol;
    VEC(HostBinding) bindings;
} HostTable;

// Starts as {0}.
typedef struct {
    VEC(HostTable) tables;
    Map seen;
} HostBindings;

// Adds the tables of a relocatable object.
bool host_bindings_read(Arena *arena, const ElfFile *object, const ElfSymbols *symbols,
                        HostBindings *host, Diag *diag);

// Adds to the graph each host type that has a binding which the device defines or calls, or an
// override of one. A binding that the device never calls counts as present, so that it cannot make
// the type private.
void host_bindings_add_to_graph(const HostBindings *host, Graph *graph);
