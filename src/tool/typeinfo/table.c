// Turns a plan into the bytes of a constructor table. No address is known yet, so each pointer is
// left as zero and listed with what it should point at. A link makes relocations of that list, and
// a retrofit resolves it in the linked file.
#include "typeinfo/table.h"

#include "format/offload.h"

#include <string.h>

static void point(TableLayout *table, uint64_t at, PointerKind kind, const char *symbol,
                  uint64_t addend) {
    vec_push(table->bytes.arena, &table->pointers, (TablePointer){at, kind, symbol, addend});
}

static void set_word(TableLayout *table, uint64_t at, uint64_t value) {
    buffer_overwrite(&table->bytes, at, &value, sizeof value);
}

static void set_string(TableLayout *table, uint64_t at, const char *text) {
    point(table, at, POINTER_INTO_TABLE, TABLE_SYMBOL, buffer_add_c_string(&table->bytes, text));
}

// Sets the TABLE_ARRAY at this offset to zeroed items, and returns the first one's offset.
static uint64_t set_array(TableLayout *table, uint64_t at, size_t count, size_t item_size) {
    uint64_t items = buffer_align(&table->bytes, 8);
    buffer_add_zeros(&table->bytes, count * item_size);
    if (count)
        point(table, at, POINTER_INTO_TABLE, TABLE_SYMBOL, items);
    set_word(table, at + sizeof(void *), count);
    return items;
}

static void lay_out_objects(TableLayout *table, const Plan *plan) {
    uint64_t at =
        set_array(table, offsetof(Table, objects), plan->objects.count, sizeof(TableObject));
    vec_each (object, &plan->objects) {
        set_string(table, at + offsetof(TableObject, name), object->symbol);
        point(table, at + offsetof(TableObject, address), POINTER_TO_OPTIONAL, object->symbol, 0);
        set_word(table, at + offsetof(TableObject, size), object->size);
        at += sizeof(TableObject);
    }
}

static void lay_out_images(TableLayout *table, const Plan *plan) {
    uint64_t at = set_array(table, offsetof(Table, images), plan->images.count, sizeof(TableImage));
    vec_each (image, &plan->images) {
        set_string(table, at + offsetof(TableImage, name), image->name);
        point(table, at + offsetof(TableImage, start), POINTER_TO_OWN, image->symbol,
              image->offset);
        set_word(table, at + offsetof(TableImage, size), image->size);
        uint64_t edits = set_array(table, at + offsetof(TableImage, edits), image->edits.count,
                                   sizeof(TableEdit));
        buffer_overwrite(&table->bytes, edits, image->edits.items,
                         image->edits.count * sizeof(TableEdit));
        at += sizeof(TableImage);
    }
}

static void lay_out_module(TableLayout *table, uint64_t at, const PlanModule *module) {
    if (module->wrapper_symbol)
        point(table, at + offsetof(TableModule, wrapper), POINTER_TO_OWN, module->wrapper_symbol,
              0);
    if (module->owners_symbol) {
        point(table, at + offsetof(TableModule, owners_container), POINTER_TO_OWN,
              module->owners_symbol, 0);
    } else {
        point(table, at + offsetof(TableModule, entries), POINTER_TO_BOUND,
              "__start_" OFFLOAD_ENTRIES_SECTION, 0);
        point(table, at + offsetof(TableModule, entries_end), POINTER_TO_BOUND,
              "__stop_" OFFLOAD_ENTRIES_SECTION, 0);
    }
    uint64_t item =
        set_array(table, at + offsetof(TableModule, slots), module->slots.count, sizeof(TableSlot));
    vec_each (slot, &module->slots) {
        set_string(table, item + offsetof(TableSlot, name), slot->name);
        set_word(table, item + offsetof(TableSlot, object), slot->object);
        item += sizeof(TableSlot);
    }
    item = set_array(table, at + offsetof(TableModule, managed), module->managed.count,
                     sizeof(TableVariable));
    vec_each (variable, &module->managed) {
        set_string(table, item + offsetof(TableVariable, name), variable->name);
        set_word(table, item + offsetof(TableVariable, size), variable->size);
        item += sizeof(TableVariable);
    }
}

static int compare_owners(const void *left, const void *right) {
    const TableOwner *a = left, *b = right;
    return strcmp(a->name, b->name) ? strcmp(a->name, b->name) : ORDER(a->module, b->module);
}

// Where several modules have a copy of a kernel, the first serves.
static void lay_out_owners(TableLayout *table, const Plan *plan) {
    SCOPED_ARENA(arena);
    VEC(TableOwner) sorted = {0}, distinct = {0};
    vec_each (owner, &plan->owners)
        vec_push(&arena, &sorted, *owner);
    vec_sort(&sorted, compare_owners);
    vec_each (owner, &sorted)
        if (owner == sorted.items || !text_equal(owner->name, owner[-1].name))
            vec_push(&arena, &distinct, *owner);
    uint64_t at = set_array(table, offsetof(Table, owners), distinct.count, sizeof(TableOwner));
    vec_each (owner, &distinct) {
        set_string(table, at + offsetof(TableOwner, name), owner->name);
        set_word(table, at + offsetof(TableOwner, module), owner->module);
        at += sizeof(TableOwner);
    }
}

static void add_entry(TableLayout *table, TableLayout *entries, const char *name, uint64_t cell,
                      uint32_t flags) {
    OffloadEntry entry = {.version = OFFLOAD_ENTRY_VERSION,
                          .offload_kind = OFFLOAD_ENTRY_OPENMP,
                          .flags = flags,
                          .size = sizeof(TableCell)};
    uint64_t at = buffer_add(&entries->bytes, &entry, sizeof entry);
    point(entries, at + offsetof(OffloadEntry, address), POINTER_INTO_TABLE, TABLE_SYMBOL, cell);
    point(entries, at + offsetof(OffloadEntry, name), POINTER_INTO_TABLE, TABLE_SYMBOL,
          buffer_add_c_string(&table->bytes, name));
}

static void lay_out_cells(TableLayout *table, TableLayout *entries, uint64_t array,
                          const PlanCells *cells, uint32_t flags) {
    uint64_t at = set_array(table, array, cells->count, sizeof(TableCell));
    vec_each (cell, cells) {
        point(table, at, POINTER_TO_OPTIONAL, cell->symbol, 0);
        add_entry(table, entries, cell->name, at, flags);
        at += sizeof(TableCell);
    }
}

static void lay_out_functions(TableLayout *table, const Plan *plan) {
    static const char *const names[] = {TABLE_FUNCTIONS(TABLE_FUNCTION_NAME)};
    static const char *const cudart[] = {TABLE_CUDART_FUNCTIONS(TABLE_FUNCTION_NAME)};
    static const char *const openmp[] = {TABLE_OPENMP_FUNCTIONS(TABLE_FUNCTION_NAME)};
    for (size_t i = 0; i < TABLE_FUNCTION_COUNT; i++) {
        uint64_t at = offsetof(Table, functions) + i * sizeof(void *);
        if (plan->has_linked_images && text_starts_with(names[i], "__tgt_target_kernel"))
            point(table, at, POINTER_TO_OWN,
                  arena_printf(table->bytes.arena, "fatweld_rt_%s", names[i]), 0);
        else if (strings_contain(&plan->intercepted, names[i]))
            point(table, at, POINTER_TO_REQUIRED,
                  arena_printf(table->bytes.arena, "__real_%s", names[i]), 0);
        else if ((plan->uses_cudart && text_is_one_of(names[i], cudart)) ||
                 (plan->uses_openmp && text_is_one_of(names[i], openmp)))
            point(table, at, POINTER_TO_OPTIONAL, names[i], 0);
    }
}

size_t table_add_note(Buffer *notes) {
    Elf64_Nhdr header = {.n_namesz = sizeof(TableNote), .n_type = TABLE_NOTE_TYPE};
    buffer_add(notes, &header, sizeof header);
    return buffer_add(notes, &(TableNote){TABLE_NOTE_NAME, .version = TABLE_VERSION},
                      sizeof(TableNote)) +
           offsetof(TableNote, table_distance);
}

void table_lay_out(Arena *arena, const Plan *plan, TableLayout *table, TableLayout *entries) {
    *table = *entries = (TableLayout){.bytes = {.arena = arena}};
    Table header = {.version = TABLE_VERSION, .flags = plan->flags};
    if (plan->uses_openmp && !plan->uses_cudart)
        header.flags |= TABLE_GPU_IS_OPENMPS;
    buffer_add(&table->bytes, &header, sizeof header);
    point(table, offsetof(Table, on_event), POINTER_TO_OWN, TABLE_EVENT_SYMBOL, 0);
    point(table, offsetof(Table, types), POINTER_TO_BOUND, "__start_" TYPE_INFO_SECTION, 0);
    point(table, offsetof(Table, types_end), POINTER_TO_BOUND, "__stop_" TYPE_INFO_SECTION, 0);
    point(table, offsetof(Table, map_types), POINTER_TO_BOUND, "__start_" MAP_TYPES_SECTION, 0);
    point(table, offsetof(Table, map_types_end), POINTER_TO_BOUND, "__stop_" MAP_TYPES_SECTION, 0);
    lay_out_objects(table, plan);
    lay_out_images(table, plan);
    uint64_t modules =
        set_array(table, offsetof(Table, modules), plan->modules.count, sizeof(TableModule));
    for (size_t i = 0; i < plan->modules.count; i++)
        lay_out_module(table, modules + i * sizeof(TableModule), &plan->modules.items[i]);
    lay_out_owners(table, plan);
    lay_out_cells(table, entries, offsetof(Table, openmp_slots), &plan->openmp_slots, 0);
    lay_out_cells(table, entries, offsetof(Table, openmp_pins), &plan->openmp_pins,
                  OFFLOAD_ENTRY_INDIRECT);
    if (plan->flags & TABLE_TRANSLATES_CALLS)
        add_entry(table, entries, PROCEDURE_TABLE_SYMBOL, offsetof(Table, openmp_procedures), 0);
    if (plan->has_shortcuts) {
        add_entry(table, entries, SHORTCUT_TABLE_SYMBOL, offsetof(Table, openmp_shortcuts), 0);
        buffer_align(&table->bytes, 8);
        point(table, offsetof(Table, openmp_shortcuts), POINTER_INTO_TABLE, TABLE_SYMBOL,
              buffer_add_zeros(&table->bytes, 4 * sizeof(uint64_t)));
    }
    lay_out_functions(table, plan);
}
