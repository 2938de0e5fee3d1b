// Lists of entries, in the form that libomptarget takes.
#pragma once

#include "runtime/maps/basics.h"

typedef struct {
    char *base, *begin;
    int64_t size, type;
    const char *name; // see forms.c
    Mapper *mapper;   // or null
} MapEntry;

#pragma GCC visibility push(hidden)

// An empty list with room for so many entries. Its arrays share one allocation, at the bases.
MapList fatweld_rt_new_list(size_t room);
// Undoes a fault of flang's in the lists of `nowait` constructs.
MapList fatweld_rt_unswapped(MapList list);

#pragma GCC visibility pop

static inline MapEntry entry_at(const MapList *list, int32_t i) {
    return (MapEntry){list->bases[i],
                      list->begins[i],
                      list->sizes[i],
                      list->types[i],
                      list->names ? list->names[i] : NULL,
                      list->mappers ? list->mappers[i] : NULL};
}

static inline void append_entry(MapList *list, MapEntry entry) {
    int32_t i = list->count++;
    list->bases[i] = entry.base;
    list->begins[i] = entry.begin;
    list->sizes[i] = entry.size;
    list->types[i] = entry.type;
    list->names[i] = entry.name;
    list->mappers[i] = entry.mapper;
}

static inline void kernel_set_list(KernelArguments *arguments, const MapList *list) {
    arguments->count = list->count;
    arguments->bases = list->bases;
    arguments->begins = list->begins;
    arguments->sizes = list->sizes;
    arguments->types = list->types;
    arguments->names = list->names;
    arguments->mappers = list->mappers;
}
