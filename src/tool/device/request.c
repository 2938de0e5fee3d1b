// The request is a list of words (base/words.h), in pairs of a key and a value.
#include "device/request.h"

#include "base/file.h"
#include "base/words.h"

typedef enum {
    FIELD_FLAG,
    FIELD_NUMBER,
    FIELD_TEXT,
    FIELD_LIST,
    FIELD_UNITS, // the value is a name, and the pairs that follow are about that unit
} FieldKind;

typedef struct {
    const char *key;
    FieldKind kind;
    size_t offset;
} Field;

#define FIELD(name, kind) {#name, FIELD_##kind, offsetof(DeviceJob, name)}

static const Field fields[] = {FIELD(units, UNITS),
                               FIELD(libraries, UNITS),
                               FIELD(openmp_libraries, UNITS),
                               FIELD(scope, NUMBER),
                               FIELD(emit, NUMBER),
                               FIELD(image_number, NUMBER),
                               FIELD(output_name, TEXT),
                               FIELD(triple, TEXT),
                               FIELD(is_unoptimised, FLAG),
                               FIELD(has_stock_code, FLAG),
                               FIELD(reports_ir, FLAG),
                               FIELD(sees_every_type, FLAG),
                               FIELD(calls_other_files, FLAG),
                               FIELD(exports, LIST),
                               FIELD(kernels_elsewhere, LIST),
                               FIELD(provided, LIST),
                               FIELD(host_descriptors, LIST),
                               FIELD(pointed_at, LIST),
                               FIELD(llvm_options, LIST)};

// If it has no value, that is the path of a file with these contents.
typedef struct {
    const char *key, *value;
    Bytes contents;
} Pair;

typedef VEC(Pair) Pairs;

static void add_pair(Arena *arena, Pairs *pairs, const char *key, const char *value) {
    if (value)
        vec_push(arena, pairs, (Pair){key, .value = value});
}

static void add_field(Arena *arena, Pairs *pairs, const Field *field, const void *value) {
    switch (field->kind) {
    case FIELD_FLAG:
        add_pair(arena, pairs, field->key, *(const bool *)value ? "yes" : NULL);
        break;
    case FIELD_NUMBER:
        add_pair(arena, pairs, field->key, arena_printf(arena, "%u", *(const unsigned *)value));
        break;
    case FIELD_TEXT:
        add_pair(arena, pairs, field->key, *(const char *const *)value);
        break;
    case FIELD_LIST:
        vec_each (item, (const Strings *)value)
            add_pair(arena, pairs, field->key, *item);
        break;
    case FIELD_UNITS:
        vec_each (unit, (const DeviceUnits *)value) {
            add_pair(arena, pairs, field->key, unit->name);
            vec_push(arena, pairs, (Pair){"code", .contents = unit->code});
            add_pair(arena, pairs, "facts", unit->facts);
            add_pair(arena, pairs, "from_library", unit->is_from_library ? "yes" : NULL);
        }
    }
}

static Pairs pairs_of(Arena *arena, const DeviceJob *job) {
    Pairs pairs = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        add_field(arena, &pairs, &fields[i], (const char *)job + fields[i].offset);
    vec_each (option, &job->options->as_given)
        add_pair(arena, &pairs, "option", *option);
    add_pair(arena, &pairs, "arch", job->arch.sm ? arch_name(arena, job->arch) : NULL);
    if (job->host) {
        add_pair(arena, &pairs, "host", "yes");
        vec_each (object, &job->host->objects)
            add_pair(arena, &pairs, "host_type", (*object)->symbol);
    }
    return pairs;
}

void device_job_add_to_key(const DeviceJob *job, CacheKey *key) {
    SCOPED_ARENA(arena);
    Pairs pairs = pairs_of(&arena, job);
    vec_each (pair, &pairs) {
        cache_key_add_text(key, pair->key);
        cache_key_add(key, pair->value ? bytes_of_string(pair->value) : pair->contents);
    }
}

bool request_write(Arena *arena, Scratch *scratch, const DeviceJob *job, const char *output_path,
                   Bytes *request, Diag *diag) {
    Pairs pairs = pairs_of(arena, job);
    Strings words = {0};
    vec_each (pair, &pairs) {
        strings_add(arena, &words, pair->key,
                    pair->value ? pair->value : scratch_path(scratch, pair->key));
        if (!pair->value && !file_write(*vec_last(&words), pair->contents, diag))
            return false;
    }
    strings_add(arena, &words, "output_path", output_path);
    *request = words_join(arena, words.items, words.count);
    return true;
}

typedef struct {
    Arena *arena;
    DeviceJob *job;
    DeviceOptions *options;
    HostTypes *host;
    DeviceUnit *unit; // the last that was named
    const char *output_path;
} Reading;

static void take_field(Reading *reading, const Field *field, const char *text) {
    void *value = (char *)reading->job + field->offset;
    switch (field->kind) {
    case FIELD_FLAG:
        *(bool *)value = true;
        break;
    case FIELD_NUMBER:
        text_to_unsigned(text, value);
        break;
    case FIELD_TEXT:
        *(const char **)value = text;
        break;
    case FIELD_LIST:
        vec_push(reading->arena, (Strings *)value, text);
        break;
    case FIELD_UNITS:
        vec_push(reading->arena, (DeviceUnits *)value, (DeviceUnit){.name = text});
        reading->unit = vec_last((DeviceUnits *)value);
    }
}

static bool take_pair(Reading *reading, const char *key, const char *value, Diag *diag) {
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (text_equal(key, fields[i].key)) {
            take_field(reading, &fields[i], value);
            return true;
        }
    if (text_equal(key, "code") && reading->unit)
        return file_read(reading->arena, value, &reading->unit->code, diag);
    if (text_equal(key, "option"))
        return device_option_set(reading->arena, reading->options, value, diag);
    if (text_equal(key, "facts") && reading->unit)
        reading->unit->facts = value;
    else if (text_equal(key, "from_library") && reading->unit)
        reading->unit->is_from_library = true;
    else if (text_equal(key, "arch"))
        arch_parse(value, &reading->job->arch);
    else if (text_equal(key, "host"))
        reading->job->host = reading->host;
    else if (text_equal(key, "host_type"))
        host_types_add(reading->arena, reading->host, (HostObject){.symbol = value});
    else if (text_equal(key, "output_path"))
        reading->output_path = value;
    else
        return fail(diag, "the LLVM worker is from another release; reinstall fatweld");
    return true;
}

bool request_read(Arena *arena, Bytes request, DeviceJob *job, const char **output_path,
                  Diag *diag) {
    Reading reading = {arena, job, arena_new(arena, DeviceOptions),
                       .host = arena_new(arena, HostTypes)};
    *job = (DeviceJob){.options = reading.options};
    Strings words = words_split(arena, request);
    for (size_t i = 0; i + 1 < words.count; i += 2)
        if (!take_pair(&reading, words.items[i], words.items[i + 1], diag))
            return false;
    *output_path = reading.output_path;
    return ((job->units.count || job->triple) && job->output_name && reading.output_path) ||
           fail(diag, "the request to the LLVM worker is incomplete");
}
