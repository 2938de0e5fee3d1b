// Reads what NVIDIA adds to ELF in a cubin: its kinds of relocation, its notes, the .nv.info
// records that describe each kernel, and enough of the instruction encoding to find calls. NVIDIA
// publishes none of these, so the constants are from ptxas's output, as cuobjdump and nvdisasm show
// it.
#include "format/cubin.h"

#include "base/map.h"

#include <string.h>

enum {
    SHT_CUDA_INFO = SHT_LOPROC,
    SHT_SECOND_COPY_CODE = SHT_LOPROC + 0x16,
    SHT_SECOND_COPY_RELA = SHT_LOPROC + 0x82,
    STT_CUDA_OBJECT = STT_LOPROC, // a variable in a relocatable cubin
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
    FROM_AND_TO_STACK_POINTER = 0x0101, // R1, as the result and the first operand
};

// Records of a function's .nv.info section: format, attribute, then a value or a size and data.
enum {
    INFO_FORMAT_SIZED = 4,
    INFO_MAX_THREADS = 0x05,
    INFO_REQUIRED_THREADS = 0x10,
    INFO_STACK_SIZE = 0x12,     // in .nv.info itself: a symbol's number, then the value
    INFO_REGISTER_COUNT = 0x2f, // stored like INFO_STACK_SIZE
    INFO_SYSCALL_OFFSETS = 0x46,
};

// A note of .note.nv.tkinfo has a version, five offsets, and the strings that they lead to.
enum {
    TOOL_NAME_FIELD = 8,
    TOOL_OPTIONS_FIELD = 20,
    TOOL_STRINGS = 24,
};

// In the contents of the note that says what a cubin was compiled from.
enum {
    ORIGIN_SM_FIELD = 2,
    ORIGIN_TOOLKIT_FIELD = 4,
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

// The contents of the first note in the section of this name; or nothing.
static Bytes note_contents(const ElfFile *cubin, const char *section_name) {
    SCOPED_ARENA(arena);
    ElfNotes notes = elf_read_notes(&arena, cubin);
    vec_each (note, &notes)
        if (text_equal(note->section->name, section_name))
            return note->contents;
    return (Bytes){0};
}

CubinOrigin cubin_origin(Bytes bytes) {
    SCOPED_ARENA(arena);
    ElfFile cubin;
    if (!elf_read(&arena, bytes, &cubin, &(Diag){.arena = &arena}))
        return (CubinOrigin){0};
    // Toolkit versions are stored as 10 * major + minor.
    if (cubin.header.e_ident[EI_ABIVERSION] < 8)
        return (CubinOrigin){(cubin.header.e_flags >> 16) & 0xff, cubin.header.e_version / 10};
    Reader note = {.bytes = note_contents(&cubin, ".note.nv.cuinfo")};
    return (CubinOrigin){read_u16(&note, ORIGIN_SM_FIELD),
                         read_u16(&note, ORIGIN_TOOLKIT_FIELD) / 10U};
}

bool cubin_recorded_options(Arena *arena, const Cubin *cubin, Strings *options) {
    Reader note = {.bytes = note_contents(&cubin->elf, ".note.nv.tkinfo")};
    const char *tool =
        read_string(&note, (uint64_t)TOOL_STRINGS + read_u32(&note, TOOL_NAME_FIELD));
    const char *line =
        read_string(&note, (uint64_t)TOOL_STRINGS + read_u32(&note, TOOL_OPTIONS_FIELD));
    if (note.overrun || !text_equal(tool, "ptxas"))
        return false;
    Strings words = strings_split(arena, line, " ");
    *options = (Strings){0};
    // A debug build's record also has the input's name, before any option, and -o with the output.
    bool is_wanted = false;
    vec_each (word, &words) {
        if (**word == '-')
            is_wanted = !text_equal(*word, "-arch") && !text_equal(*word, "-o");
        if (is_wanted) // ptxas records `-O 2`, but accepts only `-O2` or `--opt-level 2`
            vec_push(arena, options, text_equal(*word, "-O") ? "--opt-level" : *word);
    }
    return true;
}

bool cubin_is_kernel(const ElfSymbol *symbol) {
    return ELF64_ST_TYPE(symbol->raw.st_info) == STT_FUNC &&
           (symbol->raw.st_other & STO_CUDA_KERNEL);
}

bool cubin_is_variable(const ElfSymbol *symbol) {
    unsigned type = ELF64_ST_TYPE(symbol->raw.st_info);
    return type == STT_OBJECT || type == STT_CUDA_OBJECT;
}

bool cubin_is_managed(const ElfSymbol *symbol) {
    return ELF64_ST_TYPE(symbol->raw.st_info) != STT_FUNC &&
           (symbol->raw.st_other & STO_CUDA_MANAGED);
}

typedef struct {
    uint8_t attribute;
    Bytes data;
} InfoRecord;

// Takes the first record off a .nv.info section. False at the end.
static bool next_record(Bytes *info, InfoRecord *record) {
    Reader reader = {.bytes = *info};
    size_t size = read_u8(&reader, 0) == INFO_FORMAT_SIZED ? read_u16(&reader, 2) : 0;
    *record = (InfoRecord){read_u8(&reader, 1), read_slice(&reader, 4, size)};
    *info = read_rest(&reader, 4 + size);
    return !reader.overrun;
}

static Bytes find_attribute(Bytes info, uint8_t attribute) {
    for (InfoRecord record; next_record(&info, &record);)
        if (record.attribute == attribute)
            return record.data;
    return (Bytes){0};
}

static void read_kernel_totals(const Cubin *cubin, Bytes info, const Map *kernels) {
    for (InfoRecord record; next_record(&info, &record);) {
        Reader data = {.bytes = record.data};
        uint32_t symbol = read_u32(&data, 0), value = read_u32(&data, 4);
        CubinKernel *kernel = symbol < cubin->symbols.count
                                  ? map_get(kernels, cubin->symbols.items[symbol].name)
                                  : NULL;
        if (kernel && record.attribute == INFO_REGISTER_COUNT)
            kernel->registers = value;
        else if (kernel && record.attribute == INFO_STACK_SIZE)
            kernel->stack = value;
    }
}

static int compare_kernel_names(const void *left, const void *right) {
    return strcmp(((const CubinKernel *)left)->name, ((const CubinKernel *)right)->name);
}

static CubinKernel *kernel_of_section(const Map *kernels, const ElfSection *section,
                                      const char *prefix) {
    const char *name = text_after(section->name, prefix);
    return name ? map_get(kernels, name) : NULL;
}

CubinKernels cubin_kernels(Arena *arena, const Cubin *cubin) {
    CubinKernels kernels = {0};
    vec_each (symbol, &cubin->symbols)
        if (cubin_is_kernel(symbol) && symbol->section)
            vec_push(arena, &kernels, (CubinKernel){.name = symbol->name});
    vec_sort(&kernels, compare_kernel_names);
    Map by_name = {0};
    vec_each (kernel, &kernels)
        map_put(arena, &by_name, kernel->name, kernel);
    vec_each (section, &cubin->elf.sections) {
        CubinKernel *sharing = kernel_of_section(&by_name, section, ".nv.shared.");
        CubinKernel *described = kernel_of_section(&by_name, section, ".nv.info.");
        if (sharing)
            sharing->shared_memory = section->header.sh_size;
        if (described) {
            described->block_limit = find_attribute(section->bytes, INFO_MAX_THREADS);
            described->block_shape = find_attribute(section->bytes, INFO_REQUIRED_THREADS);
        }
        if (text_equal(section->name, ".nv.info"))
            read_kernel_totals(cubin, section->bytes, &by_name);
    }
    return kernels;
}

// Whole-program code calls printf and malloc through a register. It lists the offsets of those
// calls in .nv.info, which tells them from calls through a pointer.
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

// A function makes its frame by adding a negative constant to the stack pointer, or masking it.
static uint64_t frames_in(const ElfSection *code) {
    Reader reader = {.bytes = code->bytes};
    uint64_t total = 0;
    for (size_t at = 0; at < code->bytes.size; at += INSTRUCTION_SIZE) {
        int64_t constant = (int32_t)read_u32(&reader, at + 4);
        if (((read_u16(&reader, at) >> OPERATION_BITS) & 7U) == FORM_IMMEDIATE &&
            read_u16(&reader, at + 2) == FROM_AND_TO_STACK_POINTER && constant < 0)
            total += (uint64_t)-constant;
    }
    return total;
}

// A kernel's section also holds its own copies of functions. Other sections serve any kernel.
uint32_t cubin_stack_frames(Bytes bytes) {
    SCOPED_ARENA(arena);
    Cubin cubin;
    if (!cubin_read(&arena, bytes, &cubin, &(Diag){.arena = &arena}))
        return 0;
    Map is_kernel = {0};
    vec_each (symbol, &cubin.symbols)
        if (cubin_is_kernel(symbol) && symbol->section)
            map_put_pointer(&arena, &is_kernel, symbol->section, symbol);
    uint64_t largest = 0, common = 0;
    vec_each (section, &cubin.elf.sections) {
        uint64_t frames = text_starts_with(section->name, ".text.") ? frames_in(section) : 0;
        if (!map_get_pointer(&is_kernel, section))
            common += frames;
        else if (frames > largest)
            largest = frames;
    }
    return (uint32_t)(largest + common);
}
