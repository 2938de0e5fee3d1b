// Finds the types of which a file's device code has a copy of its own, and the calls that it would
// make through the host's tables. It judges as a link would, and compares with what the table does.
#include "check/type_identity.h"

#include "abi/device_link.h"
#include "container/editable.h"
#include "format/flang_releases.h"
#include "typeinfo/image.h"
#include "typeinfo/privacy.h"

#include <string.h>

#define RETROFIT_CURE "run fatweld retrofit on it, or link it with -fuse-ld=fatweld"

typedef struct {
    CheckedFile *file;
    Arena *arena;
    const char *place;
    Image image;
    Decision decision;
    Map uses_own_copy; // by name, the descriptors whose device copy is still in use
} Judgement;

// The host's copy may be in any of the files.
static HostTypes all_host_types(Arena *arena, const CheckedFiles *all) {
    HostTypes host = {0};
    vec_each (file, all)
        vec_each (object, &(*file)->types.host.objects)
            host_types_add(arena, &host, **object);
    return host;
}

static void find_own_copies(Judgement *judgement, const StoredImage *stored) {
    const Graph *graph = &judgement->image.graph;
    Map *uses = &judgement->uses_own_copy;
    vec_each (site, &judgement->image.sites)
        map_put(judgement->arena, uses, portable_name(judgement->arena, site->descriptor->name),
                site);
    vec_each (node, &graph->nodes)
        if ((*node)->fixed_because)
            map_put(judgement->arena, uses, portable_name(judgement->arena, (*node)->name), node);
    // A slot that starts empty has replaced every use in code.
    vec_each (node, &graph->nodes) {
        const char *target = slot_target(judgement->arena, (*node)->name);
        if (target && !(*node)->references.count)
            map_put(judgement->arena, uses, target, NULL);
    }
    for (size_t i = 0; stored && i < stored->patched.count; i++)
        map_put(judgement->arena, uses, portable_name(judgement->arena, stored->patched.items[i]),
                NULL);
}

static const char *cure_for(const Judgement *judgement, const Node *descriptor) {
    const char *reason =
        privacy_explain(judgement->file->arena, descriptor->privacy, &judgement->decision);
    if (reason)
        return arena_printf(judgement->file->arena, "sharing is not safe: %s", reason);
    if (!host_types_find(&judgement->file->types.host, descriptor->name))
        return "the host's copy is in another file, so link this one with -fuse-ld=fatweld";
    return judgement->file->table.version
               ? "link it again with -fuse-ld=fatweld, and heed the warnings"
               : RETROFIT_CURE;
}

static void report_split_types(const Judgement *judgement) {
    Arena *arena = judgement->file->arena;
    Strings cures = {0};
    Map types_by_cure = {0};
    vec_each (entry, &judgement->image.graph.nodes) {
        const Node *node = *entry;
        if (node->type_info != TYPE_INFO_DESCRIPTOR || !node->host ||
            !map_get(&judgement->uses_own_copy, portable_name(judgement->arena, node->name)))
            continue;
        const char *cure = cure_for(judgement, node);
        if (!map_get(&types_by_cure, cure)) {
            map_put(judgement->arena, &types_by_cure, cure, arena_new(arena, Strings));
            vec_push(judgement->arena, &cures, cure);
        }
        strings_add_new(arena, map_get(&types_by_cure, cure), fortran_type_name(arena, node->name));
    }
    vec_each (cure, &cures) {
        Strings *types = map_get(&types_by_cure, *cure);
        strings_sort(types);
        const char *problem =
            arena_printf(arena, "%s %s split between host and device",
                         strings_join(arena, types, ", "), types->count == 1 ? "is" : "are");
        check_add_finding(judgement->file,
                          (Finding){"split-type", judgement->place, problem, *cure, *types});
    }
}

// An object from the host brings the host's table with it, whether or not its type is shared.
static void report_host_calls(const Judgement *judgement) {
    const Node *caller = judgement->decision.dispatcher;
    if (!caller || !caller->calls_indirectly || !strstr(caller->name, "_Q"))
        return;
    Arena *arena = judgement->file->arena;
    Strings types = {0};
    vec_each (node, &judgement->image.graph.nodes)
        if ((*node)->type_info == TYPE_INFO_DESCRIPTOR &&
            (*node)->privacy.cause == PRIVACY_DISPATCH)
            strings_add_new(arena, &types, fortran_type_name(arena, (*node)->name));
    strings_sort(&types);
    const char *problem =
        types.count || judgement->file->types.has_bindings
            ? arena_printf(
                  arena,
                  "%s would call through the host's table of %s, given an object from the host",
                  caller->name, types.count ? strings_join(arena, &types, ", ") : "a type")
            : arena_printf(
                  arena,
                  "%s would call host code, given an object or a procedure pointer from the host",
                  caller->name);
    check_add_finding(
        judgement->file,
        (Finding){"host-call", judgement->place, problem,
                  "compile every unit through fatweld compile, and link with -fuse-ld=fatweld",
                  types});
}

static bool judge_code(CheckedFile *file, const DeviceCallsList *calls, const HostTypes *host,
                       const Container *container, const Code *code, bool *tests_types) {
    SCOPED_ARENA(arena);
    const Catalog *catalog = &file->catalog;
    Judgement judgement = {file, &arena,
                           .place = code_place(file->arena, catalog, container, code)};
    Bytes bytes;
    if (!code_decode(&arena, catalog, container, code, &bytes, file->diag))
        return false;
    bool names_type = may_name_descriptor(bytes);
    file->gpu_reads_types |=
        code->target.vendor == VENDOR_NVIDIA && (names_type || container_images(container));
    if (!names_type &&
        !((file->types.has_bindings || container_images(container)) && bytes_contain(bytes, "_Q")))
        return true;
    if (!image_is_readable(bytes) || code_unshareable_title(code)) {
        if (names_type && !bytes_contain(bytes, "Xhostaddr"))
            check_add_finding(
                file, (Finding){"split-type",
                                judgement.place,
                                "it has copies of its own of the Fortran types that it names",
                                code->kind == CODE_BITCODE && !code_unshareable_title(code)
                                    ? "run fatweld retrofit on it"
                                    : "fatweld cannot share types with this kind of code",
                                {0}});
        return true;
    }
    if (!image_read(&arena, bytes, &judgement.image, file->diag))
        return fail_in(file->diag, judgement.place);
    find_own_copies(
        &judgement,
        stored_table_image(&file->table, linked_address_of(container->section, code->stored.data)));
    if (!judgement.image.runs_on_gpu)
        device_calls_add_to_graph(calls, &judgement.image.graph);
    host_bindings_add_to_graph(&file->types.bindings, &judgement.image.graph);
    bool is_translated = file->table.translates_calls &&
                         !text_equal(container->section->name, OFFLOAD_PARTIAL_SECTION);
    ShareRules rules = {SHARE_AUTO, host,
                        .ignores_translators = container_images(container) && !is_translated};
    judgement.decision = privacy_decide(&judgement.image.graph, &rules);
    vec_each (node, &judgement.decision.shared)
        *tests_types |= container_images(container) && !type_is_built_in((*node)->name);
    report_split_types(&judgement);
    report_host_calls(&judgement);
    const char *unpinned = device_calls_find_unpinned(file->arena, &judgement.image.graph);
    if (unpinned)
        check_add_finding(file,
                          (Finding){"host-call", judgement.place, unpinned, UNPINNED_CURE, {0}});
    return true;
}

static bool has_openmp_image(const CheckedFile *file) {
    vec_each (container, &file->catalog.containers)
        if (container_images(*container) && !(*container)->is_relocatable)
            return true;
    return false;
}

// A linked file does not say which of its maps are polymorphic, so this is reported whenever one
// could be.
static void report_short_maps(CheckedFile *file) {
    const char *cure = RETROFIT_CURE;
    if (file->table.version == TABLE_VERSION)
        cure = "link it again, or retrofit the original, without --no-whole-objects and with no "
               "warning about its maps";
    else if (file->table.modules.count)
        cure = "an earlier fatweld rebuilt its device code, so link it again or retrofit the "
               "original";
    check_add_finding(file,
                      (Finding){"short-map",
                                file->catalog.name,
                                "a polymorphic object that it maps reaches the device with only "
                                "its declared type's components",
                                cure,
                                {0}});
}

// The launcher's labels tell what the mapper would have. Only an image that is whole shows that
// every unit had them.
static void check_entries(CheckedFile *file) {
    const Linked *linked = &file->catalog.linked;
    const FlangRelease *flang = flang_release(flang_that_made(&linked->elf));
    bool enters = false, is_whole = true;
    vec_each (symbol, &linked->dynamic_symbols)
        enters |= text_starts_with(symbol->name, "__tgt_target_data_begin");
    vec_each (container, &file->catalog.containers)
        is_whole &= !container_images(*container) ||
                    bytes_contain((*container)->bytes, WHOLE_PROGRAM_SYMBOL);
    if (flang && flang->enters_without_mappers && enters && !is_whole)
        check_add_finding(file,
                          (Finding){"short-map",
                                    file->catalog.name,
                                    arena_printf(file->arena,
                                                 "flang %u does not tell the type of a fixed "
                                                 "variable that TARGET ENTER DATA maps, "
                                                 "so its allocatable components may stay behind",
                                                 flang->number),
                                    "compile every unit with fatweld-flang",
                                    {0}});
}

bool check_type_identity(CheckedFile *file, const CheckedFiles *all, const DeviceCallsList *calls) {
    if (file->catalog.kind != CATALOG_LINKED)
        return true;
    if (!linked_types_match(file->arena, &file->catalog, &file->types, file->diag))
        return false;
    HostTypes host = all_host_types(file->arena, all);
    bool has_types = host.objects.count || file->types.has_bindings;
    bool tests_types = false; // a type test is the only sign that class(*) is in use
    vec_each (container, &file->catalog.containers)
        vec_each (code, &(*container)->codes)
            if ((has_types || container_images(*container)) && !(*container)->is_relocatable &&
                check_is_ever_loaded(file, *container) && !code->is_opaque &&
                !judge_code(file, calls, &host, *container, code, &tests_types))
                return false;
    if (!(tests_types || file->types.host.is_polymorphic) || !has_openmp_image(file))
        return true;
    if (file->table.mends_maps)
        check_entries(file);
    else
        report_short_maps(file);
    return true;
}
