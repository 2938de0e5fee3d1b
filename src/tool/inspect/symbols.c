// The lists that `fatweld inspect` gives on request: kernels, managed variables, grid_constant
// parameters and MMRA tags. Cubins and PTX are read here. Bitcode goes to the LLVM worker.
#include "base/demangle.h"
#include "device/stage.h"
#include "format/contents.h"
#include "inspect/kernels.h"
#include "inspect/target_regions.h"

#include <inttypes.h>

enum {
    KERNELS_SHOWN = 20,
    TEMPLATES_SHOWN = 10,
    FIGURES_WIDTH = 15,
};

typedef struct {
    Inspection *inspection;
    KernelTotals kernels;
    Strings managed, grid_constants, mmra;
    json_t *target_regions;
    Scratch *scratch;
} Symbols;

static void keep_names(Arena *arena, Strings *kept, const Strings *names) {
    vec_each (name, names)
        if (!strings_contain(kept, *name))
            vec_push(arena, kept, arena_printf(arena, "%s", *name));
}

static bool survey_bitcode(Symbols *symbols, Arena *arena, DeviceUnit unit, Contents *contents) {
    Inspection *inspection = symbols->inspection;
    if (!symbols->scratch)
        symbols->scratch = scratch_create(inspection->arena, inspection->diag);
    DeviceJob job = {.units = {.items = &unit, .count = 1},
                     .options = &(DeviceOptions){.share = SHARE_NONE},
                     .task = TASK_SURVEY,
                     .output_name = "survey"};
    DeviceResult result;
    if (!symbols->scratch ||
        !device_stage_run(arena, symbols->scratch, &job, &result, inspection->diag))
        return false;
    *contents = (Contents){.managed = result.slots, .grid_constants = result.grid_constants};
    vec_each (variable, &result.managed)
        vec_push(arena, &contents->managed, variable->name);
    keep_names(inspection->arena, &symbols->mmra, &result.mmra_tags);
    return true;
}

static bool is_worth_reading(const InspectRequest *request, const Code *code) {
    if (code->kind == CODE_CUBIN)
        return request->lists_kernels || request->lists_managed;
    return request->lists_managed || request->lists_grid_constants ||
           (request->lists_mmra && code->kind == CODE_BITCODE);
}

static bool read_code(Symbols *symbols, const Container *container, const Code *code) {
    Inspection *inspection = symbols->inspection;
    SCOPED_ARENA(arena);
    const char *place = code_place(&arena, &inspection->catalog, container, code);
    Bytes bytes;
    Contents contents;
    if (!code_decode(&arena, &inspection->catalog, container, code, &bytes, inspection->diag))
        return false;
    if (code->kind == CODE_BITCODE && code->target.vendor == VENDOR_NVIDIA) {
        if (!survey_bitcode(symbols, &arena, (DeviceUnit){place, .code = bytes}, &contents))
            return false;
    } else if (!contents_read(&arena, bytes, &contents, inspection->diag)) {
        return fail_in(inspection->diag, place);
    }
    vec_each (kernel, &contents.kernels)
        if (code->kind == CODE_CUBIN)
            kernel_totals_add(&symbols->kernels, kernel->name, kernel->size);
    if (code->kind == CODE_CUBIN && symbols->target_regions &&
        !target_regions_read(inspection, container, code, bytes, symbols->target_regions))
        return fail_in(inspection->diag, place);
    keep_names(inspection->arena, &symbols->managed, &contents.managed);
    if (inspection->request->lists_grid_constants)
        keep_names(inspection->arena, &symbols->grid_constants, &contents.grid_constants);
    return true;
}

static void write_total(const Inspection *inspection, const KernelTotal *total, const char *text) {
    SCOPED_ARENA(arena);
    report_line(inspection->report, "    %9s  %s", size_text(&arena, total->size),
                text_shorten(&arena, text, inspection->request->width, FIGURES_WIDTH));
}

static void write_templates(Inspection *inspection, const KernelTotals *kernels) {
    KernelTotals templates = kernel_totals_by_template(kernels);
    json_t *list = json_add_array(inspection->json, "templates");
    kernel_totals_sort(&templates);
    bool says_more = templates.list.count < kernels->list.count;
    if (says_more) {
        report_gap(inspection->report);
        report_line(inspection->report,
                    "  the same, summed by template, of %zu:", templates.list.count);
    }
    for (size_t i = 0; i < templates.list.count; i++) {
        const KernelTotal *total = templates.list.items[i];
        if (says_more && i < TEMPLATES_SHOWN)
            write_total(
                inspection, total,
                arena_printf(inspection->arena, "%" PRIu64 " x %s", total->count, total->name));
        json_array_append_new(list, json_pack("{s:o, s:I, s:I}", "name", json_of_text(total->name),
                                              "size", (json_int_t)total->size, "instances",
                                              (json_int_t)total->count));
    }
}

static void write_kernels(Inspection *inspection, KernelTotals *kernels) {
    json_t *list = json_add_array(inspection->json, "kernels");
    kernel_totals_sort(kernels);
    report_gap(inspection->report);
    report_line(inspection->report,
                "  largest kernels, of %zu, by their code in all the cubins:", kernels->list.count);
    for (size_t i = 0; i < kernels->list.count; i++) {
        SCOPED_ARENA(arena);
        const KernelTotal *kernel = kernels->list.items[i];
        const char *demangled = demangle(&arena, kernel->name);
        if (i < KERNELS_SHOWN)
            write_total(inspection, kernel, demangled);
        json_array_append_new(
            list, json_pack("{s:o, s:o, s:I, s:I}", "name", json_of_text(kernel->name), "demangled",
                            json_of_text(demangled), "size", (json_int_t)kernel->size, "copies",
                            (json_int_t)kernel->count));
    }
    write_templates(inspection, kernels);
}

static void write_names(Inspection *inspection, const char *key, const char *heading,
                        Strings *names) {
    strings_sort(names);
    json_object_set_new(inspection->json, key, json_of_strings(names));
    report_gap(inspection->report);
    report_line(inspection->report, "  %s:%s", heading, names->count ? "" : " none");
    vec_each (name, names)
        report_line(inspection->report, "    %s", *name);
}

bool inspect_symbols(Inspection *inspection) {
    const InspectRequest *request = inspection->request;
    Symbols symbols = {inspection, .kernels = {.arena = inspection->arena}};
    if (request->lists_kernels)
        symbols.target_regions = json_add_array(inspection->json, "target_regions");
    vec_each (container, &inspection->catalog.containers)
        vec_each (code, &(*container)->codes)
            if (!code->is_opaque && is_worth_reading(request, code) &&
                !read_code(&symbols, *container, code))
                return false;
    if (request->lists_kernels)
        write_kernels(inspection, &symbols.kernels);
    target_regions_write(inspection, symbols.target_regions);
    if (request->lists_managed)
        write_names(inspection, "managed", "managed variables", &symbols.managed);
    if (request->lists_grid_constants)
        write_names(inspection, "grid_constants", "grid_constant parameters (in bitcode and PTX)",
                    &symbols.grid_constants);
    if (request->lists_mmra)
        write_names(inspection, "mmra", "MMRA tags (in bitcode)", &symbols.mmra);
    return true;
}
