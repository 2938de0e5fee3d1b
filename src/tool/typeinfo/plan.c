// Builds up the plan as the steps of a link or a retrofit decide things. Each host symbol is listed
// once, and edits and slots refer to it by its number. table.c turns the finished plan into bytes.
#include "typeinfo/plan.h"

uint32_t plan_object(Plan *plan, const char *symbol, uint64_t size) {
    uint32_t *number = map_get(&plan->object_numbers, symbol);
    if (!number) {
        symbol = arena_printf(plan->arena, "%s", symbol);
        number = arena_new(plan->arena, uint32_t);
        *number = (uint32_t)plan->objects.count;
        vec_push(plan->arena, &plan->objects, (PlanObject){symbol, size});
        map_put(plan->arena, &plan->object_numbers, symbol, number);
    }
    return *number;
}

void plan_readable(Plan *plan, const HostObject *object) {
    plan->flags |= TABLE_GPU_READS_TYPES;
    if (!object->is_own)
        plan_object(plan, object->symbol, object->size);
}

void plan_readable_types(Plan *plan, const Graph *graph) {
    vec_each (node, &graph->nodes)
        if ((*node)->host && !(*node)->privacy.cause)
            plan_readable(plan, (*node)->host);
}

void plan_interposable_types(Plan *plan, const HostTypes *host) {
    vec_each (object, &host->objects)
        if ((*object)->is_own)
            plan_object(plan, (*object)->symbol, (*object)->size);
}

void plan_slot(Plan *plan, PlanModule *module, const char *name, const HostTypes *host) {
    if (map_get(&module->slot_names, name))
        return;
    const char *target = slot_target(plan->arena, name);
    const HostObject *type = host_types_find(host, target);
    uint32_t object =
        type ? plan_object(plan, type->symbol, type->size) : plan_object(plan, target, 0);
    vec_push(plan->arena, &module->slots,
             (TableSlot){arena_printf(plan->arena, "%s", name), object});
    map_put(plan->arena, &module->slot_names, vec_last(&module->slots)->name,
            vec_last(&module->slots)->name);
    plan->flags |= TABLE_GPU_READS_TYPES;
}

void plan_owner(Plan *plan, const Strings *names) {
    vec_each (name, names)
        vec_push(plan->arena, &plan->owners, (TableOwner){*name, plan->modules.count});
}

static int compare_falling(const void *left, const void *right) {
    const TableEdit *a = left, *b = right;
    return a->offset != b->offset ? ORDER(b->offset, a->offset) : ORDER(a->object, b->object);
}

static uint64_t bytes_written(const Site *site) {
    switch (site->kind) {
    case TABLE_WRITE_TEXT:
        return site->value;
    case TABLE_SET_BYTE:
        return sizeof(uint8_t);
    case TABLE_WRITE_LOW_HALF:
    case TABLE_WRITE_HIGH_HALF:
        return sizeof(uint32_t);
    default:
        return sizeof(uint64_t);
    }
}

static void sort_and_drop_repeats(PlanImage *planned) {
    vec_sort(&planned->edits, compare_falling);
    size_t kept = 0;
    vec_each (edit, &planned->edits)
        if (!kept || compare_falling(edit, &planned->edits.items[kept - 1]) != 0)
            planned->edits.items[kept++] = *edit;
    planned->edits.count = kept;
}

bool plan_edits(Plan *plan, const Image *image, PlanImage *planned, Diag *diag) {
    vec_each (site, &image->sites) {
        if (!privacy_is_shared(site->descriptor))
            continue;
        // The runtime trusts the table, so this is the last place to stop a wild write.
        if (site->offset > planned->size || bytes_written(site) > planned->size - site->offset)
            return fail(diag, "damaged device image: it uses %s outside its own bytes; rebuild it",
                        site->descriptor->name);
        const HostObject *host = site->descriptor->host;
        vec_push(plan->arena, &planned->edits,
                 (TableEdit){site->kind, plan_object(plan, host->symbol, host->size), site->offset,
                             site->value});
    }
    sort_and_drop_repeats(planned);
    return true;
}

bool plan_needs_activation(const Plan *plan) {
    return (plan->flags & (TABLE_GPU_READS_TYPES | TABLE_TRANSLATES_CALLS)) ||
           plan->openmp_slots.count || plan->openmp_pins.count;
}
