// The OpenMP images of a linked file.
#pragma once

#include "container/openmp_records.h"
#include "retrofit/places.h"
#include "weld/weld.h"

// Starts as {edit, places}.
typedef struct {
    const Edit *edit;
    Places *places;
    Container *own;        // the images of the file's own device link; or null
    Container *partial;    // those of partial links, each registered by itself; or null
    size_t fallback_count; // of images of bitcode that we have put behind their cubins
    Strings image_places;  // for each of its own images
    OpenmpRecords records; // {0} unless we have made new lists
} OpenmpImages;

bool openmp_find(OpenmpImages *openmp);
bool openmp_weld(OpenmpImages *openmp, Weld *weld);
// Gives libomptarget new lists of images and entries, if either has changed.
bool openmp_add_lists(OpenmpImages *openmp, const TableLayout *entries);
void openmp_place(const OpenmpImages *openmp);
