// Patching a cubin does the driver's work early: it writes the address where a relocation points,
// and removes the relocation. From sm_100 on, a second set of relocations covers a second copy of
// the code. Both sets share the bytes of data, so data can be patched; the second code cannot.
#include "format/cubin.h"
#include "typeinfo/extents.h"
#include "typeinfo/image.h"

static void add_sites(Image *image, const CubinRelocation *relocation, Node *descriptor,
                      uint64_t addend) {
    static const TableEditKind writes[] = {[CUBIN_FIELD_WORD] = TABLE_WRITE_ADDRESS,
                                           [CUBIN_FIELD_LOW_HALF] = TABLE_WRITE_LOW_HALF,
                                           [CUBIN_FIELD_HIGH_HALF] = TABLE_WRITE_HIGH_HALF};
    if (relocation->field == CUBIN_FIELD_IN_SECOND_COPY) {
        descriptor->fixed_because = "the cubin holds a second copy of its code, which cannot be "
                                    "patched; compile every unit through fatweld compile";
    } else if (relocation->field == CUBIN_FIELD_UNKNOWN) {
        descriptor->fixed_because = "the cubin uses a kind of relocation that cannot be patched; "
                                    "compile every unit through fatweld compile";
    } else {
        Arena *arena = image->graph.arena;
        vec_push(arena, &image->sites,
                 (Site){descriptor, writes[relocation->field], relocation->field_offset, addend});
        vec_push(arena, &image->sites,
                 (Site){descriptor, TABLE_REMOVE_RELOCATION, relocation->record_offset,
                        relocation->table_header_offset});
    }
}

// The second copy names data sections of its own, which lie on the same bytes as the first's.
static const ElfSection *first_copy(const Cubin *cubin, const ElfSection *section) {
    if (!text_starts_with(section->name, ".nv.merc."))
        return section;
    vec_each (other, &cubin->elf.sections)
        if (other->bytes.data == section->bytes.data && other->bytes.size == section->bytes.size)
            return other;
    return section;
}

static void add_relocation(Image *image, const Cubin *cubin, const Extents *extents,
                           const CubinRelocation *relocation) {
    const ElfSymbol *symbol = relocation->symbol;
    uint64_t addend = (uint64_t)relocation->addend;
    Node *target = NULL;
    if (symbol->section) {
        bool is_section = ELF64_ST_TYPE(symbol->raw.st_info) == STT_SECTION;
        const Extent *extent = extents_find(extents, first_copy(cubin, symbol->section),
                                            symbol->raw.st_value + (is_section ? addend : 0));
        target = extent ? extent->node : NULL;
        addend += extent ? symbol->raw.st_value - extent->start : 0;
    } else if (*symbol->name) {
        target = extents_external(&image->graph, symbol);
    }
    if (!target)
        return;
    const Extent *place =
        extents_find(extents, first_copy(cubin, relocation->section), relocation->offset);
    if (place)
        graph_refer_at(&image->graph, place->node, relocation->offset - place->start, target);
    if (target->type_info == TYPE_INFO_DESCRIPTOR)
        add_sites(image, relocation, target, addend);
}

bool image_read_cubin(Image *image, Diag *diag) {
    Cubin cubin;
    if (!cubin_read(image->graph.arena, image->code, &cubin, diag))
        return false;
    Extents extents = extents_cut(&image->graph, &cubin.elf, &cubin.symbols,
                                  &(ExtentRules){.is_kernel = cubin_is_kernel});
    // Each function has a section, which also holds the subroutines that were compiled into it.
    const Extent *function = NULL;
    vec_each (extent, &extents) {
        if (extent->node->kind == NODE_DATA)
            continue;
        if (function && function->section == extent->section) {
            graph_refer(&image->graph, function->node, extent->node);
            continue;
        }
        function = extent;
        function->node->calls_indirectly = cubin_calls_indirectly(&cubin, extent->section);
    }
    vec_each (relocation, &cubin.relocations)
        add_relocation(image, &cubin, &extents, relocation);
    return true;
}
