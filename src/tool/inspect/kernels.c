// Keeps one total for each name, and folds the instances of a template together by their demangled
// names.
#include "inspect/kernels.h"

#include "base/demangle.h"

#include <string.h>

void kernel_totals_add(KernelTotals *totals, const char *name, uint64_t size) {
    KernelTotal *total = map_get(&totals->by_name, name);
    if (!total) {
        total = arena_new(totals->arena, KernelTotal);
        total->name = arena_printf(totals->arena, "%s", name);
        map_put(totals->arena, &totals->by_name, total->name, total);
        vec_push(totals->arena, &totals->list, total);
    }
    total->size += size;
    total->count++;
}

KernelTotals kernel_totals_by_template(const KernelTotals *kernels) {
    KernelTotals templates = {.arena = kernels->arena};
    vec_each (kernel, &kernels->list) {
        SCOPED_ARENA(arena);
        kernel_totals_add(&templates, demangle_template(&arena, (*kernel)->name), (*kernel)->size);
    }
    return templates;
}

static int compare_totals(const void *left, const void *right) {
    const KernelTotal *a = *(KernelTotal *const *)left, *b = *(KernelTotal *const *)right;
    return a->size != b->size ? ORDER(b->size, a->size) : strcmp(a->name, b->name);
}

void kernel_totals_sort(KernelTotals *totals) {
    vec_sort(&totals->list, compare_totals);
}
