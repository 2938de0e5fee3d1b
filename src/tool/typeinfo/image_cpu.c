// A CPU image holds a descriptor's address in two forms.
//
// - A word that the loader relocates. Patching writes the word and cancels the relocation.
// - An instruction that forms it, which the linker made of a load from the GOT. Patching turns that
//   back into a load, and puts the host's address where it then reads: in the first word of the
//   device's own copy, which nothing refers to any more.
#include "typeinfo/cpu_scan.h"

enum {
    WORD_SIZE = 8,
};

static bool is_kernel(const ElfSymbol *symbol) {
    return ELF64_ST_TYPE(symbol->raw.st_info) == STT_FUNC &&
           text_starts_with(symbol->name, "__omp_offloading_");
}

static bool is_got(const ElfSection *section) {
    return text_starts_with(section->name, ".got");
}

// Each GOT word and PLT entry is a node, or a call through one would seem to reach them all.
static uint64_t piece_size(const ElfSection *section) {
    if (text_starts_with(section->name, ".plt"))
        return section->header.sh_entsize ? section->header.sh_entsize : 16;
    return is_got(section) ? WORD_SIZE : 0;
}

bool cpu_scan_is_got(const Extent *extent) {
    return is_got(extent->section);
}

static uint64_t file_offset(const Extent *extent, uint64_t address) {
    return extent->section->header.sh_offset + address - extent->section->header.sh_addr;
}

static const Extent *extent_at(const CpuScan *scan, uint64_t address) {
    vec_each (section, &scan->elf.sections) {
        uint64_t offset = address - section->header.sh_addr;
        if ((section->header.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
            offset < section->header.sh_size)
            return extents_find(&scan->extents, section, offset);
    }
    return NULL;
}

static void add_site(CpuScan *scan, const Node *descriptor, TableEditKind kind, uint64_t offset,
                     uint64_t value) {
    vec_push(scan->image->graph.arena, &scan->image->sites,
             (Site){descriptor, kind, offset, value});
}

static void cancel_relocation(CpuScan *scan, const Node *descriptor,
                              const ElfRelocation *relocation) {
    add_site(scan, descriptor, TABLE_CLEAR_WORD,
             relocation->record_offset + offsetof(Elf64_Rela, r_info), 0);
    // glibc treats the first DT_RELACOUNT records as relative without reading their types, so the
    // count must be cleared for it to skip a cancelled one.
    if (scan->relative_count_offset)
        add_site(scan, descriptor, TABLE_CLEAR_WORD, scan->relative_count_offset, 0);
}

const Extent *cpu_scan_refer(CpuScan *scan, const Extent *code, uint64_t target) {
    const Extent *extent = extent_at(scan, target);
    if (extent)
        graph_refer(&scan->image->graph, code->node, extent->node);
    return extent;
}

bool cpu_scan_starts_descriptor(const Extent *extent, uint64_t address) {
    return extent && extent->node->type_info == TYPE_INFO_DESCRIPTOR &&
           address - extent_address(extent) < WORD_SIZE;
}

void cpu_scan_turn_into_load(CpuScan *scan, const Extent *code, uint64_t offset, Bytes bytes,
                             const Extent *descriptor) {
    Node *node = descriptor->node;
    if (!bytes.size || node->size < WORD_SIZE) {
        node->fixed_because =
            "the image reads its descriptor directly; link the device code without LTO";
        return;
    }
    for (size_t i = 0; i < bytes.size; i++)
        add_site(scan, node, TABLE_SET_BYTE, code->section->header.sh_offset + offset + i,
                 bytes.data[i]);
    if (!map_get_pointer(&scan->holds_host_address, node)) {
        map_put_pointer(scan->image->graph.arena, &scan->holds_host_address, node, node);
        add_site(scan, node, TABLE_WRITE_ADDRESS,
                 file_offset(descriptor, extent_address(descriptor)), 0);
    }
}

static void scan_relocation(CpuScan *scan, const ElfRelocation *relocation,
                            const ElfSymbol *symbol) {
    Graph *graph = &scan->image->graph;
    const Extent *place = extent_at(scan, relocation->offset);
    if (!place || !machine_stores_address(scan->machine, relocation->type))
        return;
    uint64_t offset = relocation->offset - extent_address(place);
    if (offset == 0 && map_get_pointer(&scan->holds_host_address, place->node))
        cancel_relocation(scan, place->node, relocation);
    if (relocation->symbol && !symbol->section) {
        graph_refer_at(graph, place->node, offset, extents_external(graph, symbol));
        return;
    }
    uint64_t address = symbol->raw.st_value + (uint64_t)relocation->addend;
    const Extent *target = extent_at(scan, address);
    if (!target)
        return;
    graph_refer_at(graph, place->node, offset, target->node);
    if (target->node->type_info == TYPE_INFO_DESCRIPTOR && address == extent_address(target)) {
        add_site(scan, target->node, TABLE_WRITE_ADDRESS, file_offset(place, relocation->offset),
                 0);
        cancel_relocation(scan, target->node, relocation);
    }
}

static bool scan_relocations(CpuScan *scan, Diag *diag) {
    Arena *arena = scan->image->graph.arena;
    ElfSymbols symbols;
    if (!elf_read_symbols(arena, &scan->elf, elf_section_of_type(&scan->elf, SHT_DYNSYM), &symbols,
                          diag))
        return false;
    vec_each (table, &scan->elf.sections) {
        if (table->header.sh_type != SHT_RELA || !(table->header.sh_flags & SHF_ALLOC))
            continue;
        ElfRelocations relocations;
        if (!elf_read_relocations(arena, table, symbols.count, &relocations, diag))
            return false;
        vec_each (relocation, &relocations)
            scan_relocation(scan, relocation, &symbols.items[relocation->symbol]);
    }
    return true;
}

static void scan_dynamic_tags(CpuScan *scan) {
    const ElfSection *dynamic = elf_section_of_type(&scan->elf, SHT_DYNAMIC);
    ElfTags tags = elf_read_tags(scan->image->graph.arena, &scan->elf);
    for (size_t i = 0; i < tags.count; i++) {
        if (tags.items[i].d_tag == DT_RELACOUNT)
            scan->relative_count_offset =
                dynamic->header.sh_offset + i * sizeof(Elf64_Dyn) + offsetof(Elf64_Dyn, d_un);
        else if (tags.items[i].d_tag == DT_RELR)
            scan->unreadable_because = "the image has packed relocations; link the device code "
                                       "without -z pack-relative-relocs";
    }
}

bool image_read_cpu(Image *image, Diag *diag) {
    Arena *arena = image->graph.arena;
    CpuScan scan = {.image = image};
    ElfSymbols symbols;
    if (!elf_read(arena, image->code, &scan.elf, diag) ||
        !elf_read_all_symbols(arena, &scan.elf, &symbols, diag))
        return false;
    scan.extents =
        extents_cut(&image->graph, &scan.elf, &symbols, &(ExtentRules){is_kernel, piece_size});
    scan_dynamic_tags(&scan);

    scan.machine = machine_find(scan.elf.header.e_machine);
    vec_each (extent, &scan.extents)
        if (extent->node->kind != NODE_DATA)
            (scan.machine->id == EM_AARCH64 ? cpu_scan_aarch64 : cpu_scan_x86_64)(&scan, extent);
    if (!scan_relocations(&scan, diag))
        return false;

    // If some code could not be read, it may use any descriptor. Each then counts as used in a way
    // that cannot be patched.
    Node *unseen = scan.unreadable_because ? graph_add(&image->graph, "", NODE_DATA, 0) : NULL;
    vec_each (extent, &scan.extents)
        if (unseen && extent->node->type_info == TYPE_INFO_DESCRIPTOR) {
            extent->node->fixed_because = scan.unreadable_because;
            graph_refer(&image->graph, unseen, extent->node);
        }
    return true;
}
