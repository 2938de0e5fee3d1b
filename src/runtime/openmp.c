// Fills the slots of OpenMP images, and has each device given its procedures.
//
// An offload entry only ties a cell on the host to a global on the device. Asking for that
// global's address loads the image on that device.
#include "runtime/openmp.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct DeviceMemory DeviceMemory;
struct DeviceMemory {
    void *address;
    int device;
    DeviceMemory *next;
};

static _Atomic(DeviceMemory *) allocations;
static atomic_bool is_filled;

// Under unified memory, what is not mapped may come back as it is.
void *fatweld_rt_on_device(const TableCell *cell, int device) {
    void *address = TABLE_FUNCTION(omp_get_mapped_ptr)((const void *)cell, device);
    return address != (const void *)cell ? address : NULL;
}

bool fatweld_rt_copy_to(void *to, const void *from, size_t size, int device) {
    return to && TABLE_FUNCTION(omp_target_memcpy)(to, from, size, 0, 0, device,
                                                   TABLE_FUNCTION(omp_get_initial_device)()) == 0;
}

bool fatweld_rt_copy_from(void *to, const void *from, size_t size, int device) {
    return TABLE_FUNCTION(omp_target_memcpy)(to, from, size, 0, 0,
                                             TABLE_FUNCTION(omp_get_initial_device)(), device) == 0;
}

static bool fill_slots(int device) {
    table_each (cell, fatweld_rt_table.openmp_slots)
        if (*cell && !fatweld_rt_copy_to(fatweld_rt_on_device(cell, device), (const void *)cell,
                                         sizeof *cell, device))
            return false;
    return true;
}

static void free_allocations(void *unused) {
    (void)unused;
    for (DeviceMemory *memory = atomic_exchange(&allocations, NULL), *next; memory; memory = next) {
        next = memory->next;
        TABLE_FUNCTION(omp_target_free)(memory->address, memory->device);
        free(memory);
    }
}

void *fatweld_rt_allocate_on(int device, size_t size) {
    DeviceMemory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return NULL;
    *memory = (DeviceMemory){TABLE_FUNCTION(omp_target_alloc)(size, device), device, NULL};
    DeviceMemory *first = allocations;
    do
        memory->next = first;
    while (!atomic_compare_exchange_weak(&allocations, &first, memory));
    if (!first)
        fatweld_rt_at_unload(free_allocations);
    return memory->address;
}

static void fill_devices(bool with_slots) {
    for (int device = 0; device < TABLE_FUNCTION(omp_get_num_devices)(); device++)
        if ((with_slots && !fill_slots(device)) || !fatweld_rt_fill_procedures(device))
            fatweld_rt_warn("cannot write to OpenMP device %d, so types may not be shared there",
                            device);
        else if (with_slots)
            fatweld_rt_log("device %d: filled %zu slots", device,
                           (size_t)fatweld_rt_table.openmp_slots.count);
}

void fatweld_rt_fill_openmp_cells(void) {
    if (is_filled || !TABLE_FUNCTION(omp_get_mapped_ptr))
        return;
    if (fatweld_rt_table.openmp_slots.count || (fatweld_rt_table.flags & TABLE_TRANSLATES_CALLS))
        fill_devices(true);
    if (fatweld_rt_table.openmp_pins.count && (fatweld_rt_table.flags & TABLE_HAS_CPU_IMAGE))
        fatweld_rt_broadcast(TABLE_EVENT_NEW_PROCEDURES);
    is_filled = true;
}

void fatweld_rt_take_new_procedures(void) {
    if (is_filled && (fatweld_rt_table.flags & TABLE_HAS_CPU_IMAGE))
        fill_devices(false);
}
