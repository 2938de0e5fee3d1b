// Finds what a root leads to, by the component tables of its dynamic types.
//
// An allocatable component can be trusted. A pointer cannot: it may be undefined, lead to memory
// that is gone or used for something else, or close a cycle. So whatever lies behind one is tested
// before it is read, and no range is walked twice. Allocatables are followed before any pointer, so
// that memory which both lead to counts as the allocatable's.
//
// There is no recursion from one allocation to the next, since a chain can be of any length.
#include "runtime/maps/records.h"

typedef struct {
    Device *device;
    Visited *visited;
    bool follows_loose, keeps_to_held;
    Leads sure, unsure;
    Findings found;
} Walk;

static Visit *place_of(const Visited *visited, Range range, const DerivedType *type) {
    for (size_t i = hash_step((uintptr_t)range.begin, range_size(range) << 40);; i++) {
        Visit *visit = &visited->visits[i & (visited->capacity - 1)];
        if (!visit->range.begin ||
            (range_equals(visit->range, range) && (!type || !visit->type || visit->type == type)))
            return visit;
    }
}

Visit *fatweld_rt_find_visit(Visited *visited, Range range, const DerivedType *type) {
    if (2 * visited->count >= visited->capacity) {
        Visited old = *visited;
        visited->capacity = old.capacity ? 4 * old.capacity : 16;
        visited->visits = fatweld_rt_zeroed(visited->capacity * sizeof(Visit));
        for (const Visit *visit = old.visits; visit && visit < old.visits + old.capacity; visit++)
            if (visit->range.begin)
                *place_of(visited, visit->range, visit->type) = *visit;
        free(old.visits);
    }
    Visit *visit = place_of(visited, range, type);
    visited->count += !visit->range.begin;
    visit->range = range;
    visit->type = type ? type : visit->type;
    return visit;
}

// Neighbours share a check, so an array of containers is compared in one stretch.
static void add_check(Checks *checks, Range range) {
    size_t room = checks->bytes.count + sizeof range + range_size(range);
    if (!checks->bytes.items || room > checks->bytes.capacity)
        checks->bytes.items =
            fatweld_rt_resize(checks->bytes.items, checks->bytes.capacity = 2 * room);
    Range *last = (Range *)(checks->bytes.items + checks->last);
    if (checks->bytes.count && checks->bytes.count != checks->first_unsure &&
        last->end == range.begin) {
        last->end = range.end;
    } else {
        checks->last = checks->bytes.count;
        *(Range *)(checks->bytes.items + checks->last) = range;
        checks->bytes.count += sizeof range;
    }
    memcpy(checks->bytes.items + checks->bytes.count, range.begin, range_size(range));
    checks->bytes.count += range_size(range);
}

// It stops at the first difference, and so never reads an allocation that its holder has let go of.
bool fatweld_rt_checks_hold(Device *device, const Checks *checks) {
    for (size_t at = 0; at < checks->bytes.count;) {
        Range range = *(const Range *)(checks->bytes.items + at);
        if ((at >= checks->first_unsure && !fatweld_rt_is_readable(&device->readable, range)) ||
            memcmp(range.begin, checks->bytes.items + at + sizeof range, range_size(range)) != 0)
            return false;
        at += sizeof range + range_size(range);
    }
    return true;
}

bool fatweld_rt_type_has_parts(const DerivedType *type) {
    each_component (component, type)
        if (component->genre == GENRE_ALLOCATABLE || component->genre == GENRE_POINTER ||
            (component->genre == GENRE_DATA && component->type &&
             fatweld_rt_type_has_parts(component->type)))
            return true;
    return false;
}

// A component is declared if flang's own mapper would have come to it.
static void meet(Walk *walk, const Lead *holder, Range place, bool is_declared,
                 size_t declared_size) {
    Descriptor *descriptor = (Descriptor *)place.begin;
    add_check(&walk->found.checks, place);
    list_add(&walk->found.descriptors, place);
    if (!is_descriptor(descriptor, range_size(place)) || !descriptor->data ||
        (descriptor->attribute != FORTRAN_POINTER && descriptor->attribute != FORTRAN_ALLOCATABLE))
        return;
    bool is_pointer = descriptor->attribute == FORTRAN_POINTER;
    Reason reason = is_pointer    ? is_declared ? REASON_POINTED_AT : REASON_GUESSED
                    : is_declared ? REASON_NAMED
                                  : REASON_ADDED;
    Lead lead = {descriptor, is_declared ? declared_size : 0,
                 .reason = holder->reason > reason ? holder->reason : reason};
    if (is_pointer && !is_declared && !walk->follows_loose)
        list_add(&walk->found.loose, lead);
    else if (is_pointer || walk->found.checks.first_unsure != SIZE_MAX)
        list_add(&walk->unsure, lead);
    else
        list_add(&walk->sure, lead);
}

static void search_object(Walk *walk, const Lead *holder, char *object, const DerivedType *type,
                          const char *declared_end) {
    each_component (component, type) {
        char *place = object + component->offset;
        const DerivedType *inner = component->type;
        if (component->genre == GENRE_ALLOCATABLE || component->genre == GENRE_POINTER)
            meet(walk, holder, range_at(place, component_descriptor_size(component)),
                 place < declared_end, inner ? inner->size : 0);
        else if (component->genre == GENRE_DATA && inner && fatweld_rt_type_has_parts(inner))
            for (int64_t left = component_count(component); left > 0; left--, place += inner->size)
                search_object(walk, holder, place, inner, declared_end);
    }
}

static void search_array(Walk *walk, const Lead *lead, const DerivedType *type) {
    const Descriptor *descriptor = lead->descriptor;
    int64_t count = descriptor_count(descriptor);
    for (int64_t number = 0; number < count; number++) {
        char *object = descriptor->data;
        int64_t rest = number;
        for (unsigned i = 0; i < descriptor->rank; rest /= descriptor->dimensions[i++].extent)
            object += rest % descriptor->dimensions[i].extent * descriptor->dimensions[i].stride;
        search_object(walk, lead, object, type, object + lead->declared_size);
    }
}

static bool is_plausible(Walk *walk, const Descriptor *descriptor, Range range) {
    Readable *readable = &walk->device->readable;
    const DerivedType *type = descriptor_type(descriptor);
    if (!fatweld_rt_is_readable(readable, range))
        return false;
    return !type || (fatweld_rt_is_readable(readable, range_at((void *)type, DESCRIPTOR_SIZE)) &&
                     is_descriptor((const char *)type + DESCRIPTOR_COMPONENTS, DESCRIPTOR_SIZE) &&
                     (int64_t)type->size == descriptor->element_size &&
                     (uint64_t)descriptor_count(descriptor) <= range_size(range) / type->size);
}

static void follow(Walk *walk, Lead lead, bool is_sure) {
    const Descriptor *descriptor = lead.descriptor;
    Range range = descriptor_span(descriptor);
    if (range_is_empty(range) || (!is_sure && !is_plausible(walk, descriptor, range)))
        return;
    const DerivedType *type = descriptor_type(descriptor);
    type = type && fatweld_rt_type_has_parts(type) ? type : NULL;
    bool is_contiguous = descriptor_is_contiguous(descriptor);
    bool is_allocation = descriptor->attribute == FORTRAN_ALLOCATABLE;
    if (type || !is_sure || walk->visited->lists_all) {
        Visit *visit = fatweld_rt_find_visit(walk->visited, range, type);
        visit->is_allocation |= is_allocation;
        if (visit->walk == walk->visited->walk)
            return;
        if (walk->keeps_to_held && !fatweld_rt_find_visit(walk->visited, range, NULL)->level) {
            list_add(&walk->found.loose, lead);
            walk->found.has_late_leads = true;
            return;
        }
        fatweld_rt_find_visit(walk->visited, range, type)->walk = walk->visited->walk;
    }
    uint32_t grain = is_contiguous ? (uint32_t)descriptor->element_size : 1;
    list_add(&walk->found.claims,
             (Claim){range, lead.reason, .grain = grain, .is_allocation = is_allocation});
    if (type && !lead.is_shallow)
        search_array(walk, &lead, type);
}

static Walk start_walk(Device *device, Visited *visited, bool follows_loose) {
    visited->walk++;
    return (Walk){device, visited, follows_loose, .found.checks.first_unsure = SIZE_MAX};
}

static Findings finish_walk(Walk *walk) {
    for (size_t i = 0; i < walk->sure.count; i++)
        follow(walk, walk->sure.items[i], true);
    walk->found.checks.first_unsure = walk->found.checks.bytes.count;
    for (size_t i = 0; i < walk->unsure.count; i++)
        follow(walk, walk->unsure.items[i], false);
    free(walk->sure.items);
    free(walk->unsure.items);
    return walk->found;
}

// A mapper does not tell a component's declared type, so only what every ancestor has counts as
// declared.
static size_t size_of_first_ancestor(const DerivedType *type) {
    while (type && type_parent(type))
        type = type_parent(type);
    return type ? type->size : 0;
}

static void search_by_mapper(Walk *walk, const Lead *holder, Range root, Mapper *mapper) {
    Offsets offsets = {0};
    size_t element_size = fatweld_rt_find_descriptors(mapper, root, &offsets);
    for (char *object = root.begin; offsets.count && object < root.end; object += element_size)
        list_each (offset, &offsets) {
            Descriptor *descriptor = (Descriptor *)(object + *offset);
            if (!is_descriptor(descriptor, (size_t)(root.end - (char *)descriptor)))
                continue;
            const DerivedType *type = descriptor->data ? descriptor_type(descriptor) : NULL;
            meet(walk, holder, range_at(descriptor, descriptor_size(descriptor)), true,
                 size_of_first_ancestor(type));
        }
    free(offsets.items);
}

Findings fatweld_rt_walk(Device *device, Visited *visited, Range root, const Shape *shape,
                         bool keeps_to_held) {
    Walk walk = start_walk(device, visited, false);
    walk.keeps_to_held = keeps_to_held;
    const DerivedType *type = shape->type;
    Lead lead = {(Descriptor *)shape->strided, shape->declared_size, .reason = shape->reason};
    fatweld_rt_find_visit(visited, root, type)->walk = visited->walk;
    list_add(&walk.found.claims, (Claim){root, shape->reason, .grain = shape->grain});
    if (!type)
        search_by_mapper(&walk, &lead, root, shape->mapper);
    else if (shape->strided)
        search_array(&walk, &lead, type);
    else
        for (char *object = root.begin; object + type->size <= root.end; object += type->size)
            search_object(&walk, &lead, object, type, object + shape->declared_size);
    return finish_walk(&walk);
}

Findings fatweld_rt_walk_loose(Device *device, Visited *visited, const Leads *leads) {
    Walk walk = start_walk(device, visited, true);
    list_each (lead, leads) {
        list_add(&walk.unsure, *lead);
        list_add(&walk.found.descriptors,
                 range_at(lead->descriptor, descriptor_size(lead->descriptor)));
    }
    return finish_walk(&walk);
}
