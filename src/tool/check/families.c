// A family goes by its members' path, with each GPU's number and any suffix taken out.
#include "check/families.h"

#include "format/gpus.h"

bool family_join(Map *families, CheckedFile *file) {
    const Catalog *catalog = &file->catalog;
    if (!file->is_in_tree || catalog->kind != CATALOG_BARE || catalog->containers.count != 1 ||
        catalog->containers.items[0]->codes.count != 1)
        return false;
    Arena *arena = file->lasting;
    const char *number =
        arena_printf(arena, "%u", catalog->containers.items[0]->codes.items[0].target.arch.sm);
    if (text_equal(number, "0") || !strstr(catalog->name, number))
        return false;
    Buffer key = {.arena = arena};
    for (const char *rest = catalog->name; *rest;) {
        size_t digits = strspn(rest, "0123456789");
        Arch arch;
        if (digits && arch_parse(arena_strndup(file->arena, rest, digits), &arch) &&
            gpu_find(arch.sm)) {
            rest += digits + (rest[digits] == 'a' || rest[digits] == 'f');
            continue;
        }
        buffer_add(&key, rest, digits ? digits : 1);
        rest += digits ? digits : 1;
    }
    Containers *family = map_get(families, buffer_text(&key));
    if (!family)
        map_put(arena, families, buffer_text(&key), family = arena_new(arena, Containers));
    vec_push(arena, family, catalog->containers.items[0]);
    file->alternatives = family;
    return true;
}
