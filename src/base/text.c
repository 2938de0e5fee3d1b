#include "base/text.h"

#include <string.h>

bool text_equal(const char *left, const char *right) {
    return strcmp(left, right) == 0;
}

const char *text_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_starts_with(const char *text, const char *prefix) {
    return text_after(text, prefix) != NULL;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

const char *text_replace(Arena *arena, const char *text, const char *old, const char *new) {
    Buffer result = {.arena = arena};
    for (const char *match; (match = strstr(text, old)); text = match + strlen(old)) {
        buffer_add(&result, text, (size_t)(match - text));
        buffer_add_bytes(&result, bytes_of_string(new));
    }
    buffer_add_bytes(&result, bytes_of_string(text));
    return buffer_text(&result);
}

bool text_to_unsigned(const char *text, unsigned *value) {
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 9 || text[digits])
        return false;
    *value = (unsigned)strtoul(text, NULL, 10);
    return true;
}

bool text_in_array(const char *text, const char *const *array, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (text_equal(text, array[i]))
            return true;
    return false;
}

void strings_add_array(Arena *arena, Strings *list, const char *const *array, size_t count) {
    for (size_t i = 0; i < count; i++)
        vec_push(arena, list, array[i]);
}

void strings_add_new(Arena *arena, Strings *list, const char *text) {
    if (!strings_contain(list, text))
        vec_push(arena, list, text);
}

bool strings_contain(const Strings *list, const char *text) {
    return text_in_array(text, list->items, list->count);
}

static int compare_strings(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void strings_sort(Strings *list) {
    vec_sort(list, compare_strings);
}

const char *strings_join(Arena *arena, const Strings *list, const char *separator) {
    Buffer joined = {.arena = arena};
    vec_each (text, list)
        buffer_printf(&joined, "%s%s", text == list->items ? "" : separator, *text);
    return buffer_text(&joined);
}

Strings strings_split(Arena *arena, const char *text, const char *separators) {
    Strings parts = {0};
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        vec_push(arena, &parts, arena_strndup(arena, text, length));
        text += length;
    }
    return parts;
}
