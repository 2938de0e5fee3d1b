// Compares the host's binding tables with the symbols of each image. A call mark says that the
// image calls a binding, and a pin says that it has a procedure. A binding is unreachable if it is
// marked and its procedure has no pin within reach. CPU images can reach each other's procedures; a
// GPU image reaches only its own.
#include "typeinfo/device_calls.h"

#include "format/cubin.h"

static bool read_image(Arena *arena, const OffloadImage *image, DeviceCalls *calls, Diag *diag) {
    SCOPED_ARENA(temporary);
    ElfFile elf;
    ElfSymbols symbols;
    if (!elf_read(&temporary, image->image, &elf, diag) ||
        !elf_read_all_symbols(&temporary, &elf, &symbols, diag))
        return false;
    vec_each (symbol, &symbols) {
        const char *procedure = pin_target(arena, symbol->name);
        if (text_starts_with(symbol->name, CALL_MARK_PREFIX))
            map_put(arena, &calls->marks, symbol->name, symbol->name);
        if (!procedure)
            continue;
        vec_push(arena, &calls->pinned, procedure);
        map_put(arena, &calls->is_pinned, procedure, procedure);
    }
    return true;
}

static void read_properties(Arena *arena, const OffloadImage *image, DeviceCalls *calls) {
    Strings marks = strings_split(arena, offload_property(image, CALLS_PROPERTY), " "),
            types = strings_split(arena, offload_property(image, TYPES_PROPERTY), " ");
    calls->is_whole = marks.count != 0;
    vec_each (mark, &marks)
        map_put(arena, &calls->marks, *mark, *mark);
    vec_each (type, &types)
        map_put(arena, &calls->known_types, fortran_type_name(arena, *type), *type);
}

bool device_calls_add(Arena *arena, DeviceCallsList *list, const char *file,
                      const OffloadImages *images, Diag *diag) {
    vec_each (image, images) {
        DeviceCalls calls = {file, offload_target_name(image),
                             .is_for_cpu = !cubin_has_magic(image->image)};
        if (elf_is_64bit_little_endian(image->image) && !read_image(arena, image, &calls, diag))
            return fail_in(diag, file);
        read_properties(arena, image, &calls);
        if (calls.marks.count || calls.pinned.count)
            vec_push(arena, list, calls);
    }
    return true;
}

void device_calls_add_to_graph(const DeviceCallsList *others, Graph *graph) {
    vec_each (other, others)
        vec_each (procedure, &other->pinned)
            if (other->is_for_cpu && !graph_find(graph, *procedure))
                graph_add(graph, *procedure, NODE_FUNCTION, 0)->is_translatable = true;
}

static bool can_reach(const DeviceCalls *caller, const DeviceCallsList *all,
                      const char *procedure) {
    vec_each (other, all)
        if (caller->is_for_cpu && other->is_for_cpu && map_get(&other->is_pinned, procedure))
            return true;
    return map_get(&caller->is_pinned, procedure) != NULL;
}

UnreachableBindings device_calls_find_unreachable(Arena *arena, const DeviceCalls *caller,
                                                  const DeviceCallsList *all,
                                                  const HostBindings *host) {
    UnreachableBindings found = {0};
    Strings procedures = {0};
    vec_each (table, &host->tables)
        vec_each (binding, &table->bindings)
            if (caller->marks.count &&
                !map_get(&caller->known_types, fortran_type_name(arena, table->symbol->name)) &&
                map_get(&caller->marks, call_mark_name(arena, binding->number, binding->name)) &&
                !can_reach(caller, all, binding->procedure)) {
                strings_add_new(arena, &found.types, fortran_type_name(arena, table->symbol->name));
                strings_add_new(arena, &procedures,
                                fortran_procedure_name(arena, binding->procedure));
            }
    if (!found.types.count)
        return found;
    strings_sort(&found.types);
    found.problem =
        arena_printf(arena, "given its %s, the %s code of %s would %s",
                     strings_join(arena, &found.types, ", "), caller->target, caller->file,
                     caller->is_whole ? arena_printf(arena, "stop, for want of device code for %s",
                                                     strings_abridge(arena, &procedures))
                                      : "call a host procedure");
    found.cure =
        caller->is_for_cpu
            ? "declare the overriding procedure target, and compile its unit through "
              "fatweld compile"
            : "a GPU cannot call into another file's device code, so compile the type's unit "
              "through fatweld-flang into the file that has the kernel, or make that a static "
              "library";
    return found;
}

const char *device_calls_find_unpinned(Arena *arena, const Graph *graph) {
    Strings procedures = {0};
    vec_each (node, &graph->nodes) {
        const char *procedure = text_after((*node)->name, UNPINNED_MARK_PREFIX);
        if (procedure && graph_find(graph, pointer_mark_name(arena, procedure)))
            vec_push(arena, &procedures, procedure);
    }
    if (!procedures.count || !graph_find(graph, translator_name(arena, BINDING_UNKNOWN)))
        return NULL;
    strings_sort(&procedures);
    return arena_printf(arena, "a procedure pointer that the host sets to %s would call host code",
                        strings_join(arena, &procedures, " or "));
}
