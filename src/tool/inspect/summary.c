// The part of `fatweld inspect` that every file gets: sizes by target and kind, compression, the
// oldest driver that loads it, and whether its types are shared. Each function writes its lines of
// text and its JSON fields together, so that the two agree.
#include "container/candidates.h"
#include "container/format.h"
#include "inspect/sections.h"
#include "typeinfo/linked_types.h"
#include "typeinfo/stored_table.h"

#include <inttypes.h>
#include <string.h>

enum {
    BAR_WIDTH = 24,
    WIDEST_TARGET = 32,
    MOST_UNKNOWN_KINDS = 100,
};

// The entries of one target and kind.
typedef struct {
    const Code *example;
    uint64_t count, stored, size;
} Group;

typedef struct {
    VEC(Group) groups;
    Group all;
    uint64_t by_codec[CODEC_COUNT], largest_group;
    CudaVersion driver;
    const char *driver_because;
    const Code *old_cubin; // the smallest whose headers say nothing of the driver
} Totals;

static int compare_groups(const void *left, const void *right) {
    const Code *a = ((const Group *)left)->example, *b = ((const Group *)right)->example;
    int by_name = target_compare(&a->target, &b->target);
    return by_name ? by_name : ORDER(a->kind, b->kind);
}

static void add_to(Group *group, const Code *code) {
    group->count++;
    group->stored += code->stored_size;
    group->size += code->size;
}

static Group *group_for(Arena *arena, Totals *totals, const Code *code) {
    vec_each (group, &totals->groups)
        if (compare_groups(group, &(Group){.example = code}) == 0)
            return group;
    vec_push(arena, &totals->groups, (Group){.example = code});
    return vec_last(&totals->groups);
}

static bool is_taken_by_its_own_gpu(const Container *container, const Code *code) {
    SCOPED_ARENA(arena);
    Loaders loaders = loaders_from(&arena, code->target.arch.sm, 0);
    Candidates candidates = candidates_find(&arena, container, &loaders);
    return candidates_contain(&candidates, code);
}

static void raise_driver(Arena *arena, Totals *totals, const Code *code, Bytes decoded) {
    DriverNeed need = oldest_driver_for(code, decoded);
    CudaVersion driver = oldest_driver_on_own_gpu(code, decoded);
    if (driver <= totals->driver)
        return;
    totals->driver = driver;
    totals->driver_because = driver == need.for_codec && driver > need.for_code
                                 ? driver_need_storage_name(need)
                                 : code_name(arena, code);
}

// Raises the file's oldest driver to what this code needs. PTX counts only if its own GPU would
// take it, and not a cubin beside it. A container that defines nothing needs nothing.
static void add_need(Arena *arena, Totals *totals, const Catalog *catalog,
                     const Container *container, const Code *code) {
    if (code->kind == CODE_CUBIN && !code->is_opaque && !code->is_stand_in &&
        !oldest_driver_for(code, (Bytes){0}).for_code &&
        (!totals->old_cubin || code->size < totals->old_cubin->size))
        totals->old_cubin = code;
    if (oldest_driver_on_own_gpu(code, (Bytes){0}) > totals->driver &&
        (code->kind != CODE_PTX || !code_follows_gpu_rule(code) ||
         is_taken_by_its_own_gpu(container, code)) &&
        !container_is_blank(catalog, container))
        raise_driver(arena, totals, code, (Bytes){0});
}

// Before CUDA 13, only a cubin's decoded bytes say which toolkit made it. To stay quick, the
// smallest such cubin is decoded and taken to stand for all.
static void add_need_of_old_cubin(Arena *arena, Totals *totals) {
    SCOPED_ARENA(temporary);
    Bytes decoded;
    if (totals->old_cubin &&
        code_decode_bytes(&temporary, totals->old_cubin, &decoded, &(Diag){.arena = &temporary}))
        raise_driver(arena, totals, totals->old_cubin, decoded);
}

static Totals add_up(Arena *arena, const Catalog *catalog) {
    Totals totals = {0};
    vec_each (container, &catalog->containers)
        vec_each (code, &(*container)->codes) {
            Group *group = group_for(arena, &totals, code);
            add_to(group, code);
            add_to(&totals.all, code);
            totals.by_codec[code->codec]++;
            totals.largest_group =
                group->stored > totals.largest_group ? group->stored : totals.largest_group;
            add_need(arena, &totals, catalog, *container, code);
        }
    add_need_of_old_cubin(arena, &totals);
    vec_sort(&totals.groups, compare_groups);
    return totals;
}

static const char *kind_of_file(const Catalog *catalog) {
    static const char *const names[] = {[CATALOG_BARE] = "container",
                                        [CATALOG_OBJECT] = "object",
                                        [CATALOG_ARCHIVE] = "archive",
                                        [CATALOG_LINKED] = "executable"};
    return catalog->linked.is_library ? "library" : names[catalog->kind];
}

static void write_groups(Inspection *inspection, const Totals *totals) {
    Arena *arena = inspection->arena;
    json_t *groups = json_add_array(inspection->json, "groups");
    int width = (int)strlen("sm_100a");
    vec_each (group, &totals->groups) {
        int length = (int)strnlen(group->example->target.name, WIDEST_TARGET);
        width = length > width ? length : width;
    }
    if (totals->groups.count)
        report_line(inspection->report, "  %-*s %-7s %7s %9s %9s", width, "target", "kind",
                    "entries", "decoded", "stored");
    vec_each (group, &totals->groups) {
        const Code *code = group->example;
        int bar =
            group->stored ? (int)((group->stored * BAR_WIDTH - 1) / totals->largest_group) + 1 : 0;
        report_line(inspection->report, "  %-*s %-7s %7" PRIu64 " %9s %9s %.*s", width,
                    code->target.name, code_kind_name(code->kind), group->count,
                    size_text(arena, group->size), size_text(arena, group->stored), bar,
                    "########################");
        json_array_append_new(
            groups,
            json_pack("{s:o, s:s, s:I, s:I, s:I}", "target", json_of_text(code->target.name),
                      "kind", code_kind_name(code->kind), "entries", (json_int_t)group->count,
                      "stored_size", (json_int_t)group->stored, "size", (json_int_t)group->size));
    }
}

static void write_needs(Inspection *inspection, const Totals *totals) {
    Arena *arena = inspection->arena;
    Strings codecs = {0};
    json_t *compression = json_object();
    for (Codec codec = CODEC_NONE; codec <= CODEC_ZLIB; codec++) {
        json_object_set_new(compression, codec_name(codec),
                            json_integer((json_int_t)totals->by_codec[codec]));
        if (totals->by_codec[codec])
            vec_push(arena, &codecs,
                     arena_printf(arena, "%" PRIu64 " %s", totals->by_codec[codec],
                                  codec ? codec_name(codec) : "uncompressed"));
    }
    const char *driver = totals->driver ? cuda_version_name(arena, totals->driver) : NULL;
    json_object_set_new(inspection->json, "compression", compression);
    json_object_set_new(inspection->json, "oldest_driver", json_of_text(driver));
    if (codecs.count)
        report_line(inspection->report, "  compression:   %s", strings_join(arena, &codecs, ", "));
    if (driver)
        report_line(inspection->report, "  oldest driver: CUDA %s, for its %s", driver,
                    totals->driver_because);
}

static bool write_sharing(Inspection *inspection) {
    const Catalog *catalog = &inspection->catalog;
    if (catalog_is_debug_only(catalog)) {
        json_object_set_new(inspection->json, "type_sharing", json_string("unknown"));
        return true;
    }
    StoredTable table;
    if (!stored_table_read(inspection->arena, &catalog->linked, &table, inspection->diag))
        return fail_in(inspection->diag, catalog->name);
    const char *state = "unlinked", *text = "decided when it is linked";
    if (table.version) {
        state = "processed";
        text = arena_printf(inspection->arena,
                            "set up by fatweld (format %u; images patched: %zu; fatbins registered "
                            "or adopted: %zu)",
                            table.version, table.images.count, table.modules.count);
    } else if (catalog->kind == CATALOG_LINKED) {
        LinkedTypes types = linked_types_read(inspection->arena, catalog);
        state = linked_types_exist(&types) ? "unprocessed" : "no-types";
        text = linked_types_exist(&types) ? "none; fatweld check says which types are split"
                                          : "it has no Fortran type info";
    }
    Strings unshareable = catalog_list_unshareable(inspection->arena, catalog);
    if (unshareable.count)
        text = arena_printf(inspection->arena, "%s%snot supported for %s",
                            table.version ? text : "", table.version ? "; " : "",
                            strings_join(inspection->arena, &unshareable, " or "));
    json_object_set_new(inspection->json, "type_sharing", json_string(state));
    json_object_set_new(inspection->json, "unshareable", json_of_strings(&unshareable));
    report_line(inspection->report, "  type sharing:  %s", text);
    return true;
}

static void write_loose(Inspection *inspection) {
    uint64_t size = 0;
    size_t count = 0;
    vec_each (container, &inspection->catalog.containers)
        if ((*container)->is_loose) {
            count++;
            size += (*container)->size;
        }
    json_object_set_new(inspection->json, "loose_containers", json_integer((json_int_t)count));
    if (count)
        report_line(inspection->report, "  ordinary data: holds %zu of the containers (%s)", count,
                    size_text(inspection->arena, size));
}

static void write_kept_bitcode(Inspection *inspection) {
    const ElfSection *kept = kept_bitcode_of(&inspection->catalog.linked.elf);
    json_object_set_new(inspection->json, "kept_bitcode_size",
                        json_integer(kept ? (json_int_t)kept->bytes.size : 0));
    if (kept)
        report_line(inspection->report,
                    "  for programs:  %s of bitcode that their kernels may call; not loaded",
                    size_text(inspection->arena, kept->bytes.size));
}

static void write_formats(Inspection *inspection) {
    Arena *arena = inspection->arena;
    Strings names = {0}, titles = {0}, unknown = {0};
    vec_each (container, &inspection->catalog.containers) {
        strings_add_new(arena, &names, (*container)->format->name);
        strings_add_new(arena, &titles, (*container)->format->title);
        vec_each (code, &(*container)->codes)
            if (code->is_unknown && unknown.count < MOST_UNKNOWN_KINDS)
                strings_add_new(arena, &unknown, code_name(arena, code));
    }
    json_object_set_new(inspection->json, "formats", json_of_strings(&names));
    json_object_set_new(inspection->json, "unknown", json_of_strings(&unknown));
    if (titles.count)
        report_line(inspection->report, "  stored as:     %s", strings_join(arena, &titles, ", "));
    if (unknown.count)
        report_line(inspection->report, "  not known:     %s", strings_abridge(arena, &unknown));
}

bool inspect_summary(Inspection *inspection, FileTotals *of_file) {
    Arena *arena = inspection->arena;
    const Catalog *catalog = &inspection->catalog;
    Totals totals = add_up(arena, catalog);
    *of_file = (FileTotals){totals.all.stored, totals.driver};
    uint64_t size = catalog->file.bytes.size;
    json_object_update_new(inspection->json,
                           json_pack("{s:o, s:s, s:I, s:I, s:I, s:I}", "path",
                                     json_of_text(catalog->name), "kind", kind_of_file(catalog),
                                     "size", (json_int_t)size, "device_size",
                                     (json_int_t)totals.all.stored, "containers",
                                     (json_int_t)catalog->containers.count, "entry_count",
                                     (json_int_t)totals.all.count));
    bool is_debug_only = catalog_is_debug_only(catalog);
    json_object_set_new(inspection->json, "debug_only", json_boolean(is_debug_only));
    report_line(inspection->report, "%s: %s of %s, %s", catalog->name, kind_of_file(catalog),
                size_text(arena, size),
                catalog->containers.count
                    ? arena_printf(arena, "with %s of device code in %s",
                                   size_text(arena, totals.all.stored),
                                   count_text(arena, catalog->containers.count, "container"))
                : is_debug_only ? "with only debug information; inspect the file that it belongs to"
                : kept_bitcode_of(&catalog->linked.elf) ? "with no kernels of its own"
                                                        : "with no device code");
    write_groups(inspection, &totals);
    write_formats(inspection);
    write_loose(inspection);
    write_kept_bitcode(inspection);
    write_needs(inspection, &totals);
    return write_sharing(inspection);
}

void inspect_entries(Inspection *inspection) {
    json_t *entries = json_add_array(inspection->json, "entries");
    report_gap(inspection->report);
    report_line(inspection->report, "  %9s %-8s %-7s %-5s %11s %11s  %s", "container", "target",
                "kind", "codec", "decoded", "stored", "where");
    vec_each (each, &inspection->catalog.containers)
        vec_each (code, &(*each)->codes) {
            const Container *container = *each;
            const char *section = container->section ? container->section->name : NULL;
            const char *source = code->source ? code->source : "";
            report_line(inspection->report,
                        "  %9zu %-8s %-7s %-5s %11" PRIu64 " %11" PRIu64 "  %s%s%s%s%s",
                        container->number, code->target.name, code_kind_name(code->kind),
                        codec_name(code->codec), code->size, code->stored_size,
                        container->member ? container->member : "", container->member ? " " : "",
                        section ? section : "", *source ? " " : "", source);
            json_array_append_new(
                entries,
                json_pack("{s:I, s:o, s:o, s:o, s:o, s:s, s:s, s:I, s:I, s:b}", "container",
                          (json_int_t)container->number, "member", json_of_text(container->member),
                          "section", json_of_text(section), "source",
                          json_of_text(*source ? source : NULL), "target",
                          json_of_text(code->target.name), "kind", code_kind_name(code->kind),
                          "codec", codec_name(code->codec), "stored_size",
                          (json_int_t)code->stored_size, "size", (json_int_t)code->size,
                          "concatenated", code->is_concatenated));
        }
}
