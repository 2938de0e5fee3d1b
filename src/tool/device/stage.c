// The caller's side of device/protocol.h. It writes a job as a request file, starts the worker for
// that job's version of LLVM, and reads the report back. If the worker crashes, the last step in
// its report says what it was doing.
#include "device/stage.h"

#include "base/file.h"
#include "base/json.h"
#include "base/timing.h"
#include "device/protocol.h"
#include "device/request.h"
#include "device/worker_files.h"
#include "format/bitcode.h"

#include <string.h>

bool device_stage_prepare(Arena *arena, Scratch *scratch, const DeviceJob *job, StageRun *run,
                          Diag *diag) {
    WorkerFiles files;
    if (!worker_files_find(arena, job, &files, diag))
        return false;
    *run =
        (StageRun){{worker_files_command(arena, &files),
                    .stderr_path = scratch_path(scratch, "messages"), .purpose = "the LLVM worker"},
                   scratch_path(scratch, "report"),
                   scratch_path(scratch, "code")};
    const char *request = scratch_path(scratch, "request");
    strings_add(arena, &run->command.args, request, run->report_path);
    return request_write(scratch, job, run->output_path, request, diag) &&
           file_write(run->command.stderr_path, (Bytes){0}, diag) &&
           file_write(run->report_path, (Bytes){0}, diag) &&
           file_write(run->output_path, (Bytes){0}, diag);
}

typedef struct {
    const char *key;
    json_t *value;
} Entry;

typedef VEC(Entry) Entries;

// A crash may have cut the last line short.
static Entries entries_of(Arena *arena, Bytes report) {
    Entries entries = {0};
    Strings lines = strings_split(arena, bytes_to_string(arena, report), "\n");
    vec_each (line, &lines) {
        Entry entry;
        if (!json_unpack(json_owned(arena, json_loads(*line, 0, NULL)), "[so]", &entry.key,
                         &entry.value))
            vec_push(arena, &entries, entry);
    }
    return entries;
}

static const char *text_at(Arena *arena, const json_t *array, size_t place) {
    const char *text = json_exact_text(arena, json_array_get(array, place));
    return text ? text : "";
}

static uint64_t number_at(const json_t *array, size_t place) {
    return (uint64_t)json_integer_value(json_array_get(array, place));
}

static void note_timings(Bytes report, Diag *diag) {
    SCOPED_ARENA(arena);
    Entries entries = entries_of(&arena, report);
    const json_t *step = NULL;
    vec_each (entry, &entries) {
        bool is_step = text_equal(entry->key, REPORT_STEP);
        if (step && (is_step || text_equal(entry->key, REPORT_END)))
            timing_note(diag, arena_printf(&arena, "  %s", text_at(&arena, step, 0)),
                        json_real_value(is_step ? json_array_get(entry->value, 1) : entry->value) -
                            json_real_value(json_array_get(step, 1)));
        step = is_step ? entry->value : step;
    }
}

bool device_stage_collect(Arena *arena, const StageRun *run, StageOutput *output, Diag *diag) {
    if (!file_read(arena, run->command.stderr_path, &output->messages, diag) ||
        !file_read(arena, run->report_path, &output->report, diag))
        return false;
    if (timing_is_wanted())
        note_timings(output->report, diag);
    return file_read(arena, run->output_path, &output->code, diag);
}

typedef struct {
    const char *key;
    Strings *list;
} KeyedList;

// Null if the key is not one of a list.
static Strings *find_list(const KeyedList *lists, size_t count, const char *key) {
    for (size_t i = 0; i < count; i++)
        if (text_equal(key, lists[i].key))
            return lists[i].list;
    return NULL;
}

static Strings *list_for(DeviceResult *result, const char *key) {
    const KeyedList lists[] = {{REPORT_SLOT, &result->slots},
                               {REPORT_HOST_TYPE_READ, &result->host_types_read},
                               {REPORT_GRID_CONSTANT, &result->grid_constants},
                               {REPORT_MMRA_TAG, &result->mmra_tags},
                               {REPORT_PROPERTY, &result->properties},
                               {REPORT_UNDEFINED, &result->undefined},
                               {REPORT_LIBRARY_UNIT, &result->library_units},
                               {REPORT_IMAGE_NEED, &result->image_needs},
                               {REPORT_HOST_ADDRESS_IN_RECORD, &result->addresses_in_record},
                               {REPORT_HOST_ADDRESS_IN_PLACE, &result->addresses_in_places}};
    return find_list(lists, COUNT_OF(lists), key);
}

// A unit's size takes that much code off the front of `rest`.
static void read_about_unit(Arena *arena, const Entry *entry, Bytes *rest, UnitResult *unit) {
    const char *key = entry->key, *value = json_exact_text(arena, entry->value);
    DeviceSymbols *symbols = &unit->symbols;
    const KeyedList lists[] = {
        {REPORT_OWNS, &symbols->owns},      {REPORT_OFFERS, &symbols->offers},
        {REPORT_NEEDS, &symbols->needs},    {REPORT_WANTS, &symbols->wants},
        {REPORT_KERNEL, &symbols->kernels}, {REPORT_VARIABLE, &symbols->variables}};
    Strings *list = find_list(lists, COUNT_OF(lists), key);
    if (list) {
        vec_push(arena, list, value);
    } else if (text_equal(key, REPORT_WEIGHT)) {
        symbols->weight = (uint64_t)json_integer_value(entry->value);
    } else if (text_equal(key, REPORT_SETTINGS)) {
        symbols->settings = value;
    } else if (text_equal(key, REPORT_UNIT_SIZE)) {
        Reader reader = {.bytes = *rest};
        unit->code = read_slice(&reader, 0, (uint64_t)json_integer_value(entry->value));
        *rest = read_rest(&reader, unit->code.size);
    }
}

static HostVariable read_host_variable(Arena *arena, const json_t *array) {
    return (HostVariable){text_at(arena, array, 0),
                          {text_at(arena, array, 1), text_at(arena, array, 2), number_at(array, 3),
                           number_at(array, 4), (unsigned)number_at(array, 5)},
                          number_at(array, 6)};
}

static KernelUses read_kernel_uses(Arena *arena, const json_t *array) {
    KernelUses kernel = {text_at(arena, array, 0), json_is_true(json_array_get(array, 1)),
                         .starts_threads = json_is_true(json_array_get(array, 2))};
    const json_t *uses = json_array_get(array, 3);
    for (size_t i = 0; i < json_array_size(uses); i++) {
        const json_t *use = json_array_get(uses, i);
        vec_push(arena, &kernel.uses,
                 (VariableUse){(uint32_t)number_at(use, 0), json_is_true(json_array_get(use, 1))});
    }
    return kernel;
}

static bool read_report(Arena *arena, StageOutput output, int status, DeviceResult *result,
                        Diag *diag) {
    *result = (DeviceResult){.code = output.code};
    SCOPED_ARENA(parsed);
    Entries entries = entries_of(&parsed, output.report);
    const char *step = "starting";
    Bytes code = output.code;
    vec_each (entry, &entries) {
        const char *key = entry->key, *value = json_exact_text(arena, entry->value);
        Strings *list = list_for(result, key);
        if (text_equal(key, REPORT_ERROR))
            return fail(diag, "%s", value);
        if (list)
            vec_push(arena, list, value);
        else if (text_equal(key, REPORT_UNIT))
            vec_push(arena, &result->units, (UnitResult){0});
        else if (text_equal(key, REPORT_STEP))
            step = text_at(arena, entry->value, 0);
        else if (text_equal(key, REPORT_IR))
            result->ir = value;
        else if (text_equal(key, REPORT_CALLED_WEIGHT))
            result->called_weight = (uint64_t)json_integer_value(entry->value);
        else if (text_equal(key, REPORT_WARNING))
            warn(diag, "%s", value);
        else if (text_equal(key, REPORT_NOTE))
            note(diag, "%s", value);
        else if (text_equal(key, REPORT_MANAGED))
            vec_push(arena, &result->managed,
                     (TableVariable){.name = text_at(arena, entry->value, 0),
                                     .size = number_at(entry->value, 1)});
        else if (text_equal(key, REPORT_HOST_VARIABLE))
            vec_push(arena, &result->host_variables, read_host_variable(arena, entry->value));
        else if (text_equal(key, REPORT_KERNEL_USES))
            vec_push(arena, &result->kernel_uses, read_kernel_uses(arena, entry->value));
        else if (result->units.count)
            read_about_unit(arena, entry, &code, vec_last(&result->units));
    }
    if (process_signal(status))
        return fail(diag, "LLVM stopped (%s) while %s; the input is damaged or hits a bug in LLVM",
                    strsignal(process_signal(status)), step);
    // The worker's own first line is passed on: from the loader, it names the missing library.
    Strings said = strings_split(arena, bytes_to_string(arena, output.messages), "\n");
    return status == 0 || fail(diag, "the LLVM worker ended with status %d while %s%s%s", status,
                               step, said.count ? ": " : "", said.count ? said.items[0] : "");
}

// Bitcode from a later LLVM often works, so it is tried. If any step fails, the message adds that
// its version may be the cause.
bool device_stage_interpret(Arena *arena, const DeviceJob *job, StageOutput output, int status,
                            DeviceResult *result, Diag *diag) {
    if (read_report(arena, output, status, result, diag))
        return true;
    WorkerFiles files;
    if (!worker_files_find(arena, job, &files, diag) || !files.too_new)
        return false;
    const DeviceUnit *unit = files.too_new;
    unsigned version = bitcode_llvm_major(unit->code);
    return fail(diag,
                "%s; %s is from LLVM %u, whose libLLVM-%u.so was not found, so put that LLVM's "
                "programs on PATH, or compile it with LLVM %d",
                diag->error, unit->name, version, version, WORKER_LLVM_MAJOR);
}

bool device_stage_run(Arena *arena, Scratch *scratch, const DeviceJob *job, DeviceResult *result,
                      Diag *diag) {
    StageRun run;
    StageOutput output;
    int status;
    return device_stage_prepare(arena, scratch, job, &run, diag) &&
           process_run(&run.command, &status, diag) &&
           device_stage_collect(arena, &run, &output, diag) &&
           device_stage_interpret(arena, job, output, status, result, diag);
}
