// One file: first its device code is slimmed, and then the result is retrofitted if it needs that.
#include "base/replacement.h"
#include "elf/edition.h"
#include "package/steps.h"
#include "retrofit/retrofit.h"

static bool slim_sections(Packaging *packaging) {
    const Catalog *catalog = &packaging->catalog;
    vec_each (container, &catalog->containers)
        packaging->bytes_to_do += (*container)->fatbin.bytes.size;
    vec_each (section, &catalog->linked.elf.sections)
        if (fatbin_is_section(section->name) && linked_is_loaded(section) &&
            !package_fatbins(packaging, section))
            return false;
    vec_each (container, &catalog->containers)
        if ((*container)->is_offload && !(*container)->is_relocatable &&
            !package_openmp(packaging, *container))
            return false;
    return true;
}

// Leaves no editor if nothing changes.
static bool slim(Packaging *packaging, Scratch *scratch, uint64_t *size) {
    Arena *arena = packaging->arena;
    Catalog *catalog = &packaging->catalog;
    Diag *diag = packaging->diag;
    if (!catalog->containers.count)
        return true;
    packaging->assembler = assembler_find(arena, scratch);
    packaging->codec = choice_of_codec(packaging);
    packaging->spool = spool_create(arena, scratch, diag);
    if (!packaging->spool)
        return false;
    packaging->editor = editor_new(arena, &catalog->linked, &catalog->file, diag);
    if (!packaging->editor || !stored_table_read(arena, &catalog->linked, &packaging->table, diag))
        return fail_in(diag, catalog->name);
    if (!slim_sections(packaging))
        return false;
    if (!packaging->is_changed)
        packaging->editor = NULL;
    return !packaging->editor || editor_finish(packaging->editor, size, diag) ||
           fail_in(diag, catalog->name);
}

// The choice never does this. But it is what users rely on, so the written file is asked again.
static bool check_nothing_is_lost(const Packaging *packaging, const Catalog *result) {
    Arena *arena = packaging->arena;
    const Catalog *input = &packaging->catalog;
    vec_each (gpu, &packaging->request->gpus) {
        size_t before = 0, after = 0;
        vec_each (container, &input->containers)
            before += loading_choose(*container, gpu->sm) != NULL;
        vec_each (container, &result->containers)
            after += loading_choose(*container, gpu->sm) != NULL;
        if (after < before)
            return fail(packaging->diag,
                        "%s: left as it was, because %s would have lost code that it has",
                        input->name, arch_name(arena, *gpu));
        if (!before && input->containers.count)
            warn(packaging->diag, "%s: it has no code at all for %s; build it for that GPU",
                 input->name, arch_name(arena, *gpu));
    }
    return true;
}

static void warn_about_driver(const Packaging *packaging, const Catalog *result) {
    const PackageRequest *request = packaging->request;
    CudaVersion most = 0;
    vec_each (container, &result->containers)
        vec_each (gpu, &request->gpus) {
            const Code *code = loading_choose(*container, gpu->sm);
            CudaVersion need = code ? driver_need_total(loading_need(code, (Bytes){0})) : 0;
            most = need > most ? need : most;
        }
    if (request->driver && most > request->driver)
        warn(packaging->diag,
             "%s: its code still needs driver %s; fatweld check with the same --gpu and --driver "
             "says why",
             result->name, cuda_version_name(packaging->arena, most));
}

static void note_what_stays(Packaging *packaging) {
    Arena *arena = packaging->arena;
    Catalog *catalog = &packaging->catalog;
    if (packaging->uncovered.count)
        note(packaging->diag,
             "%s: %s never had code for those GPUs; each keeps its smallest entry: %s",
             catalog->name, count_text(arena, packaging->uncovered.count, "container"),
             strings_abridge(arena, &packaging->uncovered));
    if (packaging->pinned.count)
        warn(packaging->diag,
             "%s: %s left alone, being referred to in a way that fatweld does not understand: %s",
             catalog->name, count_text(arena, packaging->pinned.count, "container"),
             strings_abridge(arena, &packaging->pinned));
    size_t in_sections = catalog->containers.count;
    uint64_t size = 0;
    catalog_add_loose(arena, catalog);
    for (size_t i = in_sections; i < catalog->containers.count; i++)
        size += catalog->containers.items[i]->fatbin.bytes.size;
    if (size)
        note(packaging->diag,
             "%s: %s (%s) among its ordinary data left alone, since their sizes may be recorded "
             "elsewhere",
             catalog->name, count_text(arena, catalog->containers.count - in_sections, "container"),
             size_text(arena, size));
}

static void add_to_report(const Packaging *packaging, const char *output, Sizes sizes,
                          const char *sharing, Report *report) {
    Arena *arena = packaging->arena;
    const char *counts =
        arena_printf(arena, "entries: %zu kept, %zu dropped, %zu compiled", packaging->kept_count,
                     packaging->dropped_count, packaging->compiled_count);
    report_line(report, "%s: %s -> %s; %s%s%s", output, size_text(arena, sizes.size_before),
                size_text(arena, sizes.size_after),
                packaging->catalog.containers.count ? counts : "no device code",
                sharing ? "; now " : "", sharing ? sharing : "");
    json_array_append_new(
        json_object_get(report->json, "files"),
        json_pack("{s:o, s:o, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:b}", "path",
                  json_of_text(packaging->catalog.name), "output", json_of_text(output),
                  "size_before", (json_int_t)sizes.size_before, "size_after",
                  (json_int_t)sizes.size_after, "kept", (json_int_t)packaging->kept_count,
                  "dropped", (json_int_t)packaging->dropped_count, "compiled",
                  (json_int_t)packaging->compiled_count, "uncovered_containers",
                  (json_int_t)packaging->uncovered.count, "untouched_containers",
                  (json_int_t)packaging->pinned.count, "retrofitted", sharing != NULL));
}

bool package_file(const PackageRequest *request, const char *input, const char *output,
                  Report *report, Sizes *sizes, Diag *diag) {
    SCOPED_ARENA(arena);
    Packaging packaging = {&arena, diag, .request = request};
    Catalog *catalog = &packaging.catalog, result;
    if (!catalog_open(&arena, input, input, catalog, diag))
        return false;
    if (catalog->kind != CATALOG_LINKED)
        return fail(
            diag,
            "%s: not an executable or a shared library; package the file that it is linked into",
            input);
    sizes->size_before = sizes->size_after = catalog->file.bytes.size;
    Scratch *scratch = scratch_create(&arena, diag);
    if (!scratch || !slim(&packaging, scratch, &sizes->size_after))
        return false;

    // The slimmed file is written where it will stay, unless a retrofit follows.
    Replacement slimmed = {.temporary = input};
    if (packaging.editor &&
        !(replacement_open(&arena, request->is_dry_run ? scratch_path(scratch, "dry-run") : output,
                           &slimmed, diag) &&
          edition_write(catalog, packaging.editor, slimmed.fd, slimmed.temporary, output, diag)))
        return false;
    RetrofitPlan retrofit;
    if (!catalog_open(&arena, slimmed.temporary, input, &result, diag) ||
        !check_nothing_is_lost(&packaging, &result))
        return false;
    warn_about_driver(&packaging, &result);
    if (!retrofit_plan(&arena, &result, &request->options, output, &retrofit, diag))
        return false;
    sizes->size_after = retrofit.size;

    bool is_published = true;
    if (!request->is_dry_run && packaging.editor && !retrofit.editor)
        is_published = replacement_commit(&slimmed, &catalog->file, diag);
    else if (!request->is_dry_run && (retrofit.editor || !file_same(input, output)))
        is_published = edition_publish(&result, retrofit.editor, &catalog->file, output, diag);
    if (!is_published)
        return false;
    add_to_report(&packaging, output, *sizes, retrofit.editor ? retrofit.summary : NULL, report);
    note_what_stays(&packaging);
    return true;
}
