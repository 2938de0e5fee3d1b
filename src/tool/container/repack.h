// Gives the containers of a linked file's section new contents, and repoints what leads to them.
//
// A container may move only if everything that refers to it is understood: the records that its
// format knows, and words that the caller will correct itself. Any other is *anchored*.
#pragma once

#include "container/catalog.h"
#include "container/format.h"

typedef struct {
    const Container *container;
    bool is_anchored;
    Pieces contents;  // at first, the bytes that it has
    uint64_t address; // at first, the one that it has
    // The codes in new contents that lie there uncompressed. The caller gives each its offset as
    // the address, and repack_apply makes an address of that.
    Moves codes;
} Packed;

struct Repack {
    const Catalog *catalog;
    const ElfSection *section;
    const ContainerFormat *format;
    VEC(Packed) containers;
    Addresses pointers;         // the words to correct when containers move
    bool anchored_have_changed; // set by the caller, if it gives an anchored one new contents
    uint64_t stranded_size;     // after repack_apply: zeros before anchored containers, if many
};

// Whether the section is loaded, and of a format that can be repointed.
bool repack_is_possible(const ElfSection *section);

// Lists the section's containers, and finds which are anchored. `understood` has the sorted
// addresses of the words that the caller will correct itself.
Repack repack_survey(Arena *arena, const Catalog *catalog, const ElfSection *section,
                     const Addresses *understood);
void repack_apply(Arena *arena, Repack *repack, Editor *editor);
