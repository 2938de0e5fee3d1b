#include "share/table.h"

#include "format/offload.h"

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
    point(table, at + offsetof(TableModule, wrapper), POINTER_TO_OWN, module->wrapper_symbol, 0);
    point(table, at + offsetof(TableModule, entries), POINTER_TO_BOUND,
          "__start_" OFFLOAD_ENTRIES_SECTION, 0);
    point(table, at + offsetof(TableModule, entries_end), POINTER_TO_BOUND,
          "__stop_" OFFLOAD_ENTRIES_SECTION, 0);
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

#define FUNCTION_NAME(name, ...) [TABLE_FUNCTION_##name] = #name,

static void lay_out_functions(TableLayout *table, const Plan *plan) {
    static const char *const cudart[TABLE_FUNCTION_COUNT] = {TABLE_CUDART_FUNCTIONS(FUNCTION_NAME)};
    static const char *const launch[TABLE_FUNCTION_COUNT] = {
        TABLE_INTERCEPTED_FUNCTIONS(FUNCTION_NAME)};
    for (size_t i = 0; i < TABLE_FUNCTION_COUNT; i++) {
        uint64_t at = offsetof(Table, functions) + i * sizeof(void *);
        if (cudart[i] && plan->uses_cudart)
            point(table, at, POINTER_TO_OPTIONAL, cudart[i], 0);
        else if (launch[i] && strings_contain(&plan->intercepted, launch[i]))
            point(table, at, POINTER_TO_REQUIRED,
                  arena_printf(table->bytes.arena, "__real_%s", launch[i]), 0);
    }
}

TableLayout table_lay_out(Arena *arena, const Plan *plan) {
    TableLayout table = {.bytes = {.arena = arena}};
    Table header = {.version = TABLE_VERSION, .flags = plan->flags};
    buffer_add(&table.bytes, &header, sizeof header);
    point(&table, offsetof(Table, on_event), POINTER_TO_OWN, "fatweld_rt_on_event", 0);
    point(&table, offsetof(Table, types), POINTER_TO_BOUND, "__start_" TYPE_INFO_SECTION, 0);
    point(&table, offsetof(Table, types_end), POINTER_TO_BOUND, "__stop_" TYPE_INFO_SECTION, 0);
    lay_out_objects(&table, plan);
    lay_out_images(&table, plan);
    uint64_t modules =
        set_array(&table, offsetof(Table, modules), plan->modules.count, sizeof(TableModule));
    for (size_t i = 0; i < plan->modules.count; i++)
        lay_out_module(&table, modules + i * sizeof(TableModule), &plan->modules.items[i]);
    lay_out_functions(&table, plan);
    return table;
}
