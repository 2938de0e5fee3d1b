#include "elf/host_code.h"

#include "format/aarch64.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum {
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_BRANCH_SIZE = 5,
    X86_LEA = 0x8d,
    CHUNK_SIZE = 4 << 20, // read before its memory is given back
};

typedef struct {
    Arena *arena;
    const Linked *file;
    const Addresses *wanted;
    Addresses found;
    uint64_t pages[AARCH64_REGISTER_COUNT];
} Search;

// Looks at the instructions that start from start up to end.
typedef void Look(Search *search, const ElfSection *code, size_t start, size_t end);

static Addresses search_code(Search search, const MappedFile *source, Look *look) {
    vec_each (section, &search.file->elf.sections) {
        Bytes code = section->header.sh_flags & SHF_EXECINSTR ? section->bytes : (Bytes){0};
        for (size_t at = 0; at < code.size; at += CHUNK_SIZE) {
            size_t size = code.size - at < CHUNK_SIZE ? code.size - at : CHUNK_SIZE;
            look(&search, section, at, at + size);
            file_forget(source, (Bytes){code.data + at, size});
        }
    }
    return search.found;
}

static bool is_wanted(const Search *search, uint64_t address) {
    const Addresses *wanted = search->wanted;
    return address >= wanted->items[0] && address <= *vec_last(wanted) &&
           addresses_contain(wanted, address);
}

static uint64_t x86_target(const ElfSection *code, size_t distance_at) {
    int32_t distance = (int32_t)read_u32(&(Reader){.bytes = code->bytes}, distance_at);
    return code->header.sh_addr + distance_at + sizeof distance + (uint64_t)distance;
}

static const ElfSymbol *function_at(const Linked *file, uint64_t address) {
    vec_each (symbol, &file->symbols)
        if (ELF64_ST_TYPE(symbol->raw.st_info) == STT_FUNC &&
            address - symbol->raw.st_value < symbol->raw.st_size)
            return symbol;
    return NULL;
}

static bool is_x86_branch(const Linked *file, uint64_t address) {
    const ElfSymbol *function = function_at(file, address);
    if (!function)
        return false;
    Bytes code = linked_bytes(file, function->raw.st_value, function->raw.st_size);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction instruction;
    for (size_t at = 0; at < code.size; at += instruction.length) {
        if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data + at,
                                                      code.size - at, &instruction)))
            return false;
        if (function->raw.st_value + at + instruction.length == address + X86_BRANCH_SIZE)
            return instruction.raw.imm[0].is_relative && instruction.raw.imm[0].size == 32;
    }
    return false;
}

static void look_for_x86_calls(Search *search, const ElfSection *code, size_t start, size_t end) {
    for (size_t at = start; at < end; at++) {
        uint64_t address = code->header.sh_addr + at;
        if ((code->bytes.data[at] == X86_CALL || code->bytes.data[at] == X86_JUMP) &&
            is_wanted(search, x86_target(code, at + 1)) && is_x86_branch(search->file, address))
            vec_push(search->arena, &search->found, address);
    }
}

static Aarch64Instruction aarch64_at(const ElfSection *code, size_t at) {
    return aarch64_decode(read_u32(&(Reader){.bytes = code->bytes}, at), code->header.sh_addr + at);
}

static void look_for_aarch64_calls(Search *search, const ElfSection *code, size_t start,
                                   size_t end) {
    for (size_t at = start; at < end; at += AARCH64_INSTRUCTION_SIZE) {
        Aarch64Instruction instruction = aarch64_at(code, at);
        if (instruction.kind == AARCH64_BRANCH && is_wanted(search, instruction.target) &&
            function_at(search->file, code->header.sh_addr + at))
            vec_push(search->arena, &search->found, code->header.sh_addr + at);
    }
}

Addresses host_code_find_calls(Arena *arena, const Linked *file, const MappedFile *source,
                               uint64_t function) {
    return search_code(
        (Search){arena, file, .wanted = &(Addresses){.items = &function, .count = 1}}, source,
        file->machine->id == EM_AARCH64 ? look_for_aarch64_calls : look_for_x86_calls);
}

// Gives the 32 bits to write, and where.
static bool aim(const Linked *file, uint64_t *place, uint64_t target, uint32_t *bits) {
    int64_t distance = (int64_t)(target - *place);
    if (file->machine->id == EM_AARCH64) {
        *bits = read_u32(&(Reader){.bytes = linked_bytes(file, *place, sizeof *bits)}, 0);
        return aarch64_aim_branch(bits, distance);
    }
    *bits = (uint32_t)(distance - X86_BRANCH_SIZE);
    *place += 1;
    return (int32_t)*bits == distance - X86_BRANCH_SIZE;
}

bool host_code_can_aim(const Linked *file, uint64_t call, uint64_t target) {
    return aim(file, &call, target, &(uint32_t){0});
}

void host_code_aim(Editor *editor, const Linked *file, uint64_t call, uint64_t target) {
    uint32_t bits;
    aim(file, &call, target, &bits);
    editor_patch(editor, call, &bits, sizeof bits);
}

static void note_use(Search *search, uint64_t address) {
    if (is_wanted(search, address))
        vec_push(search->arena, &search->found, address);
}

static void look_for_x86_uses(Search *search, const ElfSection *code, size_t start, size_t end) {
    Reader reader = {.bytes = code->bytes};
    const uint8_t *first = code->bytes.data;
    for (const uint8_t *lea = first + start;
         (lea = memchr(lea, X86_LEA, (size_t)(first + end - lea))); lea++) {
        size_t at = (size_t)(lea - first);
        if ((read_u8(&reader, at + 1) & 0xc7) == 5) // relative to the instruction
            note_use(search, x86_target(code, at + 2));
    }
    // With fixed addresses, any operand may be one.
    for (size_t at = start; at < end && !search->file->is_position_independent; at++)
        note_use(search, read_u32(&reader, at));
}

static void look_for_aarch64_uses(Search *search, const ElfSection *code, size_t start,
                                  size_t end) {
    for (size_t at = start; at < end; at += AARCH64_INSTRUCTION_SIZE) {
        Aarch64Instruction instruction = aarch64_at(code, at);
        if (instruction.kind == AARCH64_PAGE)
            search->pages[instruction.result] = instruction.target;
        else if (instruction.kind == AARCH64_ADD_OFFSET)
            note_use(search, search->pages[instruction.base] + instruction.offset);
        else if (instruction.kind == AARCH64_ADDRESS)
            note_use(search, instruction.target);
    }
}

Addresses host_code_find_uses(Arena *arena, const Linked *file, const MappedFile *source,
                              const Addresses *sorted) {
    return search_code((Search){arena, file, .wanted = sorted}, source,
                       file->machine->id == EM_AARCH64 ? look_for_aarch64_uses : look_for_x86_uses);
}
