// Up to twelve findings get a line each. Beyond that they are grouped by kind and cure, and the
// largest groups are shown with two examples each, and their files if there is room. Every file,
// wheel or folder that was named then gets a line with its verdict.
#include "check/text.h"

enum {
    MOST_IN_FULL = 12,
    GROUPS_SHOWN = 5,
    EXAMPLES_SHOWN = 2,
    LINES_FOR_GROUPS = 16,
};

typedef struct {
    const CheckedFile *file;
    size_t count;
} Share;

// Findings of one kind with one cure have one cause.
typedef struct {
    const Finding *examples[EXAMPLES_SHOWN];
    size_t order, count;
    VEC(Share) shares;
} Group;

typedef VEC(Group *) Groups;

static void add_to_groups(Arena *arena, Groups *groups, Map *by_cause, const CheckedFile *file) {
    vec_each (finding, &file->findings) {
        const char *cause = arena_printf(arena, "%s %s", finding->kind, finding->cure);
        Group *group = map_get(by_cause, cause);
        if (!group) {
            group = arena_new(arena, Group);
            group->order = groups->count;
            map_put(arena, by_cause, cause, group);
            vec_push(arena, groups, group);
        }
        if (group->count < EXAMPLES_SHOWN)
            group->examples[group->count] = finding;
        group->count++;
        if (!group->shares.count || vec_last(&group->shares)->file != file)
            vec_push(arena, &group->shares, (Share){.file = file});
        vec_last(&group->shares)->count++;
    }
}

static int compare_shares(const void *left, const void *right) {
    const Share *a = left, *b = right;
    return a->count != b->count ? ORDER(b->count, a->count)
                                : strcmp(a->file->catalog.name, b->file->catalog.name);
}

static void write_shares(Group *group, size_t most, Report *report) {
    if (group->shares.count == 1 || group->shares.count == group->count)
        return; // the group's own line says as much
    vec_sort(&group->shares, compare_shares);
    for (size_t i = 0; i < group->shares.count && i < most; i++)
        report_line(report, "  %6zu in %s", group->shares.items[i].count,
                    group->shares.items[i].file->catalog.name);
}

static int compare_groups(const void *left, const void *right) {
    const Group *a = *(Group *const *)left, *b = *(Group *const *)right;
    return a->count != b->count ? ORDER(b->count, a->count) : ORDER(a->order, b->order);
}

// Sums up the groups that are not shown in one line, which names each of their kinds.
static void write_other_groups(Arena *arena, const Groups *groups, Report *report) {
    Strings kinds = {0};
    size_t count = 0;
    for (size_t i = GROUPS_SHOWN; i < groups->count; i++) {
        strings_add_new(arena, &kinds, groups->items[i]->examples[0]->kind);
        count += groups->items[i]->count;
    }
    if (count)
        report_line(report, "and %zu more, with %s: %s", count,
                    count_text(arena, groups->count - GROUPS_SHOWN, "other cause"),
                    strings_join(arena, &kinds, ", "));
}

static void write_groups(const CheckedOperands *operands, Report *report) {
    SCOPED_ARENA(arena);
    Groups groups = {0};
    Map by_cause = {0};
    vec_each (operand, operands)
        vec_each (file, &operand->files)
            add_to_groups(&arena, &groups, &by_cause, *file);
    vec_sort(&groups, compare_groups);
    for (size_t i = 0; i < groups.count && i < GROUPS_SHOWN; i++) {
        Group *group = groups.items[i];
        report_line(report, "%s: %s in %s; %s", group->examples[0]->kind,
                    count_text(&arena, group->count, "finding"),
                    count_text(&arena, group->shares.count, "file"), group->examples[0]->cure);
        for (size_t j = 0; j < group->count && j < EXAMPLES_SHOWN; j++)
            report_line(report, "  %s: %s", group->examples[j]->place, group->examples[j]->problem);
        size_t room = LINES_FOR_GROUPS / groups.count;
        if (room > 1 + EXAMPLES_SHOWN)
            write_shares(group, room - 1 - EXAMPLES_SHOWN, report);
    }
    write_other_groups(&arena, &groups, report);
    report_line(report, "--json lists every finding, and --baseline accepts those of such a list");
}

static const char *history_of(Arena *arena, const CheckedFile *file) {
    if (!file->catalog.containers.count && !file->table.version)
        return kept_bitcode_of(&file->catalog.linked.elf) ? "it has no kernels of its own"
                                                          : "it has no device code";
    if (file->catalog.kind != CATALOG_LINKED)
        return "it is not linked, so its types were not checked";
    Strings unshareable = catalog_list_unshareable(arena, &file->catalog);
    if (linked_types_exist(&file->types) || file->table.mends_maps)
        return file->table.version ? "fatweld has been through it"
                                   : "fatweld has not been through it";
    return unshareable.count
               ? arena_printf(arena,
                              "it has no type info from flang, and types are not checked in %s",
                              strings_join(arena, &unshareable, " or "))
               : "it has no Fortran type info";
}

static void write_unchosen(const CheckedOperand *checked, Report *report) {
    SCOPED_ARENA(arena);
    size_t containers = 0, files = 0;
    vec_each (file, &checked->files) {
        containers += (*file)->unchosen_count;
        files += (*file)->unchosen_count != 0;
    }
    if (containers)
        report_line(report,
                    "%s: not judged: %s for other GPUs in %s, among which the program chooses for "
                    "itself at run time",
                    checked->operand.name, count_text(&arena, containers, "container"),
                    count_text(&arena, files, "file"));
}

static void write_verdict(const CheckedOperand *checked, bool has_asked_driver, Report *report) {
    SCOPED_ARENA(arena);
    const char *name = checked->operand.name;
    size_t found = 0, accepted = 0, loaded = 0, with_code = 0;
    vec_each (file, &checked->files) {
        found += (*file)->findings.count;
        accepted += (*file)->accepted_count;
        loaded += (*file)->loaded_count;
        with_code += (*file)->has_device_code;
    }
    const CheckedFile *alone =
        checked->operand.kind == OPERAND_FILE ? checked->files.items[0] : NULL;
    if (alone && alone->is_debug_only && !found) {
        report_line(report,
                    "%s: not checked, as it holds only debug information; check the file that it "
                    "belongs to",
                    name);
        return;
    }
    write_unchosen(checked, report);
    if (has_asked_driver)
        report_line(report, "%s: the driver loaded %s", name, count_text(&arena, loaded, "module"));
    report_line(report, "%s: %s%s; %s", name,
                found ? count_text(&arena, found, "finding") : "no findings",
                accepted ? arena_printf(&arena, " beyond the %zu in the baseline", accepted) : "",
                alone ? history_of(&arena, alone)
                      : arena_printf(&arena, "it has %s with device code",
                                     count_text(&arena, with_code, "file")));
}

void check_write_text(const CheckedOperands *operands, bool has_asked_driver, Report *report) {
    bool is_grouped = report->finding_count > MOST_IN_FULL;
    if (is_grouped)
        write_groups(operands, report);
    if (is_grouped && operands->count > GROUPS_SHOWN) {
        report_line(report, "%zu findings in the %zu files that were named", report->finding_count,
                    operands->count);
        return;
    }
    vec_each (operand, operands) {
        SCOPED_ARENA(arena);
        for (size_t i = 0; !is_grouped && i < operand->files.count; i++)
            vec_each (finding, &operand->files.items[i]->findings)
                report_line(report, "%s", finding_line(&arena, finding));
        write_verdict(operand, has_asked_driver, report);
    }
}
