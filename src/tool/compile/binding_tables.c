// Repairs the device's HLFIR as text. Each device table must be the host's table with some bindings
// left out, and its lines are then replaced by the host's. If the tables differ in any other way,
// the unit is refused.
#include "compile/binding_tables.h"

#include "typeinfo/names.h"

#include <string.h>

typedef struct {
    Bytes old, new;
} Replacement;

typedef VEC(Replacement) Replacements;

// The position of a binding in the table, or the table's length if it has none of that name.
static size_t position_of(const HlfirTable *table, const char *binding) {
    size_t position = 0;
    while (position < table->bindings.count &&
           !text_equal(table->bindings.items[position].name, binding))
        position++;
    return position;
}

// Whether the part's bindings all appear in the whole, in the same order.
static bool is_part_of(const HlfirTable *part, const HlfirTable *whole) {
    size_t found = 0;
    vec_each (binding, &whole->bindings)
        if (found < part->bindings.count &&
            text_equal(part->bindings.items[found].name, binding->name))
            found++;
    return found == part->bindings.count && (part->region.size || !whole->bindings.count);
}

static int compare_places(const void *left, const void *right) {
    return ORDER(((const Replacement *)left)->old.data, ((const Replacement *)right)->old.data);
}

static Bytes replace(Arena *arena, Bytes text, Replacements *replacements) {
    Buffer result = {.arena = arena};
    const uint8_t *done = text.data;
    vec_sort(replacements, compare_places);
    vec_each (replacement, replacements) {
        buffer_add(&result, done, (size_t)(replacement->old.data - done));
        buffer_add_bytes(&result, replacement->new);
        done = replacement->old.data + replacement->old.size;
    }
    buffer_add(&result, done, (size_t)(text.data + text.size - done));
    return buffer_bytes(&result);
}

static bool check_calls(const Hlfir *host, const Hlfir *device, Diag *diag) {
    vec_each (call, &device->calls) {
        const HlfirTable *table = map_get(&host->tables_by_type, call->type);
        if (!table || !map_get(&device->tables_by_type, call->type) ||
            position_of(table, call->binding) == table->bindings.count)
            return fail(diag, "no table has binding %s of %s", call->binding, call->type);
    }
    return true;
}

bool binding_tables_repair(Arena *arena, const Hlfir *host, const Hlfir *device, Bytes *repaired,
                           Diag *diag) {
    Replacements replacements = {0};
    *repaired = device->text;
    if (!check_calls(host, device, diag))
        return false;
    vec_each (entry, &device->tables) {
        const HlfirTable *table = *entry, *whole = map_get(&host->tables_by_type, table->type);
        if (whole && !is_part_of(table, whole))
            return fail(diag, "the host's and the device's tables of %s disagree", table->type);
        if (whole && whole->bindings.count != table->bindings.count)
            vec_push(arena, &replacements, (Replacement){table->region, whole->region});
    }
    if (!replacements.count || !device->calls.count)
        return true;
    // The tables in the device's type info keep their gaps. If its descriptors were constants, the
    // optimiser could read a gap for an object whose type it knows, and drop the call.
    vec_each (mark, &device->constant_marks)
        vec_push(arena, &replacements, (Replacement){.old = *mark});
    *repaired = replace(arena, device->text, &replacements);
    return true;
}

Strings binding_tables_call_marks(Arena *arena, const Hlfir *host, const Hlfir *device) {
    Strings marks = {0};
    vec_each (call, &device->calls) {
        // The name of a private binding starts with that of its type.
        const char *dot = strrchr(call->binding, '.');
        size_t number = position_of(map_get(&host->tables_by_type, call->type), call->binding);
        if (call->is_on_device)
            strings_add_new(arena, &marks,
                            call_mark_name(arena, number, dot ? dot + 1 : call->binding));
    }
    return marks;
}
