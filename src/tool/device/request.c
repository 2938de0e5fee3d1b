#include "device/request.h"

#include "base/file.h"
#include "base/json.h"

typedef enum {
    FIELD_FLAG,
    FIELD_NUMBER,
    FIELD_TEXT,
    FIELD_LIST,
    FIELD_UNITS,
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
                               FIELD(task, NUMBER),
                               FIELD(emit, NUMBER),
                               FIELD(image_number, NUMBER),
                               FIELD(output_name, TEXT),
                               FIELD(triple, TEXT),
                               FIELD(how_to_supply_runtimes, TEXT),
                               FIELD(is_whole_program, FLAG),
                               FIELD(is_openmp, FLAG),
                               FIELD(is_unoptimised, FLAG),
                               FIELD(has_stock_code, FLAG),
                               FIELD(reports_ir, FLAG),
                               FIELD(packs_arguments, FLAG),
                               FIELD(sees_every_type, FLAG),
                               FIELD(calls_other_files, FLAG),
                               FIELD(exports, LIST),
                               FIELD(kernels_elsewhere, LIST),
                               FIELD(provided, LIST),
                               FIELD(host_descriptors, LIST),
                               FIELD(pointed_at, LIST),
                               FIELD(llvm_options, LIST)};

// The job, and beside it the code of its units, which refer to theirs by number.
typedef struct {
    Arena *arena;
    json_t *json;
    VEC(Bytes) codes;
} Request;

static json_t *text_or_null(const char *text) {
    return text ? json_of_exact_text(text) : json_null();
}

static json_t *describe_units(Request *request, const DeviceUnits *units) {
    json_t *array = json_array();
    vec_each (unit, units) {
        json_array_append_new(array, json_pack("{so so sb sI}", "name", text_or_null(unit->name),
                                               "facts", text_or_null(unit->facts),
                                               "is_from_library", unit->is_from_library, "code",
                                               (json_int_t)request->codes.count));
        vec_push(request->arena, &request->codes, unit->code);
    }
    return array;
}

static json_t *describe_field(Request *request, FieldKind kind, const void *value) {
    return kind == FIELD_FLAG     ? json_boolean(*(const bool *)value)
           : kind == FIELD_NUMBER ? json_integer(*(const unsigned *)value)
           : kind == FIELD_TEXT   ? text_or_null(*(const char *const *)value)
           : kind == FIELD_LIST   ? json_of_exact_texts(value)
                                  : describe_units(request, value);
}

static json_t *describe_host_types(const HostTypes *host) {
    json_t *array = json_array();
    vec_each (object, &host->objects)
        json_array_append_new(array, json_of_exact_text((*object)->symbol));
    return array;
}

static Request describe(Arena *arena, const DeviceJob *job) {
    json_t *json =
        json_pack("{so so so}", "options", json_of_exact_texts(&job->options->as_given), "arch",
                  text_or_null(job->arch.sm ? arch_name(arena, job->arch) : NULL), "host",
                  job->host ? describe_host_types(job->host) : json_null());
    Request request = {arena, .json = json_owned(arena, json)};
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++)
        json_object_set_new(
            json, field->key,
            describe_field(&request, field->kind, (const char *)job + field->offset));
    return request;
}

void device_job_add_to_key(const DeviceJob *job, CacheKey *key) {
    SCOPED_ARENA(arena);
    Request request = describe(&arena, job);
    cache_key_add_text(key, json_line(&arena, request.json));
    vec_each (code, &request.codes)
        cache_key_add(key, *code);
}

bool request_write(Scratch *scratch, const DeviceJob *job, const char *output_path,
                   const char *request_path, Diag *diag) {
    SCOPED_ARENA(arena);
    Request request = describe(&arena, job);
    Strings paths = {0};
    vec_each (code, &request.codes) {
        vec_push(&arena, &paths, scratch_path(scratch, "code"));
        if (!file_write(*vec_last(&paths), *code, diag))
            return false;
    }
    json_object_set_new(request.json, "code_paths", json_of_exact_texts(&paths));
    json_object_set_new(request.json, "output_path", json_of_exact_text(output_path));
    return file_write(request_path, bytes_of_string(json_line(&arena, request.json)), diag);
}

static bool take_units(Arena *arena, const json_t *array, const json_t *paths, DeviceUnits *units,
                       Diag *diag) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *given = json_array_get(array, i);
        DeviceUnit unit = {json_exact_text(arena, json_object_get(given, "name")),
                           .facts = json_exact_text(arena, json_object_get(given, "facts")),
                           .is_from_library =
                               json_is_true(json_object_get(given, "is_from_library"))};
        size_t number = (size_t)json_integer_value(json_object_get(given, "code"));
        const char *path = json_exact_text(arena, json_array_get(paths, number));
        if (!file_read(arena, path ? path : "", &unit.code, diag))
            return false;
        vec_push(arena, units, unit);
    }
    return true;
}

static bool take_field(Arena *arena, const json_t *request, const Field *field, DeviceJob *job,
                       Diag *diag) {
    const json_t *given = json_object_get(request, field->key);
    void *value = (char *)job + field->offset;
    if (!given)
        return fail(diag, "the LLVM worker is from another release; reinstall fatweld");
    if (field->kind == FIELD_FLAG)
        *(bool *)value = json_is_true(given);
    else if (field->kind == FIELD_NUMBER)
        *(unsigned *)value = (unsigned)json_integer_value(given);
    else if (field->kind == FIELD_TEXT)
        *(const char **)value = json_exact_text(arena, given);
    else if (field->kind == FIELD_LIST)
        json_exact_texts(arena, given, value);
    else
        return take_units(arena, given, json_object_get(request, "code_paths"), value, diag);
    return true;
}

static const HostTypes *take_host_types(Arena *arena, const json_t *array) {
    Strings symbols = {0};
    if (!json_exact_texts(arena, array, &symbols))
        return NULL;
    HostTypes *host = arena_new(arena, HostTypes);
    vec_each (symbol, &symbols)
        host_types_add(arena, host, (HostObject){.symbol = *symbol});
    return host;
}

bool request_read(Arena *arena, const char *request_path, DeviceJob *job, const char **output_path,
                  Diag *diag) {
    const json_t *request = json_owned(arena, json_load_file(request_path, 0, NULL));
    DeviceOptions *options = arena_new(arena, DeviceOptions);
    *job = (DeviceJob){.options = options,
                       .host = take_host_types(arena, json_object_get(request, "host"))};
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (!take_field(arena, request, field, job, diag))
            return false;
    const char *arch = json_exact_text(arena, json_object_get(request, "arch"));
    if (arch)
        arch_parse(arch, &job->arch);
    Strings given = {0};
    json_exact_texts(arena, json_object_get(request, "options"), &given);
    vec_each (option, &given)
        if (!device_option_set(arena, options, *option, diag))
            return false;
    *output_path = json_exact_text(arena, json_object_get(request, "output_path"));
    return true;
}
