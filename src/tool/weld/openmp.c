// Welds a file's OpenMP images. Besides patches, it plans an offload entry for each slot and pin
// that `fatweld compile` left in them, through which libomptarget fills those in. libomptarget
// insists on finding an entry's symbol in whichever image it loads. So only what every image has
// gets an entry, and patching fills any other slot.
#include "abi/device_link.h"
#include "elf/machine.h"
#include "format/cubin.h"
#include "weld/weld.h"

static bool count_name(Weld *weld, OpenmpCells *cells, const char *name) {
    size_t *count = map_get(&cells->counts, name);
    if (!count) {
        count = arena_new(weld->arena, size_t);
        map_put(weld->arena, &cells->counts, arena_printf(weld->arena, "%s", name), count);
    }
    return ++*count == 1;
}

static bool is_everywhere(const OpenmpCells *cells, const char *name) {
    const size_t *count = map_get(&cells->counts, name);
    return count && *count == cells->image_count;
}

// A slot from the launcher starts with the device's copy, and keeps it if the type is private.
// One from `fatweld device` starts empty, so it is always filled.
static const HostObject *type_to_fill(const Weld *weld, const Node *slot) {
    const char *descriptor = slot_target(weld->arena, slot->name);
    bool is_private = slot->references.count && !privacy_is_shared(slot->references.items[0]);
    return descriptor && !is_private ? host_types_find(&weld->host, descriptor) : NULL;
}

static void find_cells(Weld *weld, const Graph *graph, OpenmpCells *cells) {
    vec_each (node, &graph->nodes) {
        const char *name = (*node)->name, *procedure = pin_target(weld->arena, name);
        const HostObject *type = type_to_fill(weld, *node);
        if (text_equal(name, PROCEDURE_TABLE_SYMBOL) || text_equal(name, SHORTCUT_TABLE_SYMBOL))
            count_name(weld, cells, name);
        else if (procedure && count_name(weld, cells, name))
            vec_push(weld->arena, &cells->pins,
                     (PlanCell){arena_printf(weld->arena, "%s", name), procedure});
        else if (type && count_name(weld, cells, name))
            vec_push(weld->arena, &cells->slots,
                     (PlanCell){arena_printf(weld->arena, "%s", name), type->symbol});
    }
}

void weld_openmp_cells(Weld *weld, const OpenmpCells *cells) {
    vec_each (slot, &cells->slots)
        if (is_everywhere(cells, slot->name))
            vec_push(weld->arena, &weld->plan.openmp_slots, *slot);
    // On the CPU device, another file's calls may need the pins too.
    bool has_calls = map_get(&cells->counts, PROCEDURE_TABLE_SYMBOL) != NULL;
    if (has_calls && weld->lacks_host_procedures)
        warn(weld->diag,
             "%s: its type-bound calls cannot be translated, as the host's procedures have lost "
             "their names; use a copy that is not stripped",
             weld->output);
    if (weld->lacks_host_procedures || !(has_calls || (weld->plan.flags & TABLE_HAS_CPU_IMAGE)))
        return;
    bool translates = is_everywhere(cells, PROCEDURE_TABLE_SYMBOL);
    weld->plan.flags |= translates ? TABLE_TRANSLATES_CALLS : 0;
    weld->plan.has_shortcuts = translates && is_everywhere(cells, SHORTCUT_TABLE_SYMBOL);
    vec_each (pin, &cells->pins)
        if (is_everywhere(cells, pin->name) && translates == has_calls)
            vec_push(weld->arena, &weld->plan.openmp_pins, *pin);
        else if (has_calls)
            warn(weld->diag,
                 "%s: calls to %s cannot be translated, as only some device images have it; "
                 "compile every unit for the same targets",
                 weld->output, pin->symbol);
}

bool weld_openmp_image(Weld *weld, const OffloadImage *offload, OpenmpCells *cells,
                       PlanImage *planned) {
    Bytes code = offload->image;
    *planned =
        (PlanImage){.name = arena_printf(weld->arena, "%s image", offload_target_name(offload))};
    const char *place = arena_printf(weld->arena, "%s: %s", weld->output, planned->name);
    if (cells)
        cells->image_count++;
    weld->plan.uses_openmp = true;
    // Even a kernel that names no type can read the type of a host object.
    bool is_whole = bytes_contain(code, WHOLE_PROGRAM_SYMBOL);
    if (cubin_has_magic(code))
        weld->plan.flags |= is_whole ? 0 : TABLE_GPU_READS_TYPES;
    else if (elf_type(code) == ET_DYN && machine_find(elf_machine(code)))
        weld->plan.flags |= TABLE_HAS_CPU_IMAGE;
    if (is_whole && cubin_has_magic(code))
        return true;
    if (!may_name_descriptor(code) && !weld->host_bindings.tables.count &&
        !bytes_contain(code, PROCEDURE_TABLE_SYMBOL) && !may_name_pin(code))
        return true;
    if (target_named(offload_target_name(offload)).vendor == VENDOR_AMD)
        return true; // weld_warn_about_unshareable names it
    if (!image_is_readable(code) || !elf_is_64bit_little_endian(code)) {
        warn(weld->diag,
             "%s: its types stay private to the device: only cubins and CPU images can be patched",
             place);
        return true;
    }
    SCOPED_ARENA(arena);
    Image image;
    if (is_whole ? !image_read(&arena, code, &image, weld->diag)
                 : !weld_image(weld, &arena, code, place, cells != NULL, &image, planned))
        return false;
    const char *unpinned = device_calls_find_unpinned(&arena, &image.graph);
    if (unpinned)
        warn(weld->diag, "%s: %s; " UNPINNED_CURE, place, unpinned);
    if (cells)
        find_cells(weld, &image.graph, cells);
    else if (graph_find(&image.graph, PROCEDURE_TABLE_SYMBOL))
        warn(weld->diag,
             "%s: its type-bound calls cannot be translated, as it comes from a partial link; give "
             "this link the objects themselves, or an archive of them",
             place);
    return true;
}
