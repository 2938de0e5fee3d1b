// The part of repacking that is the same for every format. The format's own survey and repoint
// functions do the rest.
#include "container/repack.h"

bool repack_is_possible(const ElfSection *section) {
    const ContainerFormat *format = format_of_section(section);
    return format && format->repoint && linked_is_loaded(section);
}

Repack repack_survey(Arena *arena, const Catalog *catalog, const ElfSection *section,
                     const Addresses *understood) {
    Repack repack = {catalog, section, .format = format_of_section(section)};
    vec_each (entry, &catalog->containers) {
        const Container *container = *entry;
        if (container->section != section)
            continue;
        Pieces bytes = pieces_of(arena, piece_of_file(&catalog->file, container->bytes));
        vec_push(arena, &repack.containers,
                 (Packed){container, .contents = bytes, .address = container->address});
    }
    if (repack.containers.count)
        repack.format->survey(arena, &repack, understood);
    return repack;
}

void repack_apply(Arena *arena, Repack *repack, Editor *editor) {
    if (repack->containers.count)
        repack->format->repoint(arena, repack, editor);
}
