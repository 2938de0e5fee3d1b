// Scans the text for derived types, skipping strings, and finds where each ends by matching its
// brackets. Each distinct type gets one alias, which stands for it wherever it is used.
#include "compile/type_aliases.h"

#include "base/map.h"

#include <string.h>

#define DERIVED_TYPE "!fir.type<"

typedef struct {
    Map aliases; // by the type's text
    Buffer definitions, spelling;
} Aliases;

// The text starts at the opening quote.
static size_t string_length(Bytes text) {
    for (size_t at = 1; at < text.size; at += text.data[at] == '\\' ? 2 : 1)
        if (text.data[at] == '"')
            return at + 1;
    return text.size;
}

// 0 if no derived type starts here, or if it is not one whose end can be told by its brackets.
static size_t derived_type_length(Bytes text) {
    if (!bytes_start_with(text, DERIVED_TYPE))
        return 0;
    for (size_t at = strlen(DERIVED_TYPE), depth = 1; at < text.size; at++) {
        uint8_t letter = text.data[at];
        if (letter == '"' || letter == '\n' || !letter)
            break;
        depth += letter == '<';
        if (letter == '>' && text.data[at - 1] != '-' && !--depth) // a procedure's type has ->
            return at + 1;
    }
    return 0;
}

static const char *alias_of(Arena *arena, Aliases *known, Bytes type) {
    known->spelling.size = 0;
    buffer_add_bytes(&known->spelling, type);
    const char *alias = map_get(&known->aliases, buffer_text(&known->spelling));
    if (alias)
        return alias;
    const char *spelling = bytes_to_string(arena, type);
    alias = arena_printf(arena, "!fatweld_type%zu", known->aliases.count);
    map_put(arena, &known->aliases, spelling, alias);
    buffer_printf(&known->definitions, "%s = %s\n", alias, spelling);
    return alias;
}

Bytes type_aliases_introduce(Arena *arena, Bytes text) {
    Aliases known = {.definitions.arena = arena, .spelling.arena = arena};
    Buffer body = {.arena = arena};
    size_t copied = 0;
    for (size_t at = 0; at < text.size;) {
        Bytes rest = {text.data + at, text.size - at};
        size_t length = *rest.data == '!' ? derived_type_length(rest) : 0;
        if (!length) {
            at += *rest.data == '"' ? string_length(rest) : 1;
            continue;
        }
        buffer_add(&body, text.data + copied, at - copied);
        buffer_add_bytes(&body,
                         bytes_of_string(alias_of(arena, &known, (Bytes){rest.data, length})));
        at += length;
        copied = at;
    }
    buffer_add(&body, text.data + copied, text.size - copied);
    buffer_add_bytes(&known.definitions, buffer_bytes(&body));
    return buffer_bytes(&known.definitions);
}
