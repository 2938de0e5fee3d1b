// Writes the report on one file. Everything that packaging left alone is counted by kind and noted,
// so that a user can see why a file is no smaller. In an environment, by_package.c sums those up.
#include "package/summary.h"

// Containers of one kind that packaging does not rewrite.
typedef struct {
    const char *title; // null for loose fatbins
    size_t count;
    uint64_t size;
} Left;

typedef VEC(Left) LeftList;

static void add_left(Arena *arena, LeftList *list, const char *title, size_t count, uint64_t size) {
    vec_each (left, list)
        if (left->title == title) {
            left->count += count;
            left->size += size;
            return;
        }
    vec_push(arena, list, (Left){title, count, size});
}

static LeftList list_left(Arena *arena, const Catalog *catalog) {
    LeftList list = {0};
    vec_each (entry, &catalog->containers) {
        const Container *container = *entry;
        if (container->is_loose && container->format->write_part) {
            add_left(arena, &list, NULL, 1, container->size);
            continue;
        }
        vec_each (code, &container->codes)
            if (!selection_covers(catalog, container))
                add_left(arena, &list, container->format->title, 1, code->stored_size);
            else if (code->target.vendor == VENDOR_AMD)
                add_left(arena, &list, code_unshareable_title(code), 1, code->stored_size);
            else if (code->is_unknown)
                add_left(arena, &list, "unknown kinds of code", 1, code->stored_size);
    }
    return list;
}

static json_t *json_of_left(const LeftList *list) {
    json_t *array = json_array();
    vec_each (left, list)
        json_array_append_new(
            array, json_pack("{s:s, s:I, s:I}", "what",
                             left->title ? left->title : "fatbins among ordinary data", "count",
                             (json_int_t)left->count, "size", (json_int_t)left->size));
    return array;
}

static void note_what_stays(Arena *arena, const Catalog *catalog, const Tally *tally,
                            const LeftList *list, Diag *diag) {
    if (tally->uncovered.count)
        note(diag, "%s: %s never had code for those GPUs; each keeps %s: %s", catalog->name,
             count_text(arena, tally->uncovered.count, "container"),
             tally->stand_ins ? "a stand-in or its smallest entry" : "its smallest entry",
             strings_abridge(arena, &tally->uncovered));
    if (tally->stranded_size)
        note(diag, "%s: %s between those containers stay in the file, as zeros", catalog->name,
             size_text(arena, tally->stranded_size));
    vec_each (left, list)
        if (left->title)
            note(diag, "%s: %s are left as they are: %zu %s, %s", catalog->name, left->title,
                 left->count, left->count == 1 ? "entry" : "entries", size_text(arena, left->size));
        else
            note(diag,
                 "%s: %s (%s) among its ordinary data left alone, since their sizes may be "
                 "recorded elsewhere",
                 catalog->name, count_text(arena, left->count, "container"),
                 size_text(arena, left->size));
}

static const char *describe_work(Arena *arena, const Catalog *input, const Summary *summary) {
    if (summary->declined)
        return summary->stripped_size ? "its device code is left as it is" : "left as it is";
    if (catalog_is_debug_only(input))
        return "only debug information";
    if (!input->containers.count)
        return kept_bitcode_of(&input->linked.elf) ? "no kernels of its own" : "no device code";
    return arena_printf(arena, "entries: %zu kept, %zu dropped, %zu compiled", summary->tally.kept,
                        summary->tally.dropped, summary->tally.compiled);
}

void summary_write(Arena *arena, const Catalog *input, const FileJob *job,
                   const FileOutcome *outcome, const Summary *summary, Report *report, Diag *diag) {
    const Tally *tally = &summary->tally;
    const char *sharing = summary->sharing;
    LeftList left = list_left(arena, input);
    report_line(report, "%s: %s -> %s; %s%s%s%s", job->output_name,
                size_text(arena, outcome->size_before), size_text(arena, outcome->size_after),
                describe_work(arena, input, summary), sharing ? "; now " : "",
                sharing ? sharing : "", summary->stripped_size ? "; stripped" : "");
    const char *driver =
        summary->raised_driver ? cuda_version_name(arena, summary->raised_driver) : NULL;
    json_array_append_new(
        json_object_get(report->json, "files"),
        json_pack(
            "{s:o, s:o, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:b, s:o, s:o, s:I, s:I, s:o}", "path",
            json_of_text(job->input_name), "output", json_of_text(job->output_name), "size_before",
            (json_int_t)outcome->size_before, "size_after", (json_int_t)outcome->size_after, "kept",
            (json_int_t)tally->kept, "dropped", (json_int_t)tally->dropped, "compiled",
            (json_int_t)tally->compiled, "uncovered_containers", (json_int_t)tally->uncovered.count,
            "untouched_containers", (json_int_t)tally->anchored.count, "retrofitted",
            sharing != NULL, "left_because", json_of_text(summary->declined), "driver_raised_to",
            json_of_text(driver), "stripped_size", (json_int_t)summary->stripped_size, "stand_ins",
            (json_int_t)tally->stand_ins, "left_alone", json_of_left(&left)));
    if (tally->anchored.count)
        warn(diag,
             "%s: %s left alone, being referred to in a way that fatweld does not understand: %s",
             input->name, count_text(arena, tally->anchored.count, "container"),
             strings_abridge(arena, &tally->anchored));
    if (!job->is_installed || !job->is_in_tree)
        note_what_stays(arena, input, tally, &left, diag);
}
