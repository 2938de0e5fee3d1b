// Lays out the worker's report on an image's variables, for the runtime (abi/variables.h).
#include "link/openmp_variables.h"

#include "abi/device_link.h"
#include "link/image_list.h"

static void add_variable(TableLayout *list, uint64_t at, const HostVariable *given) {
    const VariableFact *fact = &given->fact;
    LinkedVariable variable = {.storage_size = given->storage_size,
                               .offset = fact->offset,
                               .size = fact->size,
                               .flags = fact->flags};
    buffer_overwrite(&list->bytes, at, &variable, sizeof variable);
    image_list_add_string(list, at + offsetof(LinkedVariable, name), given->name);
    image_list_point(list, at + offsetof(LinkedVariable, storage), POINTER_TO_OPTIONAL,
                     fact->symbol, 0);
    if (*fact->type && (fact->flags & VARIABLE_HAS_PARTS))
        image_list_point(list, at + offsetof(LinkedVariable, type), POINTER_TO_OPTIONAL, fact->type,
                         0);
}

static void add_kernel(TableLayout *list, uint64_t at, const KernelUses *given) {
    KernelVariables kernel = {.may_allocate = given->may_allocate,
                              .starts_threads = given->starts_threads};
    buffer_overwrite(&list->bytes, at, &kernel, sizeof kernel);
    image_list_point(list, at + offsetof(KernelVariables, kernel), POINTER_TO_REQUIRED,
                     arena_printf(list->bytes.arena, ".%s.region_id", given->name), 0);
    uint64_t uses = image_list_add_array(list, at + offsetof(KernelVariables, uses),
                                         given->uses.count, sizeof(VariableUse));
    buffer_overwrite(&list->bytes, uses, given->uses.items,
                     given->uses.count * sizeof(VariableUse));
}

void openmp_variables_add(TableLayout *list, uint64_t at, const DeviceResult *result) {
    uint64_t variables = image_list_add_array(list, at + offsetof(LinkedVariables, variables),
                                              result->host_variables.count, sizeof(LinkedVariable)),
             kernels = image_list_add_array(list, at + offsetof(LinkedVariables, kernels),
                                            result->kernel_uses.count, sizeof(KernelVariables));
    for (size_t i = 0; i < result->host_variables.count; i++)
        add_variable(list, variables + i * sizeof(LinkedVariable),
                     &result->host_variables.items[i]);
    for (size_t i = 0; i < result->kernel_uses.count; i++)
        add_kernel(list, kernels + i * sizeof(KernelVariables), &result->kernel_uses.items[i]);
}
