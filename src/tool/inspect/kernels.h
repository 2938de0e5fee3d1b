// The sizes of kernels, summed over all the cubins that have them.
#pragma once

#include "container/catalog.h"

typedef struct {
    const char *name;
    uint64_t size;
    uint64_t count; // of a kernel's copies, or of a template's instances
} KernelTotal;

// Starts as {.arena = arena}.
typedef struct {
    Arena *arena;
    VEC(KernelTotal *) list;
    Map by_name;
} KernelTotals;

void kernel_totals_add(KernelTotals *totals, const char *name, uint64_t size);
// The same sizes, under the name of each kernel's template.
KernelTotals kernel_totals_by_template(const KernelTotals *kernels);
void kernel_totals_sort(KernelTotals *totals); // the largest first
