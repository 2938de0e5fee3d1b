// JSON between fatweld's own parts. Paths, options and symbols need not be UTF-8, so each byte of a
// text goes as the character of that number, and comes back exactly.
#pragma once

#include "base/text.h"

#include <jansson.h>

// Hands the value, which may be null, to the arena.
json_t *json_owned(Arena *arena, json_t *json);
// On one line.
const char *json_line(Arena *arena, const json_t *json);

json_t *json_of_exact_text(const char *text);
json_t *json_of_exact_texts(const Strings *texts);
// Null unless it is a string.
const char *json_exact_text(Arena *arena, const json_t *string);
// Adds to the list. False unless it is an array of strings.
bool json_exact_texts(Arena *arena, const json_t *array, Strings *texts);
