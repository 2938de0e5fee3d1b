// A CPU image holds a descriptor's address in two forms.
//
// - A word that the loader relocates. Binding writes the word and cancels the relocation.
// - `lea descriptor(%rip)`, which the linker made of a load from the GOT. Binding turns it back
//   into a load by changing one byte, and puts the host's address where it then reads: in the
//   first word of the device's own copy, which nothing refers to any more.
#include "share/image.h"
#include "share/regions.h"

#include <Zydis/Zydis.h>

enum {
    OPCODE_LOAD = 0x8b,
    WORD_SIZE = 8,
};

typedef struct {
    Image *image;
    ElfFile elf;
    Regions regions;
    Map taken_by_lea;               // descriptors
    uint64_t relative_count_offset; // of DT_RELACOUNT's value, or 0
    const char *unreadable_because;
} Scan;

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

static uint64_t address_of(const Region *region) {
    return region->section->header.sh_addr + region->start;
}

static uint64_t file_offset(const Region *region, uint64_t address) {
    return region->section->header.sh_offset + address - region->section->header.sh_addr;
}

static const Region *region_at(const Scan *scan, uint64_t address) {
    vec_each (section, &scan->elf.sections) {
        uint64_t offset = address - section->header.sh_addr;
        if ((section->header.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
            offset < section->header.sh_size)
            return regions_find(&scan->regions, section, offset);
    }
    return NULL;
}

static void add_site(Scan *scan, const Node *descriptor, TableEditKind kind, uint64_t offset,
                     uint64_t value) {
    vec_push(scan->image->graph.arena, &scan->image->sites,
             (Site){descriptor, kind, offset, value});
}

static void cancel_relocation(Scan *scan, const Node *descriptor, const ElfRelocation *relocation) {
    add_site(scan, descriptor, TABLE_CLEAR_WORD,
             relocation->record_offset + offsetof(Elf64_Rela, r_info), 0);
    // glibc takes that many leading records for relative ones without looking.
    if (scan->relative_count_offset)
        add_site(scan, descriptor, TABLE_CLEAR_WORD, scan->relative_count_offset, 0);
}

static void use_descriptor(Scan *scan, const ZydisDecodedInstruction *instruction,
                           uint64_t instruction_offset, const Region *descriptor, uint64_t target) {
    Node *node = descriptor->node;
    if (target - address_of(descriptor) >= WORD_SIZE)
        return; // a field, which the device's copy still holds
    if (instruction->mnemonic != ZYDIS_MNEMONIC_LEA || instruction->operand_width != 64 ||
        target != address_of(descriptor) || node->size < WORD_SIZE) {
        node->fixed_because =
            "the image reads its descriptor directly; link the device code without LTO";
        return;
    }
    add_site(scan, node, TABLE_SET_BYTE, instruction_offset + instruction->raw.modrm.offset - 1,
             OPCODE_LOAD);
    if (!map_get_pointer(&scan->taken_by_lea, node)) {
        map_put_pointer(scan->image->graph.arena, &scan->taken_by_lea, node, node);
        add_site(scan, node, TABLE_WRITE_ADDRESS, file_offset(descriptor, target), 0);
    }
}

static bool has_relative_operand(const ZydisDecodedInstruction *instruction) {
    return (instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM) && instruction->raw.modrm.mod == 0 &&
           instruction->raw.modrm.rm == 5;
}

// Returns the region that the instruction names, if any.
static const Region *follow(Scan *scan, const Region *code, uint64_t address,
                            const ZydisDecodedInstruction *instruction) {
    bool is_operand = has_relative_operand(instruction);
    if (!is_operand && !instruction->raw.imm[0].is_relative)
        return NULL;
    int64_t distance = is_operand ? instruction->raw.disp.value : instruction->raw.imm[0].value.s;
    uint64_t target = address + instruction->length + (uint64_t)distance;
    const Region *region = region_at(scan, target);
    if (!region)
        return NULL;
    graph_refer(&scan->image->graph, code->node, region->node);
    if (region->node->type_info == TYPE_INFO_DESCRIPTOR)
        use_descriptor(scan, instruction, file_offset(code, address), region, target);
    return region;
}

// A switch adds a table entry to a base and jumps there. No procedure's address is made that way.
static bool is_switch(const ZydisDecodedInstruction *previous,
                      const ZydisDecodedInstruction *jump) {
    return jump->mnemonic == ZYDIS_MNEMONIC_JMP && previous->mnemonic == ZYDIS_MNEMONIC_ADD &&
           previous->opcode == 0x01 && previous->raw.modrm.mod == 3 && jump->raw.modrm.mod == 3 &&
           previous->raw.modrm.rm == jump->raw.modrm.rm && previous->raw.rex.B == jump->raw.rex.B;
}

static bool is_indirect_branch(const ZydisDecodedInstruction *instruction) {
    return (instruction->mnemonic == ZYDIS_MNEMONIC_CALL ||
            instruction->mnemonic == ZYDIS_MNEMONIC_JMP) &&
           !instruction->raw.imm[0].is_relative;
}

static void scan_code(Scan *scan, const ZydisDecoder *decoder, const Region *code) {
    Reader section = {.bytes = code->section->bytes};
    ZydisDecodedInstruction instruction, previous = {0};
    for (uint64_t at = code->start; at < code->end; at += instruction.length) {
        Bytes rest = read_slice(&section, at, code->end - at);
        if (bytes_all_zero(rest))
            return;
        if (ZYAN_FAILED(
                ZydisDecoderDecodeInstruction(decoder, NULL, rest.data, rest.size, &instruction))) {
            scan->unreadable_because = arena_printf(
                scan->image->graph.arena,
                "%s holds bytes that are not instructions; move its data out of the code section",
                code->node->name);
            return;
        }
        const Region *target = follow(scan, code, code->section->header.sh_addr + at, &instruction);
        if (is_indirect_branch(&instruction) && !(target && is_got(target->section)) &&
            !is_switch(&previous, &instruction))
            code->node->calls_indirectly = true;
        previous = instruction;
    }
}

static bool stores_address(uint32_t type) {
    return type == R_X86_64_RELATIVE || type == R_X86_64_64 || type == R_X86_64_GLOB_DAT ||
           type == R_X86_64_JUMP_SLOT;
}

static void scan_relocation(Scan *scan, const ElfRelocation *relocation, const ElfSymbol *symbol) {
    Graph *graph = &scan->image->graph;
    const Region *place = region_at(scan, relocation->offset);
    if (!place || !stores_address(relocation->type))
        return;
    uint64_t offset = relocation->offset - address_of(place);
    if (offset == 0 && map_get_pointer(&scan->taken_by_lea, place->node))
        cancel_relocation(scan, place->node, relocation);
    if (relocation->symbol && !symbol->section) {
        graph_refer_at(graph, place->node, offset, regions_external(graph, symbol));
        return;
    }
    uint64_t address = symbol->raw.st_value + (uint64_t)relocation->addend;
    const Region *target = region_at(scan, address);
    if (!target)
        return;
    graph_refer_at(graph, place->node, offset, target->node);
    if (target->node->type_info == TYPE_INFO_DESCRIPTOR && address == address_of(target)) {
        add_site(scan, target->node, TABLE_WRITE_ADDRESS, file_offset(place, relocation->offset),
                 0);
        cancel_relocation(scan, target->node, relocation);
    }
}

static bool scan_relocations(Scan *scan, Diag *diag) {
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

static void scan_dynamic_tags(Scan *scan) {
    const ElfSection *dynamic = elf_section_of_type(&scan->elf, SHT_DYNAMIC);
    Reader tags = {.bytes = dynamic ? dynamic->bytes : (Bytes){0}};
    for (size_t at = 0; dynamic && at < tags.bytes.size; at += sizeof(Elf64_Dyn)) {
        if (read_u64(&tags, at) == DT_RELACOUNT)
            scan->relative_count_offset = dynamic->header.sh_offset + at + WORD_SIZE;
        else if (read_u64(&tags, at) == DT_RELR)
            scan->unreadable_because = "the image has packed relocations; link the device code "
                                       "without -z pack-relative-relocs";
    }
}

bool image_read_cpu(Arena *arena, Bytes bytes, Image *image, Diag *diag) {
    *image = (Image){.graph = {.arena = arena}};
    Scan scan = {.image = image};
    ElfSymbols symbols;
    if (!elf_read(arena, bytes, &scan.elf, diag) ||
        !elf_read_all_symbols(arena, &scan.elf, &symbols, diag))
        return false;
    scan.regions =
        regions_cut(&image->graph, &scan.elf, &symbols, &(RegionRules){is_kernel, piece_size});
    scan_dynamic_tags(&scan);

    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    vec_each (region, &scan.regions)
        if (region->node->kind != NODE_DATA)
            scan_code(&scan, &decoder, region);
    if (!scan_relocations(&scan, diag))
        return false;

    // We may have missed uses of any descriptor, so each one counts as used, and as fixed.
    Node *unseen = scan.unreadable_because ? graph_add(&image->graph, "", NODE_DATA, 0) : NULL;
    vec_each (region, &scan.regions)
        if (unseen && region->node->type_info == TYPE_INFO_DESCRIPTOR) {
            region->node->fixed_because = scan.unreadable_because;
            graph_refer(&image->graph, unseen, region->node);
        }
    return true;
}
