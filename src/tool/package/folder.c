// Packages a folder. In place, only files with device code are touched. With an output folder,
// everything else is copied there. A file with several hard links is packaged once, and its other
// names are linked to the result.
#include "tree/folder.h"
#include "base/replacement.h"
#include "package/many.h"
#include "tree/operand.h"

#include <fts.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const PackageRequest *request;
    Report *report;
    Diag *diag;
    bool copies;
    Folder folder;
    const char **outputs; // for each entry
    TreeJob **jobs;       // for each entry; null except for a regular file's first name
    uint64_t size_before, size_after;
    size_t linked_count, other_count;
} Walk;

static bool package_one(const void *request, size_t index, TreeJob *job, Diag *diag) {
    (void)index;
    if (operand_is_wheel_in_folder(job->job.input))
        return package_wheel(request, &job->job, &job->report, &job->outcome, diag);
    return package_file(request, &job->job, &job->report, &job->outcome, diag);
}

static TreeJob *job_for(Arena *arena, const Walk *walk, size_t index) {
    const FolderEntry *entry = &walk->folder.items[index];
    const char *output = walk->outputs[index];
    return tree_job_new(
        arena, (FileJob){entry->path, output, entry->path, output, true,
                         .links_to_follow = walk->folder.items[entry->first_name].name_count - 1});
}

static void report_job(Walk *walk, const TreeJob *job) {
    tree_job_report(job, walk->report);
    if (job->refusal || !job->outcome.is_reported)
        return;
    walk->size_before += job->outcome.size_before;
    walk->size_after += job->outcome.size_after;
    walk->linked_count += job->outcome.is_linked;
    walk->other_count += !job->outcome.is_linked;
}

static void report_other_name(Walk *walk, const char *input, const char *output,
                              const TreeJob *first) {
    json_t *json = json_copy(json_array_get(json_object_get(first->report.json, "files"), 0));
    report_line(walk->report, "%s: a hard link to %s", output, first->job.output);
    json_object_update_new(json, json_pack("{s:o, s:o, s:o}", "path", json_of_text(input), "output",
                                           json_of_text(output), "hard_link_to",
                                           json_of_text(first->job.output)));
    json_array_append_new(json_object_get(walk->report->json, "files"), json);
}

static bool visit_other_name(Walk *walk, size_t index) {
    const FolderEntry *entry = &walk->folder.items[index];
    TreeJob *first = walk->jobs[entry->first_name];
    const char *output = walk->outputs[index];
    if (!first->refusal &&
        (walk->request->is_dry_run || replace_with_link(output, first->job.output, walk->diag))) {
        if (first->outcome.is_reported)
            report_other_name(walk, entry->path, output, first);
        return true;
    }
    if (!first->refusal)
        warn(walk->diag, "%s; it becomes a file of its own", walk->diag->error);
    SCOPED_ARENA(arena);
    TreeJob *job = job_for(&arena, walk, index);
    if (!package_one(walk->request, index, job, walk->diag))
        return false;
    report_job(walk, job);
    first->job.output = output; // later names may be on this one's file system
    return true;
}

static bool copy_link(const char *input, const char *output) {
    char target[PATH_MAX] = "";
    unlink(output);
    return readlink(input, target, sizeof target - 1) > 0 && symlink(target, output) == 0;
}

// Once the jobs have run: reports a file, or makes a link or a folder in the output.
static bool visit(Walk *walk, size_t index) {
    const FolderEntry *entry = &walk->folder.items[index];
    const char *input = entry->path, *output = walk->outputs[index];
    switch (entry->kind) {
    case FTS_F:
        if (!walk->jobs[index])
            return visit_other_name(walk, index);
        report_job(walk, walk->jobs[index]);
        return true;
    case FTS_D:
        return !walk->copies || folder_make(output) ||
               fail(walk->diag, "%s: cannot make that folder: %m", output);
    case FTS_DP: // set the mode last, in case it is read-only
        return !walk->copies || chmod(output, entry->mode & ALLPERMS) == 0 ||
               fail(walk->diag, "%s: cannot set its mode: %m", output);
    case FTS_SL:
    case FTS_SLNONE:
        return !walk->copies || copy_link(input, output) ||
               fail(walk->diag, "%s: cannot make that link: %m", output);
    case FTS_DEFAULT:
        return !walk->copies ||
               fail(walk->diag, "%s: not copied, as it is no file, folder or link", input);
    default:
        return fail(walk->diag, "%s: cannot read: %s", input, strerror(entry->error));
    }
}

static TreeJobs prepare(Arena *arena, Walk *walk, const char *output) {
    const char *input = walk->request->input;
    size_t root_length = strlen(input) - text_ends_with(input, "/");
    int output_length = (int)(strlen(output) - text_ends_with(output, "/"));
    walk->outputs = arena_array(arena, const char *, walk->folder.count);
    walk->jobs = arena_array(arena, TreeJob *, walk->folder.count);
    TreeJobs jobs = {0};
    for (size_t i = 0; i < walk->folder.count; i++) {
        const FolderEntry *entry = &walk->folder.items[i];
        walk->outputs[i] =
            arena_printf(arena, "%.*s%s", output_length, output, entry->path + root_length);
        if (entry->kind == FTS_D && walk->copies)
            folder_make(walk->outputs[i]); // its visit tries again, and reports a failure
        if (entry->name_count)
            vec_push(arena, &jobs, walk->jobs[i] = job_for(arena, walk, i));
    }
    return jobs;
}

bool package_folder(const PackageRequest *request, Report *report, Diag *diag) {
    SCOPED_ARENA(arena);
    const char *input = request->input, *output = request->output ? request->output : input;
    if (!file_same(input, output) && path_lies_in(output, input))
        return fail(diag, "%s lies inside %s; name a folder outside it", output, input);
    Walk walk = {request, report, diag,
                 .copies = !request->is_dry_run && !file_same(input, output)};
    // The whole folder is listed first. Replacing a file gives it a new inode, after which its
    // other hard links could not be recognised.
    if (!folder_read(&arena, input, &walk.folder))
        return fail(diag, "%s: cannot read: %m", input);
    json_add_array(report->json, "refused");
    TreeJobs jobs = prepare(&arena, &walk, output);
    if (!tree_jobs_run(request, &jobs, package_one, request, diag))
        return false;
    for (size_t i = 0; i < walk.folder.count; i++)
        if (!visit(&walk, i))
            tree_report_refusal(diag->error, report);
    report_line(report, "%s: %s -> %s in %s%s%s", output, size_text(&arena, walk.size_before),
                size_text(&arena, walk.size_after),
                count_text(&arena, walk.linked_count, "linked file"),
                walk.other_count ? " and " : "",
                walk.other_count ? count_text(&arena, walk.other_count, "other") : "");
    return true;
}
