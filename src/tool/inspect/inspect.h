// `fatweld inspect`, `fatweld extract` and `fatweld diff`: what is inside a file.
#pragma once

#include "base/report.h"
#include "container/oldest_driver.h"

typedef struct {
    Strings files;
    bool lists_entries, lists_kernels, lists_managed, lists_grid_constants, lists_mmra;
    unsigned width; // of the lines that kernels' names must fit; 0 for any
} InspectRequest;

bool inspect_run(Arena *arena, const InspectRequest *request, Report *report, Diag *diag);

typedef struct {
    const char *file, *folder;
    unsigned kinds;  // a bit for each CodeKind; 0 for all
    Strings targets; // by name; none for all
    bool is_dry_run;
} ExtractRequest;

// Adds the names of a list such as 8.0,sm_90a,gfx90a.
bool extract_parse_targets(Arena *arena, const char *list, Strings *targets, Diag *diag);
bool extract_run(Arena *arena, const ExtractRequest *request, Report *report, Diag *diag);

typedef struct {
    const char *old, *new; // files, wheels or folders
    unsigned width;        // as for inspect
} DiffRequest;

bool diff_run(Arena *arena, const DiffRequest *request, Report *report, Diag *diag);
