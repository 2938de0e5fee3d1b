// Sorts the symbols that have a size by address, and walks each loaded section from its start. Each
// symbol becomes a node, and so does each gap between two.
#include "typeinfo/extents.h"

typedef VEC(const ElfSymbol *) SymbolList;

static int compare_symbols(const void *left, const void *right) {
    const ElfSymbol *a = *(const ElfSymbol *const *)left, *b = *(const ElfSymbol *const *)right;
    if (a->section != b->section)
        return ORDER(a->section, b->section);
    return a->raw.st_value != b->raw.st_value ? ORDER(a->raw.st_value, b->raw.st_value)
                                              : ORDER(a, b);
}

static SymbolList sized_symbols_in_order(Arena *arena, const ElfSymbols *symbols) {
    SymbolList list = {0};
    vec_each (symbol, symbols) {
        unsigned type = ELF64_ST_TYPE(symbol->raw.st_info);
        if (symbol->section && symbol->raw.st_size && type != STT_SECTION && type != STT_TLS)
            vec_push(arena, &list, symbol);
    }
    vec_sort(&list, compare_symbols);
    return list;
}

static void add_extent(Graph *graph, Extents *extents, Extent extent, const char *name,
                       bool is_kernel) {
    NodeKind kind = extent.section->header.sh_flags & SHF_EXECINSTR ? NODE_FUNCTION : NODE_DATA;
    if (is_kernel)
        kind = NODE_KERNEL;
    extent.node = graph_add(graph, name, kind, extent.end - extent.start);
    extent.node->contents =
        read_slice(&(Reader){.bytes = extent.section->bytes}, extent.start, extent.node->size);
    vec_push(graph->arena, extents, extent);
}

static void add_gap(Graph *graph, Extents *extents, Extent gap, const ExtentRules *rules) {
    uint64_t piece =
        rules->piece_size && gap.section->bytes.size ? rules->piece_size(gap.section) : 0;
    while (gap.start < gap.end) {
        Extent part = gap;
        if (piece && gap.end - gap.start > piece)
            part.end = gap.start + piece;
        add_extent(graph, extents, part, gap.section->name, false);
        gap.start = part.end;
    }
}

Extents extents_cut(Graph *graph, const ElfFile *file, const ElfSymbols *symbols,
                    const ExtentRules *rules) {
    Extents extents = {0};
    SymbolList sorted = sized_symbols_in_order(graph->arena, symbols);
    size_t next = 0;
    vec_each (section, &file->sections) {
        uint64_t size = section->header.sh_flags & SHF_ALLOC ? section->header.sh_size : 0;
        uint64_t covered = 0;
        for (; next < sorted.count && sorted.items[next]->section == section; next++) {
            const ElfSymbol *symbol = sorted.items[next];
            uint64_t start = symbol->raw.st_value - section->header.sh_addr;
            // A symbol inside another, such as a subroutine in a kernel's code, is part of it.
            if (start < covered || start >= size || symbol->raw.st_size > size - start)
                continue;
            add_gap(graph, &extents, (Extent){section, covered, start, NULL}, rules);
            covered = start + symbol->raw.st_size;
            add_extent(graph, &extents, (Extent){section, start, covered, NULL}, symbol->name,
                       rules->is_kernel(symbol));
        }
        add_gap(graph, &extents, (Extent){section, covered, size, NULL}, rules);
    }
    return extents;
}

static int compare_place(const void *key, const void *item) {
    const Extent *place = key, *extent = item;
    if (place->section != extent->section)
        return ORDER(place->section, extent->section);
    if (place->start < extent->start)
        return -1;
    return place->start < extent->end ? 0 : 1;
}

const Extent *extents_find(const Extents *extents, const ElfSection *section, uint64_t offset) {
    Extent place = {.section = section, .start = offset};
    return extents->count
               ? bsearch(&place, extents->items, extents->count, sizeof place, compare_place)
               : NULL;
}

Node *extents_external(Graph *graph, const ElfSymbol *symbol) {
    Node *node = graph_find(graph, symbol->name);
    bool is_data = ELF64_ST_TYPE(symbol->raw.st_info) == STT_OBJECT || type_info_kind(symbol->name);
    return node ? node
                : graph_add(graph, symbol->name, is_data ? NODE_DATA : NODE_EXTERNAL_FUNCTION, 0);
}
