// Decodes a function from its first byte. The symbols say where that is, and so does the table of
// unwinding information, which stripping leaves.
#include "elf/instruction_starts.h"

#include <string.h>

enum {
    LONGEST_FUNCTION = 4 << 20,
    // How .eh_frame_hdr starts with every linker: version 1, a 32-bit pointer and count, and then
    // pairs of 32-bit distances from the section.
    UNWIND_TABLE_FORM = 0x3b031b01,
    UNWIND_TABLE_START = 12,
    UNWIND_PAIR_SIZE = 8,
};

struct InstructionStarts {
    Arena *arena;
    const Linked *file;
    const ZydisDecoder *decoder;
    bool has_listed;
    Addresses functions;

    // The function that was decoded last.
    uint64_t start, end;
    bool is_sound;
    bool *is_start; // for each of its bytes
};

InstructionStarts *instruction_starts_new(Arena *arena, const Linked *file,
                                          const ZydisDecoder *decoder) {
    InstructionStarts *starts = arena_new(arena, InstructionStarts);
    *starts = (InstructionStarts){arena, file, .decoder = decoder};
    return starts;
}

static void list_functions(InstructionStarts *starts) {
    const Linked *file = starts->file;
    const ElfSymbols *tables[] = {&file->dynamic_symbols, &file->symbols};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        vec_each (symbol, tables[i])
            if (symbol->section && (symbol->section->header.sh_flags & SHF_EXECINSTR))
                vec_push(starts->arena, &starts->functions, symbol->raw.st_value);
    const ElfSection *unwind = elf_section_named(&file->elf, ".eh_frame_hdr");
    Reader table = {.bytes = unwind ? unwind->bytes : (Bytes){0}};
    uint32_t count = read_u32(&table, 0) == UNWIND_TABLE_FORM ? read_u32(&table, 8) : 0;
    for (uint64_t i = 0; unwind && i < count; i++) {
        int32_t distance = (int32_t)read_u32(&table, UNWIND_TABLE_START + i * UNWIND_PAIR_SIZE);
        if (table.overrun)
            break;
        vec_push(starts->arena, &starts->functions, unwind->header.sh_addr + (uint64_t)distance);
    }
    addresses_sort(&starts->functions);
    starts->has_listed = true;
}

static void find_function(InstructionStarts *starts, const ElfSection *code, uint64_t address) {
    const Addresses *functions = &starts->functions;
    size_t low = 0, high = functions->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (functions->items[middle] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    starts->start = code->header.sh_addr, starts->end = starts->start + code->bytes.size;
    if (low && functions->items[low - 1] > starts->start)
        starts->start = functions->items[low - 1];
    if (low < functions->count && functions->items[low] < starts->end)
        starts->end = functions->items[low];
}

// Notes where the function's instructions start. Data among them would put a single pass out of
// step, so decoding also starts at each jump's target and after each zero that could be padding.
// False if any of those runs does not decode.
static bool decode_function(InstructionStarts *starts, Bytes function) {
    SCOPED_ARENA(arena);
    Addresses runs = {0};
    vec_push(&arena, &runs, 0);
    while (runs.count)
        for (uint64_t at = runs.items[--runs.count]; at < function.size && !starts->is_start[at];) {
            bool may_be_padding = !read_u8(&(Reader){.bytes = function}, at);
            ZydisDecodedInstruction instruction;
            bool is_valid = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                starts->decoder, NULL, function.data + at, function.size - at, &instruction));
            if (!is_valid && !may_be_padding)
                return false;
            starts->is_start[at] = true;
            if (may_be_padding)
                vec_push(&arena, &runs, at + 1);
            at += is_valid ? instruction.length : 1;
            if (is_valid && instruction.raw.imm[0].is_relative)
                vec_push(&arena, &runs, at + instruction.raw.imm[0].value.u);
        }
    return true;
}

bool instruction_is_out_of_step(InstructionStarts *starts, const ElfSection *code, size_t offset) {
    uint64_t address = code->header.sh_addr + offset;
    if (!starts->has_listed)
        list_functions(starts);
    if (address < starts->start || address >= starts->end) {
        find_function(starts, code, address);
        Bytes function =
            read_slice(&(Reader){.bytes = code->bytes}, starts->start - code->header.sh_addr,
                       starts->end - starts->start);
        starts->is_sound = function.size && function.size <= LONGEST_FUNCTION;
        if (starts->is_sound) {
            starts->is_start = arena_resize(starts->arena, starts->is_start, function.size);
            memset(starts->is_start, 0, function.size);
            starts->is_sound = decode_function(starts, function);
        }
    }
    return starts->is_sound && !starts->is_start[address - starts->start];
}
