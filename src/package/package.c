// Walks a tree. In place, only linked files are touched; with an output, all else is copied there.
#include "elf/edition.h"
#include "package/steps.h"

#include <fts.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const PackageRequest *request;
    Report *report;
    Diag *diag;
    Sizes total;
    size_t packaged_count;
} Walk;

bool package_check_request(const PackageRequest *request, Diag *diag) {
    return !(request->has_codec && request->codec == CODEC_ZSTD && request->driver &&
             request->driver < CUDA_WITH_ZSTD) ||
           fail(diag, "a driver before 12.4 cannot read zstd; pass --compress lz4, or leave the "
                      "choice to fatweld");
}

static bool is_for_known_machine(Bytes bytes) {
    return linked_has_magic(bytes) && machine_find(elf_machine(bytes));
}

static bool visit_file(Walk *walk, const char *input, const char *output) {
    SCOPED_ARENA(arena);
    Catalog plain = {.name = input};
    if (!file_map(&arena, input, &plain.file, walk->diag))
        return false;
    Sizes sizes;
    if (is_for_known_machine(plain.file.bytes)) {
        if (!package_file(walk->request, input, output, walk->report, &sizes, walk->diag))
            return false;
        walk->total.size_before += sizes.size_before, walk->total.size_after += sizes.size_after;
        walk->packaged_count++;
        return true;
    }
    Catalog other;
    if (catalog_open(&arena, input, input, &other, &(Diag){.arena = &arena}) &&
        other.containers.count)
        note(walk->diag, "%s: its device code is left as it is, as it is not a linked file", input);
    return walk->request->is_dry_run || file_same(input, output) ||
           edition_publish(&plain, NULL, &plain.file, output, walk->diag);
}

static bool copy_link(const char *input, const char *output) {
    char target[PATH_MAX] = "";
    unlink(output);
    return readlink(input, target, sizeof target - 1) > 0 && symlink(target, output) == 0;
}

static bool visit(Walk *walk, const FTSENT *entry, const char *output) {
    const char *input = entry->fts_path;
    bool copies = !walk->request->is_dry_run && walk->request->output &&
                  !file_same(walk->request->input, walk->request->output);
    switch (entry->fts_info) {
    case FTS_F:
        return visit_file(walk, input, output);
    case FTS_D:
        return !copies || folder_make(output) ||
               fail(walk->diag, "%s: cannot make that folder: %m", output);
    case FTS_DP: // only now, in case it is read-only
        return !copies || chmod(output, entry->fts_statp->st_mode & ALLPERMS) == 0 ||
               fail(walk->diag, "%s: cannot set its mode: %m", output);
    case FTS_SL:
    case FTS_SLNONE:
        return !copies || copy_link(input, output) ||
               fail(walk->diag, "%s: cannot make that link: %m", output);
    case FTS_DEFAULT:
        return !copies ||
               fail(walk->diag, "%s: not copied, as it is no file, folder or link", input);
    default:
        return fail(walk->diag, "%s: cannot read: %s", input, strerror(entry->fts_errno));
    }
}

static int compare_names(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static void close_tree(void *tree) {
    fts_close(*(FTS **)tree);
}

static bool walk_tree(Walk *walk, const char *output) {
    SCOPED_ARENA(arena);
    const char *input = walk->request->input;
    if (!file_same(input, output) && path_lies_in(output, input))
        return fail(walk->diag, "%s lies inside %s; name a folder outside it", output, input);
    FTS *tree = fts_open((char *[]){(char *)input, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    if (!tree)
        return fail(walk->diag, "%s: cannot read: %m", input);
    *(FTS **)arena_own(&arena, sizeof tree, close_tree) = tree;
    json_t *refused = json_add_array(walk->report->json, "refused");
    size_t root_length = strlen(input) - text_ends_with(input, "/");
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        const char *path =
            arena_printf(&arena, "%.*s%s", (int)(strlen(output) - text_ends_with(output, "/")),
                         output, entry->fts_path + root_length);
        if (visit(walk, entry, path))
            continue;
        report_line(walk->report, "refused: %s", walk->diag->error);
        json_array_append_new(refused, json_of_text(walk->diag->error));
        walk->report->finding_count++;
    }
    report_line(walk->report, "%s: %s -> %s in %s", output,
                size_text(&arena, walk->total.size_before),
                size_text(&arena, walk->total.size_after),
                count_text(&arena, walk->packaged_count, "linked file"));
    return true;
}

bool package_run(Arena *arena, const PackageRequest *request, Report *report, Diag *diag) {
    *report = report_new(arena, "package");
    json_add_array(report->json, "files");
    const char *output = request->output ? request->output : request->input;
    Walk walk = {request, report, .diag = diag};
    bool is_tree = folder_exists(request->input);
    bool is_done =

        (is_tree ? walk_tree(&walk, output)
                 : package_file(request, request->input, output, report, &walk.total, diag));
    if (request->is_dry_run)
        report_line(report, "nothing was written, as this is a dry run");
    return is_done;
}
