// The cubin has the registers and the stack, and a kernel's name ends with its procedure and its
// line. The file and the calls are known only of an image from fatweld's own device link.
#include "inspect/target_regions.h"

#include "container/editable.h"
#include "format/cubin.h"
#include "typeinfo/device_calls.h"

// __omp_offloading_DEVICE_FILE_PROCEDURE_lLINE, and a number if a line has several.
static const char *procedure_in(Arena *arena, const char *kernel, unsigned *line) {
    const char *procedure = text_after(kernel, "__omp_offloading_"), *end = NULL;
    for (int i = 0; i < 2 && procedure; i++)
        procedure = strchr(procedure, '_') ? strchr(procedure, '_') + 1 : NULL;
    for (const char *at = procedure; at && (at = strstr(at, "_l")); at++)
        end = at;
    if (!end || (!text_starts_with(procedure, "_Q") && end[-1] != '_'))
        return NULL;
    *line = (unsigned)strtoul(end + strlen("_l"), NULL, 10);
    return arena_strndup(arena, procedure, (size_t)(end - procedure));
}

bool target_regions_read(Inspection *inspection, const Container *container, const Code *code,
                         Bytes bytes, json_t *list) {
    SCOPED_ARENA(arena);
    Cubin cubin;
    if (!container_images(container))
        return true;
    if (!cubin_read(&arena, bytes, &cubin, inspection->diag))
        return false;
    json_t *notes = json_loads(offload_property(code->parsed, KERNELS_PROPERTY), 0, NULL);
    CubinKernels kernels = cubin_kernels(&arena, &cubin);
    vec_each (kernel, &kernels) {
        unsigned line;
        const char *procedure = procedure_in(&arena, kernel->name, &line);
        const json_t *note = json_object_get(notes, kernel->name);
        if (procedure)
            json_array_append_new(
                list,
                json_pack("{s:o, s:o, s:o, s:O?, s:i, s:i, s:o, s:O?}", "name",
                          json_of_text(kernel->name), "target", json_of_text(code->target.name),
                          "procedure", json_of_text(fortran_procedure_name(&arena, procedure)),
                          "file", json_object_get(note, "file"), "line", (int)line, "registers",
                          (int)kernel->registers, "stack",
                          kernel->stack == UINT32_MAX ? json_null() : json_integer(kernel->stack),
                          "indirect_calls", json_object_get(note, "indirect_calls")));
    }
    json_decref(notes);
    return true;
}

static const char *text_of(const json_t *object, const char *key, const char *otherwise) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

static long long number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void write_region(Inspection *inspection, const json_t *region) {
    Arena *arena = inspection->arena;
    const json_t *calls = json_object_get(region, "indirect_calls");
    report_line(inspection->report, "    %s:%lld, in %s, for %s: %lld registers, %s, %s",
                text_of(region, "file", "line"), number_of(region, "line"),
                text_of(region, "procedure", ""), text_of(region, "target", ""),
                number_of(region, "registers"),
                json_is_integer(json_object_get(region, "stack"))
                    ? arena_printf(arena, "%lld bytes of stack", number_of(region, "stack"))
                    : "stack unknown",
                json_is_array(calls) ? count_text(arena, json_array_size(calls), "indirect call")
                                     : "calls unknown");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i);
        report_line(inspection->report, "      %s%s",
                    number_of(call, "line")
                        ? arena_printf(arena, "%s:%lld: ", text_of(call, "file", ""),
                                       number_of(call, "line"))
                        : "",
                    text_of(call, "reason", ""));
    }
}

void target_regions_write(Inspection *inspection, const json_t *list) {
    if (!json_array_size(list))
        return;
    report_gap(inspection->report);
    report_line(inspection->report, "  Fortran's target regions:");
    for (size_t i = 0; i < json_array_size(list); i++)
        write_region(inspection, json_array_get(list, i));
}
