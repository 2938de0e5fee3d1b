// Gives the host what a kernel has allocated, deallocated or pointed elsewhere, in its variables.
//
// A map never brings a descriptor back. So before the launch, a survey lists the *parts* that the
// variables lead to, and reads the device's descriptors in those that may be written. Afterwards it
// reads them again. One that has changed leads to nothing, to a part, or to a block on the device's
// heap. Such a block is copied to a new allocation on the host, and becomes a part itself.
//
// The kernel must not free what the host has sent, and is given a list of that.
#include "runtime/kernels/variables.h"

#include "runtime/maps/lists.h"
#include "runtime/maps/roots.h"

typedef struct {
    Node on_host, on_device;
    const DerivedType *type; // if it holds descriptors
    Binding *binding;
    char *before; // the device's bytes, if it may be written
} Part;

// What a descriptor led to before the launch.
typedef struct {
    char *on_device, *on_host;
} Loan;

typedef struct {
    Range place;
    Binding *binding;
    Descriptor *descriptor; // as the kernel left it
    bool is_in_new_part;
} Change;

typedef LIST(char *) Addresses;
typedef LIST(Range) Places;

struct Survey {
    int device;
    VariableTable *table;
    LIST(Part *) parts;
    Tree on_host, on_device;
    LIST(Loan) loans; // in order
    LIST(Change) changes;
    Addresses taken; // loans that an allocatable has after its change
    uint64_t *lent;  // the device's list
    bool can_run_errands;
};

Survey *fatweld_rt_start_survey(int device, VariableTable *table) {
    Survey *survey = fatweld_rt_zeroed(sizeof *survey);
    *survey = (Survey){device, .table = table};
    return survey;
}

static void list_descriptors(Places *places, char *object, const DerivedType *type) {
    each_component (component, type) {
        char *place = object + component->offset;
        const DerivedType *inner = component->type;
        if (component->genre == GENRE_ALLOCATABLE || component->genre == GENRE_POINTER)
            list_add(places, range_at(place, component_descriptor_size(component)));
        else if (component->genre == GENRE_DATA && inner && fatweld_rt_type_has_parts(inner))
            for (int64_t left = component_count(component); left > 0; left--, place += inner->size)
                list_descriptors(places, place, inner);
    }
}

static Places descriptors_in(const Part *part) {
    Places places = {0};
    Range range = part->on_host.range;
    for (char *object = range.begin; part->type && object + part->type->size <= range.end;
         object += part->type->size)
        list_descriptors(&places, object, part->type);
    return places;
}

static Part *add_part(Survey *survey, Binding *binding, Range range, char *on_device,
                      const DerivedType *type) {
    Part *part = fatweld_rt_zeroed(sizeof *part);
    *part = (Part){.on_host.range = range,
                   .on_device.range = range_at(on_device, range_size(range)),
                   .type = type && fatweld_rt_type_has_parts(type) ? type : NULL,
                   .binding = binding};
    list_add(&survey->parts, part);
    fatweld_rt_tree_add(&survey->on_host, &part->on_host);
    if (!tree_overlap(&survey->on_device, part->on_device.range))
        fatweld_rt_tree_add(&survey->on_device, &part->on_device);
    return part;
}

// What a pointer leads to may be written under another name.
static void follow(Survey *survey, const Part *from, Range place, uint8_t attribute) {
    Binding *binding = from->binding;
    const Descriptor *descriptor = (const Descriptor *)place.begin;
    if (!descriptor->data || !is_descriptor(descriptor, range_size(place)) ||
        descriptor->attribute != attribute)
        return;
    Range range = descriptor_span(descriptor);
    const Part *known = tree_overlap(&survey->on_host, range);
    binding->comes_back |= attribute == FORTRAN_POINTER;
    if (known)
        known->binding->comes_back = true;
    if (known || range_is_empty(range))
        return;
    char *on_device = binding->data_on_device ? binding->data_on_device
                                              : fatweld_rt_mapped_address(survey->device, range);
    if (on_device)
        add_part(survey, binding, range, on_device,
                 descriptor_is_contiguous(descriptor) ? descriptor_type(descriptor) : NULL);
}

static char *read_part(const Survey *survey, const Part *part) {
    size_t size = range_size(part->on_host.range);
    char *bytes = fatweld_rt_resize(NULL, size);
    fatweld_rt_read_device(survey->device, bytes, part->on_device.range.begin, size);
    return bytes;
}

static const Descriptor *descriptor_in(const char *bytes, const Part *part, Range place) {
    return (const Descriptor *)(bytes + (place.begin - part->on_host.range.begin));
}

static void follow_all(Survey *survey, Part *part, uint8_t attribute) {
    Places places = descriptors_in(part);
    list_each (place, &places)
        follow(survey, part, *place, attribute);
    if (places.count && part->binding->is_written && !part->before) {
        part->before = read_part(survey, part);
        list_each (place, &places)
            if (((const Descriptor *)place->begin)->data)
                list_add(&survey->loans, (Loan){descriptor_in(part->before, part, *place)->data,
                                                ((const Descriptor *)place->begin)->data});
    }
    free(places.items);
}

// Orders items by the address that each starts with.
static int compare_addresses(const void *left, const void *right) {
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    return (a > b) - (a < b);
}

// Allocatables come before any pointer, which may lead to only a piece of one.
void fatweld_rt_survey(Survey *survey, Binding *bindings, size_t count) {
    for (Binding *binding = bindings; binding < bindings + count; binding++)
        if (binding->is_surveyed && !range_is_empty(binding->range))
            add_part(survey, binding, binding->range, binding->on_device, binding->type);
    for (size_t next = 0, pointing = 0; pointing < survey->parts.count;)
        if (next < survey->parts.count)
            follow_all(survey, survey->parts.items[next++], FORTRAN_ALLOCATABLE);
        else
            follow_all(survey, survey->parts.items[pointing++], FORTRAN_POINTER);
    if (survey->loans.count)
        qsort(survey->loans.items, survey->loans.count, sizeof(Loan), compare_addresses);
}

void fatweld_rt_note_write(Survey *survey, Range range) {
    for (Part *part; (part = tree_overlap(&survey->on_host, range));
         range.begin = part->on_host.range.end)
        part->binding->comes_back = true;
}

static void tell_of_lent(const Survey *survey, size_t count) {
    VariableTable table = {.lent = survey->lent, .lent_count = count};
    fatweld_rt_write_device(survey->device, (void *)&survey->table->lent, (void *)&table.lent,
                            sizeof table.lent + sizeof table.lent_count);
}

void fatweld_rt_lend(Survey *survey) {
    LIST(uint64_t) lent = {0};
    survey->can_run_errands = true;
    list_each (loan, &survey->loans)
        list_add(&lent, (uintptr_t)loan->on_device);
    if (lent.count) {
        size_t size = lent.count * sizeof *lent.items;
        survey->lent = fatweld_rt_device_memory(survey->device, size, "a list of allocations");
        fatweld_rt_write_device(survey->device, survey->lent, lent.items, size);
        tell_of_lent(survey, lent.count);
    }
    free(lent.items);
}

static void add_change(Survey *survey, const Part *part, Range place, const Descriptor *now) {
    Descriptor *copy = memcpy(fatweld_rt_resize(NULL, range_size(place)), now, range_size(place));
    list_add(&survey->changes,
             (Change){place, part->binding, copy, .is_in_new_part = !part->before});
}

static void compare_part(Survey *survey, const Part *part) {
    char *after = read_part(survey, part);
    Places places = descriptors_in(part);
    list_each (place, &places) {
        const Descriptor *old = descriptor_in(part->before, part, *place),
                         *now = descriptor_in(after, part, *place);
        // The maps give some pointers a device address only while a kernel runs.
        bool was_sent_late = old->attribute == FORTRAN_POINTER && now->data && old->data &&
                             old->data == ((const Descriptor *)place->begin)->data;
        size_t skipped = was_sent_late ? sizeof now->data : 0;
        if ((old->data || now->data) &&
            memcmp((const char *)old + skipped, (const char *)now + skipped,
                   range_size(*place) - skipped) != 0)
            add_change(survey, part, *place, now);
    }
    free(places.items);
    free(after);
}

// The kernel gets none of its arguments, and touches none.
static void run_errand(const Survey *survey, Errand errand, const Launch *launch,
                       Launcher *launcher) {
    KernelArguments *arguments = launch->arguments;
    MapList given = {LIST_ARGUMENTS(*arguments)}, empty = fatweld_rt_new_list((size_t)given.count);
    for (int32_t i = 0; i < given.count; i++)
        append_entry(&empty, (MapEntry){.type = MAP_LITERAL | (given.types[i] & MAP_PARAMETER)});
    uint64_t trip_count = arguments->trip_count;
    arguments->trip_count = trip_count != 0;
    kernel_set_list(arguments, &empty);
    fatweld_rt_write_device(survey->device, &survey->table->errand, &errand, sizeof errand);
    if (launcher(launch) != 0)
        fatweld_rt_stop("cannot fetch what a kernel has allocated on device %d", survey->device);
    fatweld_rt_write_device(survey->device, &survey->table->errand, &(Errand){0}, sizeof errand);
    kernel_set_list(arguments, &given);
    arguments->trip_count = trip_count;
    free((void *)empty.bases);
}

static _Noreturn void stop_at(const Binding *binding, const char *deed) {
    fatweld_rt_stop("a kernel %s, in %s; do that on the host, or make the variable declare target",
                    deed, binding->variable->name);
}

static void check_type(const Change *change) {
    Segment segment;
    const DerivedType *type = descriptor_type(change->descriptor);
    if (type && !fatweld_rt_find_segment(type, &segment))
        stop_at(change->binding, "made an object of a type that the host's code lacks");
}

static void fetch_allocation(Survey *survey, Change change, const Launch *launch,
                             Launcher *launcher) {
    Descriptor *descriptor = change.descriptor;
    Range on_heap = descriptor_span(descriptor);
    size_t size = range_size(on_heap);
    char *staged =
        fatweld_rt_device_memory(survey->device, size + !size, change.binding->variable->name);
    run_errand(survey, (Errand){staged, on_heap.begin, .size = size}, launch, launcher);
    descriptor->data = fatweld_rt_resize(NULL, size + !size);
    if (size)
        fatweld_rt_read_device(survey->device, descriptor->data, staged, size);
    TABLE_FUNCTION(omp_target_free)(staged, survey->device);
    if (!size)
        return;
    Part *part = add_part(survey, change.binding, range_at(descriptor->data, size), on_heap.begin,
                          descriptor_type(descriptor));
    Places places = descriptors_in(part);
    list_each (place, &places)
        if (((const Descriptor *)place->begin)->data)
            add_change(survey, part, *place, (const Descriptor *)place->begin);
    free(places.items);
}

// An allocatable may have taken over the data of another, or kept its own with new bounds.
static bool find_lent(Survey *survey, Descriptor *descriptor) {
    const Loan *loan = survey->loans.count
                           ? bsearch((void *)&descriptor->data, survey->loans.items,
                                     survey->loans.count, sizeof *loan, compare_addresses)
                           : NULL;
    if (!loan)
        return false;
    descriptor->data = loan->on_host;
    list_add(&survey->taken, loan->on_host);
    return true;
}

static void find_target(Survey *survey, const Change *change) {
    Descriptor *descriptor = change->descriptor;
    Range range = descriptor_span(descriptor);
    Node *node = tree_overlap(&survey->on_device, range);
    if (!descriptor->data || range_is_empty(range))
        return;
    if (!node || !range_contains(node->range, range))
        stop_at(change->binding, "left a pointer at memory that no such variable holds");
    const Part *part = (const Part *)((char *)node - offsetof(Part, on_device));
    descriptor->data = part->on_host.range.begin + (descriptor->data - node->range.begin);
}

void fatweld_rt_find_changes(Survey *survey, const Launch *launch, Launcher *launcher) {
    list_each (part, &survey->parts)
        if ((*part)->before)
            compare_part(survey, *part);
    for (size_t i = 0; i < survey->changes.count; i++) {
        Change change = survey->changes.items[i];
        if (change.binding->was_present && change.descriptor->attribute == FORTRAN_ALLOCATABLE)
            stop_at(change.binding, "allocated or deallocated what the program has mapped");
        if (!change.descriptor->data || change.descriptor->attribute != FORTRAN_ALLOCATABLE ||
            find_lent(survey, change.descriptor))
            continue;
        if (!survey->can_run_errands)
            stop_at(change.binding, "moved an allocation from another variable");
        check_type(&change);
        fetch_allocation(survey, change, launch, launcher);
    }
    list_each (change, &survey->changes)
        if (change->descriptor->attribute == FORTRAN_POINTER && !change->binding->was_present)
            find_target(survey, change);
    if (survey->lent) {
        tell_of_lent(survey, 0);
        TABLE_FUNCTION(omp_target_free)(survey->lent, survey->device);
    }
}

// A descriptor that has changed may lie in an allocation that is to go, so those go last.
void fatweld_rt_apply_changes(Survey *survey) {
    Addresses dropped = {0};
    list_each (change, &survey->changes) {
        const Descriptor *old = (const Descriptor *)change->place.begin;
        if (old->data && old->attribute == FORTRAN_ALLOCATABLE && !change->is_in_new_part)
            list_add(&dropped, old->data);
        if (!change->binding->was_present)
            memcpy(change->place.begin, change->descriptor, range_size(change->place));
        free(change->descriptor);
    }
    if (survey->taken.count)
        qsort((void *)survey->taken.items, survey->taken.count, sizeof(char *), compare_addresses);
    list_each (data, &dropped)
        if (!survey->taken.count || !bsearch((void *)data, (void *)survey->taken.items,
                                             survey->taken.count, sizeof *data, compare_addresses))
            free(*data);
    list_each (part, &survey->parts) {
        free((*part)->before);
        free(*part);
    }
    free((void *)dropped.items);
    free((void *)survey->parts.items);
    free((void *)survey->taken.items);
    free(survey->loans.items);
    free(survey->changes.items);
    free(survey);
}
