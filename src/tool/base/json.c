#include "base/json.h"

static void release(void *json) {
    json_decref(*(json_t **)json);
}

json_t *json_owned(Arena *arena, json_t *json) {
    json_t **owner = arena_own(arena, sizeof(json_t *), release);
    *owner = json;
    return json;
}

const char *json_line(Arena *arena, const json_t *json) {
    char *text = json_dumps(json, JSON_COMPACT);
    const char *kept = arena_printf(arena, "%s", text);
    free(text);
    return kept;
}

json_t *json_of_exact_text(const char *text) {
    SCOPED_ARENA(arena);
    Buffer wide = {.arena = &arena};
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        if (*byte < 0x80)
            buffer_add(&wide, byte, 1);
        else
            buffer_printf(&wide, "%c%c", 0xc0 | *byte >> 6, 0x80 | (*byte & 0x3f));
    return json_string(buffer_text(&wide));
}

json_t *json_of_exact_texts(const Strings *texts) {
    json_t *array = json_array();
    vec_each (text, texts)
        json_array_append_new(array, json_of_exact_text(*text));
    return array;
}

const char *json_exact_text(Arena *arena, const json_t *string) {
    if (!json_is_string(string))
        return NULL;
    Buffer narrow = {.arena = arena};
    for (const unsigned char *byte = (const unsigned char *)json_string_value(string); *byte;
         byte++)
        if (*byte < 0x80)
            buffer_add(&narrow, byte, 1);
        else if (*byte >= 0xc0)
            buffer_printf(&narrow, "%c", (*byte & 3) << 6 | (byte[1] & 0x3f));
    return buffer_text(&narrow);
}

bool json_exact_texts(Arena *arena, const json_t *array, Strings *texts) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_exact_text(arena, json_array_get(array, i));
        if (!text)
            return false;
        vec_push(arena, texts, text);
    }
    return json_is_array(array);
}
