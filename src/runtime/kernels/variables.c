// The steps round a launch whose kernel reaches the host's variables.
//
// A variable gets to the device in one of two ways. If nothing else in the launch can lead to it,
// it has a mirror (mirrors.c), and costs a copy only when it has changed. Otherwise it is mapped,
// as by a `target data` round the construct, so that all names for it share one copy. That is the
// way of whatever the program has mapped itself, of what the construct names, of targets and
// pointers, and of objects with parts.
//
// The image has one table of addresses, so such kernels run one at a time on each device.
#include "runtime/kernels/variables.h"

#include "runtime/maps/roots.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

// A descriptor is mapped and walked as the only component of a made-up type.
typedef struct {
    Mirror storage; // the first member of a block has it for all
    Mirror data;
    DerivedType holder;
    Component component;
} Kept;

struct DeviceVariables {
    pthread_mutex_t lock;
    VariableTable *table; // a device address
    LIST(VariablePlace) places;
    char **addresses, **sent_addresses;
    Kept *kept;
};

typedef struct {
    int device;
    const LinkedVariables *linked;
    DeviceVariables *state;
    MapList list; // the construct's own
} Step;

static DeviceVariables *state_of(LoadedImage *image) {
    static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&making);
    if (!image->variables) {
        size_t count = image->image->variables.variables.count;
        DeviceVariables *state = image->variables = fatweld_rt_zeroed(sizeof *state);
        *state =
            (DeviceVariables){PTHREAD_MUTEX_INITIALIZER,
                              .addresses = (char **)fatweld_rt_zeroed(count * sizeof(char *)),
                              .sent_addresses = (char **)fatweld_rt_zeroed(count * sizeof(char *)),
                              .kept = fatweld_rt_zeroed(count * sizeof(Kept))};
        VariableTable table;
        fatweld_rt_read_device(image->device, (void *)&state->table,
                               (void *)&image->record->variables, sizeof(void *));
        fatweld_rt_read_device(image->device, &table, state->table, sizeof table);
        list_reserve(&state->places, table.place_count);
        state->places.count = table.place_count;
        if (table.place_count)
            fatweld_rt_read_device(image->device, state->places.items, table.places,
                                   table.place_count * sizeof(VariablePlace));
    }
    pthread_mutex_unlock(&making);
    return image->variables;
}

void fatweld_rt_free_variables(LoadedImage *image) {
    DeviceVariables *state = image->variables;
    if (!state)
        return;
    for (size_t i = 0; i < image->image->variables.variables.count; i++) {
        fatweld_rt_free_mirror(image->device, &state->kept[i].storage);
        fatweld_rt_free_mirror(image->device, &state->kept[i].data);
    }
    free(state->places.items);
    free((void *)state->addresses);
    free((void *)state->sent_addresses);
    free(state->kept);
    free(state);
}

static void send_addresses(const Step *step) {
    DeviceVariables *state = step->state;
    size_t size = step->linked->variables.count * sizeof(char *);
    if (memcmp((void *)state->addresses, (void *)state->sent_addresses, size) == 0)
        return;
    list_each (place, &state->places) {
        char *address = state->addresses[place->variable] + place->offset;
        if (state->addresses[place->variable] != state->sent_addresses[place->variable])
            fatweld_rt_write_device(step->device, (void *)place->word, (void *)&address,
                                    sizeof address);
    }
    memcpy((void *)state->sent_addresses, (void *)state->addresses, size);
    fatweld_rt_write_device(step->device, (void *)state->table->addresses, (void *)state->addresses,
                            size);
}

static bool is_called_by_other_files(void) {
    return fatweld_rt_table.openmp_pins.count && (fatweld_rt_table.flags & TABLE_HAS_CPU_IMAGE) &&
           fatweld_rt_linked_images.registration.image_count == 1;
}

static void point_at_host(const Step *step) {
    table_each (variable, step->linked->variables)
        step->state->addresses[variable - step->linked->variables.items] =
            variable->storage + variable->offset;
    send_addresses(step);
}

void fatweld_rt_prepare_variables(void) {
    if (!is_called_by_other_files() || !fatweld_rt_linked_images.images->variables.variables.count)
        return;
    for (int device = 0; device < TABLE_FUNCTION(omp_get_num_devices)(); device++) {
        LoadedImage *image = fatweld_rt_image_on(device);
        if (image)
            point_at_host(&(Step){device, &image->image->variables, .state = state_of(image)});
    }
}

static Kept *kept_of(const Step *step, const LinkedVariable *variable) {
    return &step->state->kept[variable - step->linked->variables.items];
}

static Mirror *storage_of(const Step *step, const LinkedVariable *variable) {
    while (variable->offset)
        variable--;
    return &kept_of(step, variable)->storage;
}

static const DerivedType *holder_type(Kept *kept, Range range) {
    size_t rest = range_size(range) - sizeof(Descriptor);
    const Descriptor *descriptor = (const Descriptor *)range.begin;
    kept->component =
        (Component){.genre = GENRE_ALLOCATABLE,
                    .kind = rest % sizeof(Dimension) != FORTRAN_ADDENDUM_SIZE,
                    .rank = (uint8_t)(rest / sizeof(Dimension)),
                    .type = descriptor->data && is_descriptor(descriptor, range_size(range))
                                ? descriptor_type(descriptor)
                                : NULL};
    kept->holder = (DerivedType){
        .size = range_size(range), .components = &kept->component, .component_count = 1};
    return &kept->holder;
}

static bool takes_memory(const MapList *list, int32_t i) {
    return !(list->types[i] & (MAP_LITERAL | MAP_PRIVATE));
}

static bool is_named(const Step *step, Range range) {
    for (int32_t i = 0; i < step->list.count; i++) {
        Range entry = range_at(step->list.begins[i], (size_t)step->list.sizes[i]);
        if (takes_memory(&step->list, i) && !range_is_empty(range_common(entry, range)))
            return true;
    }
    return false;
}

static bool can_have_mirror(const Step *step, const Binding *binding) {
    if (binding->was_present || is_named(step, binding->range) ||
        (binding->variable->flags & (VARIABLE_HAS_PARTS | VARIABLE_IS_TARGET)))
        return false;
    if (!binding->type)
        return true;
    const Descriptor *descriptor = (const Descriptor *)binding->range.begin;
    if (descriptor->attribute != FORTRAN_ALLOCATABLE)
        return false;
    const DerivedType *type = binding->type->components->type;
    Range data = descriptor_span(descriptor);
    return !(type && fatweld_rt_type_has_parts(type)) && !is_named(step, data) &&
           !fatweld_rt_mapped_byte(step->device, data);
}

// An array of which the program has mapped a section is reached through that, as in a region.
static Binding choose_way(const Step *step, const VariableUse *use) {
    const LinkedVariable *variable = &step->linked->variables.items[use->variable];
    if (!variable->storage || (!variable->type && (variable->flags & VARIABLE_HAS_PARTS)))
        fatweld_rt_stop("a kernel uses %s, but the host has no symbol for %s; export it from the "
                        "library that defines it",
                        variable->name, variable->storage ? "its type" : "it");
    Binding binding = {variable, range_at(variable->storage + variable->offset, variable->size),
                       variable->type, .is_written = use->is_written};
    char *present = fatweld_rt_mapped_byte(step->device, binding.range);
    binding.was_present = present;
    binding.comes_back = use->is_written || present || (variable->flags & VARIABLE_IS_TARGET);
    if (variable->flags & VARIABLE_IS_DESCRIPTOR)
        binding.type = holder_type(kept_of(step, variable), binding.range);
    if (present && (variable->flags & VARIABLE_IS_DECLARED))
        binding.type = NULL;
    if (!can_have_mirror(step, &binding))
        binding.mapped = present && !binding.type ? range_at(present, 1) : binding.range;
    if (present && !binding.type && fatweld_rt_mapped_address(step->device, binding.range))
        binding.mapped = binding.range;
    return binding;
}

static void send_mirrored(const Step *step, Binding *binding) {
    const LinkedVariable *variable = binding->variable;
    Mirror *storage = storage_of(step, variable), *data = &kept_of(step, variable)->data;
    fatweld_rt_size_mirror(step->device, storage, variable->storage, variable->storage_size,
                           variable->name);
    binding->on_device = storage->on_device + variable->offset;
    if (!binding->type) {
        fatweld_rt_send_mirror(step->device, storage, variable->offset, binding->range);
        return;
    }
    DescriptorRoom copy = {0};
    memcpy(&copy, binding->range.begin, variable->size);
    Range range = descriptor_span(&copy.descriptor);
    fatweld_rt_size_mirror(step->device, data, range.begin, range_size(range), variable->name);
    fatweld_rt_send_mirror(step->device, data, 0, range);
    binding->data_on_device = data->on_device;
    copy.descriptor.data = data->size ? data->on_device : copy.descriptor.data;
    fatweld_rt_send_mirror(step->device, storage, variable->offset,
                           range_at(&copy, variable->size));
}

// A descriptor comes back only into the snapshot. A change to it is for allocations.c.
static void fetch_mirrored(const Step *step, const Binding *binding) {
    const LinkedVariable *variable = binding->variable;
    DescriptorRoom ignored;
    fatweld_rt_fetch_mirror(step->device, storage_of(step, variable), variable->offset,
                            binding->type ? range_at(&ignored, variable->size) : binding->range);
    if (binding->type)
        fatweld_rt_fetch_mirror(step->device, &kept_of(step, variable)->data, 0,
                                descriptor_span((const Descriptor *)binding->range.begin));
}

static void find_mapped(const Step *step, Binding *binding) {
    char *address = fatweld_rt_mapped_address(step->device, binding->mapped);
    bool is_whole = address && range_equals(binding->mapped, binding->range);
    if (!is_whole && binding->was_present &&
        (binding->type || (binding->variable->flags & VARIABLE_IS_COMPOUND)))
        fatweld_rt_stop("a kernel uses %s, of which only a part is mapped to device %d; map all of "
                        "it, or none",
                        binding->variable->name, step->device);
    // With unified memory, a map leaves no trace.
    binding->on_device =
        address ? address - (binding->mapped.begin - binding->range.begin) : binding->range.begin;
}

static void map_all(const Step *step, const Launch *launch, const Binding *bindings, size_t count,
                    bool is_entry) {
    LIST(MapRoot) roots = {0};
    for (const Binding *binding = bindings; binding < bindings + count; binding++) {
        bool comes_back = binding->comes_back && range_equals(binding->mapped, binding->range);
        if (!range_is_empty(binding->mapped))
            list_add(&roots, (MapRoot){binding->mapped, binding->type,
                                       MAP_TO | (comes_back ? MAP_FROM : 0)});
    }
    if (roots.count)
        fatweld_rt_map_roots(launch->place, step->device, roots.items, roots.count, is_entry);
    free(roots.items);
}

// Our map outlasts the construct's, so it must bring back what that one would have.
static Survey *survey_all(const Step *step, const KernelVariables *kernel, Binding *bindings) {
    Survey *survey = fatweld_rt_start_survey(step->device, step->state->table);
    for (Binding *binding = bindings; binding < bindings + kernel->uses.count; binding++)
        binding->is_surveyed = !binding->was_present || !binding->type || kernel->may_allocate;
    fatweld_rt_survey(survey, bindings, kernel->uses.count);
    for (int32_t i = 0; i < step->list.count; i++)
        if (takes_memory(&step->list, i) && (step->list.types[i] & MAP_FROM))
            fatweld_rt_note_write(survey,
                                  range_at(step->list.begins[i], (size_t)step->list.sizes[i]));
    if (kernel->may_allocate)
        fatweld_rt_lend(survey);
    return survey;
}

// A device has one copy for all its threads, and the symbol leads to that of the host's first.
static void check_threadprivate(const Binding *binding, bool has_threads) {
    if (!(binding->variable->flags & VARIABLE_IS_THREADPRIVATE))
        return;
    if (has_threads && binding->is_written)
        fatweld_rt_stop("%s is threadprivate, and a parallel kernel may write it; a device has no "
                        "copy for each thread, so pass it as an argument",
                        binding->variable->name);
    if (syscall(SYS_gettid) != getpid())
        fatweld_rt_stop("%s is threadprivate, so only the program's first thread may launch a "
                        "kernel that uses it",
                        binding->variable->name);
}

static int run(const Step *step, const KernelVariables *kernel, const Launch *launch,
               Launcher *launcher) {
    size_t count = kernel->uses.count;
    Binding *bindings = fatweld_rt_zeroed(count * sizeof *bindings);
    bool has_threads = kernel->starts_threads || launch->teams == 0 || launch->teams > 1;
    for (size_t i = 0; i < count; i++) {
        bindings[i] = choose_way(step, &kernel->uses.items[i]);
        check_threadprivate(&bindings[i], has_threads);
    }
    map_all(step, launch, bindings, count, true);
    for (size_t i = 0; i < count; i++) {
        (range_is_empty(bindings[i].mapped) ? send_mirrored : find_mapped)(step, &bindings[i]);
        step->state->addresses[kernel->uses.items[i].variable] = bindings[i].on_device;
    }
    send_addresses(step);
    Survey *survey = survey_all(step, kernel, bindings);
    int status = launcher(launch);
    fatweld_rt_find_changes(survey, launch, launcher);
    for (size_t i = 0; i < count; i++)
        if (bindings[i].is_written && range_is_empty(bindings[i].mapped))
            fetch_mirrored(step, &bindings[i]);
    map_all(step, launch, bindings, count, false);
    fatweld_rt_apply_changes(survey);
    free(bindings);
    return status;
}

int fatweld_rt_launch_with_variables(LoadedImage *image, const Launch *launch, Launcher *launcher) {
    const KernelVariables *kernel = NULL;
    if (image)
        table_each (listed, image->image->variables.kernels)
            kernel = listed->kernel == launch->kernel ? listed : kernel;
    if (!kernel)
        return launcher(launch);
    KernelArguments *arguments = launch->arguments;
    Step step = {image->device, &image->image->variables, state_of(image),
                 .list = {LIST_ARGUMENTS(*arguments)}};
    arguments->flags &= ~(uint64_t)KERNEL_NOWAIT; // its task waits instead
    pthread_mutex_lock(&step.state->lock);
    int status = run(&step, kernel, launch, launcher);
    if (is_called_by_other_files())
        point_at_host(&step);
    pthread_mutex_unlock(&step.state->lock);
    return status;
}
