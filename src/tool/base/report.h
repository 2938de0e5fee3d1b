// What a command found, as text for a terminal and as JSON. Names from users' files go through
// here, so that they stay plain text in both.
#pragma once

#include "base/text.h"

#include <jansson.h>

// Fields may be added within a version, but none is removed or changes its meaning.
enum {
    REPORT_SCHEMA_VERSION = 1,
};

typedef struct {
    Buffer text;
    json_t *json; // an object, which the arena owns
    size_t finding_count;
} Report;

Report report_new(Arena *arena, const char *command);

__attribute__((format(printf, 2, 3))) void report_line(Report *report, const char *format, ...);
void report_gap(Report *report);
const char *report_json_text(const Report *report);

// Null gives JSON's null.
json_t *json_of_text(const char *text);
json_t *json_of_strings(const Strings *list);
// Adds an empty array to an object, and returns it.
json_t *json_add_array(json_t *object, const char *key);

// Such as "132.7 MB".
const char *size_text(Arena *arena, uint64_t size);
// Such as "1 file" or "2 files".
const char *count_text(Arena *arena, size_t count, const char *noun);
