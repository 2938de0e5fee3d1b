#include "format/cubin.h"

#include "base/text.h"

enum {
    SHT_CUDA_INFO = SHT_LOPROC,
    SHT_SECOND_COPY_CODE = SHT_LOPROC + 0x16,
    SHT_SECOND_COPY_RELA = SHT_LOPROC + 0x82,
    STO_CUDA_MANAGED = 0x4,
    STO_CUDA_KERNEL = 0x10,
};

enum {
    R_CUDA_64 = 0x2,
    R_CUDA_G64 = 0x4,
    R_CUDA_ABS32_LO_32 = 0x38,
    R_CUDA_ABS32_HI_32 = 0x39,
    R_MERCURY_G64 = 0x10001,
    R_MERCURY_ABS64 = 0x10002,
};

// From sm_70 on, an instruction has 16 bytes. Nine bits of operation and three of operand form
// come first.
enum {
    INSTRUCTION_SIZE = 16,
    OPERATION_BITS = 9,
    OPERATION_CALL_ABSOLUTE = 0x143,
    OPERATION_CALL_RELATIVE = 0x144,
    FORM_IMMEDIATE = 4,
};

// Records of a function's .nv.info section: format, attribute, then a value or a size and data.
enum {
    INFO_FORMAT_SIZED = 4,
    INFO_SYSCALL_OFFSETS = 0x46,
};

bool cubin_has_magic(Bytes bytes) {
    return elf_is_64bit_little_endian(bytes) && elf_machine(bytes) == EM_CUDA;
}

bool cubin_is_loadable(Bytes bytes) {
    return elf_type(bytes) == ET_EXEC;
}

static CubinField field_of(uint32_t type, const ElfSection *section) {
    if (section->header.sh_type == SHT_SECOND_COPY_CODE)
        return CUBIN_FIELD_IN_SECOND_COPY;
    switch (type) {
    case R_CUDA_64:
    case R_CUDA_G64:
    case R_MERCURY_G64:
    case R_MERCURY_ABS64:
        return CUBIN_FIELD_WORD;
    case R_CUDA_ABS32_LO_32:
        return CUBIN_FIELD_LOW_HALF;
    case R_CUDA_ABS32_HI_32:
        return CUBIN_FIELD_HIGH_HALF;
    default:
        return CUBIN_FIELD_UNKNOWN;
    }
}

// Every known field lies in the eight bytes at the relocation's offset.
static bool locate_field(const ElfSection *table, CubinRelocation *relocation) {
    CubinField field = relocation->field;
    if (field == CUBIN_FIELD_UNKNOWN || field == CUBIN_FIELD_IN_SECOND_COPY)
        return true;
    Reader place = {.bytes = relocation->section->bytes};
    uint64_t stored = read_u64(&place, relocation->offset);
    unsigned skipped_bytes = field == CUBIN_FIELD_WORD ? 0 : 4;
    relocation->field_offset =
        relocation->section->header.sh_offset + relocation->offset + skipped_bytes;
    // How the driver combines an addend stored in place is not known. ptxas stores none.
    if (table->header.sh_type == SHT_REL && stored >> (8 * skipped_bytes) != 0)
        relocation->field = CUBIN_FIELD_UNKNOWN;
    return !place.overrun;
}

static bool read_table(Arena *arena, Cubin *cubin, const ElfSection *table,
                       const ElfSymbols *symbols, Diag *diag) {
    const ElfSection *section = elf_section_at(&cubin->elf, table->header.sh_info);
    if (!section)
        return fail(diag, "damaged cubin: %s applies to no section; rebuild it", table->name);
    if (!(section->header.sh_flags & SHF_ALLOC) && section->header.sh_type != SHT_SECOND_COPY_CODE)
        return true;
    ElfRelocations records;
    if (!elf_read_relocations(arena, table, symbols->count, &records, diag))
        return false;
    vec_each (record, &records) {
        CubinRelocation relocation = {.symbol = &symbols->items[record->symbol],
                                      .addend = record->addend,
                                      .section = section,
                                      .offset = record->offset,
                                      .field = field_of(record->type, section),
                                      .record_offset = record->record_offset,
                                      .table_header_offset = cubin->elf.header.e_shoff +
                                                             elf_section_index(&cubin->elf, table) *
                                                                 sizeof(Elf64_Shdr)};
        if (!locate_field(table, &relocation))
            return fail(diag, "damaged cubin: a relocation lies outside %s; rebuild it",
                        section->name);
        vec_push(arena, &cubin->relocations, relocation);
    }
    return true;
}

bool cubin_read(Arena *arena, Bytes bytes, Cubin *cubin, Diag *diag) {
    *cubin = (Cubin){0};
    if (!cubin_has_magic(bytes))
        return fail(diag, "damaged cubin: it has no cubin's header; rebuild it");
    ElfSymbols second_symbols;
    if (!elf_read(arena, bytes, &cubin->elf, diag) ||
        !elf_read_all_symbols(arena, &cubin->elf, &cubin->symbols, diag) ||
        !elf_read_symbols(arena, &cubin->elf, elf_section_named(&cubin->elf, ".nv.merc.symtab"),
                          &second_symbols, diag))
        return false;
    vec_each (table, &cubin->elf.sections) {
        uint32_t type = table->header.sh_type;
        if (type != SHT_REL && type != SHT_RELA && type != SHT_SECOND_COPY_RELA)
            continue;
        size_t record_size = type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
        if (table->header.sh_entsize != record_size)
            return fail(diag, "damaged cubin: %s has records of the wrong size; rebuild it",
                        table->name);
        if (!read_table(arena, cubin, table,
                        type == SHT_SECOND_COPY_RELA ? &second_symbols : &cubin->symbols, diag))
            return false;
    }
    return true;
}

CubinOrigin cubin_origin(Bytes bytes) {
    SCOPED_ARENA(arena);
    ElfFile cubin;
    if (!elf_read(&arena, bytes, &cubin, &(Diag){.arena = &arena}))
        return (CubinOrigin){0};
    // Toolkit versions are stored as 10 * major + minor.
    if (cubin.header.e_ident[EI_ABIVERSION] < 8)
        return (CubinOrigin){(cubin.header.e_flags >> 16) & 0xff, cubin.header.e_version / 10};
    const ElfSection *note = elf_section_named(&cubin, ".note.nv.cuinfo");
    Reader reader = {.bytes = note ? note->bytes : (Bytes){0}};
    uint64_t contents = sizeof(Elf64_Nhdr) + align_up(read_u32(&reader, 0), 4);
    return (CubinOrigin){read_u16(&reader, contents + 2), read_u16(&reader, contents + 4) / 10U};
}

bool cubin_is_kernel(const ElfSymbol *symbol) {
    return ELF64_ST_TYPE(symbol->raw.st_info) == STT_FUNC &&
           (symbol->raw.st_other & STO_CUDA_KERNEL);
}

bool cubin_is_managed(const ElfSymbol *symbol) {
    return ELF64_ST_TYPE(symbol->raw.st_info) != STT_FUNC &&
           (symbol->raw.st_other & STO_CUDA_MANAGED);
}

static Bytes find_attribute(Bytes info, uint8_t attribute) {
    Reader reader = {.bytes = info};
    for (size_t at = 0; at < info.size;) {
        size_t size = read_u8(&reader, at) == INFO_FORMAT_SIZED ? read_u16(&reader, at + 2) : 0;
        if (read_u8(&reader, at + 1) == attribute)
            return read_slice(&reader, at + 4, size);
        at += 4 + size;
    }
    return (Bytes){0};
}

// Whole-program code reaches printf and malloc through a register, and lists those calls.
static bool is_driver_call(const Cubin *cubin, const ElfSection *code, uint64_t offset) {
    vec_each (info, &cubin->elf.sections) {
        if (info->header.sh_type != SHT_CUDA_INFO ||
            elf_section_at(&cubin->elf, info->header.sh_info) != code)
            continue;
        Reader offsets = {.bytes = find_attribute(info->bytes, INFO_SYSCALL_OFFSETS)};
        for (size_t at = 0; at < offsets.bytes.size; at += 4)
            if (read_u32(&offsets, at) == offset)
                return true;
    }
    return false;
}

bool cubin_calls_indirectly(const Cubin *cubin, const ElfSection *code) {
    Reader reader = {.bytes = code->bytes};
    for (size_t at = 0; at < code->bytes.size; at += INSTRUCTION_SIZE) {
        unsigned opcode = read_u16(&reader, at);
        unsigned operation = opcode & ((1U << OPERATION_BITS) - 1);
        unsigned form = (opcode >> OPERATION_BITS) & 7U;
        if ((operation == OPERATION_CALL_ABSOLUTE || operation == OPERATION_CALL_RELATIVE) &&
            form != FORM_IMMEDIATE && !is_driver_call(cubin, code, at))
            return true;
    }
    return false;
}
