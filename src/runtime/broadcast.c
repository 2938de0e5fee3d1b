// One file's kernels may read another's types, so events go to every loaded file that has a table.
#include "runtime/runtime.h"

#pragma GCC visibility push(default)
#include <fatweld/activate.h>
#pragma GCC visibility pop

static const Table *table_of(const struct dl_phdr_info *module) {
    const Elf64_Nhdr *header = fatweld_rt_find_note(module, TABLE_NOTE_NAME, TABLE_NOTE_TYPE);
    if (!header || header->n_namesz < sizeof(TableNote))
        return NULL;
    const TableNote *note = (const TableNote *)(header + 1);
    const char *origin = note->origin ? (const char *)(module->dlpi_addr + note->origin)
                                      : (const char *)note + offsetof(TableNote, table_distance);
    return (const Table *)(origin + note->table_distance);
}

typedef struct {
    size_t to_skip;
    const void *inside; // or null, for any file
    const Table *found;
} Search;

static bool is_inside(const struct dl_phdr_info *module, const void *address) {
    for (const Elf64_Phdr *header = module->dlpi_phdr;
         header < module->dlpi_phdr + module->dlpi_phnum; header++)
        if (header->p_type == PT_LOAD &&
            (uintptr_t)address - module->dlpi_addr - header->p_vaddr < header->p_memsz)
            return true;
    return false;
}

static int search_module(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    Search *search = data;
    if (search->inside && !is_inside(module, search->inside))
        return 0;
    search->found = table_of(module);
    return search->found && search->to_skip-- == 0;
}

// Each call walks the loaded files anew. A walk holds the loader's lock, and the callers may open
// libraries, so they cannot do their work inside one.
const Table *fatweld_rt_loaded_table(size_t number) {
    Search search = {.to_skip = number};
    return dl_iterate_phdr(search_module, &search) ? search.found : NULL;
}

const Table *fatweld_rt_table_at(const void *address) {
    Search search = {.inside = address};
    return dl_iterate_phdr(search_module, &search) ? search.found : NULL;
}

int fatweld_rt_broadcast(TableEvent event) {
    int result = 0;
    const Table *table;
    for (size_t number = 0; (table = fatweld_rt_loaded_table(number)); number++)
        // A runtime of version 1 does not know that event, and would take it for a launch.
        if (event != TABLE_EVENT_NEW_PROCEDURES || table->version > 1)
            result |= table->on_event(event);
    return result;
}

__attribute__((weak)) int fatweld_activate(void) {
    return fatweld_rt_broadcast(TABLE_EVENT_ACTIVATE);
}
