// Each step that changes the file writes a new version of it in a temporary place, and the next
// step reads that. The slimmed version is checked for code that a named GPU has lost. The output is
// replaced only at the end, so a failure at any step leaves the user's file as it was.
#include "package/file.h"

#include "container/edited_file.h"
#include "container/faults.h"
#include "elf/strip.h"
#include "package/outcome.h"
#include "package/summary.h"
#include "retrofit/retrofit.h"

#include <unistd.h>

typedef struct {
    Arena *arena;
    Diag *diag;
    const PackageRequest *request;
    const FileJob *job;
    Catalog input, whole; // the second has the loose containers too
    Selection selection;
    Scratch *scratch;
    Replacement latest; // open only once something has changed
    Summary summary;
} Packaging;

bool package_open_output(Arena *arena, const FileJob *job, Replacement *output, Diag *diag) {
    bool belongs = job->is_in_tree || job->is_installed;
    if (!(belongs ? replacement_open_in_place : replacement_open)(arena, job->output, output, diag))
        return false;
    output->expected_links = job->is_installed ? SIZE_MAX : job->links_to_follow;
    output->keeps_dates = belongs;
    return true;
}

bool package_copy(const PackageRequest *request, const FileJob *job, Diag *diag) {
    SCOPED_ARENA(arena);
    Catalog plain = {.name = job->input_name};
    Replacement copy;
    return request->is_dry_run || job->is_member || file_same(job->input, job->output) ||
           (file_map(&arena, job->input, &plain.file, diag) &&
            package_open_output(&arena, job, &copy, diag) &&
            edited_file_write(&plain, NULL, copy.fd, copy.temporary, job->output_name, diag) &&
            replacement_commit(&copy, &plain.file, diag));
}

static bool has_work(const Catalog *catalog) {
    vec_each (container, &catalog->containers)
        if (selection_covers(catalog, *container))
            return true;
    return false;
}

// Each version is written where it will stay, unless another follows.
static bool begin_version(Packaging *packaging) {
    FileJob job = *packaging->job;
    if (packaging->request->is_dry_run)
        job.output = scratch_path(packaging->scratch, "dry-run");
    return package_open_output(packaging->arena, &job, &packaging->latest, packaging->diag);
}

static bool write_edited(Packaging *packaging, const Catalog *old, const Editor *editor) {
    const Replacement *file = &packaging->latest;
    return begin_version(packaging) &&
           edited_file_write(old, editor, file->fd, file->temporary, packaging->job->output_name,
                             packaging->diag);
}

static bool cannot_write(const Packaging *packaging) {
    return fail(packaging->diag, "%s: cannot write: %m; nothing has changed",
                packaging->job->output_name);
}

static bool read_latest(const Packaging *packaging, Arena *arena, Catalog *catalog) {
    const char *path = packaging->latest.path ? packaging->latest.temporary : packaging->job->input;
    return catalog_open(arena, path, packaging->job->input_name, catalog, packaging->diag);
}

static bool slim(Packaging *packaging) {
    if (!has_work(&packaging->input))
        return true;
    Slimming slimming = {packaging->arena, packaging->diag, &packaging->selection,
                         packaging->scratch, &packaging->summary.tally};
    Editor *editor;
    if (packaging->input.kind == CATALOG_LINKED)
        return slim_linked_file(&slimming, &editor) &&
               (!editor || write_edited(packaging, &packaging->input, editor));
    Pieces contents;
    if (!slim_unlinked_file(&slimming, &contents))
        return false;
    if (!contents.size)
        return true;
    return begin_version(packaging) &&
           ((ftruncate(packaging->latest.fd, (off_t)contents.size) == 0 &&
             pieces_write(&contents, packaging->latest.fd, 0)) ||
            cannot_write(packaging));
}

static bool retrofit(Packaging *packaging, Arena *arena, Catalog *slimmed) {
    RetrofitPlan plan;
    if (slimmed->kind != CATALOG_LINKED)
        return true;
    if (!retrofit_plan(arena, slimmed, &packaging->request->options, packaging->job->output_name,
                       &plan, packaging->diag))
        return false;
    if (!plan.editor)
        return true;
    packaging->summary.sharing = arena_printf(packaging->arena, "%s", plan.summary);
    return write_edited(packaging, slimmed, plan.editor);
}

// It may end by declining the file.
static bool edit_device_code(Packaging *packaging) {
    SCOPED_ARENA(arena);
    Summary *summary = &packaging->summary;
    const Selection *selection = &packaging->selection;
    if (!packaging->whole.containers.count && packaging->request->options.share != SHARE_ALL)
        return true;
    summary->declined = outcome_find_no_code(packaging->arena, selection);
    if (summary->declined)
        return true;
    Catalog slimmed;
    if (!slim(packaging) || !read_latest(packaging, &arena, &slimmed))
        return false;
    summary->declined = outcome_find_nothing_added(packaging->arena, selection, &slimmed);
    if (summary->declined)
        return true;
    if (!outcome_check(selection, &summary->tally, &slimmed, packaging->diag))
        return false;
    summary->raised_driver =
        outcome_find_raised_driver(&packaging->input, &slimmed, packaging->diag);
    return retrofit(packaging, &arena, &slimmed);
}

static bool strip(Packaging *packaging) {
    SCOPED_ARENA(arena);
    Catalog old = packaging->input, result;
    if (old.kind != CATALOG_LINKED || catalog_is_debug_only(&old))
        return true;
    if (packaging->latest.path && !read_latest(packaging, &arena, &old))
        return false;
    const char *obstacle;
    const PackageRequest *request = packaging->request;
    StripRequest dropped = {request->strips,
                            request->drops_relocatable ? kept_bitcode_of(&old.linked.elf) : NULL};
    const Stripping *stripping = strip_plan(&arena, &old.linked, &old.file, dropped, &obstacle);
    if (obstacle)
        note(packaging->diag, "%s: not stripped, as %s", old.name, obstacle);
    if (!stripping)
        return true;
    if (!begin_version(packaging) ||
        !(strip_write(stripping, packaging->latest.fd) || cannot_write(packaging)))
        return false;
    if (!read_latest(packaging, &arena, &result))
        return fail(packaging->diag,
                    "%s: left as it was, because the stripped file did not read back (%s)",
                    old.name, packaging->diag->error);
    packaging->summary.stripped_size = old.file.bytes.size - result.file.bytes.size;
    return true;
}

// Undoes what was done to its device code. For a single file that is an error. In a folder or a
// wheel it is a warning, since those often hold a library for other GPUs and are incomplete without
// it.
static bool decline(Packaging *packaging) {
    const FileJob *job = packaging->job;
    const char *reason = packaging->summary.declined;
    if (!job->is_in_tree)
        return fail(packaging->diag, "%s: left as it is, because %s", job->input_name, reason);
    warn(packaging->diag, "%s: left as it is, because %s", job->input_name, reason);
    packaging->summary = (Summary){.declined = reason};
    packaging->latest = (Replacement){0};
    return true;
}

static bool review(Packaging *packaging) {
    const Review *review = &packaging->job->review;
    const PackageRequest *request = packaging->request;
    Summary *summary = &packaging->summary;
    bool is_wanted = summary->sharing || summary->tally.serves_driver || request->has_codec ||
                     (summary->tally.compiled && gpu_list_names_nvidia(&request->added_gpus));
    const char *objection = NULL;
    if (!review->run(review->context, packaging->latest.temporary, is_wanted, &objection,
                     packaging->diag))
        return false;
    if (objection) {
        note(packaging->diag, "%s: left as it is, because %s", packaging->job->input_name,
             objection);
        *summary = (Summary){.declined = objection};
        packaging->latest = (Replacement){0};
    }
    return true;
}

static bool refuse_if_broken(const Packaging *packaging) {
    SCOPED_ARENA(arena);
    Fault fault;
    return fault_find(&arena, &packaging->whole, &fault, packaging->diag) &&
           (!fault.kind || fail(packaging->diag, "%s: not packaged, as it is broken: %s; %s",
                                packaging->whole.name, fault.problem, fault.cure));
}

static bool run(Packaging *packaging, FileOutcome *outcome) {
    const PackageRequest *request = packaging->request;
    const Replacement *latest = &packaging->latest;
    packaging->scratch = scratch_create(packaging->arena, packaging->diag);
    if (!packaging->scratch || !refuse_if_broken(packaging) || !edit_device_code(packaging) ||
        (packaging->summary.declined && !decline(packaging)) ||
        ((request->strips || request->drops_relocatable) && !strip(packaging)) ||
        (latest->path && packaging->job->review.run && !review(packaging)))
        return false;
    if (!latest->path)
        return package_copy(request, packaging->job, packaging->diag);
    outcome->is_changed = true;
    outcome->size_after = (uint64_t)lseek(latest->fd, 0, SEEK_END);
    return request->is_dry_run || packaging->job->is_member ||
           replacement_commit(latest, &packaging->input.file, packaging->diag);
}

bool package_finds_device_code(const char *path) {
    SCOPED_ARENA(arena);
    Catalog catalog;
    if (!catalog_open(&arena, path, path, &catalog, &(Diag){.arena = &arena}))
        return false;
    catalog_add_loose(&arena, &catalog);
    return catalog.containers.count != 0;
}

// Whether a file in a tree is passed on untouched. One that cannot be read is too, since it may be
// data that only looks like an object. The exception is a linked file for a machine that fatweld
// knows: damage in that is reported.
static bool is_only_copied(const FileJob *job) {
    SCOPED_ARENA(arena);
    MappedFile file;
    if (!file_map(&arena, job->input, &file, &(Diag){.arena = &arena}) ||
        (linked_has_magic(file.bytes) && machine_find(elf_machine(file.bytes))))
        return false;
    return !catalog_knows_kind(file.bytes) || !package_finds_device_code(job->input);
}

static Catalog with_loose_containers(Arena *arena, Catalog catalog) {
    Containers shared = catalog.containers;
    catalog.containers = (Containers){0};
    vec_each (container, &shared)
        vec_push(arena, &catalog.containers, *container);
    catalog_add_loose(arena, &catalog);
    return catalog;
}

bool package_file(const PackageRequest *request, const FileJob *job, Report *report,
                  FileOutcome *outcome, Diag *diag) {
    SCOPED_ARENA(arena);
    *outcome = (FileOutcome){0};
    if (job->is_in_tree && is_only_copied(job))
        return package_copy(request, job, diag);
    Packaging packaging = {&arena, diag, request, .job = job};
    if (!catalog_open(&arena, job->input, job->input_name, &packaging.input, diag))
        return false;
    packaging.whole = with_loose_containers(&arena, packaging.input);
    packaging.selection = selection_new(&arena, request, &packaging.input, &packaging.whole);
    outcome->size_before = outcome->size_after = packaging.input.file.bytes.size;
    if (!run(&packaging, outcome))
        return false;
    Tally *tally = &packaging.summary.tally;
    vec_each (container, &packaging.input.containers)
        tally->kept += (*container)->codes.count;
    tally->kept -= tally->dropped;
    summary_write(&arena, &packaging.whole, job, outcome, &packaging.summary, report, diag);
    outcome->is_reported = true;
    outcome->is_linked = packaging.input.kind == CATALOG_LINKED;
    return true;
}
