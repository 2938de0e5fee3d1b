// Adds variables that no clause names to a kernel's list. They go as labelled entries, since the
// runtime that serves the maps may be another file's.
#include "runtime/maps/lists.h"

#include <inttypes.h>
#include <stdio.h>

#pragma weak snprintf

typedef struct {
    char text[sizeof ";;{DEMR};0;0;;" + LABEL_KEY_DIGITS];
} RootName;

static void add_root(MapList *list, const MapRoot *root, RootName *name) {
    char *address = root->address;
    if (!root->is_descriptor) {
        (void)snprintf(name->text, sizeof name->text, ";;{%c%c%016" PRIxPTR "};0;0;;", LABEL_MAPPER,
                       LABEL_RUNTIME, (uintptr_t)root->type);
        append_entry(list, (MapEntry){address, address, (int64_t)root->size, root->motion,
                                      .name = name->text});
        return;
    }
    const Descriptor *descriptor = root->address;
    (void)snprintf(name->text, sizeof name->text, ";;{%c%c%c%c%016x};0;0;;", LABEL_DESCRIBED,
                   LABEL_EXACT, LABEL_MAPPER, LABEL_RUNTIME, 0);
    append_entry(list, (MapEntry){address, address, (int64_t)descriptor_size(descriptor),
                                  MAP_TO | MAP_ALWAYS, .name = name->text});
    append_entry(list, (MapEntry){address, descriptor->data,
                                  descriptor_count(descriptor) * descriptor->element_size,
                                  root->motion | MAP_POINTER_AND_OBJECT | MAP_MEMBER_OF,
                                  .name = name->text});
}

AddedRoots fatweld_rt_add_roots(KernelArguments *arguments, const MapRoot *roots, size_t count) {
    AddedRoots added = {.given = {LIST_ARGUMENTS(*arguments)}};
    if (!count)
        return added;
    MapList own = fatweld_rt_unswapped(added.given),
            list = fatweld_rt_new_list((size_t)own.count + 2 * count);
    RootName *names = added.names = fatweld_rt_resize(NULL, count * sizeof *names);
    for (int32_t i = 0; i < own.count; i++)
        append_entry(&list, entry_at(&own, i));
    for (size_t i = 0; i < count; i++)
        add_root(&list, &roots[i], &names[i]);
    kernel_set_list(arguments, &list);
    return added;
}

void fatweld_rt_remove_roots(KernelArguments *arguments, const AddedRoots *added) {
    if (!added->names)
        return;
    free((void *)arguments->bases);
    free(added->names);
    kernel_set_list(arguments, &added->given);
}
