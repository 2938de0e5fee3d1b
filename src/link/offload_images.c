// The linked OpenMP images in a link: binds them, and lists the slots and pins that
// `fatweld compile` put in them.
#include "format/cubin.h"
#include "link/steps.h"

// libomptarget insists on finding an entry's symbol in whichever image it loads.
// So only what every image has gets an entry; binding fills any other slot.
typedef struct {
    size_t image_count;
    PlanCells slots, pins;
    Map counts; // of the images that have each name
} Cells;

static bool count_name(Link *link, Cells *cells, const char *name) {
    size_t *count = map_get(&cells->counts, name);
    if (!count) {
        count = arena_new(link->arena, size_t);
        map_put(link->arena, &cells->counts, arena_printf(link->arena, "%s", name), count);
    }
    return ++*count == 1;
}

static bool is_everywhere(const Cells *cells, const char *name) {
    const size_t *count = map_get(&cells->counts, name);
    return count && *count == cells->image_count;
}

// A slot from the launcher starts with the device's copy, and keeps it if the type is private.
// One from `fatweld device` starts empty, so it is always filled.
static const HostObject *type_to_fill(const Link *link, const Node *slot) {
    const char *descriptor = slot_target(link->arena, slot->name);
    bool is_private = slot->references.count && !privacy_is_shared(slot->references.items[0]);
    return descriptor && !is_private ? host_types_find(&link->host, descriptor) : NULL;
}

static void find_cells(Link *link, const Graph *graph, Cells *cells) {
    vec_each (node, &graph->nodes) {
        const char *name = (*node)->name, *procedure = pin_target(link->arena, name);
        const HostObject *type = type_to_fill(link, *node);
        if (text_equal(name, PROCEDURE_TABLE_SYMBOL))
            count_name(link, cells, name);
        else if (procedure && count_name(link, cells, name))
            vec_push(link->arena, &cells->pins, (PlanCell){name, procedure});
        else if (type && count_name(link, cells, name))
            vec_push(link->arena, &cells->slots, (PlanCell){name, type->symbol});
    }
}

static void plan_cells(Link *link, const Cells *cells) {
    vec_each (slot, &cells->slots)
        if (is_everywhere(cells, slot->name))
            vec_push(link->arena, &link->plan.openmp_slots, *slot);
    if (!map_get(&cells->counts, PROCEDURE_TABLE_SYMBOL)) // no call needs the pins
        return;
    vec_each (pin, &cells->pins)
        if (is_everywhere(cells, pin->name) && is_everywhere(cells, PROCEDURE_TABLE_SYMBOL))
            vec_push(link->arena, &link->plan.openmp_pins, *pin);
        else
            warn(link->diag,
                 "%s: calls to %s cannot be translated, as only some device images have it; "
                 "compile every unit for the same targets",
                 link->line.output, pin->symbol);
}

static bool plan_image(Link *link, Unit *unit, const ElfSection *section,
                       const OffloadImage *offload, Cells *cells) {
    Bytes code = offload->image;
    PlanImage planned = {.name =
                             arena_printf(link->arena, "%s image", offload_target_name(offload))};
    // The object is the compiler's temporary, whose name would mean nothing to the user.
    const char *place = arena_printf(link->arena, "%s: %s", link->line.output, planned.name);
    cells->image_count++;
    // Even a kernel that names no type can read the type of a host object.
    if (cubin_has_magic(code))
        link->plan.flags |= TABLE_GPU_READS_TYPES;
    if (!may_name_descriptor(code) && !link->host_bindings.tables.count &&
        !bytes_contain(code, PROCEDURE_TABLE_SYMBOL))
        return true;
    if (!binding_is_possible(code)) {
        warn(link->diag,
             "%s: its types stay private to the device: only cubins and x86-64 images can be bound",
             place);
        return true;
    }
    SCOPED_ARENA(arena);
    Image image;
    if (!binding_plan(link, &arena, code, place, &image, &planned))
        return false;
    find_cells(link, &image.graph, cells);
    if (planned.edits.count) {
        planned.symbol =
            binding_name_place(link, unit, section, (uint64_t)(code.data - section->bytes.data));
        vec_push(link->arena, &link->plan.images, planned);
    }
    return true;
}

static bool read_host_bindings(Link *link) {
    vec_each (unit, &link->taken)
        if (!host_bindings_read(link->arena, &(*unit)->elf, &(*unit)->symbols, &link->host_bindings,
                                link->diag))
            return fail_in(link->diag, (*unit)->name);
    return true;
}

bool offload_images_plan(Link *link) {
    Cells cells = {0};
    vec_each (unit, &link->taken)
        vec_each (section, &(*unit)->elf.sections) {
            if (!(section->header.sh_flags & SHF_ALLOC) ||
                !text_equal(section->name, OFFLOAD_SECTION))
                continue;
            if (!link->has_openmp_image && !read_host_bindings(link))
                return false;
            link->has_openmp_image = true;
            OffloadImages images;
            if (!offload_read_all(link->arena, section->bytes, &images, link->diag))
                return fail_in(link->diag, (*unit)->name);
            vec_each (image, &images)
                if (!plan_image(link, *unit, section, image, &cells))
                    return false;
        }
    plan_cells(link, &cells);
    return true;
}
