// Reads what every check needs of a file, collects its findings, and names its containers. A
// container's number means little to a user, so it is shown with its source file, or else with one
// of its kernels.
#include "check/checked_file.h"

#include "base/demangle.h"
#include "container/format.h"
#include "format/fatbin.h"

#include <string.h>

static void release(void *arena) {
    arena_free(arena);
}

CheckedFile *checked_file_new(Arena *arena, const char *name, Diag *diag) {
    CheckedFile *file = arena_new(arena, CheckedFile);
    *file = (CheckedFile){arena_own(arena, sizeof(Arena), release), arena, diag,
                          .catalog = {.name = name}};
    return file;
}

bool checked_file_read(CheckedFile *file, const char *path) {
    Catalog *catalog = &file->catalog;
    file->path = path;
    bool is_open = catalog_open(file->arena, path, catalog->name, catalog, file->diag);
    if (catalog->file.owned_fd)
        file_close(&catalog->file); // there may be more files than descriptors
    if (!is_open)
        return false;
    catalog_add_loose(file->arena, catalog);
    file->has_device_code = catalog->containers.count != 0;
    file->alternatives = &catalog->containers;
    file->is_debug_only = catalog_is_debug_only(catalog);
    if (catalog->kind != CATALOG_LINKED || file->is_debug_only)
        return true;
    if (!stored_table_read(file->arena, &catalog->linked, &file->table, file->diag))
        return fail_in(file->diag, catalog->name);
    file->is_processed = file->table.version != 0;
    file->types = linked_types_read(file->arena, catalog);
    return true;
}

void checked_file_close(CheckedFile *file) {
    arena_free(file->arena);
    file->catalog = (Catalog){.name = file->catalog.name};
    file->table = (StoredTable){0};
    file->types = (LinkedTypes){0};
    file->knows_editable = false;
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
    Arena *arena = file->lasting;
    const char *line = finding_line(arena, &finding);
    if (map_get(&file->has_said, line))
        return;
    map_put(arena, &file->has_said, line, line);
    Finding copy = {finding.kind,
                    arena_printf(arena, "%s", finding.place),
                    arena_printf(arena, "%s", finding.problem),
                    arena_printf(arena, "%s", finding.cure),
                    {0}};
    vec_each (name, &finding.names)
        vec_push(arena, &copy.names, arena_printf(arena, "%s", *name));
    vec_push(arena, &file->findings, copy);
}

bool check_is_ever_loaded(const CheckedFile *file, const Container *container) {
    vec_each (module, &file->table.modules)
        if (module->replaces_owners_container && module->owners_container == container->address)
            return false;
    bool has_device_link = elf_section_named(&file->catalog.linked.elf, FATBIN_SECTION) != NULL;
    return !container->is_relocatable || !has_device_link;
}

// CUDA Fortran keeps its fatbins among ordinary data, and hands them all to cudart. libgomp loads
// all of GCC's modules.
bool check_is_chosen_by_program(const CheckedFile *file, const Container *container) {
    if (container->format == &gcc_offload_format ||
        (container->format->can_share_types && linked_types_exist(&file->types)))
        return false;
    return container->is_loose || file->alternatives != &file->catalog.containers;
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
    vec_each (other, &container->codes) // which is far quicker to read than PTX
        if (code->kind == CODE_PTX && other->kind == CODE_CUBIN)
            code = other;
    SCOPED_ARENA(temporary);
    Diag ignored = {.arena = &temporary}; // a damaged entry is reported if a GPU would load it
    Contents contents;
    const char *kernel =
        code_read_contents(&temporary, &file->catalog, container, code, &contents, &ignored)
            ? own_kernel(&temporary, &contents)
            : NULL;
    return kernel ? arena_printf(arena, "%s (kernel %.80s)", place, kernel) : place;
}
