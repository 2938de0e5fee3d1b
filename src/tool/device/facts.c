#include "device/facts.h"

#include <jansson.h>

// Paths and options need not be UTF-8, so each byte goes as the character of that number.
static json_t *bytes_as_json(const char *text) {
    SCOPED_ARENA(arena);
    Buffer wide = {.arena = &arena};
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        if (*byte < 0x80)
            buffer_add(&wide, byte, 1);
        else
            buffer_printf(&wide, "%c%c", 0xc0 | *byte >> 6, 0x80 | (*byte & 0x3f));
    return json_string(buffer_text(&wide));
}

static const char *bytes_from_json(Arena *arena, const json_t *string) {
    Buffer narrow = {.arena = arena};
    for (const unsigned char *byte = (const unsigned char *)json_string_value(string); *byte;
         byte++)
        if (*byte < 0x80)
            buffer_add(&narrow, byte, 1);
        else if (*byte >= 0xc0)
            buffer_printf(&narrow, "%c", (*byte & 3) << 6 | (byte[1] & 0x3f));
    return buffer_text(&narrow);
}

static const struct {
    const char *key;
    size_t offset;
} lists[] = {{"abstract_types", offsetof(UnitFacts, abstract_types)},
             {"pointed_at", offsetof(UnitFacts, pointed_at)},
             {"declared", offsetof(UnitFacts, declared)},
             {"llvm_options", offsetof(UnitFacts, llvm_options)},
             {"own_options", offsetof(UnitFacts, own_options)}};

const char *facts_write(Arena *arena, const UnitFacts *facts) {
    json_t *root =
        json_pack("{si so sb sb sb}", "version", FACTS_VERSION, "source",
                  bytes_as_json(facts->source), "has_entries", facts->has_entries, "wants_lines",
                  facts->wants_lines, "is_for_debugger", facts->is_for_debugger);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_t *array = json_array();
        vec_each (item, (const Strings *)((const char *)facts + lists[i].offset))
            json_array_append_new(array, bytes_as_json(*item));
        json_object_set_new(root, lists[i].key, array);
    }
    json_t *variables = json_array();
    vec_each (fact, &facts->variables)
        json_array_append_new(variables,
                              json_pack("[ooIIi]", bytes_as_json(fact->symbol),
                                        bytes_as_json(fact->type), (json_int_t)fact->offset,
                                        (json_int_t)fact->size, (int)fact->flags));
    json_object_set_new(root, "variables", variables);
    char *text = json_dumps(root, JSON_COMPACT);
    const char *kept = arena_printf(arena, "%s", text);
    free(text);
    json_decref(root);
    return kept;
}

static bool read_list(Arena *arena, const json_t *array, Strings *list) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (!json_is_string(json_array_get(array, i)))
            return false;
        vec_push(arena, list, bytes_from_json(arena, json_array_get(array, i)));
    }
    return json_is_array(array);
}

static bool read_variables(Arena *arena, const json_t *array, VariableFacts *list) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *symbol, *type;
        json_int_t offset, size;
        int flags;
        if (json_unpack(json_array_get(array, i), "[ooIIi]", &symbol, &type, &offset, &size,
                        &flags) ||
            !json_is_string(symbol) || !json_is_string(type))
            return false;
        vec_push(arena, list,
                 (VariableFact){bytes_from_json(arena, symbol), bytes_from_json(arena, type),
                                (uint64_t)offset, (uint64_t)size, (unsigned)flags});
    }
    return json_is_array(array);
}

static bool read_fields(Arena *arena, json_t *root, UnitFacts *facts) {
    json_t *source;
    int has_entries, wants_lines, is_for_debugger;
    if (json_unpack(root, "{so sb sb sb}", "source", &source, "has_entries", &has_entries,
                    "wants_lines", &wants_lines, "is_for_debugger", &is_for_debugger) ||
        !json_is_string(source))
        return false;
    *facts = (UnitFacts){bytes_from_json(arena, source), has_entries, wants_lines,
                         .is_for_debugger = is_for_debugger};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (!read_list(arena, json_object_get(root, lists[i].key),
                       (Strings *)((char *)facts + lists[i].offset)))
            return false;
    return read_variables(arena, json_object_get(root, "variables"), &facts->variables);
}

bool facts_read(Arena *arena, const char *text, UnitFacts *facts, Diag *diag) {
    json_t *root = json_loads(text, 0, NULL);
    bool is_later = json_integer_value(json_object_get(root, "version")) > FACTS_VERSION;
    bool is_read = root && !is_later && read_fields(arena, root, facts);
    json_decref(root);
    if (is_later)
        return fail(diag, "its device code is from a later fatweld; link with that, or compile it "
                          "again with this one");
    return is_read || fail(diag, "the record of its device code is damaged; compile it again");
}
