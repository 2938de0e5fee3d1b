// What runs in libomptarget's place, for every file of the process. Each construct is done here as
// far as it is ours, and the rest of its list goes on to libomptarget.
#include "runtime/maps/constructs.h"

#include <stdio.h>

#pragma weak pthread_mutex_lock
#pragma weak pthread_mutex_unlock
#pragma weak stdout

enum {
    DEFAULT_DEVICE = -1,
};

// The list only grows.
static _Atomic(Device *) devices;

static Device *find_device(int number) {
    Device *device = devices;
    while (device && device->number != number)
        device = device->next;
    return device;
}

// Null if the construct runs on the host.
static Device *open_device(int64_t number) {
    if (number == DEFAULT_DEVICE)
        number = TABLE_FUNCTION(omp_get_default_device)();
    Device *first = devices, *device = find_device((int)number);
    if (device || number < 0 || number >= TABLE_FUNCTION(omp_get_num_devices)())
        return device;
    device = fatweld_rt_zeroed(sizeof *device);
    *device = (Device){(int)number, first, .clock = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (atomic_compare_exchange_strong(&devices, &first, device))
        return device;
    free(device);
    return open_device(number);
}

static bool has_any_block(void) {
    for (const Device *device = devices; device; device = device->next)
        if (device->block_count)
            return true;
    return false;
}

static void lock(Device *device, void *place) {
    pthread_mutex_lock(&device->lock);
    device->place = place;
    device->readable = (Readable){0};
}

static void unlock(Device *device) {
    pthread_mutex_unlock(&device->lock);
}

// One construct, on its way through.
typedef struct {
    void *place;
    MapList given, passed;
    Construct construct;
    bool has_ours, has_others;
} Call;

// libomptarget runs a user's mapper itself, unless what that lists may be ours.
static void expand_users_mappers(Construct *construct, bool has_root) {
    bool has_mapper = false, is_needed = has_root;
    list_each (item, &construct->items)
        has_mapper |= item->has_users_mapper;
    if (!has_mapper)
        return;
    Items expanded = fatweld_rt_expand_mappers(&construct->items);
    fatweld_rt_read_items(&expanded);
    list_each (item, &expanded)
        is_needed |= item->number < 0 && block_touching(construct->device, item->range);
    free(is_needed ? construct->items.items : expanded.items);
    construct->items = is_needed ? expanded : construct->items;
}

static void stop_at_strided_update(Construct *construct) {
    list_each (item, &construct->items)
        if ((item->entry.type & MAP_STRIDED) &&
            block_touching(construct->device, range_at(item->entry.base, 1)))
            fatweld_rt_stop("an update with a stride names a component of a mapped Fortran object; "
                            "update a contiguous section of it");
}

static void do_our_part(Call *call, bool has_root) {
    Construct *construct = &call->construct;
    lock(construct->device, call->place);
    if (!fatweld_rt_is_unified(construct->device)) {
        expand_users_mappers(construct, has_root);
        stop_at_strided_update(construct);
        if (construct->step == STEP_EXIT)
            fatweld_rt_exit(construct);
        else if (construct->step == STEP_UPDATE)
            fatweld_rt_update(construct);
        else
            fatweld_rt_enter(construct);
    }
    list_each (item, &construct->items)
        *(item->is_ours ? &call->has_ours : &call->has_others) = true;
    construct->device->running += call->has_ours && construct->step == STEP_KERNEL;
    unlock(construct->device);
}

static bool is_unchanged(const Call *call) {
    const MapList *given = &call->given;
    const Items *items = &call->construct.items;
    if (call->has_ours || items->count != (size_t)given->count)
        return false;
    for (size_t i = 0; i < items->count; i++)
        if (items->items[i].entry.size != given->sizes[i] ||
            (given->mappers && items->items[i].entry.mapper != given->mappers[i]))
            return false;
    return true;
}

static MapList list_for_libomptarget(const Call *call) {
    MapList list = fatweld_rt_new_list(call->construct.items.count);
    list_each (item, &call->construct.items) {
        MapEntry entry = fatweld_rt_entry_in_given_form(item);
        if (item->is_ours)
            entry = (MapEntry){item->on_device, item->on_device, sizeof(void *),
                               MAP_LITERAL | (entry.type & MAP_PARAMETER), .name = entry.name};
        else if (item->is_descriptor && call->has_ours) // its data may be there without it
            entry.type &= ~(int64_t)MAP_PRESENT;
        append_entry(&list, entry);
    }
    list.names = call->given.names ? list.names : NULL;
    return list;
}

// libomptarget would make a second copy of what is ours.
static void stop_if_ours(Device *device, const MapList *list) {
    lock(device, NULL);
    for (int32_t i = 0; i < list->count; i++)
        if (!(list->types[i] & MAP_LITERAL) && block_touching(device, range_at(list->begins[i], 1)))
            fatweld_rt_stop("code from a later compiler maps an object that fatweld keeps on the "
                            "device; link every file of the program with a later fatweld");
    unlock(device);
}

static Call begin_call(void *place, int64_t device, MapStep step, MapList given, uint32_t version) {
    given = fatweld_rt_unswapped(given);
    Call call = {place, given, given, .construct.step = step};
    if (!fatweld_rt_knows_form(&given, version)) {
        if (has_any_block() && open_device(device))
            stop_if_ours(open_device(device), &given);
        return call;
    }
    if (step == STEP_KERNEL && !has_any_block() && !fatweld_rt_may_have_root(&given))
        return call;
    fatweld_rt_add_items(&call.construct.items, &given);
    bool has_root = fatweld_rt_read_items(&call.construct.items);
    if (has_root || step != STEP_KERNEL || has_any_block())
        call.construct.device = open_device(device);
    if (call.construct.device && (has_root || call.construct.device->block_count))
        do_our_part(&call, has_root);
    if (!is_unchanged(&call))
        call.passed = list_for_libomptarget(&call);
    return call;
}

static void end_call(Call *call) {
    Construct *construct = &call->construct;
    Device *device = construct->device;
    if (construct->step == STEP_KERNEL && call->has_ours) {
        device->running--;
        lock(device, call->place);
        fatweld_rt_exit(construct);
        unlock(device);
    } else if (device && (construct->step == STEP_ENTER || construct->step == STEP_EXIT)) {
        lock(device, call->place);
        list_each (item, &construct->items)
            if (!item->is_ours && (!item_is_member(item) || item->descriptor))
                fatweld_rt_note_lent(device, item->range);
        unlock(device);
    }
    if (call->passed.bases != call->given.bases) {
        // use_device_addr and use_device_ptr are answered by changing a base.
        list_each (item, &construct->items)
            if (item->number >= 0 && (item->entry.type & MAP_RETURN))
                call->given.bases[item->number] = call->passed.bases[item - construct->items.items];
        free((void *)call->passed.bases);
    }
    free(construct->items.items);
}

static bool answer_question(int64_t number, MapList list) {
    if (list.count != 1 || list.types[0] != MAP_QUESTION)
        return false;
    Device *device = open_device(number);
    Range range = range_at(list.begins[0], (size_t)list.sizes[0]);
    lock(device, NULL);
    const Block *block = block_touching(device, range);
    if (block)
        list.bases[0] = range_common(range, block->node.range).begin;
    else if (fatweld_rt_find_lent(device, &range) != LENT_NOT)
        list.bases[0] = range.begin;
    unlock(device);
    return true;
}

#define STAND_IN_FOR_DATA(name, step, form)                                                        \
    void fatweld_rt_stand_in_##name(DATA_PARAMETERS form##_PARAMETERS) {                           \
        MapList given = {count, bases, begins, sizes, types, names, mappers};                      \
        if (answer_question(device, given))                                                        \
            return;                                                                                \
        Call call = begin_call(place, device, STEP_##step, given, 0);                              \
        if (call.has_others || !call.has_ours)                                                     \
            REAL(name)(place, device, LIST_ARGUMENTS(call.passed) form##_ARGUMENTS);               \
        end_call(&call);                                                                           \
    }

TABLE_MAP_DATA_FUNCTIONS(STAND_IN_FOR_DATA)

int fatweld_rt_stand_in___tgt_target_kernel(KERNEL_PARAMETERS) {
    MapList given = {LIST_ARGUMENTS(*arguments)};
    Call call = begin_call(place, device, STEP_KERNEL, given, arguments->version);
    kernel_set_list(arguments, &call.passed);
    // Our blocks come back afterwards. A `nowait` kernel has a task of its own, and waits in that.
    if (call.has_ours && arguments->version >= 2)
        arguments->flags &= ~(uint64_t)KERNEL_NOWAIT;
    int result = REAL(__tgt_target_kernel)(place, device, teams, threads, kernel, arguments);
    kernel_set_list(arguments, &given);
    end_call(&call);
    return result;
}

// libomptarget's own does no more: the task has waited for the dependences.
int fatweld_rt_stand_in___tgt_target_kernel_nowait(KERNEL_PARAMETERS NOWAIT_PARAMETERS) {
    (void)waits, (void)wait_list, (void)others, (void)other_list;
    return fatweld_rt_stand_in___tgt_target_kernel(place, device, teams, threads, kernel,
                                                   arguments);
}

static void *our_address(const void *host, int number) {
    Device *device = find_device(number);
    if (!device || !device->block_count)
        return NULL;
    lock(device, NULL);
    const Block *block = block_touching(device, range_at((void *)host, 1));
    void *address = block ? block_address(block, host) : NULL;
    unlock(device);
    return address;
}

int fatweld_rt_stand_in_omp_target_is_present(const void *host, int device) {
    return our_address(host, device) || REAL(omp_target_is_present)(host, device);
}

void *fatweld_rt_stand_in_omp_get_mapped_ptr(const void *host, int device) {
    void *address = our_address(host, device);
    return address ? address : REAL(omp_get_mapped_ptr)(host, device);
}

// Our blocks follow libomptarget's, in the same columns.
void fatweld_rt_stand_in_ompx_dump_mapping_tables(int number) {
    REAL(ompx_dump_mapping_tables)(number);
    for (Device *device = devices; device; device = device->next) {
        lock(device, NULL);
        Range rest = all_memory();
        for (Block *block; (block = block_touching(device, rest));
             rest.begin = block->node.range.end)
            (void)fprintf(stdout, "fatweld device %d info: %18p %18p %-8zu %-11u %-12u %s\n",
                          device->number, (void *)block->node.range.begin, (void *)block->on_device,
                          range_size(block->node.range), block->users, block->holds,
                          block->is_borrowed ? "borrowed" : "owned");
        unlock(device);
    }
}
