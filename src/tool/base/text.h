// C strings and lists of them.
#pragma once

#include "base/bytes.h"
#include "base/vec.h"

typedef VEC(const char *) Strings;

bool text_equal(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
// What follows the prefix, or null if the text starts otherwise.
const char *text_after(const char *text, const char *prefix);
// What follows the first place that has the part, or null if none has.
const char *text_after_first(const char *text, const char *part);
const char *text_replace(Arena *arena, const char *text, const char *old, const char *new);
// Names from users' files must not be able to drive a terminal. This spells out control
// characters, and bytes that are not UTF-8.
const char *text_printable(Arena *arena, const char *text);
// Cuts out the middle, if the text would not fit a line of that width beside what else is on it.
// With width 0, any text fits.
const char *text_shorten(Arena *arena, const char *text, size_t width, size_t taken);

// Accepts only decimal digits, at most nine.
bool text_to_unsigned(const char *text, unsigned *value);
// Takes 100MB and 1.5 GB as powers of 1,000, and 100MiB and 100M as powers of 1,024.
bool text_to_size(const char *text, uint64_t *size);

#define text_is_one_of(text, array) text_in_array(text, array, COUNT_OF(array))
bool text_in_array(const char *text, const char *const *array, size_t count);

// Appends each argument.
#define strings_add(arena, list, ...)                                                              \
    strings_add_array(arena, list, (const char *[]){__VA_ARGS__},                                  \
                      COUNT_OF(((const char *[]){__VA_ARGS__})))
void strings_add_array(Arena *arena, Strings *list, const char *const *array, size_t count);
void strings_add_new(Arena *arena, Strings *list, const char *text); // unless it is there
bool strings_contain(const Strings *list, const char *text);
void strings_sort(Strings *list);
const char *strings_join(Arena *arena, const Strings *list, const char *separator);
// For messages: the first few, and how many more there are.
const char *strings_abridge(Arena *arena, const Strings *list);
// Splits at any of the separators and drops empty parts.
Strings strings_split(Arena *arena, const char *text, const char *separators);
