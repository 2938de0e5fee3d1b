// Packages a wheel. Each member that may hold device code is unpacked alone, packaged as a file of
// a tree is, and compressed again if it has changed. Zip gains less on entries that are compressed
// already, so a smaller member can take more room. Such a member stays as it was.
#include "tree/wheel.h"
#include "package/many.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    PackageRequest request; // never a dry run, as the members are only copies
    Wheel wheel;
    Spool *spool;
    WheelChange *changes; // for each candidate
} Repacking;

typedef struct {
    const Repacking *repacking;
    size_t index;
    TreeJob *job;
} MemberJob;

static bool pack_member(void *context, const char *path, bool is_wanted, const char **objection,
                        Diag *diag) {
    const MemberJob *work = context;
    const Repacking *repacking = work->repacking;
    const WheelMember *member = &repacking->wheel.candidates.items[work->index];
    WheelChange *change = &repacking->changes[work->index];
    Arena *arena = &work->job->arena;
    if (!wheel_prepare_change(arena, member, path, repacking->request.is_smallest, repacking->spool,
                              change, diag))
        return fail_in(diag, member->title);
    if (!is_wanted && change->packed.size >= member->packed_size)
        *objection = arena_printf(arena, "packaged it would take %s in the wheel, and now takes %s",
                                  size_text(arena, change->packed.size),
                                  size_text(arena, member->packed_size));
    return true;
}

static bool package_member(const void *context, size_t index, TreeJob *job, Diag *diag) {
    const Repacking *repacking = context;
    FileJob file = job->job;
    file.review = (Review){pack_member, &(MemberJob){repacking, index, job}};
    bool is_done = wheel_unpack(&repacking->wheel, &repacking->wheel.candidates.items[index],
                                file.input, diag) &&
                   package_file(&repacking->request, &file, &job->report, &job->outcome, diag);
    unlink(file.input);
    return is_done;
}

static TreeJobs prepare(Arena *arena, Repacking *repacking, const char *folder,
                        const FileJob *whole) {
    const Wheel *wheel = &repacking->wheel;
    repacking->changes = arena_array(arena, WheelChange, wheel->candidates.count);
    TreeJobs jobs = {0};
    vec_each (member, &wheel->candidates) {
        const char *path = arena_printf(arena, "%s/%zu", folder, jobs.count + 1);
        FileJob job = {path,
                       path,
                       member->title,
                       arena_printf(arena, "%s/%s", whole->output_name, member->name),
                       .is_in_tree = true,
                       .is_member = true};
        vec_push(arena, &jobs, tree_job_new(arena, job));
    }
    return jobs;
}

// What was written is opened again before it takes the output's place.
static bool write_wheel(const Wheel *wheel, const WheelChanges *changes, const FileJob *job,
                        uint64_t *size, Diag *diag) {
    SCOPED_ARENA(arena);
    MappedFile model;
    Replacement file;
    Wheel written;
    if (!file_map(&arena, wheel->path, &model, diag) ||
        !package_open_output(&arena, job, &file, diag) ||
        !wheel_write(wheel, changes, file.temporary, diag) ||
        !wheel_open(&arena, file.temporary, &written, diag))
        return false;
    *size = written.size;
    file.fd = file_open(&arena, file.temporary, O_RDWR); // libzip has replaced the temporary file
    return file.fd >= 0 ? replacement_commit(&file, &model, diag)
                        : fail(diag, "%s: cannot write: %m", job->output);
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
    repacking.spool = scratch ? spool_create(&arena, scratch, diag) : NULL;
    if (!repacking.spool || !wheel_open(&arena, job->input, &repacking.wheel, diag))
        return false;
    if (!wheel->record.name)
        return fail(diag,
                    "%s: not a wheel, as it has no .dist-info/RECORD; unzip it, and package "
                    "the folder",
                    job->input_name);
    TreeJobs jobs = prepare(&arena, &repacking, scratch_folder(scratch), job);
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
    FileJob writing = *job;
    if (request->is_dry_run)
        writing.output = scratch_path(scratch, "dry-run");
    bool is_written = changes.count
                          ? write_wheel(wheel, &changes, &writing, &outcome->size_after, diag)
                          : package_copy(request, job, diag);
    if (!is_written)
        return false;
    if (changes.count && wheel->signature)
        warn(diag, "%s: its signature, %s, no longer holds; sign the wheel again", job->output_name,
             wheel->signature);
    if (outcome->size_after > outcome->size_before)
        note(diag, "%s: it has grown by %s, for the code or the compression that was asked for",
             job->output_name, size_text(&arena, outcome->size_after - outcome->size_before));
    report_wheel(job, outcome, changes.count, changes.count && wheel->signature, report);
    return true;
}
