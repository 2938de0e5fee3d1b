// Writes the slimmed file to a temporary place, reads it back, and checks that no named GPU has
// lost code. Then it plans a retrofit of that result. The output is replaced only at the end, so a
// failure at any step leaves the user's file as it was.
#include "package/file.h"

#include "base/replacement.h"
#include "container/edited_file.h"
#include "package/outcome.h"
#include "package/summary.h"
#include "retrofit/retrofit.h"

#include <unistd.h>

typedef struct {
    Arena *arena;
    Diag *diag;
    const PackageRequest *request;
    const FileJob *job;
    Catalog input, result; // the result is the input again if slimming changes nothing
    Selection selection;
    Replacement slimmed; // open only if slimming changes something
    Summary summary;
} Packaging;

static bool open_replacement(Arena *arena, const FileJob *job, const char *path,
                             Replacement *replacement, Diag *diag) {
    if (!replacement_open(arena, path, replacement, diag))
        return false;
    replacement->links_to_follow = job->links_to_follow;
    return true;
}

// Puts a copy of the file, or what the editor makes of it, at the job's output.
static bool publish(const FileJob *job, const Catalog *contents, const Editor *editor,
                    const MappedFile *model, Diag *diag) {
    SCOPED_ARENA(arena);
    Replacement file;
    return open_replacement(&arena, job, job->output, &file, diag) &&
           edited_file_write(contents, editor, file.fd, file.temporary, job->output_name, diag) &&
           replacement_commit(&file, model, diag);
}

bool package_copy(const PackageRequest *request, const FileJob *job, Diag *diag) {
    SCOPED_ARENA(arena);
    Catalog plain = {.name = job->input_name};
    return request->is_dry_run || job->is_member || file_same(job->input, job->output) ||
           (file_map(&arena, job->input, &plain.file, diag) &&
            publish(job, &plain, NULL, &plain.file, diag));
}

static bool has_work(const Catalog *catalog) {
    vec_each (container, &catalog->containers)
        if (selection_covers(catalog, *container))
            return true;
    return false;
}

// The slimmed file is written where it will stay, unless a retrofit follows.
static bool write_slimmed(Packaging *packaging, Scratch *scratch, const Editor *editor,
                          const Pieces *contents) {
    const FileJob *job = packaging->job;
    Replacement *file = &packaging->slimmed;
    Diag *diag = packaging->diag;
    const char *place =
        packaging->request->is_dry_run ? scratch_path(scratch, "dry-run") : job->output;
    if (!open_replacement(packaging->arena, job, place, file, diag))
        return false;
    if (editor)
        return edited_file_write(&packaging->input, editor, file->fd, file->temporary,
                                 job->output_name, diag);
    return (ftruncate(file->fd, (off_t)contents->size) == 0 &&
            pieces_write(contents, file->fd, 0)) ||
           fail(diag, "%s: cannot write: %m; nothing has changed", job->output_name);
}

static bool slim(Packaging *packaging) {
    Arena *arena = packaging->arena;
    const FileJob *job = packaging->job;
    Slimming slimming = {arena, packaging->diag, &packaging->selection,
                         scratch_create(arena, packaging->diag), &packaging->summary.tally};
    Editor *editor = NULL;
    Pieces contents = {0};
    if (!slimming.scratch)
        return false;
    if (has_work(&packaging->input)) {
        bool is_slimmed = packaging->input.kind == CATALOG_LINKED
                              ? slim_linked_file(&slimming, &editor)
                              : slim_unlinked_file(&slimming, &contents);
        if (!is_slimmed)
            return false;
    }
    bool is_changed = editor || contents.size;
    return (!is_changed || write_slimmed(packaging, slimming.scratch, editor, &contents)) &&
           catalog_open(arena, is_changed ? packaging->slimmed.temporary : job->input,
                        job->input_name, &packaging->result, packaging->diag);
}

// Leaves the file as it is. For a single file that is an error. In a folder or a wheel it is a
// warning, since those often hold a library for other GPUs and are incomplete without it.
static bool decline(Packaging *packaging) {
    const FileJob *job = packaging->job;
    const char *reason = packaging->summary.declined;
    if (!job->is_in_tree)
        return fail(packaging->diag, "%s: left as it is, because %s", job->input_name, reason);
    warn(packaging->diag, "%s: left as it is, because %s", job->input_name, reason);
    packaging->summary = (Summary){.declined = reason};
    return package_copy(packaging->request, job, packaging->diag);
}

static bool finish(Packaging *packaging, FileOutcome *outcome) {
    const PackageRequest *request = packaging->request;
    const FileJob *job = packaging->job;
    Catalog *result = &packaging->result;
    Summary *summary = &packaging->summary;
    Diag *diag = packaging->diag;
    if (!outcome_check(&packaging->selection, &summary->tally, result, diag))
        return false;
    summary->raised_driver = outcome_find_raised_driver(&packaging->input, result, diag);
    RetrofitPlan retrofit = {.size = result->file.bytes.size};
    if (result->kind == CATALOG_LINKED &&
        !retrofit_plan(packaging->arena, result, &request->options, job->output_name, &retrofit,
                       diag))
        return false;
    summary->sharing = retrofit.editor ? retrofit.summary : NULL;
    outcome->size_after = retrofit.size;
    outcome->is_changed = retrofit.editor || packaging->slimmed.path;
    if (!outcome->is_changed || request->is_dry_run)
        return package_copy(request, job, diag);
    return retrofit.editor ? publish(job, result, retrofit.editor, &packaging->input.file, diag)
                           : replacement_commit(&packaging->slimmed, &packaging->input.file, diag);
}

static bool run(Packaging *packaging, FileOutcome *outcome) {
    Arena *arena = packaging->arena;
    Summary *summary = &packaging->summary;
    packaging->selection = selection_new(arena, packaging->request, &packaging->input);
    summary->declined = outcome_find_no_code(arena, &packaging->selection);
    if (summary->declined)
        return decline(packaging);
    if (!slim(packaging))
        return false;
    summary->declined =
        outcome_find_nothing_added(arena, &packaging->selection, &packaging->result);
    return summary->declined ? decline(packaging) : finish(packaging, outcome);
}

// Whether a file in a tree is passed on untouched. One that cannot be read is too, since it may be
// data that only looks like an object. The exception is a linked file for a machine that fatweld
// knows: damage in that is reported.
static bool is_only_copied(Arena *arena, const FileJob *job) {
    Diag ignored = {.arena = arena};
    Catalog catalog;
    if (!file_map(arena, job->input, &catalog.file, &ignored) ||
        (linked_has_magic(catalog.file.bytes) && machine_find(elf_machine(catalog.file.bytes))))
        return false;
    if (!catalog_knows_kind(catalog.file.bytes) ||
        !catalog_open(arena, job->input, job->input_name, &catalog, &ignored))
        return true;
    catalog_add_loose(arena, &catalog);
    return !catalog.containers.count;
}

bool package_file(const PackageRequest *request, const FileJob *job, Report *report,
                  FileOutcome *outcome, Diag *diag) {
    SCOPED_ARENA(arena);
    *outcome = (FileOutcome){0};
    if (job->is_in_tree && is_only_copied(&arena, job))
        return package_copy(request, job, diag);
    Packaging packaging = {&arena, diag, request, .job = job};
    if (!catalog_open(&arena, job->input, job->input_name, &packaging.input, diag))
        return false;
    outcome->size_before = outcome->size_after = packaging.input.file.bytes.size;
    if (!run(&packaging, outcome))
        return false;
    Tally *tally = &packaging.summary.tally;
    vec_each (container, &packaging.input.containers)
        tally->kept += (*container)->codes.count;
    tally->kept -= tally->dropped;
    summary_write(&arena, &packaging.input, job, outcome, &packaging.summary, report, diag);
    outcome->is_reported = true;
    outcome->is_linked = packaging.input.kind == CATALOG_LINKED;
    return true;
}
