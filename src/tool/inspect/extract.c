// `fatweld extract`: decodes the chosen entries on a few threads. Each is written in a private
// folder inside the output folder and then renamed, so that only whole files appear there.
#include "base/pieces.h"
#include "base/threads.h"
#include "inspect/inspect.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const Container *container;
    const Code *code;
    const char *path;
    uint64_t size; // known once it is decoded
} Output;

typedef struct {
    const ExtractRequest *request;
    Catalog catalog;
    VEC(Output) outputs;
    Scratch *scratch; // in the folder; null in a dry run
} Extraction;

bool extract_parse_targets(Arena *arena, const char *list, Strings *targets, Diag *diag) {
    Strings names = strings_split(arena, list, ",; \t\r\n");
    vec_each (name, &names) {
        Target target = target_named(*name);
        if (target.vendor == VENDOR_NONE)
            return fail(diag, "'%s' is not a GPU; write a list such as sm_80,sm_90", *name);
        vec_push(arena, targets, target.arch.sm ? arch_name(arena, target.arch) : *name);
    }
    return names.count || fail(diag, "the list of GPUs is empty; write one such as sm_80,sm_90");
}

// gfx90a also stands for gfx90a:xnack-.
static bool is_chosen(const ExtractRequest *request, const Code *code) {
    bool has_target = !request->targets.count;
    vec_each (name, &request->targets) {
        const char *rest = text_after(code->target.name, *name);
        has_target |= rest && (!*rest || *rest == ':');
    }
    return has_target && (!request->kinds || (request->kinds >> code->kind & 1));
}

// Names an output FILE.NUMBER.TARGET.ENDING. The target comes from inside the input, so it may keep
// only characters that are harmless in a path.
static const char *path_for(Arena *arena, const Extraction *extraction, const Code *code,
                            size_t number) {
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    char *target = arena_printf(arena, "%.40s", code->target.name);
    for (char *letter = target; *letter; letter++)
        if (!strchr(harmless, *letter))
            *letter = '_';
    return arena_printf(arena, "%s/%s.%zu.%s.%s", extraction->request->folder,
                        path_base_name(extraction->request->file), number, target,
                        code_kind_ending(code->kind));
}

static void choose_outputs(Arena *arena, Extraction *extraction, Diag *diag) {
    size_t counts[CODE_KIND_COUNT] = {0}; // numbered by kind, as cuobjdump does
    vec_each (container, &extraction->catalog.containers)
        vec_each (code, &(*container)->codes) {
            size_t number = ++counts[code->kind];
            if (!is_chosen(extraction->request, code))
                continue;
            Output output = {*container, code, .path = path_for(arena, extraction, code, number)};
            vec_push(arena, &extraction->outputs, output);
            if (code->is_opaque)
                warn(diag, "%s: written as it is stored, which only NVIDIA's tools can decode",
                     output.path);
        }
}

// Renaming replaces a symbolic link of that name, where opening would follow it.
static bool write_through(const char *temporary, const char *path, Bytes bytes, Diag *diag) {
    SCOPED_ARENA(arena);
    int fd = file_open(&arena, temporary, O_WRONLY | O_CREAT);
    return (fd >= 0 && piece_write(piece_of_memory(bytes), fd, 0) && file_finish_writing(fd) &&
            rename(temporary, path) == 0) ||
           fail(diag, "%s: cannot write: %m", path);
}

static bool extract_output(const void *context, size_t index, Diag *diag) {
    SCOPED_ARENA(arena);
    const Extraction *extraction = context;
    Output *output = &extraction->outputs.items[index];
    Bytes bytes = output->code->stored;
    if (!output->code->is_opaque &&
        !code_decode(&arena, &extraction->catalog, output->container, output->code, &bytes, diag))
        return false;
    output->size = bytes.size;
    if (!extraction->scratch)
        return true;
    return scratch_may_go_on(diag) &&
           write_through(arena_printf(&arena, "%s/%zu", scratch_folder(extraction->scratch), index),
                         output->path, bytes, diag);
}

static bool open_folder(Arena *arena, Extraction *extraction, Diag *diag) {
    const char *folder = extraction->request->folder;
    if (folder_make(folder))
        extraction->scratch = scratch_create_in(arena, folder, diag);
    return extraction->scratch || fail(diag, "%s: cannot write to that folder: %m", folder);
}

static void report_outputs(const Extraction *extraction, Report *report) {
    SCOPED_ARENA(arena);
    json_t *files = json_add_array(report->json, "files");
    uint64_t size = 0;
    vec_each (output, &extraction->outputs) {
        size += output->size;
        json_array_append_new(
            files, json_pack("{s:o, s:I, s:o, s:s, s:I}", "path", json_of_text(output->path),
                             "container", (json_int_t)output->container->number, "target",
                             json_of_text(output->code->target.name), "kind",
                             code_kind_name(output->code->kind), "size", (json_int_t)output->size));
    }
    report_line(report, "%s %s (%s) to %s",
                extraction->request->is_dry_run ? "would write" : "wrote",
                count_text(&arena, extraction->outputs.count, "file"), size_text(&arena, size),
                extraction->request->folder);
}

bool extract_run(Arena *arena, const ExtractRequest *request, Report *report, Diag *diag) {
    *report = report_new(arena, "extract");
    SCOPED_ARENA(work);
    Extraction extraction = {.request = request};
    if (!catalog_open(&work, request->file, request->file, &extraction.catalog, diag))
        return false;
    catalog_add_loose(&work, &extraction.catalog);
    choose_outputs(&work, &extraction, diag);
    if (!extraction.outputs.count)
        return fail(diag, "%s: it has no such entry; see fatweld inspect for what it has",
                    request->file);
    if (!(request->is_dry_run || open_folder(&work, &extraction, diag)) ||
        !threads_run_all(&(Tasks){extract_output, &extraction, extraction.outputs.count,
                                  THREADS_FEW, request->file},
                         diag))
        return false;
    report_outputs(&extraction, report);
    return true;
}
