// The packages that shrank most get a line each. What the files' own notes would have said is
// summed from their JSON.
#include "package/by_package.h"

enum {
    PACKAGES_SHOWN = 10,
};

struct PackageTotal {
    const char *name;
    uint64_t size_before, size_after;
    size_t changed_count;
};

static void add_to(PackageTotal *sum, PackageTotal part) {
    sum->size_before += part.size_before;
    sum->size_after += part.size_after;
    sum->changed_count += part.changed_count;
}

void package_table_add(PackageTable *table, const InstalledPackage *package, FileOutcome file) {
    const char *name = package ? package->name : "(in no package)";
    PackageTotal *total = map_get(&table->by_name, name);
    if (!total) {
        total = arena_new(table->arena, PackageTotal);
        total->name = name;
        map_put(table->arena, &table->by_name, name, total);
        vec_push(table->arena, &table->totals, total);
    }
    add_to(total, (PackageTotal){name, file.size_before, file.size_after, file.is_changed});
}

static int compare_savings(const void *left, const void *right) {
    const PackageTotal *a = *(PackageTotal *const *)left, *b = *(PackageTotal *const *)right;
    int by_saving = ORDER(b->size_before + a->size_after, a->size_before + b->size_after);
    return by_saving ? by_saving : strcmp(a->name, b->name);
}

static void write_row(const PackageTotal *total, Report *report) {
    SCOPED_ARENA(arena);
    report_line(report, "  %-30s %9s %9s %8zu", total->name, size_text(&arena, total->size_before),
                size_text(&arena, total->size_after), total->changed_count);
}

static uint64_t number_in(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

typedef struct {
    const char *what;
    uint64_t size;
} Left;

typedef VEC(Left) LeftList;

static void add_left(Arena *arena, LeftList *list, const json_t *left) {
    const char *what = json_string_value(json_object_get(left, "what"));
    vec_each (known, list)
        if (text_equal(known->what, what)) {
            known->size += number_in(left, "size");
            return;
        }
    vec_push(arena, list, (Left){what, number_in(left, "size")});
}

static void write_what_stays(Arena *arena, Report *report) {
    LeftList list = {0};
    size_t uncovered = 0;
    const json_t *files = json_object_get(report->json, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i), *left = json_object_get(file, "left_alone");
        if (json_object_get(file, "hard_link_to"))
            continue;
        uncovered += number_in(file, "uncovered_containers");
        for (size_t j = 0; j < json_array_size(left); j++)
            add_left(arena, &list, json_array_get(left, j));
    }
    if (uncovered)
        report_line(report, "%s never had code for those GPUs; fatweld check names them",
                    count_text(arena, uncovered, "container"));
    vec_each (left, &list)
        report_line(report, "left alone: %s of %s", size_text(arena, left->size), left->what);
}

void package_table_write(PackageTable *table, const char *folder, size_t record_count,
                         Report *report) {
    Arena *arena = table->arena;
    PackageTotal all = {0}, others = {0};
    size_t shown = 0;
    json_t *packages = json_add_array(report->json, "packages");
    vec_sort(&table->totals, compare_savings);
    report_line(report, "  %-30s %9s %9s %8s", "package", "before", "after", "changed");
    vec_each (entry, &table->totals) {
        const PackageTotal *total = *entry;
        add_to(&all, *total);
        if (total->changed_count && shown < PACKAGES_SHOWN) {
            write_row(total, report);
            shown++;
        } else {
            add_to(&others, *total);
        }
        json_array_append_new(packages,
                              json_pack("{s:o, s:I, s:I, s:I}", "name", json_of_text(total->name),
                                        "size_before", (json_int_t)total->size_before, "size_after",
                                        (json_int_t)total->size_after, "changed_files",
                                        (json_int_t)total->changed_count));
    }
    others.name = count_text(arena, table->totals.count - shown, "other");
    if (shown < table->totals.count)
        write_row(&others, report);
    write_what_stays(arena, report);
    report_line(report, "%s: %s -> %s; %s changed, and %s", folder,
                size_text(arena, all.size_before), size_text(arena, all.size_after),
                count_text(arena, all.changed_count, "file"),
                count_text(arena, record_count, "RECORD"));
}
