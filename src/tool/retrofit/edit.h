// The file that is being retrofitted, which every step works on.
//
// First everything is planned, with names for the places that have no address yet. Then the new
// sections are added, and last the pointers are set.
#pragma once

#include "container/catalog.h"
#include "elf/editor.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    const Catalog *catalog;
    const Linked *file; // the catalog's
    Editor *editor;
} Edit;
