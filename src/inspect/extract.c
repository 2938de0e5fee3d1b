#include "base/pieces.h"
#include "inspect/inspect.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const ExtractRequest *request;
    Diag *diag;
    Catalog catalog;
    Scratch *scratch; // in the folder; null in a dry run
    const char *temporary;
    json_t *written;
    uint64_t size;
} Extraction;

static bool is_chosen(const ExtractRequest *request, const Code *code) {
    bool has_arch = !request->archs.count;
    vec_each (arch, &request->archs)
        has_arch |= arch_equal(*arch, code->arch);
    return has_arch && (!request->kinds || (request->kinds >> code->kind & 1));
}

// The target is the only part that comes from inside the file, and it keeps only harmless letters.
static const char *path_for(Arena *arena, const Extraction *extraction, const Code *code,
                            size_t number) {
    static const char *const endings[] = {[CODE_CUBIN] = "cubin",  [CODE_PTX] = "ptx",
                                          [CODE_LTO_IR] = "ltoir", [CODE_BITCODE] = "bc",
                                          [CODE_CPU] = "so",       [CODE_OTHER] = "bin"};
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    char *target = arena_printf(arena, "%.40s", code->target);
    for (char *letter = target; *(letter += strspn(letter, harmless));)
        *letter = '_';
    return arena_printf(arena, "%s/%s.%zu.%s.%s", extraction->request->folder,
                        path_base_name(extraction->request->file), number, target,
                        endings[code->kind]);
}

// Renaming replaces a symbolic link of that name, where opening would follow it.
static bool write_entry(const Extraction *extraction, const char *path, Bytes bytes) {
    SCOPED_ARENA(arena);
    int fd = file_open(&arena, extraction->temporary, O_WRONLY | O_CREAT);
    return (fd >= 0 && piece_write(piece_of_memory(bytes), fd, 0) &&
            rename(extraction->temporary, path) == 0) ||
           fail(extraction->diag, "%s: cannot write: %m", path);
}

static bool extract_code(Extraction *extraction, const Container *container, const Code *code,
                         size_t number) {
    SCOPED_ARENA(arena);
    const char *path = path_for(&arena, extraction, code, number);
    Bytes bytes = code->stored;
    if (!code_is_readable(code))
        warn(extraction->diag, "%s: written as it is stored, which only NVIDIA's tools can decode",
             path);
    else if (!code_decode(&arena, &extraction->catalog, container, code, &bytes, extraction->diag))
        return false;
    if (extraction->scratch &&
        !(scratch_may_go_on(extraction->diag) && write_entry(extraction, path, bytes)))
        return false;
    extraction->size += bytes.size;
    json_array_append_new(extraction->written,
                          json_pack("{s:o, s:I, s:o, s:s, s:I}", "path", json_of_text(path),
                                    "container", (json_int_t)container->number, "target",
                                    json_of_text(code->target), "kind", code_kind_name(code->kind),
                                    "size", (json_int_t)bytes.size));
    return true;
}

static bool open_folder(Arena *arena, Extraction *extraction) {
    const char *folder = extraction->request->folder;
    if (folder_make(folder))
        extraction->scratch = scratch_create_in(arena, folder, extraction->diag);
    if (!extraction->scratch)
        return fail(extraction->diag, "%s: cannot write to that folder: %m", folder);
    extraction->temporary = scratch_path(extraction->scratch, "entry");
    return true;
}

bool extract_run(Arena *arena, const ExtractRequest *request, Report *report, Diag *diag) {
    *report = report_new(arena, "extract");
    SCOPED_ARENA(work);
    Extraction extraction = {request, diag, .written = json_add_array(report->json, "files")};
    if (!catalog_open(&work, request->file, request->file, &extraction.catalog, diag))
        return false;
    size_t counts[CODE_KIND_COUNT] = {0}; // numbered by kind, as cuobjdump does
    vec_each (container, &extraction.catalog.containers)
        vec_each (code, &(*container)->codes) {
            size_t number = ++counts[code->kind];
            if (is_chosen(request, code) &&
                !((request->is_dry_run || extraction.scratch || open_folder(&work, &extraction)) &&
                  extract_code(&extraction, *container, code, number)))
                return false;
        }
    size_t count = json_array_size(extraction.written);
    report_line(report, "%s %s (%s) to %s", request->is_dry_run ? "would write" : "wrote",
                count_text(&work, count, "file"), size_text(&work, extraction.size),
                request->folder);
    return count || fail(diag, "%s: it has no such entry; see fatweld inspect for what it has",
                         request->file);
}
