// Opens all the files, runs each kind of check over them, and writes the findings out.
#include "check/check.h"

#include "base/scratch.h"
#include "check/across_files.h"
#include "check/baseline.h"
#include "check/coverage.h"
#include "check/real_driver.h"
#include "check/registration.h"
#include "check/text.h"
#include "check/type_identity.h"
#include "check/unknown_code.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    const CheckRequest *request;
    CheckedOperands operands;
    CheckedFiles files; // those that could be read
    Map in_tree;        // those of them that are in a wheel or a folder, as keys
} Check;

static void check_size(CheckedFile *file, uint64_t size, uint64_t limit) {
    Arena *arena = file->arena;
    if (limit && size > limit)
        check_add_finding(
            file,
            (Finding){"too-large",
                      file->catalog.name,
                      arena_printf(arena, "it has %s, which is %s more than the limit of %s",
                                   size_text(arena, size), size_text(arena, size - limit),
                                   size_text(arena, limit)),
                      "run fatweld package --smallest on it, and see fatweld inspect for what "
                      "else to cut",
                      {0}});
}

// Inside a wheel or a folder, one file that cannot be read must not hide the others' findings.
static bool report_as_unreadable(const Check *check, CheckedFile *file) {
    if (!map_get_pointer(&check->in_tree, file))
        return false;
    const char *name = file->catalog.name, *error = check->diag->error;
    const char *problem = text_after(error, arena_printf(check->arena, "%s: ", name));
    check_add_finding(file, (Finding){"unreadable",
                                      name,
                                      problem ? problem : error,
                                      "if it is meant to be so, add this to a baseline",
                                      {0}});
    return true;
}

static bool open_file(Check *check, CheckedOperand *checked, const InnerFile *inner) {
    const Operand *operand = &checked->operand;
    CheckedFile *file = checked_file_new(check->arena, inner->name, check->diag);
    vec_push(check->arena, &checked->files, file);
    if (operand->kind != OPERAND_FILE)
        map_put_pointer(check->arena, &check->in_tree, file, file);
    if (!checked_file_read(file, inner->path))
        return report_as_unreadable(check, file);
    vec_push(check->arena, &check->files, file);
    // The limit on size applies to a whole wheel, and not to its members. A member is told by its
    // path, which is a temporary one.
    if (operand->kind == OPERAND_FILE ||
        (inner->path == inner->name && file->catalog.containers.count))
        check_size(file, inner->size, check->request->max_size);
    return true;
}

static bool open_operand(Check *check, const char *path) {
    CheckedOperand checked = {0};
    if (!operand_open(check->arena, path, &checked.operand, check->diag))
        return false;
    vec_each (inner, &checked.operand.files)
        if (!open_file(check, &checked, inner))
            return false;
    vec_each (wheel, &checked.operand.wheels) {
        CheckedFile *whole = checked_file_new(check->arena, wheel->name, check->diag);
        check_size(whole, wheel->size, check->request->max_size);
        vec_push(check->arena, &checked.files, whole);
    }
    vec_push(check->arena, &check->operands, checked);
    return true;
}

// Whether this file has been named before, perhaps through a link to it.
static bool is_repeated(Arena *arena, Map *seen, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    const char *identity = file_identity(arena, &status);
    bool was_seen = map_get(seen, identity) != NULL;
    map_put(arena, seen, identity, path);
    return was_seen;
}

static bool check_file(const Check *check, CheckedFile *file, const DeviceCallsList *calls) {
    if (file->is_debug_only)
        return true;
    GpuList gpus = gpu_list_for(check->arena, &check->request->gpus, &file->catalog.containers);
    if (!check_type_identity(file, &check->files, calls) ||
        !check_registration(file, &check->files) ||
        !check_coverage(file, &gpus.nvidia, check->request->driver))
        return false;
    check_vendors(file, &gpus);
    check_unknown_code(file);
    return true;
}

static bool check_all(const Check *check) {
    const CheckedFiles *files = &check->files;
    DeviceCallsList calls = {0};
    if (!check_read_device_calls(files, &calls))
        return false;
    for (size_t i = 0; i < files->count; i++) {
        diag_progress(check->diag, check->operands.items[0].operand.name, i, files->count);
        if (!check_file(check, files->items[i], &calls) &&
            !report_as_unreadable(check, files->items[i]))
            return false;
        if (!scratch_may_go_on(check->diag))
            return false;
    }
    if (!check_managed_names(files) ||
        (check->request->asks_real_driver && !check_with_real_driver(files, check->diag)))
        return false;
    check_extensions(files);
    check_calls_between_files(files, &calls);
    return true;
}

static void add_to_report(const CheckedFile *file, Report *report) {
    json_t *json = json_pack("{s:o, s:b, s:b, s:I}", "path", json_of_text(file->catalog.name),
                             "processed", file->table.version != 0, "debug_only",
                             file->is_debug_only, "accepted", (json_int_t)file->accepted_count);
    json_t *findings = json_add_array(json, "findings");
    vec_each (finding, &file->findings)
        json_array_append_new(findings, finding_json(finding));
    json_array_append_new(json_object_get(report->json, "files"), json);
    report->finding_count += file->findings.count;
}

bool check_run(Arena *arena, const CheckRequest *request, Report *report, Diag *diag) {
    *report = report_new(arena, "check");
    json_add_array(report->json, "files");
    SCOPED_ARENA(work);
    Check check = {&work, diag, .request = request};
    Baseline baseline = {0};
    if (request->baseline && !baseline_read(&work, request->baseline, &baseline, diag))
        return false;
    Map seen = {0};
    vec_each (path, &request->files)
        if (!is_repeated(&work, &seen, *path) && !open_operand(&check, *path))
            return false;
    if (!check_all(&check))
        return false;
    vec_each (checked, &check.operands)
        vec_each (entry, &checked->files) {
            CheckedFile *file = *entry;
            baseline_apply(&baseline, file);
            if (checked->operand.kind == OPERAND_FILE || file->catalog.containers.count ||
                file->findings.count || file->accepted_count)
                add_to_report(file, report);
        }
    check_write_text(&check.operands, request->asks_real_driver, report);
    return true;
}
