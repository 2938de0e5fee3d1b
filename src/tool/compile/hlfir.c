// Reads the text a line at a time, and looks only at the few operations that matter: binding
// tables, type-bound calls, addresses of procedures, globals and target regions. Indentation tells
// where a region ends. A table or a call that is not in the expected form fails the whole reading.
#include "compile/hlfir.h"

#include "typeinfo/names.h"

#include <string.h>

#define CONSTANT_MARK "constant, "

typedef struct {
    Arena *arena;
    Hlfir *hlfir;
    Map bindings, pointed_at; // the names that Hlfir's lists have so far
    bool is_in_type_info;
    HlfirTable *table;    // whose bindings come next, or null
    size_t first_call;    // of the function in hand
    size_t target_indent; // of the target region in hand, or 0
} Reading;

// The text after the key, up to any of the ending characters; or null. A line runs to many
// kilobytes of types, so it is searched and not parsed.
static const char *word_after(Arena *arena, Bytes line, const char *key, const char *ends) {
    const uint8_t *start = bytes_find(line, key, strlen(key)), *line_end = line.data + line.size;
    if (!start)
        return NULL;
    start += strlen(key);
    const uint8_t *end = start;
    while (end < line_end && !strchr(ends, *end))
        end++;
    return end > start ? arena_strndup(arena, (const char *)start, (size_t)(end - start)) : NULL;
}

static void add_symbol(Reading *reading, Bytes line, const char *key, Strings *list, Map *listed) {
    const char *name = word_after(reading->arena, line, key, ",}");
    if (!name || map_get(listed, name))
        return;
    map_put(reading->arena, listed, name, name);
    vec_push(reading->arena, list, name);
}

static bool start_table(Reading *reading, Bytes operation) {
    HlfirTable *table = arena_new(reading->arena, HlfirTable);
    table->type = word_after(reading->arena, operation, "sym_name = \"", "\"");
    if (!table->type)
        return false;
    reading->table = table;
    vec_push(reading->arena, &reading->hlfir->tables, table);
    map_put(reading->arena, &reading->hlfir->tables_by_type, table->type, table);
    return true;
}

static bool continue_table(Reading *reading, Bytes line, Bytes operation) {
    HlfirTable *table = reading->table;
    bool is_binding = bytes_start_with(operation, "\"fir.dt_entry\"");
    if (!is_binding)
        reading->table = NULL;
    if (!is_binding && !bytes_start_with(operation, "\"fir.end\""))
        return !table->bindings.count && bytes_start_with(operation, "}");
    table->region.data = table->region.size ? table->region.data : line.data;
    table->region.size += line.size;
    if (!is_binding)
        return true;
    HlfirBinding binding = {word_after(reading->arena, operation, "method = \"", "\""), line};
    vec_push(reading->arena, &table->bindings, binding);
    add_symbol(reading, operation, "proc = @", &reading->hlfir->bindings, &reading->bindings);
    return binding.name != NULL;
}

// The first type on the line is that of the object.
static bool add_call(Reading *reading, Bytes operation) {
    HlfirCall call = {word_after(reading->arena, operation, "!fir.type<", "{(<>,"),
                      word_after(reading->arena, operation, "method = \"", "\""),
                      .is_on_device = reading->target_indent != 0};
    vec_push(reading->arena, &reading->hlfir->calls, call);
    return call.type && call.binding;
}

// At the end of a function or a global. A function's attributes follow its body, so only now is it
// known whether its calls are device code.
static void end_definition(Reading *reading, Bytes line) {
    reading->is_in_type_info = false;
    bool is_on_device =
        bytes_contain(line, "omp.declare_target") && !bytes_contain(line, "device_type = (host)");
    for (; reading->first_call < reading->hlfir->calls.count; reading->first_call++)
        reading->hlfir->calls.items[reading->first_call].is_on_device |= is_on_device;
}

// The type of a procedure is written (ARGUMENTS) -> RESULT, in brackets of its own here.
static void note_address(Reading *reading, Bytes operation) {
    if (!bytes_contain(operation, ": () -> (("))
        return;
    // Type info names finalisers, and the default targets of procedure pointers, too.
    if (reading->is_in_type_info)
        add_symbol(reading, operation, "symbol = @", &reading->hlfir->bindings, &reading->bindings);
    else
        add_symbol(reading, operation, "symbol = @", &reading->hlfir->pointed_at,
                   &reading->pointed_at);
}

static void start_global(Reading *reading, Bytes operation) {
    const char *name = word_after(reading->arena, operation, "sym_name = \"", "\"");
    reading->is_in_type_info = name && type_info_kind(name);
    Bytes mark = {bytes_find(operation, "<{" CONSTANT_MARK, strlen("<{" CONSTANT_MARK)),
                  strlen(CONSTANT_MARK)};
    if (!name || !mark.data || type_info_kind(name) != TYPE_INFO_DESCRIPTOR ||
        type_is_built_in(name))
        return;
    mark.data += strlen("<{");
    vec_push(reading->arena, &reading->hlfir->constant_marks, mark);
}

static bool read_line(Reading *reading, Bytes line) {
    enum {
        TOP_LEVEL_INDENT = 2
    };
    Reader reader = {.bytes = line};
    size_t indent = 0;
    while (read_u8(&reader, indent) == ' ')
        indent++;
    Bytes operation = read_rest(&reader, indent);
    const uint8_t *quote = bytes_start_with(operation, "%") ? bytes_find(operation, "\"", 1) : NULL;
    if (quote) // past its results
        operation = read_rest(&reader, (size_t)(quote - line.data));

    if (indent <= reading->target_indent && !bytes_start_with(operation, "^"))
        reading->target_indent = 0;
    if (reading->table)
        return continue_table(reading, line, operation);
    if (bytes_start_with(operation, "\"fir.type_info\""))
        return start_table(reading, operation);
    if (bytes_start_with(operation, "\"fir.dispatch\""))
        return add_call(reading, operation);
    if (bytes_start_with(operation, "\"fir.address_of\""))
        note_address(reading, operation);
    else if (bytes_start_with(operation, "\"omp.target\""))
        reading->target_indent = indent;
    else if (bytes_start_with(operation, "\"fir.global\""))
        start_global(reading, operation);
    else if (indent == TOP_LEVEL_INDENT && bytes_start_with(operation, "})"))
        end_definition(reading, operation);
    // A binding outside a table would go uncounted, so it is an error.
    return !bytes_start_with(operation, "\"fir.dt_entry\"");
}

bool hlfir_read(Arena *arena, Bytes text, Hlfir *hlfir, Diag *diag) {
    *hlfir = (Hlfir){.text = text};
    if (!bytes_contain(text, "\"builtin.module\""))
        return fail(diag, "it is not in MLIR's generic syntax");
    Reading reading = {arena, .hlfir = hlfir};
    Reader reader = {.bytes = text};
    for (size_t at = 0, number = 1; at < text.size; number++) {
        Bytes line = read_rest(&reader, at);
        const uint8_t *end = bytes_find(line, "\n", 1);
        line.size = end ? (size_t)(end + 1 - line.data) : line.size;
        if (!read_line(&reading, line))
            return fail(diag, "line %zu is not as expected", number);
        at += line.size;
    }
    return true;
}
