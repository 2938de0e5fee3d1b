// Registers fatbins with cudart, and fills their slots.
//
// A fatbin that fatweld built is registered whole, with its kernels and variables. For another
// owner's, only the slots are added, on that owner's handle. A slot is a managed variable, so it
// has storage only once its module is loaded, which activation does.
#include "runtime/cuda.h"

#include <stdlib.h>
#include <string.h>

enum {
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

static const TableVariable *find_managed(const TableModule *module, const char *name) {
    table_each (variable, module->managed)
        if (strcmp(variable->name, name) == 0)
            return variable;
    return NULL;
}

static void register_entry(void **handle, const OffloadEntry *entry) {
    if (entry->size == 0)
        TABLE_FUNCTION(__cudaRegisterFunction)(handle, entry->address, entry->name, entry->name, -1,
                                               NULL, NULL, NULL, NULL, NULL);
    else if (entry->flags & ENTRY_KIND_MASK)
        fatweld_rt_warn(
            "%s is a texture or surface reference, which CUDA 12 removed; it is not registered",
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

static size_t number_of(const TableModule *listed) {
    return (size_t)(listed - fatweld_rt_table.modules.items);
}

static void register_cells(const TableModule *listed, void **handle) {
    size_t count = listed->slots.count + listed->managed.count, cell = 0;
    Module *module = calloc(1, sizeof *module + count * sizeof(void *));
    modules[number_of(listed)] = module;
    if (!module)
        return;
    module->handle = handle;
    table_each (slot, listed->slots)
        register_managed(module, cell++, slot->name, sizeof(void *));
    table_each (variable, listed->managed)
        register_managed(module, cell++, variable->name, variable->size);
    fatweld_rt_log("registered a fatbin with %zu slots", (size_t)listed->slots.count);
}

static size_t owner_of(const OffloadEntry *entry) {
    const TableOwner *owners = fatweld_rt_table.owners.items;
    size_t low = 0,
           high = entry->offload_kind == OFFLOAD_ENTRY_CUDA ? fatweld_rt_table.owners.count : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = strcmp(entry->name, owners[middle].name);
        if (order == 0)
            return owners[middle].module;
        low = order > 0 ? middle + 1 : low;
        high = order > 0 ? high : middle;
    }
    return SIZE_MAX;
}

// All our modules list the same entries, so each entry's owner is looked up once.
typedef struct {
    size_t count;
    size_t *modules;
} Owners;

static Owners find_owners(const TableModule *listed) {
    size_t count = (size_t)(listed->entries_end - listed->entries);
    Owners owners = {.modules = calloc(count + 1, sizeof *owners.modules)};
    for (; owners.modules && owners.count < count; owners.count++)
        owners.modules[owners.count] = owner_of(&listed->entries[owners.count]);
    return owners;
}

static void register_own(const TableModule *listed, Owners *owners) {
    if (!owners->modules)
        *owners = find_owners(listed);
    void **handle = TABLE_FUNCTION(__cudaRegisterFatBinary)(listed->wrapper);
    for (size_t i = 0; i < owners->count; i++)
        if (owners->modules[i] == number_of(listed) &&
            !find_managed(listed, listed->entries[i].name))
            register_entry(handle, &listed->entries[i]);
    register_cells(listed, handle);
    TABLE_FUNCTION(__cudaRegisterFatBinaryEnd)(handle);
}

static void unregister_modules(void *unused) {
    (void)unused;
    table_each (listed, fatweld_rt_table.modules) {
        Module *module = modules[number_of(listed)];
        if (module && !listed->owners_container && TABLE_FUNCTION(__cudaUnregisterFatBinary))
            TABLE_FUNCTION(__cudaUnregisterFatBinary)(module->handle);
        free(module);
    }
    free((void *)modules);
    modules = NULL;
}

void fatweld_rt_register_modules(void) {
    size_t count = fatweld_rt_table.modules.count;
    modules = count ? (Module **)calloc(count, sizeof(Module *)) : NULL;
    if (!modules)
        return;
    Owners owners = {0};
    table_each (listed, fatweld_rt_table.modules)
        if (!listed->owners_container && TABLE_FUNCTION(__cudaRegisterFatBinary))
            register_own(listed, &owners);
    free(owners.modules);
    fatweld_rt_at_unload(unregister_modules);
}

const TableModule *fatweld_rt_find_module(const void *container) {
    table_each (listed, fatweld_rt_table.modules)
        if (listed->owners_container == container)
            return listed;
    return NULL;
}

void fatweld_rt_adopt_module(const TableModule *listed, void **handle) {
    if (!modules || modules[number_of(listed)])
        return;
    register_cells(listed, handle);
    fatweld_rt_await_launch(); // an earlier constructor may have launched already
}

static bool load_module(const Module *module) {
    if (module && TABLE_FUNCTION(__cudaInitModule) &&
        TABLE_FUNCTION(__cudaInitModule)(module->handle))
        return true;
    fatweld_rt_cuda_forget_error();
    fatweld_rt_log("cudart could not load a fatbin");
    return false;
}

// A null stream means that the host writes the slot itself.
static bool fill_slot(const TableSlot *slot, const void **place, void *stream) {
    const char *const *address = &fatweld_rt_table.objects.items[slot->object].address;
    if (!place) { // cudart may pass over a variable that no kernel uses
        fatweld_rt_log("cudart gave %s no storage", slot->name);
        return true;
    }
    fatweld_rt_log("set %s to %p", slot->name, (const void *)*address);
    if (stream)
        return TABLE_FUNCTION(cudaMemcpyAsync)((void *)place, (const void *)address,
                                               sizeof *address, CUDA_COPY_TO_DEVICE,
                                               stream) == CUDA_OK;
    __atomic_store_n(place, *address, __ATOMIC_RELAXED); // another thread may be activating too
    return true;
}

// Some GPUs fault the host if it touches managed memory while any kernel runs, and another file or
// thread may have launched one. There CUDA does the writing, on a stream that waits for no other.
static bool needs_stream(void) {
    Cuda cudart = fatweld_rt_cudart();
    GpuSet gpus = fatweld_rt_cuda_gpus_in_use(&cudart);
    return gpus !=
           fatweld_rt_cuda_gpus_with(&cudart, gpus, CUDA_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, true);
}

static bool fill_module(const TableModule *listed, const Module *module) {
    void *stream = NULL;
    bool is_filled =
        !needs_stream() ||
        (TABLE_FUNCTION(cudaStreamCreateWithFlags) && TABLE_FUNCTION(cudaMemcpyAsync) &&
         TABLE_FUNCTION(cudaStreamSynchronize) && TABLE_FUNCTION(cudaStreamDestroy) &&
         TABLE_FUNCTION(cudaStreamCreateWithFlags)(&stream, CUDA_STREAM_NON_BLOCKING) == CUDA_OK);
    for (size_t i = 0; is_filled && i < listed->slots.count; i++)
        is_filled = fill_slot(&listed->slots.items[i], (const void **)module->cells[i], stream);
    if (stream) {
        is_filled &= TABLE_FUNCTION(cudaStreamSynchronize)(stream) == CUDA_OK;
        is_filled &= TABLE_FUNCTION(cudaStreamDestroy)(stream) == CUDA_OK;
    }
    if (!is_filled) {
        fatweld_rt_cuda_forget_error();
        fatweld_rt_warn("cudart cannot copy to this GPU's managed memory, so kernels that test a "
                        "shared type will fail; relink with -Wl,--fatweld-share-types=none");
    }
    return is_filled;
}

bool fatweld_rt_fill_slots(void) {
    bool all_filled = true;
    for (size_t i = 0; modules && i < fatweld_rt_table.modules.count; i++) {
        const TableModule *listed = &fatweld_rt_table.modules.items[i];
        if (listed->slots.count)
            all_filled &= load_module(modules[i]) && fill_module(listed, modules[i]);
    }
    return all_filled;
}

void *fatweld_rt_managed_address(const void *host_copy, bool *is_known) {
    table_each (listed, fatweld_rt_table.modules)
        for (const OffloadEntry *entry = listed->entries; entry != listed->entries_end; entry++) {
            const TableVariable *variable =
                entry->address == host_copy ? find_managed(listed, entry->name) : NULL;
            Module *module = modules ? modules[number_of(listed)] : NULL;
            *is_known |= variable != NULL;
            if (!variable || !module)
                continue;
            void **cell =
                &module->cells[listed->slots.count + (size_t)(variable - listed->managed.items)];
            return *cell || load_module(module) ? *cell : NULL;
        }
    return NULL;
}
