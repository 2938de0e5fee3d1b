// Lays out the worker's report on an image's variables, for the runtime (abi/variables.h).
#include "link/openmp_variables.h"

#include "abi/device_link.h"

// The fields of the two kinds of report (device/protocol.h).
enum {
    FIELD_NAME,
    FIELD_SYMBOL,
    FIELD_TYPE,
    FIELD_STORAGE_SIZE,
    FIELD_OFFSET,
    FIELD_SIZE,
    FIELD_FLAGS,
    VARIABLE_FIELD_COUNT,
};

enum {
    FIELD_KERNEL,
    FIELD_MAY_ALLOCATE,
    FIELD_STARTS_THREADS,
    FIRST_USE_FIELD,
};

static void point(TableLayout *list, uint64_t at, PointerKind kind, const char *symbol,
                  uint64_t addend) {
    vec_push(list->bytes.arena, &list->pointers, (TablePointer){at, kind, symbol, addend});
}

// Fills in a TABLE_ARRAY, and returns the offset of its zeroed items.
static uint64_t add_array(TableLayout *list, uint64_t at, uint64_t count, size_t item_size) {
    uint64_t items = buffer_add_zeros(&list->bytes, count * item_size);
    point(list, at, POINTER_TO_OWN, LINKED_IMAGES_SYMBOL, items);
    buffer_overwrite(&list->bytes, at + sizeof(void *), &count, sizeof count);
    return items;
}

static uint64_t number_in(const Strings *fields, size_t number) {
    return strtoull(fields->items[number], NULL, 10);
}

static void add_variable(TableLayout *list, uint64_t at, const Strings *fields) {
    LinkedVariable variable = {.storage_size = number_in(fields, FIELD_STORAGE_SIZE),
                               .offset = number_in(fields, FIELD_OFFSET),
                               .size = number_in(fields, FIELD_SIZE),
                               .flags = number_in(fields, FIELD_FLAGS)};
    buffer_overwrite(&list->bytes, at, &variable, sizeof variable);
    point(list, at + offsetof(LinkedVariable, name), POINTER_TO_OWN, LINKED_IMAGES_SYMBOL,
          buffer_add_c_string(&list->bytes, fields->items[FIELD_NAME]));
    buffer_add_zeros(&list->bytes, -list->bytes.size % sizeof(void *));
    point(list, at + offsetof(LinkedVariable, storage), POINTER_TO_OPTIONAL,
          fields->items[FIELD_SYMBOL], 0);
    if (variable.flags & VARIABLE_HAS_PARTS)
        point(list, at + offsetof(LinkedVariable, type), POINTER_TO_OPTIONAL,
              fields->items[FIELD_TYPE], 0);
}

static void add_kernel(TableLayout *list, uint64_t at, const Strings *fields) {
    KernelVariables kernel = {.may_allocate = number_in(fields, FIELD_MAY_ALLOCATE),
                              .starts_threads = number_in(fields, FIELD_STARTS_THREADS)};
    buffer_overwrite(&list->bytes, at, &kernel, sizeof kernel);
    point(list, at + offsetof(KernelVariables, kernel), POINTER_TO_REQUIRED,
          arena_printf(list->bytes.arena, ".%s.region_id", fields->items[FIELD_KERNEL]), 0);
    uint64_t use = add_array(list, at + offsetof(KernelVariables, uses),
                             (fields->count - FIRST_USE_FIELD) / 2, sizeof(VariableUse));
    for (size_t i = FIRST_USE_FIELD; i + 1 < fields->count; i += 2, use += sizeof(VariableUse))
        buffer_overwrite(
            &list->bytes, use,
            &(VariableUse){(uint32_t)number_in(fields, i), (uint32_t)number_in(fields, i + 1)},
            sizeof(VariableUse));
}

void openmp_variables_add(TableLayout *list, uint64_t at, const DeviceResult *result) {
    Arena *arena = list->bytes.arena;
    uint64_t variable = add_array(list, at + offsetof(LinkedVariables, variables),
                                  result->host_variables.count, sizeof(LinkedVariable)),
             kernel = add_array(list, at + offsetof(LinkedVariables, kernels),
                                result->kernel_variables.count, sizeof(KernelVariables));
    vec_each (text, &result->host_variables) {
        Strings fields = strings_split(arena, *text, ";");
        if (fields.count == VARIABLE_FIELD_COUNT)
            add_variable(list, variable, &fields);
        variable += sizeof(LinkedVariable);
    }
    vec_each (text, &result->kernel_variables) {
        Strings fields = strings_split(arena, *text, ";");
        if (fields.count > FIRST_USE_FIELD)
            add_kernel(list, kernel, &fields);
        kernel += sizeof(KernelVariables);
    }
}
