// Reads what every check needs of a file, collects its findings, and names its containers. A
// container's number means little to a user, so it is shown with its source file, or else with one
// of its kernels.
#include "check/checked_file.h"

#include "base/demangle.h"
#include "format/fatbin.h"

#include <string.h>

CheckedFile *checked_file_new(Arena *arena, const char *name, Diag *diag) {
    CheckedFile *file = arena_new(arena, CheckedFile);
    *file = (CheckedFile){arena, diag, .catalog = {.name = name}};
    return file;
}

bool checked_file_read(CheckedFile *file, const char *path) {
    Catalog *catalog = &file->catalog;
    bool is_open = catalog_open(file->arena, path, catalog->name, catalog, file->diag);
    if (catalog->file.owned_fd)
        file_close(&catalog->file); // there may be more files than descriptors
    if (!is_open)
        return false;
    catalog_add_loose(file->arena, catalog);
    file->is_debug_only = catalog_is_debug_only(catalog);
    if (catalog->kind != CATALOG_LINKED || file->is_debug_only)
        return true;
    if (!stored_table_read(file->arena, &catalog->linked, &file->table, file->diag))
        return fail_in(file->diag, catalog->name);
    file->types = linked_types_read(file->arena, catalog);
    return true;
}

const char *finding_line(Arena *arena, const Finding *finding) {
    return arena_printf(arena, "%s: %s; %s", finding->place, finding->problem, finding->cure);
}

json_t *finding_json(const Finding *finding) {
    return json_pack("{s:s, s:o, s:o, s:o, s:o}", "kind", finding->kind, "place",
                     json_of_text(finding->place), "problem", json_of_text(finding->problem),
                     "cure", json_of_text(finding->cure), "names",
                     json_of_strings(&finding->names));
}

void check_add_finding(CheckedFile *file, Finding finding) {
    const char *line = finding_line(file->arena, &finding);
    if (map_get(&file->has_said, line))
        return;
    map_put(file->arena, &file->has_said, line, line);
    vec_push(file->arena, &file->findings, finding);
}

bool check_is_ever_loaded(const CheckedFile *file, const Container *container) {
    vec_each (module, &file->table.modules)
        if (module->replaces_owners_container && module->owners_container == container->address)
            return false;
    bool has_device_link = elf_section_named(&file->catalog.linked.elf, FATBIN_SECTION) != NULL;
    return !container->is_relocatable || !has_device_link;
}

// How well a kernel identifies its unit; 0 for not at all. Every unit that includes CUB has an
// EmptyKernel, and many have the same kernels from Thrust.
static int fitness_as_name(const char *kernel) {
    if (text_ends_with(kernel, "::EmptyKernel"))
        return 0;
    return strstr(kernel, "cub::") || strstr(kernel, "thrust::") ? 1 : 2;
}

// The kernel that identifies a unit best; or null. Ties go to the first by name, so that a rebuild
// gives the same one.
static const char *own_kernel(Arena *arena, const Contents *contents) {
    const char *best = NULL;
    int best_fitness = 0;
    vec_each (kernel, &contents->kernels) {
        const char *name = demangle_template(arena, kernel->name);
        int fitness = fitness_as_name(name);
        if (fitness > best_fitness || (best && fitness == best_fitness && strcmp(name, best) < 0)) {
            best = name;
            best_fitness = fitness;
        }
    }
    return best;
}

const char *check_describe(const CheckedFile *file, const Container *container) {
    Arena *arena = file->arena;
    const char *place = container_place(arena, &file->catalog, container);
    if (container->is_loose)
        place = arena_printf(arena, "%s in %s", place, container->section->name);
    if (!container->codes.count)
        return place;
    const Code *code = container->codes.items;
    if (code->source && *code->source)
        return arena_printf(arena, "%s (%s)", place, code->source);
    SCOPED_ARENA(temporary);
    Diag ignored = {.arena = &temporary}; // a damaged entry is reported if a GPU would load it
    Contents contents;
    const char *kernel =
        code_read_contents(&temporary, &file->catalog, container, code, &contents, &ignored)
            ? own_kernel(&temporary, &contents)
            : NULL;
    return kernel ? arena_printf(arena, "%s (kernel %.80s)", place, kernel) : place;
}
