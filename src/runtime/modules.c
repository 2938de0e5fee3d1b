// Registers fatbins with cudart, and fills their slots.
#include "runtime/cuda.h"

#include <stdlib.h>
#include <string.h>

enum {
    OFFLOAD_CUDA = 2,
    ENTRY_KIND_MASK = 0x7, // 0 for a plain variable
    ENTRY_EXTERN = 0x8,
    ENTRY_CONSTANT = 0x10,
};

typedef struct {
    void **handle;
    // cudart puts the address of each slot here, then that of each managed variable.
    void *cells[];
} Module;

static Module **modules; // in the table's order; null where not registered

static bool is_managed(const TableModule *module, const char *name) {
    table_each(variable, module->managed) if (strcmp(variable->name, name) == 0) return true;
    return false;
}

static void register_entry(void **handle, const OffloadEntry *entry) {
    if (entry->size == 0)
        TABLE_FUNCTION(__cudaRegisterFunction)(handle, entry->address, entry->name, entry->name, -1,
                                               NULL, NULL, NULL, NULL, NULL);
    else if (entry->flags & ENTRY_KIND_MASK)
        fatweld_rt_warn("%s is a texture or surface reference, which CUDA 12 removed; it is not "
                        "registered",
                        entry->name);
    else if (TABLE_FUNCTION(__cudaRegisterVar))
        TABLE_FUNCTION(__cudaRegisterVar)(handle, entry->address, entry->name, entry->name,
                                          (entry->flags & ENTRY_EXTERN) != 0, entry->size,
                                          (entry->flags & ENTRY_CONSTANT) != 0, 0);
}

static void register_managed(Module *module, size_t cell, const char *name, size_t size) {
    if (TABLE_FUNCTION(__cudaRegisterManagedVar))
        TABLE_FUNCTION(__cudaRegisterManagedVar)(module->handle, (void *)&module->cells[cell], name,
                                                 name, 0, size, 0, 0);
}

static Module *register_module(const TableModule *listed) {
    Module *module =
        calloc(1, sizeof *module + (listed->slots.count + listed->managed.count) * sizeof(void *));
    if (!module)
        return NULL;
    module->handle = TABLE_FUNCTION(__cudaRegisterFatBinary)(listed->wrapper);
    for (const OffloadEntry *entry = listed->entries; entry != listed->entries_end; entry++)
        if (entry->offload_kind == OFFLOAD_CUDA && !is_managed(listed, entry->name))
            register_entry(module->handle, entry);
    size_t cell = 0;
    table_each(slot, listed->slots) register_managed(module, cell++, slot->name, sizeof(void *));
    table_each(variable, listed->managed)
        register_managed(module, cell++, variable->name, variable->size);
    TABLE_FUNCTION(__cudaRegisterFatBinaryEnd)(module->handle);
    fatweld_rt_log("registered a fatbin with %zu slots", (size_t)listed->slots.count);
    return module;
}

static void unregister_modules(void *unused) {
    (void)unused;
    for (size_t i = 0; i < fatweld_rt_table.modules.count; i++) {
        if (modules[i] && TABLE_FUNCTION(__cudaUnregisterFatBinary))
            TABLE_FUNCTION(__cudaUnregisterFatBinary)(modules[i]->handle);
        free(modules[i]);
    }
    free((void *)modules);
    modules = NULL;
}

void fatweld_rt_register_modules(void) {
    size_t count = fatweld_rt_table.modules.count;
    if (!count || !TABLE_FUNCTION(__cudaRegisterFatBinary) ||
        !(modules = (Module **)calloc(count, sizeof(Module *))))
        return;
    for (size_t i = 0; i < count; i++)
        modules[i] = register_module(&fatweld_rt_table.modules.items[i]);
    fatweld_rt_at_unload(unregister_modules);
}

static bool load_module(const Module *module) {
    if (module && TABLE_FUNCTION(__cudaInitModule) &&
        TABLE_FUNCTION(__cudaInitModule)(module->handle))
        return true;
    fatweld_rt_cuda_forget_error();
    fatweld_rt_log("cudart could not load a fatbin");
    return false;
}

static void fill_slot(const TableSlot *slot, const void **place) {
    if (!place) { // cudart may pass over a variable that no kernel uses
        fatweld_rt_log("cudart gave %s no storage", slot->name);
        return;
    }
    // Some GPUs forbid the host to touch managed memory while a kernel runs,
    // but a slot is touched only before the first launch or when the program asks.
    *place = fatweld_rt_table.objects.items[slot->object].address;
    fatweld_rt_log("set %s to %p", slot->name, *place);
}

bool fatweld_rt_fill_slots(void) {
    bool all_loaded = true;
    for (size_t i = 0; modules && i < fatweld_rt_table.modules.count; i++) {
        const TableModule *listed = &fatweld_rt_table.modules.items[i];
        if (!listed->slots.count)
            continue;
        if (!load_module(modules[i])) {
            all_loaded = false;
            continue;
        }
        for (size_t slot = 0; slot < listed->slots.count; slot++)
            fill_slot(&listed->slots.items[slot], (const void **)modules[i]->cells[slot]);
    }
    return all_loaded;
}
