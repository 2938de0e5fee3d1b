// Fills the slots of OpenMP images, and gives each device its table of procedures.
//
// An offload entry only ties a cell on the host to a global on the device. Asking for that
// global's address loads the image on that device; for a pin, it gives the procedure's address.
#include "runtime/runtime.h"

#include <stdlib.h>

typedef int omp_get_num_devices_type(void);
typedef int omp_get_initial_device_type(void);
typedef void *omp_get_mapped_ptr_type(const void *host, int device);
typedef void *omp_target_alloc_type(size_t size, int device);
typedef void omp_target_free_type(void *memory, int device);
typedef int omp_target_memcpy_type(void *to, const void *from, size_t size, size_t to_offset,
                                   size_t from_offset, int to_device, int from_device);

// The layout that the translators read (device/worker/calls.c).
typedef struct {
    uintptr_t host, device;
} Pair;

typedef struct {
    uint64_t count;
    Pair pairs[]; // by host address
} Procedures;

static int device_count;
static void **device_tables;

// Under unified memory, what is not mapped comes back as it is.
static void *on_device(const TableCell *cell, int device) {
    void *address = TABLE_FUNCTION(omp_get_mapped_ptr)((const void *)cell, device);
    return address != (const void *)cell ? address : NULL;
}

static bool copy_to(void *to, const void *from, size_t size, int device) {
    return to && TABLE_FUNCTION(omp_target_memcpy)(to, from, size, 0, 0, device,
                                                   TABLE_FUNCTION(omp_get_initial_device)()) == 0;
}

static bool fill_slots(int device) {
    table_each (cell, fatweld_rt_table.openmp_slots)
        if (*cell && !copy_to(on_device(cell, device), (const void *)cell, sizeof *cell, device))
            return false;
    return true;
}

static int compare_pairs(const void *left, const void *right) {
    const Pair *a = left, *b = right;
    return (a->host > b->host) - (a->host < b->host);
}

static bool fill_procedures(int device) {
    if (!fatweld_rt_table.openmp_pins.count)
        return true;
    size_t size = sizeof(Procedures) + fatweld_rt_table.openmp_pins.count * sizeof(Pair);
    Procedures *procedures = calloc(1, size);
    if (!procedures)
        return false;
    table_each (cell, fatweld_rt_table.openmp_pins) {
        Pair pair = {(uintptr_t)*cell, (uintptr_t)on_device(cell, device)};
        if (pair.host && pair.device)
            procedures->pairs[procedures->count++] = pair;
    }
    qsort(procedures->pairs, procedures->count, sizeof(Pair), compare_pairs);
    void *table = device_tables[device] = TABLE_FUNCTION(omp_target_alloc)(size, device);
    bool is_filled = copy_to(table, procedures, size, device) &&
                     copy_to(on_device(&fatweld_rt_table.openmp_procedures, device),
                             (const void *)&table, sizeof table, device);
    free(procedures);
    return is_filled;
}

static void free_tables(void *unused) {
    (void)unused;
    for (int device = 0; device < device_count; device++)
        if (device_tables[device])
            TABLE_FUNCTION(omp_target_free)(device_tables[device], device);
    free((void *)device_tables);
    device_tables = NULL;
}

void fatweld_rt_fill_openmp_cells(void) {
    if (device_tables || !TABLE_FUNCTION(omp_get_mapped_ptr))
        return;
    device_count = TABLE_FUNCTION(omp_get_num_devices)();
    device_tables = device_count > 0 ? (void **)calloc((size_t)device_count, sizeof(void *)) : NULL;
    if (!device_tables)
        return;
    fatweld_rt_at_unload(free_tables);
    for (int device = 0; device < device_count; device++)
        if (fill_slots(device) && fill_procedures(device))
            fatweld_rt_log("device %d: filled %zu slots and listed %zu procedures", device,
                           (size_t)fatweld_rt_table.openmp_slots.count,
                           (size_t)fatweld_rt_table.openmp_pins.count);
        else
            fatweld_rt_warn("cannot write to OpenMP device %d, so types may not be shared there",
                            device);
}
