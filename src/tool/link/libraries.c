// A library's kernel may call a binding that the file being linked overrides. This reads from each
// library's images which bindings they call, and holds that against this file's binding tables and
// images.
#include "link/libraries.h"

#include "container/editable.h"

static bool add_images(Arena *arena, const Unit *unit, const char *file, DeviceCallsList *list,
                       Diag *diag) {
    Containers containers;
    if (!unit_find_containers(arena, unit, &offload_format, &containers, diag))
        return false;
    vec_each (container, &containers) {
        const OffloadImages *images = container_images(*container);
        if (images && !(*container)->is_relocatable &&
            text_equal((*container)->section->name, OFFLOAD_SECTION) &&
            !device_calls_add(arena, list, file, images, diag))
            return false;
    }
    return true;
}

static bool library_has_type(const Units *libraries, const char *file, const char *symbol) {
    vec_each (library, libraries)
        vec_each (defined, &(*library)->type_info)
            if ((*library)->name == file && text_equal((*defined)->name, symbol))
                return true;
    return false;
}

// A library registers the type info that it has a copy of, but the optimiser drops unused copies.
static void warn_about_unregistered(const Weld *weld, const Units *libraries,
                                    const DeviceCalls *caller) {
    vec_each (table, &weld->host_bindings.tables)
        vec_each (binding, &table->bindings)
            if (map_get(&caller->marks,
                        call_mark_name(weld->arena, binding->number, binding->name)) &&
                !library_has_type(libraries, caller->file, table->symbol->name)) {
                warn(weld->diag,
                     "%s: the kernels of %s may be given its %s, on pages that nobody registers; "
                     "link it with -Wl,--fatweld-share-types=all",
                     weld->output, caller->file,
                     fortran_type_name(weld->arena, table->symbol->name));
                return;
            }
}

bool libraries_read_calls(Arena *arena, const Units *libraries, DeviceCallsList *calls,
                          Diag *diag) {
    vec_each (library, libraries)
        if ((*library)->is_welded_openmp_library &&
            !add_images(arena, *library, (*library)->name, calls, diag))
            return false;
    return true;
}

bool libraries_check_calls(const Weld *weld, const Units *libraries, const Units *taken,
                           const OffloadImages *own_images) {
    DeviceCallsList all = {0};
    vec_each (calls, &weld->libraries)
        vec_push(weld->arena, &all, *calls);
    if (!device_calls_add(weld->arena, &all, weld->output, own_images, weld->diag))
        return false;
    size_t caller_count = all.count;
    if (!caller_count)
        return true;
    bool registers_types = weld->mode == SHARE_ALL;
    vec_each (unit, taken) {
        registers_types |= unit_has_finished_code(*unit);
        if (!add_images(weld->arena, *unit, weld->output, &all, weld->diag))
            return false;
    }
    for (const DeviceCalls *caller = all.items; caller < all.items + caller_count; caller++) {
        UnreachableBindings found =
            device_calls_find_unreachable(weld->arena, caller, &all, &weld->host_bindings);
        if (found.problem)
            warn(weld->diag, "%s: %s; %s", weld->output, found.problem, found.cure);
        else if (caller < all.items + weld->libraries.count && !caller->is_for_cpu &&
                 !caller->is_whole && !registers_types)
            warn_about_unregistered(weld, libraries, caller);
    }
    return true;
}
