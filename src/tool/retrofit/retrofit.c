// Decides whether a linked file needs a retrofit, and runs the steps of one in their order.
#include "retrofit/retrofit.h"

#include "container/editable.h"
#include "container/edited_file.h"
#include "format/flang_releases.h"
#include "retrofit/bitcode.h"
#include "retrofit/fatbins.h"
#include "retrofit/openmp.h"
#include "typeinfo/stored_table.h"

#include <inttypes.h>

typedef struct {
    Edit edit;
    const DeviceOptions *options;
    LinkedTypes types;
    Weld weld;
    Places places;
    Runtime runtime;
    Interceptions interceptions;
    OpenmpImages openmp;
    PlannedFatbins fatbins;
} Retrofit;

static bool has_fortran_maps(const Retrofit *retrofit) {
    const Catalog *catalog = retrofit->edit.catalog;
    vec_each (container, &catalog->containers) {
        if (!container_images(*container) || (*container)->is_relocatable)
            continue;
        vec_each (code, &(*container)->codes) {
            bool is_fortran = linked_types_exist(&retrofit->types) ||
                              weld_has_fortran(&catalog->linked.elf, code->stored);
            file_forget(&catalog->file, code->stored);
            if (is_fortran)
                return !retrofit->options->no_whole_objects;
        }
    }
    return false;
}

static bool has_maps_to_mend(const Retrofit *retrofit) {
    return !flang_is_later(flang_that_made(&retrofit->edit.catalog->linked.elf)) &&
           has_fortran_maps(retrofit);
}

static bool has_shareable_code(const Catalog *catalog) {
    vec_each (container, &catalog->containers)
        if ((*container)->format->can_share_types)
            return true;
    return false;
}

static bool open_for_editing(Retrofit *retrofit) {
    Edit *edit = &retrofit->edit;
    retrofit->places = (Places){edit, .types = &retrofit->types};
    retrofit->interceptions = (Interceptions){edit, .runtime = &retrofit->runtime};
    retrofit->openmp = (OpenmpImages){edit, .places = &retrofit->places};
    retrofit->fatbins = (PlannedFatbins){edit, .places = &retrofit->places};
    edit->editor = editor_new(edit->arena, edit->file, &edit->catalog->file, edit->diag);
    return edit->editor && runtime_open(edit, &retrofit->runtime) && openmp_find(&retrofit->openmp);
}

static void warn_about_idle_options(const Retrofit *retrofit) {
    if (!retrofit->openmp.fallback_count &&
        (retrofit->options->managed.count || retrofit->options->grid_constants.count))
        warn(retrofit->edit.diag,
             "%s: managed and grid-constant have no effect, as it holds no bitcode",
             retrofit->edit.catalog->name);
}

static bool plan_sharing(Retrofit *retrofit, const char *output_name) {
    const Edit *edit = &retrofit->edit;
    Weld *weld = &retrofit->weld;
    OpenmpImages *openmp = &retrofit->openmp;
    Scratch *scratch = scratch_create(edit->arena, edit->diag);
    if (!scratch)
        return false;
    *weld = (Weld){edit->arena,
                   edit->diag,
                   output_name,
                   retrofit->options->share,
                   retrofit->types.lacks_procedure_names,
                   assembler_find(edit->arena, scratch),
                   .plan = {.arena = edit->arena}};
    if ((openmp->own && !bitcode_recompile(weld, retrofit->options, edit->catalog, openmp->own,
                                           &openmp->fallback_count)) ||
        !linked_types_match(edit->arena, edit->catalog, &retrofit->types, edit->diag))
        return false;
    warn_about_idle_options(retrofit);
    weld_warn_about_unshareable(&edit->catalog->containers, edit->catalog->name, edit->diag);
    weld->host = retrofit->types.host;
    weld->host_bindings = retrofit->types.bindings;
    places_plan_type_info(&retrofit->places, &weld->plan);
    if (!has_shareable_code(edit->catalog))
        weld->plan.flags |= TABLE_GPU_READS_TYPES; // for the kernels of other files
    if (!openmp_weld(openmp, weld) ||
        !fatbins_weld(&retrofit->fatbins, weld, &retrofit->interceptions))
        return false;
    if (has_maps_to_mend(retrofit))
        interception_plan_maps(&retrofit->interceptions, weld);
    if (edit->file->is_library)
        plan_interposable_types(&weld->plan, &weld->host);
    return true;
}

// Writable sections come first and read-only ones last, so that each kind needs one segment.
static bool apply(Retrofit *retrofit, const StoredTable *stored, uint64_t *size) {
    const Runtime *runtime = &retrofit->runtime;
    uint64_t table_address = runtime_address(runtime, TABLE_SYMBOL);
    places_define(&retrofit->places, TABLE_SYMBOL, table_address);
    places_define(&retrofit->places, TABLE_EVENT_SYMBOL,
                  runtime_address(runtime, TABLE_EVENT_SYMBOL));
    TableLayout table, entries;
    table_lay_out(retrofit->edit.arena, &retrofit->weld.plan, &table, &entries);
    if (!runtime_inject(runtime, &table) || !openmp_add_lists(&retrofit->openmp, &entries))
        return false;
    fatbins_add_wrappers(&retrofit->fatbins);
    runtime_add_note(runtime);
    openmp_place(&retrofit->openmp);
    fatbins_place(&retrofit->fatbins);
    interception_apply(&retrofit->interceptions, &retrofit->weld.plan.intercepted);
    places_set_pointers(&retrofit->places, table_address, &table);
    if (stored->version)
        stored_table_retire(stored, retrofit->edit.editor,
                            runtime_address(runtime, "fatweld_rt_no_devices"));
    return editor_finish(retrofit->edit.editor, size, retrofit->edit.diag);
}

static const char *summarise(Arena *arena, const Plan *plan) {
    Strings types = {0};
    bool *is_shared = arena_array(arena, bool, plan->objects.count);
    vec_each (image, &plan->images)
        vec_each (edit, &image->edits)
            is_shared[edit->object] = true;
    vec_each (module, &plan->modules)
        vec_each (slot, &module->slots)
            is_shared[slot->object] = true;
    for (size_t i = 0; i < plan->objects.count; i++)
        if (is_shared[i] && !type_is_built_in(plan->objects.items[i].symbol))
            vec_push(arena, &types, fortran_type_name(arena, plan->objects.items[i].symbol));
    strings_sort(&types);
    if (types.count)
        return arena_printf(arena, "shares %s with the device", strings_abridge(arena, &types));
    return plan->flags & TABLE_MENDS_MAPS ? "maps polymorphic objects whole"
                                          : "lets the GPU read its type info";
}

// A table of version 1 mends no maps, and one of version 2 only corrects flang's lists. Either can
// give way to a new one, unless code in the file was rebuilt to depend on it.
static const char *reason_to_keep_table(const Retrofit *retrofit, const StoredTable *stored) {
    if (stored->version == TABLE_VERSION || !has_maps_to_mend(retrofit))
        return "fatweld has already been through it";
    bool depends_on_table = stored->modules.count;
    vec_each (container, &retrofit->edit.catalog->containers)
        vec_each (code, &(*container)->codes)
            depends_on_table |= code->kind == CODE_BITCODE;
    return depends_on_table ? "an earlier fatweld rebuilt its device code; to have its objects "
                              "mapped as they are today, link it again or retrofit the original"
                            : NULL;
}

// Why the file needs no retrofit; null if it may need one.
static const char *reason_to_leave(Retrofit *retrofit, Catalog *catalog,
                                   const StoredTable *stored) {
    Arena *arena = retrofit->edit.arena;
    if (retrofit->options->share == SHARE_NONE)
        return "--share-types=none asks for nothing";
    retrofit->types = linked_types_read(arena, catalog);
    if (linked_types_exist(&retrofit->types) || !catalog->containers.count)
        catalog_add_loose(arena, catalog);
    unsigned release = flang_that_made(&catalog->linked.elf);
    bool has_unknown_maps = flang_is_later(release) && has_fortran_maps(retrofit);
    if (has_unknown_maps)
        weld_warn_of_unknown_maps(retrofit->edit.diag, catalog->name, release);
    if (stored->version)
        return reason_to_keep_table(retrofit, stored);
    if (!catalog->containers.count && retrofit->options->share != SHARE_ALL)
        return kept_bitcode_of(&catalog->linked.elf) ? "it has no kernels of its own"
                                                     : "it has no device code";
    if (linked_types_exist(&retrofit->types) || has_maps_to_mend(retrofit))
        return NULL;
    Strings unshareable = catalog_list_unshareable(arena, catalog);
    return unshareable.count
               ? arena_printf(
                     arena,
                     "it has no type info from flang, and type sharing is not supported for %s",
                     strings_join(arena, &unshareable, " or "))
               : "it has no Fortran type info";
}

bool retrofit_plan(Arena *arena, Catalog *catalog, const DeviceOptions *options,
                   const char *output_name, RetrofitPlan *plan, Diag *diag) {
    *plan = (RetrofitPlan){.size = catalog->file.bytes.size,
                           .summary = "it holds only debug information"};
    if (catalog->kind != CATALOG_LINKED)
        return fail(diag,
                    "%s: not an executable or a shared library; link it with -fuse-ld=fatweld",
                    catalog->name);
    if (catalog_is_debug_only(catalog))
        return true;
    StoredTable stored;
    if (!stored_table_read(arena, &catalog->linked, &stored, diag))
        return fail_in(diag, catalog->name);
    Retrofit retrofit = {{arena, diag, catalog, .file = &catalog->linked}, .options = options};
    plan->summary = reason_to_leave(&retrofit, catalog, &stored);
    if (plan->summary)
        return true;

    if (!open_for_editing(&retrofit))
        return fail_in(diag, catalog->name);
    if (!plan_sharing(&retrofit, output_name))
        return false;
    const Plan *planned = &retrofit.weld.plan;
    if (!planned->images.count && !plan_needs_activation(planned) &&
        !(planned->flags & TABLE_MENDS_MAPS)) {
        plan->summary = "its device code has no type that can be shared";
        return true;
    }
    plan->editor = retrofit.edit.editor;
    plan->summary = summarise(arena, planned);
    return apply(&retrofit, &stored, &plan->size) || fail_in(diag, catalog->name);
}

static const char *describe(Arena *arena, const RetrofitRequest *request, const char *output,
                            const RetrofitPlan *plan) {
    if (!plan->editor)
        return arena_printf(arena, "%s: left as it is: %s", request->input, plan->summary);
    if (request->is_dry_run)
        return arena_printf(arena, "would write %" PRIu64 " bytes to %s, which then %s", plan->size,
                            output, plan->summary);
    return arena_printf(arena, "%s: now %s", output, plan->summary);
}

bool retrofit_run(Arena *arena, const RetrofitRequest *request, Report *report, Diag *diag) {
    SCOPED_ARENA(work);
    const char *input = request->input, *output = request->output ? request->output : input;
    Catalog catalog;
    RetrofitPlan plan;
    if (!catalog_open(&work, input, input, &catalog, diag) ||
        !retrofit_plan(&work, &catalog, &request->options, output, &plan, diag))
        return false;
    if (!request->is_dry_run && (plan.editor || !file_same(input, output)) &&
        !edited_file_publish(&catalog, plan.editor, &catalog.file, output, diag))
        return false;
    const char *description = describe(&work, request, output, &plan);
    note(diag, "%s", description);
    *report = report_new(arena, "retrofit");
    report_line(report, "%s", description);
    json_object_update_new(
        report->json, json_pack("{s:o, s:o, s:b, s:I, s:I, s:o}", "path", json_of_text(input),
                                "output", json_of_text(output), "changed", plan.editor != NULL,
                                "size_before", (json_int_t)catalog.file.bytes.size, "size_after",
                                (json_int_t)plan.size, "summary", json_of_text(plan.summary)));
    return true;
}
