// Makes OpenMP map a polymorphic object whole.
//
// flang hands libomptarget a list of entries for each construct, and sizes a polymorphic object's
// entry by its declared type. This folder stands between the two, and corrects the list from the
// object's descriptor:
//
//   calls.c       takes the place of libomptarget's entry points
//   entries.c     decides which entries are short, and resizes them
//   sections.c    works out which elements of an array an entry means
//   mappers.c     asks the mappers that flang generated what they know
//   components.c  adds entries for the allocatable components of an object
#pragma once

#include "abi/fortran.h"
#include "runtime/runtime.h"

#include <stdlib.h>

// A static program cannot use libomptarget, so it need not have what only this folder calls.
#pragma weak malloc
#pragma weak realloc

// The bits of an entry's type.
enum {
    MAP_TO = 0x1,
    MAP_FROM = 0x2,
    MAP_ALWAYS = 0x4,
    MAP_DELETE = 0x8,
    MAP_POINTER_AND_OBJECT = 0x10, // the base is where the object's address is kept
    MAP_IMPLICIT = 0x200,          // a part of it may be on the device already
    MAP_CLOSE = 0x400,
    MAP_HOLD = 0x2000,
    MAP_ATTACH = 0x4000, // copies a descriptor, with the device's address for its data
};
// The number of the entry that this one is a part of. A part has no reference count of its own.
#define MAP_MEMBER_OF ((int64_t)0xffff000000000000)

// Under unified memory no data is mapped. flang then asks for a close copy of each descriptor
// alone.
static inline bool map_is_for_unified_memory(int64_t descriptor_type, int64_t data_type) {
    return descriptor_type & ~data_type & MAP_CLOSE;
}

// It passes one entry for each part of the object to __tgt_push_mapper_component.
typedef void Mapper(void *handle, void *base, void *begin, int64_t size, int64_t type,
                    const char *name);

typedef struct {
    char *base, *begin;
    int64_t size, type;
    const char *name; // flang writes ;FILE;TEXT;LINE;COLUMN;;
    Mapper *mapper;   // or null
} MapEntry;

// The entries of a construct, as libomptarget takes them. The last two arrays may be null.
typedef struct {
    int32_t count;
    char **bases, **begins;
    int64_t *sizes, *types;
    const char **names;
    Mapper **mappers;
} MapList;

typedef struct {
    MapEntry *items;
    size_t count, capacity;
} MapEntries;

typedef enum {
    STEP_ENTER, // also a kernel, which enters and then exits with the same list
    STEP_EXIT,
    STEP_UPDATE,
} MapStep;

// The work on one construct's list.
typedef struct {
    const MapList *given;
    MapStep step;
    int device;
    MapEntries entries; // the given ones keep their numbers, and ours follow
    MapEntries refresh; // to be sent as by `target update`, before the construct
    bool found_short;   // flang would have left out part of the entry in hand
    bool found_class;   // in it: a library may be handed one and have no type info itself
    bool is_out_of_memory;
} Mending;

#pragma GCC visibility push(hidden)

// entries.c. Fills in the lists, and returns false if the given one should be used as it is.
bool fatweld_rt_mend(Mending *mending);
// Returns a list's items, which may have moved, with room for one more. If memory has run out, it
// notes that and returns null, and the list is as it was.
void *fatweld_rt_make_room(Mending *mending, void *items, size_t count, size_t *capacity,
                           size_t item_size);
void fatweld_rt_add_entry(Mending *mending, MapEntries *list, MapEntry entry);

// components.c
// Whether an object of this type has components to map. Pointers count only on request.
bool fatweld_rt_type_has_parts(const DerivedType *type, bool counts_pointers);
// Gives a component an entry, and likewise the components of what it holds. Its first
// `declared_size` bytes in each element are those that flang's mapper would have covered.
void fatweld_rt_add_component(Mending *mending, const MapEntry *owner, Descriptor *component,
                              size_t declared_size);
// The same for all the components of the objects that an entry covers.
void fatweld_rt_add_components(Mending *mending, const MapEntry *owner, const DerivedType *type,
                               size_t declared_size);
// Has an entry's bytes sent when they first reach the device, whatever its clause says.
void fatweld_rt_send_first(Mending *mending, size_t number);

// mappers.c
typedef struct {
    bool is_generated;   // by flang, for a device with memory of its own
    size_t element_size; // of the declared type, if so
} MapperFacts;

// The type is the dynamic type of the entry's objects, or null if it is not known.
MapperFacts fatweld_rt_ask_mapper(const MapEntry *entry, const DerivedType *type);
// Adds the components of an entry that has no descriptor, and so no type but in its mapper.
void fatweld_rt_add_mapper_components(Mending *mending, const MapEntry *entry, size_t element_size);

// sections.c
typedef struct {
    const Descriptor *descriptor;
    const MapEntry *entry;
    const char *name;     // of the descriptor's entry, which has the text of the clause
    const char *member;   // the address of a component, if the clause names only that
    size_t declared_size; // or 0 if no mapper has told
} SectionClues;

typedef struct {
    int64_t first, count; // in elements
    size_t declared_size;
} Section;

typedef enum {
    SECTION_FOUND,
    SECTION_NOT_POLYMORPHIC,
    SECTION_AMBIGUOUS,
} SectionResult;

SectionResult fatweld_rt_find_section(const SectionClues *clues, Section *section);

typedef struct {
    const char *start, *end;
} Text;

enum {
    NAME_FILE = 1,
    NAME_TEXT,
    NAME_LINE,
};

Text fatweld_rt_name_field(const char *name, int number);

#pragma GCC visibility pop
