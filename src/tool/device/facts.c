#include "device/facts.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/json.h"

static const struct {
    const char *key;
    size_t offset;
} lists[] = {{"abstract_types", offsetof(UnitFacts, abstract_types)},
             {"pointed_at", offsetof(UnitFacts, pointed_at)},
             {"declared", offsetof(UnitFacts, declared)},
             {"llvm_options", offsetof(UnitFacts, llvm_options)},
             {"own_options", offsetof(UnitFacts, own_options)}};

const char *unit_digest(Arena *arena, Bytes bitcode) {
    return arena_printf(arena, "%016" PRIx64, (uint64_t)XXH3_64bits(bitcode.data, bitcode.size));
}

const char *facts_write(Arena *arena, const UnitFacts *facts) {
    json_t *root = json_pack("{si sb so sb sb sb}", "version", FACTS_VERSION, "is_optimised",
                             facts->is_optimised, "source", json_of_exact_text(facts->source),
                             "has_entries", facts->has_entries, "wants_lines", facts->wants_lines,
                             "is_for_debugger", facts->is_for_debugger);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_object_set_new(
            root, lists[i].key,
            json_of_exact_texts((const Strings *)((const char *)facts + lists[i].offset)));
    json_t *variables = json_array();
    vec_each (fact, &facts->variables)
        json_array_append_new(variables,
                              json_pack("[ooIIi]", json_of_exact_text(fact->symbol),
                                        json_of_exact_text(fact->type), (json_int_t)fact->offset,
                                        (json_int_t)fact->size, (int)fact->flags));
    json_object_set_new(root, "variables", variables);
    return json_line(arena, json_owned(arena, root));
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
                 (VariableFact){json_exact_text(arena, symbol), json_exact_text(arena, type),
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
    *facts = (UnitFacts){json_exact_text(arena, source), has_entries, wants_lines,
                         .is_for_debugger = is_for_debugger,
                         .is_optimised = json_is_true(json_object_get(root, "is_optimised"))};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (!json_exact_texts(arena, json_object_get(root, lists[i].key),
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
