// Runs each kind of check over the files, and writes the findings out.
//
// An installed environment has gigabytes of libraries. So a file of a wheel or a folder is checked
// as soon as it is read, and closed, unless a check that compares files may need it.
#include "check/check.h"

#include "base/scratch.h"
#include "check/across_files.h"
#include "check/baseline.h"
#include "check/coverage.h"
#include "check/device_links.h"
#include "check/families.h"
#include "check/real_driver.h"
#include "check/text.h"
#include "check/type_identity.h"
#include "check/unknown_code.h"
#include "container/editable.h"
#include "container/faults.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    const CheckRequest *request;
    CheckedOperands operands;
    CheckedFiles open;   // for the checks that compare files
    CheckedFiles closed; // linked files with device code, of which nothing is known to be Fortran
    CheckedFiles in_families;
    Map families;
    DeviceLinks device_links;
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
    if (!file->is_in_tree)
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

static bool check_alone(const Check *check, CheckedFile *file) {
    if (file->is_debug_only)
        return true;
    Fault fault;
    if (!fault_find(file->arena, &file->catalog, &fault, file->diag))
        return false;
    if (fault.kind)
        check_add_finding(file, (Finding){fault.kind, file->catalog.name, fault.problem, fault.cure,
                                          fault.names});
    GpuList gpus = gpu_list_for(file->arena, &check->request->gpus, &file->catalog.containers);
    if (!check_coverage(file, &gpus, check->request->driver))
        return false;
    check_vendors(file, &gpus);
    check_unknown_code(file);
    return true;
}

static bool is_compared(const Check *check, const CheckedFile *file) {
    bool has_images = false;
    vec_each (container, &file->catalog.containers)
        has_images |= container_images(*container) != NULL;
    return !file->is_in_tree || has_images || file->types.has_bindings ||
           check_may_have_managed(file) ||
           (check->request->asks_real_driver && file->has_device_code);
}

static bool take_file(Check *check, CheckedOperand *checked, const InnerFile *inner) {
    CheckedFile *file = checked_file_new(check->arena, inner->name, check->diag);
    vec_push(check->arena, &checked->files, file);
    file->is_in_tree = checked->operand.kind != OPERAND_FILE;
    if (!checked_file_read(file, inner->path)) {
        checked_file_close(file);
        return report_as_unreadable(check, file);
    }
    // The limit on size applies to a whole wheel, and not to its members. A member is told by its
    // path, which is a temporary one.
    if (!file->is_in_tree || (inner->path == inner->name && file->has_device_code))
        check_size(file, inner->size, check->request->max_size);
    device_links_add(&check->device_links, file);
    bool is_in_family = family_join(&check->families, file);
    if (is_compared(check, file)) {
        vec_push(check->arena, &check->open, file);
    } else if (is_in_family) {
        vec_push(check->arena, &check->in_families, file);
    } else {
        if (!check_alone(check, file))
            report_as_unreadable(check, file);
        else if (file->catalog.kind == CATALOG_LINKED && file->has_device_code)
            vec_push(check->arena, &check->closed, file);
        checked_file_close(file);
    }
    return true;
}

static bool take_operand(Check *check, const char *path) {
    CheckedOperand checked = {0};
    const InnerFiles *files = &checked.operand.files;
    if (!operand_open(check->arena, path, &checked.operand, check->diag))
        return false;
    for (size_t i = 0; i < files->count; i++) {
        diag_progress(check->diag, path, i, files->count);
        if (!take_file(check, &checked, &files->items[i]) || !scratch_may_go_on(check->diag))
            return false;
    }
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

// A library with no Fortran of its own may still have device copies of another file's types.
static bool check_closed_files(const Check *check, const DeviceCallsList *calls) {
    bool has_types = false;
    vec_each (file, &check->open)
        has_types |= (*file)->types.host.objects.count != 0;
    for (size_t i = 0; has_types && i < check->closed.count; i++) {
        CheckedFile *file = check->closed.items[i];
        if (!checked_file_read(file, file->path) || !check_type_identity(file, &check->open, calls))
            report_as_unreadable(check, file);
        checked_file_close(file);
        if (!scratch_may_go_on(check->diag))
            return false;
    }
    return true;
}

static bool check_together(const Check *check) {
    const CheckedFiles *files = &check->open;
    DeviceCallsList calls = {0};
    if (!check_read_device_calls(files, &calls))
        return false;
    device_links_check(&check->device_links);
    vec_each (file, files) {
        bool is_checked = (*file)->is_debug_only ||
                          (check_type_identity(*file, files, &calls) && check_alone(check, *file));
        if ((!is_checked && !report_as_unreadable(check, *file)) || !scratch_may_go_on(check->diag))
            return false;
    }
    vec_each (file, &check->in_families)
        if (!check_alone(check, *file))
            report_as_unreadable(check, *file);
    if (!check_closed_files(check, &calls) || !check_managed_names(files) ||
        (check->request->asks_real_driver && !check_with_real_driver(files, check->diag)))
        return false;
    check_extensions(files);
    check_calls_between_files(files, &calls);
    return true;
}

static void add_to_report(const CheckedFile *file, Report *report) {
    json_t *json = json_pack("{s:o, s:b, s:b, s:I, s:I}", "path", json_of_text(file->catalog.name),
                             "processed", file->is_processed, "debug_only", file->is_debug_only,
                             "accepted", (json_int_t)file->accepted_count, "chosen_at_run_time",
                             (json_int_t)file->unchosen_count);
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
        if (!is_repeated(&work, &seen, *path) && !take_operand(&check, *path))
            return false;
    if (!check_together(&check))
        return false;
    vec_each (checked, &check.operands)
        vec_each (entry, &checked->files) {
            CheckedFile *file = *entry;
            baseline_apply(&baseline, file);
            if (checked->operand.kind == OPERAND_FILE || file->has_device_code ||
                file->findings.count || file->accepted_count)
                add_to_report(file, report);
        }
    check_write_text(&check.operands, request->asks_real_driver, report);
    return true;
}
