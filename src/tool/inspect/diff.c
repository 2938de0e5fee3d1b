// `fatweld diff`: sums each side's device code by target and by kernel, and lists the sums that
// differ, the largest change first.
#include "base/demangle.h"
#include "base/scratch.h"
#include "inspect/inspect.h"
#include "inspect/kernels.h"
#include "tree/operand.h"

#include <string.h>

enum {
    CHANGES_SHOWN = 15,
    FIGURES_WIDTH = 38,
};

typedef struct {
    uint64_t size, device_size;
    KernelTotals targets; // stored bytes, by "sm_90 cubin"
    KernelTotals kernels; // code bytes, by symbol
} Side;

static bool add_code(Side *side, const Catalog *catalog, const Container *container,
                     const Code *code, Diag *diag) {
    SCOPED_ARENA(arena);
    side->device_size += code->stored_size;
    kernel_totals_add(&side->targets,
                      arena_printf(&arena, "%s %s", code->target.name, code_kind_name(code->kind)),
                      code->stored_size);
    Contents contents = {0};
    if (code->kind == CODE_CUBIN && !code->is_opaque &&
        !code_read_contents(&arena, catalog, container, code, &contents, diag))
        return false;
    vec_each (kernel, &contents.kernels)
        kernel_totals_add(&side->kernels, kernel->name, kernel->size);
    return scratch_may_go_on(diag);
}

static bool add_file(Side *side, const InnerFile *file, bool is_in_tree, Diag *diag) {
    SCOPED_ARENA(arena);
    Catalog catalog;
    if (!catalog_open(&arena, file->path, file->name, &catalog, diag)) {
        if (is_in_tree)
            warn(diag, "%s; any device code in it is not counted", diag->error);
        return is_in_tree;
    }
    catalog_add_loose(&arena, &catalog);
    vec_each (container, &catalog.containers)
        vec_each (code, &(*container)->codes)
            if (!add_code(side, &catalog, *container, code, diag))
                return false;
    return true;
}

static bool read_side(Arena *arena, const char *path, Side *side, Diag *diag) {
    SCOPED_ARENA(temporary);
    Operand operand;
    if (!operand_open(&temporary, path, &operand, diag))
        return false;
    *side = (Side){operand.size, .targets = {.arena = arena}, .kernels = {.arena = arena}};
    vec_each (file, &operand.files)
        if (!add_file(side, file, operand.kind != OPERAND_FILE, diag))
            return false;
    return true;
}

typedef struct {
    const char *name;
    const KernelTotal *old, *new; // one of them may be null
    uint64_t old_size, new_size;
} Change;

typedef VEC(Change) Changes;

static uint64_t distance(uint64_t left, uint64_t right) {
    return left > right ? left - right : right - left;
}

static int compare_changes(const void *left, const void *right) {
    const Change *a = left, *b = right;
    uint64_t of_a = distance(a->old_size, a->new_size), of_b = distance(b->old_size, b->new_size);
    return of_a != of_b ? ORDER(of_b, of_a) : strcmp(a->name, b->name);
}

static Changes find_changes(Arena *arena, const KernelTotals *old, const KernelTotals *new) {
    Changes changes = {0};
    vec_each (total, &old->list) {
        const KernelTotal *later = map_get(&new->by_name, (*total)->name);
        if (!later || later->size != (*total)->size)
            vec_push(
                arena, &changes,
                (Change){(*total)->name, *total, later, (*total)->size, later ? later->size : 0});
    }
    vec_each (total, &new->list)
        if (!map_get(&old->by_name, (*total)->name))
            vec_push(arena, &changes, (Change){(*total)->name, NULL, *total, 0, (*total)->size});
    vec_sort(&changes, compare_changes);
    return changes;
}

static const char *verb_for(const Change *change) {
    if (!change->old || !change->new)
        return change->new ? "came" : "went";
    return change->new_size > change->old_size ? "grew" : "shrank";
}

static const char *difference_text(Arena *arena, uint64_t old, uint64_t new) {
    return arena_printf(arena, "%s%s", new < old ? "-" : "+", size_text(arena, distance(old, new)));
}

static void write_changes(const Changes *changes, const char *key, const char *heading,
                          unsigned width, Report *report) {
    json_t *list = json_add_array(report->json, key);
    if (changes->count && heading) {
        report_gap(report);
        report_line(report, "  %s:", heading);
    }
    for (size_t i = 0; i < changes->count; i++) {
        SCOPED_ARENA(arena);
        const Change *change = &changes->items[i];
        json_array_append_new(
            list, json_pack("{s:o, s:s, s:I, s:I}", "name", json_of_text(change->name), "change",
                            verb_for(change), "old_size", (json_int_t)change->old_size, "new_size",
                            (json_int_t)change->new_size));
        if (heading && i < CHANGES_SHOWN)
            report_line(report, "    %-6s %9s to %9s  %s", verb_for(change),
                        difference_text(&arena, change->old_size, change->new_size),
                        size_text(&arena, change->new_size),
                        text_shorten(&arena, demangle(&arena, change->name), width, FIGURES_WIDTH));
    }
    if (heading && changes->count > CHANGES_SHOWN)
        report_line(report, "    and %zu more", changes->count - CHANGES_SHOWN);
}

static json_t *side_json(const char *path, const Side *side) {
    return json_pack("{s:o, s:I, s:I}", "path", json_of_text(path), "size", (json_int_t)side->size,
                     "device_size", (json_int_t)side->device_size);
}

bool diff_run(Arena *arena, const DiffRequest *request, Report *report, Diag *diag) {
    *report = report_new(arena, "diff");
    SCOPED_ARENA(work);
    Side old, new;
    if (!read_side(&work, request->old, &old, diag) || !read_side(&work, request->new, &new, diag))
        return false;
    json_object_set_new(
        report->json, "files",
        json_pack("[o, o]", side_json(request->old, &old), side_json(request->new, &new)));
    report_line(report, "%s -> %s", request->old, request->new);
    report_line(report, "  size:        %s -> %s (%s)", size_text(&work, old.size),
                size_text(&work, new.size), difference_text(&work, old.size, new.size));
    report_line(report, "  device code: %s -> %s (%s)", size_text(&work, old.device_size),
                size_text(&work, new.device_size),
                difference_text(&work, old.device_size, new.device_size));
    KernelTotals old_templates = kernel_totals_by_template(&old.kernels),
                 new_templates = kernel_totals_by_template(&new.kernels);
    Changes targets = find_changes(&work, &old.targets, &new.targets),
            templates = find_changes(&work, &old_templates, &new_templates),
            kernels = find_changes(&work, &old.kernels, &new.kernels);
    write_changes(&targets, "targets", "by target, as stored", request->width, report);
    write_changes(&templates, "templates", "by kernel, over all its instances and cubins",
                  request->width, report);
    write_changes(&kernels, "kernels", NULL, request->width, report);
    if (!targets.count && !kernels.count)
        report_line(report, "  no target and no kernel has changed its size");
    return true;
}
