// Searches all the code for a branch instruction with the right distance. On x86-64 such bytes may
// lie inside another instruction, so the function around each match is decoded to confirm it.
#include "elf/host_calls.h"

#include "format/aarch64.h"

#include <Zydis/Zydis.h>

enum {
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_BRANCH_SIZE = 5,
};

typedef struct {
    Arena *arena;
    const Linked *file;
    uint64_t function;
    Addresses found;
} Search;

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

static void look_for_x86_calls(void *context, const ElfSection *code, size_t at, size_t end) {
    Search *search = context;
    for (; at < end; at++) {
        uint64_t address = code->header.sh_addr + at;
        if ((code->bytes.data[at] == X86_CALL || code->bytes.data[at] == X86_JUMP) &&
            x86_target(code, at + 1) == search->function && is_x86_branch(search->file, address))
            vec_push(search->arena, &search->found, address);
    }
}

static void look_for_aarch64_calls(void *context, const ElfSection *code, size_t at, size_t end) {
    Search *search = context;
    for (; at < end; at += AARCH64_INSTRUCTION_SIZE) {
        uint64_t address = code->header.sh_addr + at;
        Aarch64Instruction instruction =
            aarch64_decode(read_u32(&(Reader){.bytes = code->bytes}, at), address);
        if (instruction.kind == AARCH64_BRANCH && instruction.target == search->function &&
            function_at(search->file, address))
            vec_push(search->arena, &search->found, address);
    }
}

Addresses host_calls_find(Arena *arena, const Linked *file, const MappedFile *source,
                          uint64_t function) {
    Search search = {arena, file, .function = function};
    linked_walk_code(file, source,
                     file->machine->id == EM_AARCH64 ? look_for_aarch64_calls : look_for_x86_calls,
                     &search);
    return search.found;
}

// Works out the 32 bits that send the call at *place to the target, and moves *place to where they
// belong. False if the target is too far away.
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

bool host_call_can_aim(const Linked *file, uint64_t call, uint64_t target) {
    return aim(file, &call, target, &(uint32_t){0});
}

void host_call_aim(Editor *editor, const Linked *file, uint64_t call, uint64_t target) {
    uint32_t bits;
    aim(file, &call, target, &bits);
    editor_patch(editor, call, &bits, sizeof bits);
}
