// Slims an executable or a shared library: its device sections are laid out again, and whatever
// points into them follows.
#include "package/patches.h"
#include "package/slim.h"

typedef VEC(Repack) Repacks;

static Repacks survey(Arena *arena, const Catalog *catalog, const StoredTable *table) {
    Addresses understood = patches_words(arena, table);
    Repacks repacks = {0};
    vec_each (section, &catalog->linked.elf.sections)
        if (repack_is_possible(section))
            vec_push(arena, &repacks, repack_survey(arena, catalog, section, &understood));
    return repacks;
}

// Lays a section out again, and returns whether any of its containers changed. A section with no
// change still moves if the editor needs its room.
static bool repoint(const Slimming *slimming, const StoredTable *table, Repack *repack,
                    const Slimmed *slimmed, Editor *editor) {
    bool is_changed = false;
    for (size_t i = 0; i < repack->containers.count; i++)
        is_changed |= slimmed[i].is_changed;
    if (!is_changed && !editor_is_in_the_way(editor, repack->section))
        return false;
    repack_apply(slimming->arena, repack, editor);
    slimming->tally->stranded_size += repack->stranded_size;
    for (size_t i = 0; i < repack->containers.count; i++)
        patches_follow(table, slimmed[i].packed, slimmed[i].is_rewritten, editor);
    return is_changed;
}

bool slim_linked_file(const Slimming *slimming, Editor **editor) {
    Arena *arena = slimming->arena;
    const Catalog *catalog = slimming->selection->catalog;
    StoredTable table;
    *editor = editor_new(arena, &catalog->linked, &catalog->file, slimming->diag);
    if (!*editor || !stored_table_read(arena, &catalog->linked, &table, slimming->diag))
        return fail_in(slimming->diag, catalog->name);
    Repacks repacks = survey(arena, catalog, &table);
    SlimmedList list = {0};
    vec_each (repack, &repacks)
        vec_each (packed, &repack->containers)
            vec_push(arena, &list, (Slimmed){.packed = packed});
    if (!slim_containers(slimming, &table, &list))
        return false;
    bool is_changed = false;
    size_t first = 0;
    vec_each (repack, &repacks) {
        if (repack->containers.count)
            is_changed |= repoint(slimming, &table, repack, &list.items[first], *editor);
        first += repack->containers.count;
    }
    if (!is_changed) {
        *editor = NULL;
        return true;
    }
    return editor_finish(*editor, &(uint64_t){0}, slimming->diag) ||
           fail_in(slimming->diag, catalog->name);
}

Map package_find_editable(Arena *arena, const Catalog *catalog, const StoredTable *table) {
    SCOPED_ARENA(temporary);
    Map editable = {0};
    if (catalog->kind != CATALOG_LINKED ||
        !editor_new(&temporary, &catalog->linked, &catalog->file, &(Diag){.arena = &temporary}))
        return editable;
    Repacks repacks = survey(&temporary, catalog, table);
    vec_each (repack, &repacks)
        vec_each (packed, &repack->containers)
            if (!packed->is_anchored && packed->container->format->can_compress)
                map_put_pointer(arena, &editable, packed->container, packed->container);
    return editable;
}
