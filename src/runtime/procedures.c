// Gives each OpenMP device the tables by which its code turns a host procedure into its own
// (worker/fortran/pins.c).
//
// A pin's offload entry leads to the procedure's address on a device. On the CPU device all files'
// code is in one address space, so there the tables also list the procedures of other files. A
// GPU cannot call from one module into another.
#include "runtime/openmp.h"

#include <stdlib.h>

typedef struct {
    uintptr_t host, device;
} Pair;

typedef struct {
    uint64_t count;
    Pair pairs[]; // by host address
} Procedures;

typedef struct {
    uint64_t mask, unused;
    Pair pairs[];
} Shortcuts;

enum {
    SHORTCUT_LIMIT = 1 << 16, // a megabyte; a procedure that then has no place is searched for
};

static int compare_pairs(const void *left, const void *right) {
    const Pair *a = left, *b = right;
    return (a->host > b->host) - (a->host < b->host);
}

static bool is_listed(const Pair *sorted, size_t count, uintptr_t host) {
    return bsearch(&(Pair){.host = host}, sorted, count, sizeof(Pair), compare_pairs) != NULL;
}

static bool is_in_this_process(uintptr_t address) {
    return fatweld_rt_find_segment((const void *)address, &(Segment){0});
}

// Where two files have one procedure, the first to be added counts. Frees the list on failure.
static Procedures *add_pins(Procedures *list, const Table *table, int device) {
    size_t old_count = list->count, room = old_count + table->openmp_pins.count;
    Procedures *grown = realloc(list, sizeof *list + room * sizeof(Pair));
    if (!grown) {
        free(list);
        return NULL;
    }
    table_each (cell, table->openmp_pins) {
        Pair pair = {(uintptr_t)*cell, (uintptr_t)fatweld_rt_on_device(cell, device)};
        if (!pair.host || !pair.device || is_listed(grown->pairs, old_count, pair.host))
            continue;
        if (table != &fatweld_rt_table && grown->count == old_count &&
            !is_in_this_process(pair.device))
            break;
        grown->pairs[grown->count++] = pair;
    }
    qsort(grown->pairs, grown->count, sizeof(Pair), compare_pairs);
    return grown;
}

static Procedures *list_procedures(int device) {
    Procedures *list = calloc(1, sizeof *list);
    list = list ? add_pins(list, &fatweld_rt_table, device) : NULL;
    for (size_t number = 0; list; number++) {
        const Table *table = fatweld_rt_loaded_table(number);
        if (!table)
            break;
        if (table != &fatweld_rt_table && (table->flags & TABLE_HAS_CPU_IMAGE))
            list = add_pins(list, table, device);
    }
    return list;
}

// Returns false if two procedures wanted one place.
static bool place_all(const Procedures *list, Shortcuts *shortcuts) {
    bool all_fit = true;
    for (size_t i = 0; i < list->count; i++) {
        Pair *place = &shortcuts->pairs[(list->pairs[i].host & shortcuts->mask) / sizeof(Pair)];
        // No larger table would part two procedures that start within 16 bytes.
        all_fit &= !place->host || (place->host ^ list->pairs[i].host) < sizeof(Pair);
        *place = list->pairs[i];
    }
    return all_fit;
}

// The table doubles until each procedure has a place of its own.
static Shortcuts *make_shortcuts(const Procedures *list, size_t *size) {
    for (size_t count = 1;; count *= 2) {
        if (count < list->count)
            continue;
        *size = sizeof(Shortcuts) + count * sizeof(Pair);
        Shortcuts *shortcuts = calloc(1, *size);
        if (!shortcuts)
            return NULL;
        shortcuts->mask = (count - 1) * sizeof(Pair);
        if (place_all(list, shortcuts) || count >= SHORTCUT_LIMIT)
            return shortcuts;
        free(shortcuts);
    }
}

// A kernel that is running sees the old table or the new one, since one word switches them.
static bool send(const TableCell *cell, const void *table, size_t size, int device) {
    void *copy = table ? fatweld_rt_allocate_on(device, size) : NULL;
    return fatweld_rt_copy_to(copy, table, size, device) &&
           fatweld_rt_copy_to(fatweld_rt_on_device(cell, device), (const void *)&copy, sizeof copy,
                              device);
}

bool fatweld_rt_fill_procedures(int device) {
    if (!(fatweld_rt_table.flags & TABLE_TRANSLATES_CALLS))
        return true;
    Procedures *list = list_procedures(device);
    bool is_sent = list && send(&fatweld_rt_table.openmp_procedures, list,
                                sizeof *list + list->count * sizeof(Pair), device);
    if (is_sent && fatweld_rt_table.openmp_shortcuts) {
        size_t size;
        Shortcuts *shortcuts = make_shortcuts(list, &size);
        is_sent = send(&fatweld_rt_table.openmp_shortcuts, shortcuts, size, device);
        free(shortcuts);
    }
    if (is_sent)
        fatweld_rt_log("device %d: listed %zu procedures", device, (size_t)list->count);
    free(list);
    return is_sent;
}
