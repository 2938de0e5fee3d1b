#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

bool text_equal(const char *left, const char *right) {
    return strcmp(left, right) == 0;
}

const char *text_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *text_after_first(const char *text, const char *part) {
    const char *found = strstr(text, part);
    return found ? found + strlen(part) : NULL;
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

const char *text_shorten(Arena *arena, const char *text, size_t width, size_t taken) {
    const size_t least_room = 24;
    size_t length = strlen(text), room = width > taken + least_room ? width - taken : least_room;
    if (!width || length <= room)
        return text;
    size_t end = room / 4; // a name's start says the most
    return arena_printf(arena, "%.*s...%s", (int)(room - end - strlen("...")), text,
                        text + length - end);
}

bool text_to_unsigned(const char *text, unsigned *value) {
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 9 || text[digits])
        return false;
    *value = (unsigned)strtoul(text, NULL, 10);
    return true;
}

bool text_to_size(const char *text, uint64_t *size) {
    static const char units[] = "kmgt";
    // strtod would follow the locale of a program that uses the library.
    double number = 0, place = 1;
    text += strspn(text, " ");
    bool has_digit = isdigit((unsigned char)text[*text == '.']);
    for (; isdigit((unsigned char)*text); text++)
        number = number * 10 + (*text - '0');
    for (text += *text == '.'; isdigit((unsigned char)*text); text++)
        number += (*text - '0') * (place /= 10);
    text += strspn(text, " ");
    const char *unit = *text ? strchr(units, tolower((unsigned char)*text)) : NULL;
    text += unit != NULL;
    bool is_decimal = strcasecmp(text, "B") == 0;
    for (const char *step = units; unit && step <= unit; step++)
        number *= is_decimal ? 1000 : 1024;
    bool is_valid = has_digit && number < 1e18 &&
                    (!*text || is_decimal || (unit && strcasecmp(text, "iB") == 0));
    *size = is_valid ? (uint64_t)(number + 0.5) : 0;
    return is_valid;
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

const char *strings_abridge(Arena *arena, const Strings *list) {
    const size_t shown = 6;
    if (list->count <= shown + 1)
        return strings_join(arena, list, ", ");
    return arena_printf(arena, "%s and %zu more",
                        strings_join(arena, &(Strings){.items = list->items, .count = shown}, ", "),
                        list->count - shown);
}

// The length of the sequence that starts with this byte, or 0 if none can.
static size_t utf8_length(unsigned char first) {
    if (first < 0x80)
        return 1;
    if (first < 0xc0 || first >= 0xf8)
        return 0;
    if (first < 0xe0)
        return 2;
    return first < 0xf0 ? 3 : 4;
}

// The length of the well-formed UTF-8 sequence at the start, or 0.
static size_t decode_utf8(const unsigned char *text, uint32_t *character) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = utf8_length(*text);
    *character = length > 1 ? *text & (0x7fU >> length) : *text;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (text[i] & 0x3fU);
    }
    bool is_surrogate = *character >= 0xd800 && *character < 0xe000;
    return *character >= least[length] && *character <= 0x10ffff && !is_surrogate ? length : 0;
}

static bool is_control(uint32_t character) {
    bool reorders_text = (character >= 0x202a && character <= 0x202e) ||
                         (character >= 0x2066 && character <= 0x2069);
    return character < ' ' || (character >= 0x7f && character < 0xa0) || reorders_text;
}

const char *text_printable(Arena *arena, const char *text) {
    Buffer result = {.arena = arena};
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        uint32_t character;
        size_t length = decode_utf8(next, &character);
        if (length && !is_control(character))
            buffer_add(&result, next, length);
        else if (length > 1)
            buffer_printf(&result, "\\u%04x", character);
        else
            buffer_printf(&result, "\\x%02x", *next);
        next += length ? length : 1;
    }
    return buffer_text(&result);
}
