// Learns from a mapper what nothing else tells: whether the user wrote it, what it lists, and where
// the descriptors lie in an object whose type is not known.
//
// The mapper is run with a handle of ours, so that its entries come here instead of going to
// libomptarget. One that flang generated is never run to its end on real data: it would follow dead
// pointers, read a polymorphic array with the wrong stride, and divide by zero at a type with no
// components. Jumping out of it is safe, since a mapper holds nothing that needs releasing.
#include "runtime/maps/entries.h"

#include <setjmp.h>

#pragma weak _setjmp
#pragma weak longjmp

// The address of this string tells our handles from libomptarget's, and our calls from the mappers'
// own.
static const char probe_name[] = ";;;;;;";

typedef struct Probe Probe;
struct Probe {
    const char *probe_name;
    bool (*meet)(Probe *probe, const MapEntry *entry); // returns whether to go on
    jmp_buf way_out;
    Range range; // that the mapper is given
    size_t span; // from an element's first component to the end of its last
    bool stops_at_once, is_users;

    Offsets *offsets;
    Range real; // which the range stands in for
    size_t element_size, unseen;

    Items *items;
};

static void run(Probe *probe, const MapEntry *entry) {
    probe->probe_name = probe_name;
    if (!setjmp(probe->way_out))
        entry->mapper(probe, entry->base, entry->begin, entry->size, entry->type, entry->name);
}

static void run_on_range(Probe *probe, Mapper *mapper) {
    char *begin = probe->range.begin;
    run(probe,
        &(MapEntry){begin, begin, (int64_t)range_size(probe->range), MAP_TO, probe_name, mapper});
}

// libomptarget's handle starts with a pointer too, to its array of entries.
static bool is_probe(const void *handle) {
    return ((const Probe *)handle)->probe_name == probe_name;
}

void fatweld_rt_stand_in___tgt_push_mapper_component(void *handle, void *base, void *begin,
                                                     int64_t size, int64_t type, const char *name) {
    Probe *probe = handle;
    if (!is_probe(handle))
        REAL(__tgt_push_mapper_component)(handle, base, begin, size, type, name);
    else if (name != probe_name &&
             !probe->meet(probe, &(MapEntry){base, begin, size, type, .name = name}))
        longjmp(probe->way_out, 1);
}

// A mapper adds this to the 16 bits that name an entry's parent. Ours says only whether it has one.
int64_t fatweld_rt_stand_in___tgt_mapper_num_components(void *handle) {
    const Probe *probe = handle;
    return is_probe(handle) ? probe->items && probe->span
                            : REAL(__tgt_mapper_num_components)(handle);
}

static bool has_empty_part(const DerivedType *type) {
    each_component (component, type)
        if (component->genre == GENRE_DATA && component->type && has_empty_part(component->type))
            return true;
    return !type->size;
}

// flang has each descriptor copied always.
static bool is_for_descriptor(const MapEntry *entry) {
    return (entry->type & MAP_ALWAYS) && !(entry->type & MAP_POINTER_AND_OBJECT) &&
           entry->size >= (int64_t)sizeof(Descriptor);
}

static bool is_in_first_element(const Probe *probe, const MapEntry *entry) {
    return (uintptr_t)entry->begin - (uintptr_t)probe->range.begin < probe->span;
}

// A generated mapper's first entry spans the element, and it flags every transfer as implicit.
static bool judge(Probe *probe, const MapEntry *entry) {
    if (!probe->span) {
        probe->span = (size_t)entry->size;
        probe->is_users = !text_is_unknown(fatweld_rt_clause_of(entry->name, &(Label){0})) ||
                          entry->begin != probe->range.begin;
    }
    probe->is_users |= (entry->type & MAP_TO) && !(entry->type & MAP_IMPLICIT);
    return !probe->is_users && !probe->stops_at_once && is_in_first_element(probe, entry) &&
           !is_for_descriptor(entry);
}

bool fatweld_rt_mapper_is_generated(const MapEntry *entry, const Descriptor *descriptor,
                                    size_t *span) {
    const DerivedType *type = descriptor ? descriptor_type(descriptor) : NULL;
    // A section of a polymorphic array may start in the middle of an element.
    Probe probe = {.meet = judge,
                   .range = range_at(type ? descriptor->data : entry->begin, (size_t)entry->size),
                   .stops_at_once = type && has_empty_part(type)};
    if (entry->name)
        run_on_range(&probe, entry->mapper);
    *span = probe.span;
    return probe.span && !probe.is_users;
}

static bool list_descriptor(Probe *probe, const MapEntry *entry) {
    size_t offset = (uintptr_t)entry->begin - (uintptr_t)probe->range.begin;
    probe->span = probe->span ? probe->span : (size_t)entry->size;
    if (entry->begin && offset >= probe->span) {
        probe->element_size = offset;
        return false;
    }
    if (!is_in_first_element(probe, entry) || !is_for_descriptor(entry))
        return true;
    list_add(probe->offsets, offset);
    const Descriptor *real = (const Descriptor *)(probe->real.begin + offset);
    const DerivedType *type =
        is_descriptor(real, (size_t)entry->size) ? descriptor_type(real) : NULL;
    if (real->type_code == FORTRAN_TYPE_DERIVED && (!type || has_empty_part(type)))
        probe->unseen = offset + (size_t)entry->size;
    return !probe->unseen;
}

// A descriptor aligns its holder to 8 bytes, and only a real(10) or real(16) aligns it to 16.
static size_t size_with_padding(const Probe *probe) {
    size_t size = range_size(probe->real), padded = (probe->span + 7) & ~(size_t)7;
    const char *in_second = probe->real.begin + probe->offsets->items[0] + padded;
    bool fits = size == padded || (size % padded == 0 && in_second < probe->real.end &&
                                   is_descriptor(in_second, (size_t)(probe->real.end - in_second)));
    return fits ? padded : (probe->span + 15) & ~(size_t)15;
}

// Bytes that look like a descriptor need not be one, so they are never followed.
static void stop_if_more_is_allocated(const Probe *probe) {
    for (char *element = probe->real.begin; element < probe->real.end;
         element += probe->element_size)
        for (size_t at = probe->unseen; at < probe->span; at += sizeof(void *))
            if (is_descriptor(element + at, probe->span - at) &&
                ((const Descriptor *)(element + at))->data)
                fatweld_rt_stop(
                    "a mapped variable has a polymorphic component whose declared type has no "
                    "components, and flang's mapper cannot get past that to the next one; compile "
                    "its construct with fatweld-flang, or make the variable allocatable");
}

// The mapper is given zeros in the object's place, so it finds nothing to follow. It may take an
// element to be larger than the entry says, and then looks at one more before it is stopped.
size_t fatweld_rt_find_descriptors(Mapper *mapper, Range root, Offsets *offsets) {
    size_t size = range_size(root);
    Probe probe = {.meet = list_descriptor,
                   .range = range_at(fatweld_rt_zeroed(2 * size + sizeof(max_align_t)), size),
                   .offsets = offsets,
                   .real = root,
                   .element_size = size};
    run_on_range(&probe, mapper);
    free(probe.range.begin);
    if (probe.unseen) {
        probe.element_size = size_with_padding(&probe);
        stop_if_more_is_allocated(&probe);
    }
    return probe.element_size;
}

static bool list_entry(Probe *probe, const MapEntry *entry) {
    Item item = {*entry, .number = -1};
    item.entry.type &= ~(int64_t)(MAP_PARAMETER | MAP_RETURN);
    list_add(probe->items, item);
    probe->span = 1;
    return true;
}

Items fatweld_rt_expand_mappers(const Items *items) {
    Items expanded = {0};
    list_each (item, items) {
        Item kept = {fatweld_rt_entry_in_given_form(item), .number = item->number};
        if (item->has_users_mapper) {
            run(&(Probe){.meet = list_entry, .items = &expanded}, &kept.entry);
            // What is left of the entry gives the kernel its argument.
            kept.entry.type &= MAP_PARAMETER | MAP_RETURN | MAP_POINTER_AND_OBJECT;
            if (!(kept.entry.type & (MAP_PARAMETER | MAP_RETURN)))
                continue;
            kept.entry.type |= MAP_MEMBER_OF | MAP_IMPLICIT;
            kept.entry.mapper = NULL;
            kept.is_lookup = kept.has_users_mapper = true;
        }
        list_add(&expanded, kept);
    }
    return expanded;
}
