// The parts of inspect's report on one file.
#pragma once

#include "inspect/inspect.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    const InspectRequest *request;
    Report *report;
    Catalog catalog;
    json_t *json; // of this file
} Inspection;

typedef struct {
    uint64_t device_size;
    CudaVersion driver; // the oldest; 0 if it has no code for NVIDIA's GPUs
} FileTotals;

// In summary.c. These work from headers, and decode at most one entry.
bool inspect_summary(Inspection *inspection, FileTotals *of_file);
void inspect_entries(Inspection *inspection);

// In symbols.c. Writes the lists that the request asks for, and decodes every entry to do so.
bool inspect_symbols(Inspection *inspection);
