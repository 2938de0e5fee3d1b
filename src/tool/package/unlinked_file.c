// Slims an object, a static library or a file of bare fatbins. In an object, symbols and
// relocations that point at a container's start move with it. A container is left alone if one
// points into its middle.
#include "elf/object.h"
#include "package/slim.h"

#include <ar.h>

// One object's containers are consecutive in the list.
typedef struct {
    const HostFile *host;
    Slimmed *first;
    size_t count;
} Member;

static void anchor(const Member *member, const ElfSection *section, uint64_t offset) {
    for (size_t i = 0; i < member->count; i++) {
        const Container *container = member->first[i].packed->container;
        uint64_t start = (uint64_t)(container->bytes.data - container->section->bytes.data);
        if (container->section == section && offset > start && offset - start < container->size)
            member->first[i].packed->is_anchored = true;
    }
}

static bool find_anchors(const Member *member, Diag *diag) {
    SCOPED_ARENA(arena);
    const ElfFile *elf = &member->host->elf;
    ElfSymbols symbols;
    if (!elf_read_all_symbols(&arena, elf, &symbols, diag))
        return false;
    vec_each (symbol, &symbols)
        anchor(member, symbol->section, symbol->raw.st_value);
    vec_each (table, &elf->sections) {
        ElfRelocations relocations = {0};
        if (table->header.sh_type == SHT_RELA &&
            !elf_read_relocations(&arena, table, symbols.count, &relocations, diag))
            return false;
        vec_each (relocation, &relocations) {
            const ElfSymbol *symbol = &symbols.items[relocation->symbol];
            anchor(member, symbol->section, symbol->raw.st_value + (uint64_t)relocation->addend);
        }
    }
    return true;
}

static bool is_in(const HostFile *host, const Slimmed *slimmed) {
    return slimmed->packed->container->member == (host->member ? host->member->name : NULL);
}

static bool has_changed(const Slimmed *first, size_t count) {
    bool is_changed = false;
    for (size_t i = 0; i < count; i++)
        is_changed |= first[i].is_changed;
    return is_changed;
}

// Replaces containers from the last to the first, so that the offsets of those still to come stay
// valid.
static bool rewrite_object(const Slimming *slimming, const Member *member, Bytes *bytes) {
    SCOPED_ARENA(arena);
    const ElfFile *elf = &member->host->elf;
    Object *object = object_from(&arena, elf);
    for (size_t i = member->count; i--;) {
        const Packed *packed = member->first[i].packed;
        const Container *container = packed->container;
        Bytes contents;
        if (!member->first[i].is_changed)
            continue;
        if (!pieces_read(&arena, &packed->contents, &contents))
            return fail(slimming->diag, "cannot read a temporary file: %m");
        object_splice(object, elf_section_index(elf, container->section),
                      (uint64_t)(container->bytes.data - container->section->bytes.data),
                      container->size, contents);
    }
    *bytes = object_write(slimming->arena, object);
    return true;
}

static bool slim_objects(const Slimming *slimming, SlimmedList *list, Bytes *bytes) {
    const Catalog *catalog = slimming->selection->catalog;
    VEC(Member) members = {0};
    size_t next = 0;
    vec_each (host, &catalog->hosts) {
        Member member = {host, .first = &list->items[next]};
        for (; next < list->count && is_in(host, &list->items[next]); next++)
            member.count++;
        if (member.count && !find_anchors(&member, slimming->diag))
            return fail_in(slimming->diag, container_place(slimming->arena, catalog,
                                                           member.first->packed->container));
        vec_push(slimming->arena, &members, member);
    }
    if (!slim_containers(slimming, &(StoredTable){0}, list))
        return false;
    vec_each (member, &members)
        if (has_changed(member->first, member->count) &&
            !rewrite_object(slimming, member,
                            member->host->member ? &member->host->member->bytes : bytes))
            return false;
    return catalog->kind != CATALOG_ARCHIVE || !has_changed(list->items, list->count) ||
           archive_write(slimming->arena, &catalog->archive, bytes, slimming->diag) ||
           fail_in(slimming->diag, catalog->name);
}

bool slim_unlinked_file(const Slimming *slimming, Pieces *contents) {
    Arena *arena = slimming->arena;
    const Catalog *catalog = slimming->selection->catalog;
    if (catalog->kind == CATALOG_ARCHIVE && !bytes_start_with(catalog->file.bytes, ARMAG))
        return fail(slimming->diag,
                    "%s: a thin archive only names its objects; package those, or their folder",
                    catalog->name);
    SlimmedList list = {0};
    vec_each (container, &catalog->containers) {
        Packed *packed = arena_new(arena, Packed);
        *packed = (Packed){
            *container,
            .contents = pieces_of(arena, piece_of_file(&catalog->file, (*container)->bytes))};
        if (catalog->kind == CATALOG_BARE || selection_covers(catalog, *container))
            vec_push(arena, &list, (Slimmed){.packed = packed});
    }
    *contents = (Pieces){0};
    Bytes bytes = {0};
    bool is_slimmed = catalog->kind == CATALOG_BARE
                          ? slim_containers(slimming, &(StoredTable){0}, &list)
                          : slim_objects(slimming, &list, &bytes);
    if (!is_slimmed)
        return false;
    if (bytes.size)
        pieces_add(arena, contents, piece_of_memory(bytes));
    else if (has_changed(list.items, list.count))
        vec_each (slimmed, &list)
            vec_each (piece, &slimmed->packed->contents.list)
                pieces_add(arena, contents, *piece);
    return true;
}
