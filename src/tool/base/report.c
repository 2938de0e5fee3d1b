// Builds a report's text in a buffer and its JSON with Jansson, and writes sizes and counts as
// people read them.
#include "base/report.h"

#include "base/json.h"

#include <inttypes.h>

Report report_new(Arena *arena, const char *command) {
    json_t *json = json_pack("{s:i, s:s}", "schema", REPORT_SCHEMA_VERSION, "command", command);
    return (Report){.text = {.arena = arena}, .json = json_owned(arena, json)};
}

void report_line(Report *report, const char *format, ...) {
    SCOPED_ARENA(arena);
    va_list args;
    va_start(args, format);
    buffer_printf(&report->text, "%s\n",
                  text_printable(&arena, arena_vprintf(&arena, format, args)));
    va_end(args);
}

void report_gap(Report *report) {
    buffer_printf(&report->text, "\n");
}

static int append(const char *bytes, size_t size, void *buffer) {
    buffer_add(buffer, bytes, size);
    return 0;
}

const char *report_json_text(const Report *report) {
    Buffer text = {.arena = report->text.arena};
    json_dump_callback(report->json, append, &text, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    buffer_printf(&text, "\n");
    return buffer_text(&text);
}

json_t *json_of_text(const char *text) {
    if (!text)
        return json_null();
    SCOPED_ARENA(arena);
    json_t *string = json_string(text); // null unless it is UTF-8
    return string ? string : json_string(text_printable(&arena, text));
}

json_t *json_of_strings(const Strings *list) {
    json_t *array = json_array();
    vec_each (text, list)
        json_array_append_new(array, json_of_text(*text));
    return array;
}

json_t *json_add_array(json_t *object, const char *key) {
    json_t *array = json_array();
    json_object_set_new(object, key, array);
    return array;
}

const char *size_text(Arena *arena, uint64_t size) {
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    if (size < 1000)
        return arena_printf(arena, "%" PRIu64 " B", size);
    size_t unit = 0;
    double value = (double)size / 1000;
    for (; value >= 999.95 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    return arena_printf(arena, "%.1f %s", value, units[unit]);
}

const char *count_text(Arena *arena, size_t count, const char *noun) {
    return arena_printf(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}
