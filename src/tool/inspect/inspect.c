// Runs inspect's sections over each file, and sums up each wheel and folder.
#include "base/scratch.h"
#include "inspect/sections.h"
#include "tree/operand.h"

typedef struct {
    size_t file_count;
    uint64_t device_size;
    CudaVersion driver;
} TreeTotals;

static bool write_sections(Inspection *inspection, TreeTotals *totals) {
    const InspectRequest *request = inspection->request;
    json_array_append_new(json_object_get(inspection->report->json, "files"),
                          inspection->json = json_object());
    if (inspection->report->text.size)
        report_gap(inspection->report);
    FileTotals of_file;
    if (!inspect_summary(inspection, &of_file))
        return false;
    totals->file_count++;
    totals->device_size += of_file.device_size;
    totals->driver = of_file.driver > totals->driver ? of_file.driver : totals->driver;
    if (request->lists_entries)
        inspect_entries(inspection);
    return !(request->lists_kernels || request->lists_managed || request->lists_grid_constants ||
             request->lists_mmra) ||
           inspect_symbols(inspection);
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
    return (is_in_tree && !inspection.catalog.containers.count) ||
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

static bool inspect_operand(const InspectRequest *request, const char *path, Report *report,
                            Diag *diag) {
    SCOPED_ARENA(arena);
    Operand operand;
    if (!operand_open(&arena, path, &operand, diag))
        return false;
    TreeTotals totals = {0};
    vec_each (file, &operand.files)
        if (!inspect_file(request, file, operand.kind != OPERAND_FILE, &totals, report, diag) ||
            !scratch_may_go_on(diag))
            return false;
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
