// Packages a folder. In place, only files with device code are touched. With an output folder,
// everything else is copied there. A file with several hard links is packaged once, and its other
// names are linked to the result.
//
// Nothing is written through a symbolic link. One that leads out of the folder counts as a file if
// an installed package lists it, as when uv links its files in from a cache: if the file changes, a
// copy of the environment's own takes the link's place. Any other link stays what it is.
#include "base/cancel.h"
#include "container/catalog.h"
#include "package/by_package.h"
#include "package/many.h"
#include "tree/operand.h"

#include <fcntl.h>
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
    Environment environment;
    bool is_by_package;   // so files get no lines of their own
    const char **outputs; // for each entry
    TreeJob **jobs;       // for each entry; null except for the first name of a file that needs one
    Strings passed_links; // that lead outside, to device code or to a folder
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
    size_t name_count = entry->kind == FTS_F ? walk->folder.items[entry->first_name].name_count : 1;
    return tree_job_new(
        arena, (FileJob){entry->path, output, entry->path, output, true, name_count - 1,
                         .is_installed = environment_find(&walk->environment, entry->path)});
}

static void report_job(Walk *walk, const TreeJob *job) {
    size_t text_size = walk->report->text.size;
    tree_job_report(job, walk->report);
    if (walk->is_by_package && !job->refusal && !job->report.finding_count)
        walk->report->text.size = text_size;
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
    if (!walk->is_by_package)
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
    if (!first)
        return true;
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

static bool copy_link(const FolderEntry *entry, const char *output) {
    char target[PATH_MAX] = "";
    unlink(output);
    return readlink(entry->path, target, sizeof target - 1) > 0 && symlink(target, output) == 0 &&
           utimensat(AT_FDCWD, output, entry->dates, AT_SYMLINK_NOFOLLOW) == 0;
}

// Once the jobs have run: reports a file, or makes a link or a folder in the output.
static bool visit(Walk *walk, size_t index) {
    const FolderEntry *entry = &walk->folder.items[index];
    const char *input = entry->path, *output = walk->outputs[index];
    if (walk->jobs[index]) {
        report_job(walk, walk->jobs[index]);
        return true;
    }
    switch (entry->kind) {
    case FTS_F:
        return visit_other_name(walk, index);
    case FTS_D:
        return !walk->copies || folder_make(output) ||
               fail(walk->diag, "%s: cannot make that folder: %m", output);
    case FTS_DP:
        return true;
    case FTS_SL:
    case FTS_SLNONE:
        return !walk->copies || copy_link(entry, output) ||
               fail(walk->diag, "%s: cannot make that link: %m", output);
    case FTS_DEFAULT:
        return !walk->copies ||
               fail(walk->diag, "%s: not copied, as it is no file, folder or link", input);
    default:
        return fail(walk->diag, "%s: cannot read: %s", input, strerror(entry->error));
    }
}

// In place, most of an environment's files are passed over at once.
static bool may_change(const char *path) {
    SCOPED_ARENA(arena);
    MappedFile file;
    return !file_map(&arena, path, &file, &(Diag){.arena = &arena}) ||
           catalog_knows_kind(file.bytes) || operand_is_wheel_in_folder(path);
}

static bool needs_job(Arena *arena, Walk *walk, const FolderEntry *entry) {
    bool is_own = entry->leads_outside && file_is_regular(entry->path) &&
                  environment_find(&walk->environment, entry->path);
    if (entry->leads_outside && !is_own &&
        (folder_exists(entry->path) || package_finds_device_code(entry->path)))
        vec_push(arena, &walk->passed_links, entry->path);
    return (entry->name_count || is_own) && (walk->copies || may_change(entry->path));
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
        if (entry->kind == FTS_D && !walk->request->is_dry_run)
            replacement_remove_leftovers(walk->outputs[i], walk->diag);
        if (!needs_job(arena, walk, entry))
            continue;
        vec_push(arena, &jobs, walk->jobs[i] = job_for(arena, walk, i));
        walk->is_by_package |= walk->jobs[i]->job.is_installed;
    }
    return jobs;
}

// The job that has made this entry's output; or null.
static const TreeJob *job_behind(const Walk *walk, size_t index) {
    const FolderEntry *entry = &walk->folder.items[index];
    const TreeJob *job = walk->jobs[entry->kind == FTS_F ? entry->first_name : index];
    return job && !job->refusal && job->outcome.is_reported ? job : NULL;
}

// A copy has RECORDs of its own, and may lie in another environment than its original.
static bool update_records(Walk *walk, const char *output, size_t *count) {
    SCOPED_ARENA(arena);
    Environment environment = walk->environment;
    Folder copy;
    if (walk->copies && folder_read(&arena, output, &copy))
        environment = environment_read(&arena, output, &copy, walk->diag);
    PackagedFiles files = {0};
    for (size_t i = 0; i < walk->folder.count; i++) {
        const TreeJob *job = job_behind(walk, i);
        if (job && file_is_regular(walk->outputs[i]))
            vec_push(&arena, &files, (PackagedFile){walk->outputs[i], job->outcome.is_changed});
    }
    return environment_update(&environment, &files, count, walk->diag);
}

// This comes last, since writing in a folder changes its date, and its mode may forbid that.
static void copy_folders_attributes(const Walk *walk) {
    for (size_t i = 0; i < walk->folder.count; i++) {
        const FolderEntry *entry = &walk->folder.items[i];
        const char *output = walk->outputs[i];
        if (entry->kind != FTS_DP || (chmod(output, entry->mode & ALLPERMS) == 0 &&
                                      utimensat(AT_FDCWD, output, entry->dates, 0) == 0))
            continue;
        diag_set_error(walk->diag, "%s: cannot set its mode and date: %m", output);
        tree_report_refusal(walk->diag->error, walk->report);
    }
}

static void report_packages(const Walk *walk, const char *output, size_t record_count) {
    SCOPED_ARENA(arena);
    PackageTable table = {.arena = &arena};
    for (size_t i = 0; i < walk->folder.count; i++) {
        const FolderEntry *entry = &walk->folder.items[i];
        const TreeJob *job = walk->jobs[i] ? job_behind(walk, i) : NULL;
        const Listing *listing = environment_find(&walk->environment, entry->path);
        uint64_t size = entry->size;
        struct stat status;
        if (listing && entry->leads_outside && stat(entry->path, &status) == 0)
            size = (uint64_t)status.st_size;
        if (entry->name_count || (listing && entry->leads_outside))
            package_table_add(&table, listing ? listing->package : NULL,
                              job ? job->outcome : (FileOutcome){size, .size_after = size});
    }
    package_table_write(&table, output, record_count, walk->report);
}

static void report_total(const Walk *walk, const char *output) {
    SCOPED_ARENA(arena);
    report_line(walk->report, "%s: %s -> %s in %s%s%s", output,
                size_text(&arena, walk->size_before), size_text(&arena, walk->size_after),
                count_text(&arena, walk->linked_count, "linked file"),
                walk->other_count ? " and " : "",
                walk->other_count ? count_text(&arena, walk->other_count, "other") : "");
}

bool package_folder(const PackageRequest *request, Report *report, Diag *diag) {
    SCOPED_ARENA(arena);
    const char *input = request->input;
    const char *output =
        request->output && !file_same(input, request->output) ? request->output : input;
    if (output != input && path_lies_in(output, input))
        return fail(diag, "%s lies inside %s; name a folder outside it", output, input);
    Walk walk = {request, report, diag, .copies = !request->is_dry_run && output != input};
    // The whole folder is listed first. Replacing a file gives it a new inode, after which its
    // other hard links could not be recognised.
    if (!folder_read(&arena, input, &walk.folder))
        return fail(diag, "%s: cannot read: %m", input);
    walk.environment = environment_read(&arena, input, &walk.folder, diag);
    json_add_array(report->json, "refused");
    TreeJobs jobs = prepare(&arena, &walk, output);
    if (walk.passed_links.count)
        warn(diag, "%s left alone, as what they lead to lies outside %s: %s",
             count_text(&arena, walk.passed_links.count, "symbolic link"), input,
             strings_abridge(&arena, &walk.passed_links));
    cancel_hold_signals(&arena); // until the RECORDs have followed
    bool is_interrupted = !tree_jobs_run(request, &jobs, package_one, request, diag);
    for (size_t i = 0; !is_interrupted && i < walk.folder.count; i++)
        if (!visit(&walk, i))
            tree_report_refusal(diag->error, report);
    size_t record_count = 0;
    if (!request->is_dry_run && !update_records(&walk, output, &record_count))
        tree_report_refusal(diag->error, report);
    if (is_interrupted)
        return false;
    if (walk.copies)
        copy_folders_attributes(&walk);
    if (walk.is_by_package)
        report_packages(&walk, output, record_count);
    else
        report_total(&walk, output);
    return true;
}
