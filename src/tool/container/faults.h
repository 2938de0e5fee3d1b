// What makes a linked file's device code useless on every GPU. `check` reports it, and `package`
// refuses such a file.
#pragma once

#include "container/catalog.h"

typedef struct {
    const char *kind; // null if there is no fault
    const char *problem, *cure;
    Strings names;
} Fault;

// Gives the first fault, which explains any other. The catalog must have its loose containers.
// Fails if an entry is damaged.
bool fault_find(Arena *arena, const Catalog *catalog, Fault *fault, Diag *diag);
