#include "device/stage.h"

#include "base/file.h"
#include "base/process.h"
#include "base/words.h"
#include "device/protocol.h"

#include <string.h>

static bool write_request(Arena *arena, Scratch *scratch, const DeviceJob *job, const char *path,
                          const char *output_path, Diag *diag) {
    Strings words = {0};
    vec_each (unit, &job->units) {
        const char *unit_path = scratch_path(scratch, "unit");
        if (!file_write(unit_path, unit->code, diag))
            return false;
        strings_add(arena, &words, REQUEST_UNIT_NAME, unit->name, REQUEST_UNIT_PATH, unit_path);
    }
    vec_each (option, &job->options->as_given)
        strings_add(arena, &words, REQUEST_OPTION, *option);
    strings_add(arena, &words, REQUEST_SCOPE, arena_printf(arena, "%u", job->scope));
    strings_add(arena, &words, REQUEST_EMIT, arena_printf(arena, "%u", job->emit));
    strings_add(arena, &words, REQUEST_OUTPUT_NAME, job->output_name);
    strings_add(arena, &words, REQUEST_OUTPUT_PATH, output_path);
    if (job->arch.sm)
        strings_add(arena, &words, REQUEST_ARCH, arch_name(arena, job->arch));
    if (job->is_unoptimised)
        strings_add(arena, &words, REQUEST_UNOPTIMISED, "yes");
    if (job->binding_tables.size) {
        strings_add(arena, &words, REQUEST_TABLES_PATH, scratch_path(scratch, "tables"));
        if (!file_write(*vec_last(&words), job->binding_tables, diag))
            return false;
    }
    if (job->host) {
        strings_add(arena, &words, REQUEST_HOST_IS_KNOWN, "yes");
        vec_each (object, &job->host->objects)
            strings_add(arena, &words, REQUEST_HOST_TYPE, (*object)->symbol);
    }
    return file_write(path, words_join(arena, words.items, words.count), diag);
}

static bool read_report(Arena *arena, Bytes report, int status, DeviceResult *result, Diag *diag) {
    Strings words = words_split(arena, report);
    const char *step = "starting";
    for (size_t i = 0; i + 1 < words.count; i += 2) {
        const char *key = words.items[i], *value = words.items[i + 1];
        if (text_equal(key, REPORT_ERROR))
            return fail(diag, "%s", value);
        if (text_equal(key, REPORT_STEP))
            step = value;
        else if (text_equal(key, REPORT_WARNING))
            warn(diag, "%s", value);
        else if (text_equal(key, REPORT_NOTE))
            note(diag, "%s", value);
        else if (text_equal(key, REPORT_SLOT))
            vec_push(arena, &result->slots, value);
        else if (text_equal(key, REPORT_HOST_TYPE_READ))
            vec_push(arena, &result->host_types_read, value);
        else if (text_equal(key, REPORT_GRID_CONSTANT))
            vec_push(arena, &result->grid_constants, value);
        else if (text_equal(key, REPORT_MMRA_TAG))
            vec_push(arena, &result->mmra_tags, value);
        else if (text_equal(key, REPORT_MANAGED))
            vec_push(arena, &result->managed, (TableVariable){.name = value});
        else if (text_equal(key, REPORT_MANAGED_SIZE) && result->managed.count)
            vec_last(&result->managed)->size = strtoull(value, NULL, 10);
    }
    if (status > SIGNAL_STATUS)
        return fail(diag, "LLVM stopped (%s) while %s; the input is damaged or hits a bug in LLVM",
                    strsignal(status - SIGNAL_STATUS), step);
    return status == 0 || fail(diag, "the LLVM worker ended with status %d while %s", status, step);
}

bool device_stage_run(Arena *arena, Scratch *scratch, const DeviceJob *job, DeviceResult *result,
                      Diag *diag) {
    *result = (DeviceResult){0};
    const char *request = scratch_path(scratch, "request"),
               *report = scratch_path(scratch, "report");
    const char *output = scratch_path(scratch, "output");
    Command worker = {.stderr_path = "/dev/null"}; // a dying LLVM's last words help no user
    strings_add(arena, &worker.args, process_own_file(arena, WORKER_PATH), request, report);
    int status;
    Bytes report_text;
    return write_request(arena, scratch, job, request, output, diag) &&
           file_write(report, (Bytes){0}, diag) && process_run(&worker, &status, diag) &&
           file_read(arena, report, &report_text, diag) &&
           read_report(arena, report_text, status, result, diag) &&
           file_read(arena, output, &result->code, diag);
}
