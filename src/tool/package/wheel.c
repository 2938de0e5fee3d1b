// Packages a wheel. Each member that may hold device code is unpacked alone, packaged as a file of
// a tree is, and compressed again if it has changed.
#include "tree/wheel.h"
#include "base/replacement.h"
#include "package/many.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    PackageRequest request; // never a dry run, as the members are only copies
    Wheel wheel;
    WheelChange *changes; // for each candidate
} Repacking;

static bool package_member(const void *context, size_t index, TreeJob *job, Diag *diag) {
    const Repacking *repacking = context;
    WheelChange *change = &repacking->changes[index];
    const FileJob *file = &job->job;
    bool is_done = wheel_unpack(&repacking->wheel, change->member, file->input, diag) &&
                   package_file(&repacking->request, file, &job->report, &job->outcome, diag) &&
                   (!job->outcome.is_changed ||
                    wheel_prepare_change(&repacking->wheel, file->output,
                                         repacking->request.is_smallest, change, diag));
    unlink(file->input);
    unlink(file->output);
    return is_done;
}

static TreeJobs prepare(Arena *arena, Repacking *repacking, const char *folder,
                        const char *output_name) {
    const Wheel *wheel = &repacking->wheel;
    repacking->changes = arena_array(arena, WheelChange, wheel->candidates.count);
    TreeJobs jobs = {0};
    vec_each (member, &wheel->candidates) {
        const char *path = arena_printf(arena, "%s/%zu", folder, jobs.count);
        repacking->changes[jobs.count] =
            (WheelChange){member, .archive = arena_printf(arena, "%s.zip", path)};
        FileJob job = {path,
                       arena_printf(arena, "%s.packaged", path),
                       member->title,
                       arena_printf(arena, "%s/%s", output_name, member->name),
                       .is_in_tree = true,
                       .is_member = true};
        vec_push(arena, &jobs, tree_job_new(arena, job));
    }
    return jobs;
}

// What was written is opened again before it takes the output's place.
static bool write_wheel(const Wheel *wheel, const WheelChanges *changes, const char *path,
                        size_t links_to_follow, uint64_t *size, Diag *diag) {
    SCOPED_ARENA(arena);
    MappedFile model;
    Replacement file;
    Wheel written;
    if (!file_map(&arena, wheel->path, &model, diag) ||
        !replacement_open(&arena, path, &file, diag) ||
        !wheel_write(wheel, changes, file.temporary, diag) ||
        !wheel_open(&arena, file.temporary, &written, diag))
        return false;
    *size = written.size;
    file.fd = file_open(&arena, file.temporary, O_RDWR); // libzip has replaced the temporary file
    file.links_to_follow = links_to_follow;
    return file.fd >= 0 ? replacement_commit(&file, &model, diag)
                        : fail(diag, "%s: cannot write: %m", path);
}

static void report_wheel(const FileJob *job, const FileOutcome *outcome, size_t changed_count,
                         bool breaks_signature, Report *report) {
    SCOPED_ARENA(arena);
    report_line(report, "%s: %s -> %s; %s changed", job->output_name,
                size_text(&arena, outcome->size_before), size_text(&arena, outcome->size_after),
                count_text(&arena, changed_count, "member"));
    json_array_append_new(
        json_add_array(report->json, "wheels"),
        json_pack("{s:o, s:o, s:I, s:I, s:I, s:b}", "path", json_of_text(job->input_name), "output",
                  json_of_text(job->output_name), "size_before", (json_int_t)outcome->size_before,
                  "size_after", (json_int_t)outcome->size_after, "changed_members",
                  (json_int_t)changed_count, "breaks_signature", breaks_signature));
}

bool package_wheel(const PackageRequest *request, const FileJob *job, Report *report,
                   FileOutcome *outcome, Diag *diag) {
    SCOPED_ARENA(arena);
    Repacking repacking = {.request = *request};
    const Wheel *wheel = &repacking.wheel;
    repacking.request.is_dry_run = false;
    Scratch *scratch = scratch_create(&arena, diag);
    if (!scratch || !wheel_open(&arena, job->input, &repacking.wheel, diag))
        return false;
    if (!wheel->record.name)
        return fail(diag,
                    "%s: not a wheel, as it has no .dist-info/RECORD; unzip it, and package "
                    "the folder",
                    job->input_name);
    TreeJobs jobs = prepare(&arena, &repacking, scratch_folder(scratch), job->output_name);
    if (!tree_jobs_run(request, &jobs, package_member, &repacking, diag))
        return false;
    json_add_array(report->json, "refused");
    WheelChanges changes = {0};
    for (size_t i = 0; i < jobs.count; i++) {
        tree_job_report(jobs.items[i], report);
        if (!jobs.items[i]->refusal && jobs.items[i]->outcome.is_changed)
            vec_push(&arena, &changes, repacking.changes[i]);
    }
    *outcome = (FileOutcome){wheel->size, wheel->size, changes.count != 0, .is_reported = true};
    const char *output = request->is_dry_run ? scratch_path(scratch, "dry-run") : job->output;
    bool is_written = changes.count ? write_wheel(wheel, &changes, output, job->links_to_follow,
                                                  &outcome->size_after, diag)
                                    : package_copy(request, job, diag);
    if (!is_written)
        return false;
    if (changes.count && wheel->signature)
        warn(diag, "%s: its signature, %s, no longer holds; sign the wheel again", job->output_name,
             wheel->signature);
    report_wheel(job, outcome, changes.count, changes.count && wheel->signature, report);
    return true;
}
