// Runs inspect's sections over each file, and sums up each wheel and folder. An installed
// environment has dozens of libraries, so its text has a line for each package instead.
#include "base/scratch.h"
#include "inspect/sections.h"
#include "tree/environment.h"
#include "tree/operand.h"

enum {
    PACKAGES_SHOWN = 18,
};

typedef struct {
    const char *name;
    size_t file_count;
    uint64_t device_size;
    CudaVersion driver;
} TreeTotals;

typedef VEC(TreeTotals) PackageTotals;

static void add_up(TreeTotals *sum, TreeTotals part) {
    sum->file_count += part.file_count;
    sum->device_size += part.device_size;
    sum->driver = part.driver > sum->driver ? part.driver : sum->driver;
}

static bool lists_symbols(const InspectRequest *request) {
    return request->lists_kernels || request->lists_managed || request->lists_grid_constants ||
           request->lists_mmra;
}

static bool write_sections(Inspection *inspection, TreeTotals *totals) {
    const InspectRequest *request = inspection->request;
    json_array_append_new(json_object_get(inspection->report->json, "files"),
                          inspection->json = json_object());
    if (inspection->report->text.size)
        report_gap(inspection->report);
    FileTotals of_file;
    if (!inspect_summary(inspection, &of_file))
        return false;
    *totals = (TreeTotals){NULL, 1, of_file.device_size, of_file.driver};
    if (request->lists_entries)
        inspect_entries(inspection);
    return !lists_symbols(request) || inspect_symbols(inspection);
}

static bool inspect_file(const InspectRequest *request, const InnerFile *file, bool is_in_tree,
                         TreeTotals *totals, Report *report, Diag *diag) {
    SCOPED_ARENA(arena);
    Inspection inspection = {&arena, diag, request, .report = report};
    if (!catalog_open(&arena, file->path, file->name, &inspection.catalog, diag)) {
        if (is_in_tree)
            warn(diag, "%s; any device code in it is not counted", diag->error);
        return is_in_tree;
    }
    catalog_add_loose(&arena, &inspection.catalog);
    return (is_in_tree && !inspection.catalog.containers.count &&
            !kept_bitcode_of(&inspection.catalog.linked.elf)) ||
           write_sections(&inspection, totals);
}

static void write_tree(const Operand *operand, const TreeTotals *totals, Report *report) {
    SCOPED_ARENA(arena);
    const char *driver = totals->driver ? cuda_version_name(&arena, totals->driver) : NULL;
    if (report->text.size)
        report_gap(report);
    report_line(report, "%s: %s of %s, with %s%s%s", operand->name,
                operand_kind_name(operand->kind), size_text(&arena, operand->size),
                totals->file_count ? arena_printf(&arena, "%s of device code in %s",
                                                  size_text(&arena, totals->device_size),
                                                  count_text(&arena, totals->file_count, "file"))
                                   : "no device code",
                driver ? "; oldest driver: CUDA " : "", driver ? driver : "");
    json_array_append_new(
        json_object_get(report->json, "trees"),
        json_pack("{s:o, s:s, s:I, s:I, s:I, s:o}", "path", json_of_text(operand->name), "kind",
                  operand_kind_name(operand->kind), "size", (json_int_t)operand->size,
                  "device_size", (json_int_t)totals->device_size, "file_count",
                  (json_int_t)totals->file_count, "oldest_driver", json_of_text(driver)));
}

static TreeTotals *totals_of(Arena *arena, PackageTotals *packages, const Listing *listing) {
    const char *name = listing ? listing->package->name : "(in no package)";
    vec_each (package, packages)
        if (text_equal(package->name, name))
            return package;
    vec_push(arena, packages, (TreeTotals){.name = name});
    return vec_last(packages);
}

static int compare_sizes(const void *left, const void *right) {
    const TreeTotals *a = left, *b = right;
    return a->device_size != b->device_size ? ORDER(b->device_size, a->device_size)
                                            : strcmp(a->name, b->name);
}

static void write_packages(PackageTotals *packages, Report *report) {
    SCOPED_ARENA(arena);
    vec_sort(packages, compare_sizes);
    if (packages->count > PACKAGES_SHOWN) {
        TreeTotals *others = &packages->items[PACKAGES_SHOWN - 1];
        others->name = count_text(&arena, packages->count - PACKAGES_SHOWN + 1, "other");
        for (; packages->count > PACKAGES_SHOWN; packages->count--)
            add_up(others, *vec_last(packages));
    }
    report_line(report, "  %-30s %5s %12s %14s", "package", "files", "device code",
                "oldest driver");
    vec_each (package, packages)
        report_line(report, "  %-30s %5zu %12s %14s", package->name, package->file_count,
                    size_text(&arena, package->device_size),
                    package->driver ? cuda_version_name(&arena, package->driver) : "");
    report_line(report, "--json has every file, as does naming one");
}

static bool inspect_operand(const InspectRequest *request, const char *path, Report *report,
                            Diag *diag) {
    SCOPED_ARENA(arena);
    Operand operand;
    if (!operand_open(&arena, path, &operand, diag))
        return false;
    Environment environment = {.given_root = path};
    if (operand.kind == OPERAND_FOLDER && !request->lists_entries && !lists_symbols(request))
        environment = environment_read(&arena, path, &operand.folder, diag);
    size_t text_size = report->text.size;
    TreeTotals totals = {0};
    PackageTotals packages = {0};
    vec_each (file, &operand.files) {
        TreeTotals of_file = {0};
        if (!inspect_file(request, file, operand.kind != OPERAND_FILE, &of_file, report, diag) ||
            !scratch_may_go_on(diag))
            return false;
        if (!of_file.file_count)
            continue;
        const Listing *listing = environment_find(&environment, file->name);
        add_up(&totals, of_file);
        add_up(totals_of(&arena, &packages, listing), of_file);
    }
    if (packages.count > 1) {
        report->text.size = text_size;
        write_packages(&packages, report);
    }
    if (operand.kind != OPERAND_FILE)
        write_tree(&operand, &totals, report);
    return true;
}

bool inspect_run(Arena *arena, const InspectRequest *request, Report *report, Diag *diag) {
    *report = report_new(arena, "inspect");
    json_add_array(report->json, "files");
    json_add_array(report->json, "trees");
    vec_each (path, &request->files)
        if (!inspect_operand(request, *path, report, diag))
            return false;
    return true;
}
