// A finding is recognised by a key that leaves out what a rebuild changes: the file's folder, its
// version and hash, the container's number, and the list of what the container does have. Findings
// with one key are counted, so that one more of them is still reported.
#include "check/baseline.h"

#include <string.h>

enum {
    SHORTEST_HASH = 8,
};

static const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

// Adds text to a key, leaving out each long run of hex digits and a dash before it. auditwheel puts
// such a hash into a library's name, and nvcc into that of a unit's private kernel.
static void add_without_hashes(Buffer *key, const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        size_t digits = strspn(text + at, "0123456789abcdef"), step = digits ? digits : 1;
        step = step < length - at ? step : length - at;
        if (digits < SHORTEST_HASH)
            buffer_add(key, text + at, step);
        else if (at && text[at - 1] == '-')
            key->size--;
        at += step;
    }
    buffer_add(key, "\n", 1);
}

static void add_place(Arena *arena, Buffer *key, const char *place) {
    const char *container = strstr(place, ": container ");
    if (container) {
        const char *rest = text_after(container, ": container ");
        rest += strspn(rest, "0123456789");
        // A source file may have been named by its whole path.
        place =
            arena_printf(arena, "%.*s%s", (int)(container - place), place, path_base_name(rest));
    }
    add_without_hashes(key, place, strlen(place));
}

static const char *key_of(Arena *arena, const char *path, const json_t *finding) {
    Buffer key = {.arena = arena};
    const char *kind = text_in(finding, "kind"), *place = text_in(finding, "place"),
               *name = path_base_name(path);
    buffer_printf(&key, "%s\n", kind);
    add_without_hashes(&key, name, strcspn(name, "."));
    add_place(arena, &key, text_after(place, path) ? text_after(place, path) : place);
    const json_t *names = json_object_get(finding, "names");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *text = json_string_value(json_array_get(names, i));
        add_without_hashes(&key, text, text ? strlen(text) : 0);
    }
    if (text_equal(kind, "too-large")) // with its size, or a file could grow unnoticed
        buffer_printf(&key, "%s", text_in(finding, "problem"));
    return buffer_text(&key);
}

static void add_file(Arena *arena, Baseline *baseline, const json_t *file) {
    const json_t *findings = json_object_get(file, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *key = key_of(arena, text_in(file, "path"), json_array_get(findings, i));
        if (!map_get(&baseline->counts, key))
            map_put(arena, &baseline->counts, key, arena_new(arena, size_t));
        ++*(size_t *)map_get(&baseline->counts, key);
    }
}

bool baseline_read(Arena *arena, const char *path, Baseline *baseline, Diag *diag) {
    static const char cure[] = "write one with fatweld check --json";
    Bytes bytes;
    if (!file_read(arena, path, &bytes, diag))
        return false;
    if (bytes_start_with(bytes, "\xFF\xFE") || bytes_start_with(bytes, "\xFE\xFF"))
        return fail(diag, "%s: the baseline is in UTF-16; save it as UTF-8", path);
    bytes = bytes_without_byte_order_mark(bytes);
    json_error_t error;
    json_t *json = json_loadb(bytes.size ? (const char *)bytes.data : "", bytes.size, 0, &error);
    if (!json)
        return fail(diag, "%s:%d: not a baseline: %s; %s", path, error.line, error.text, cure);
    const json_t *files = json_object_get(json, "files");
    bool is_baseline = text_equal(text_in(json, "command"), "check") && json_is_array(files);
    for (size_t i = 0; is_baseline && i < json_array_size(files); i++)
        add_file(arena, baseline, json_array_get(files, i));
    json_decref(json);
    return is_baseline ||
           fail(diag, "%s: not a baseline, as it is no report of check; %s", path, cure);
}

// The finding is turned into JSON first, as those in the baseline were, so that bytes which are not
// UTF-8 give the same key in both.
static bool accepts(const Baseline *baseline, const char *name, const Finding *finding) {
    SCOPED_ARENA(arena);
    json_t *json = finding_json(finding), *path = json_of_text(name);
    size_t *count = map_get(&baseline->counts, key_of(&arena, json_string_value(path), json));
    json_decref(json);
    json_decref(path);
    if (!count || !*count)
        return false;
    --*count;
    return true;
}

void baseline_apply(const Baseline *baseline, CheckedFile *file) {
    if (!baseline->counts.count)
        return;
    size_t kept = 0;
    vec_each (finding, &file->findings)
        if (!accepts(baseline, file->catalog.name, finding))
            file->findings.items[kept++] = *finding;
    file->accepted_count = file->findings.count - kept;
    file->findings.count = kept;
}
