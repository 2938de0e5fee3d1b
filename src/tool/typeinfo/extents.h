// Cuts the loaded sections of a device image into graph nodes at its symbols, so that every byte
// belongs to exactly one node. Bytes that no symbol covers get nodes named after their section.
#pragma once

#include "typeinfo/graph.h"

typedef struct {
    const ElfSection *section;
    uint64_t start, end; // offsets in the section
    Node *node;
} Extent;

// Ordered by section and offset.
typedef VEC(Extent) Extents;

typedef struct {
    bool (*is_kernel)(const ElfSymbol *symbol);
    // For sections without symbols: the size of the pieces to cut them into, or 0 to leave them.
    uint64_t (*piece_size)(const ElfSection *section);
} ExtentRules;

Extents extents_cut(Graph *graph, const ElfFile *file, const ElfSymbols *symbols,
                    const ExtentRules *rules);

const Extent *extents_find(const Extents *extents, const ElfSection *section, uint64_t offset);

static inline uint64_t extent_address(const Extent *extent) {
    return extent->section->header.sh_addr + extent->start;
}

// The node for a symbol that the image does not define.
Node *extents_external(Graph *graph, const ElfSymbol *symbol);
