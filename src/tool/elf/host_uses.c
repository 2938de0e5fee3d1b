// Searches a linked file's code for instructions that form an address inside one section.
//
// AArch64 code is read in order, remembering the page or constant that each register last got.
// Decoding x86-64 is slow, so a quick test picks the bytes that could hold such an address, and
// only the code just before each of those is decoded.
#include "elf/host_uses.h"

#include "elf/instruction_starts.h"
#include "format/aarch64.h"

#include <Zydis/Zydis.h>

// Bits of Search.x86.starts.
enum {
    AT_THIS_BYTE = 1,
    AT_NEXT_BYTE = 2,
};

typedef struct {
    uint64_t page;     // from the last adrp; a later write may lie on another path
    uint64_t constant; // from movz and movk
} Aarch64Register;

typedef struct {
    Arena *arena;
    const Linked *file;
    const ElfSection *section;
    uint64_t got; // the large code model counts from here
    struct {
        ZydisDecoder decoder;
        size_t at;
        uint64_t starts; // bit N: an instruction may start N bytes further on
        InstructionStarts *known;
    } x86;
    Aarch64Register registers[AARCH64_REGISTER_COUNT];
    Addresses found;
} Search;

static bool is_in_section(const Search *search, uint64_t address) {
    return address - search->section->header.sh_addr < search->section->bytes.size;
}

static void note_use(Search *search, uint64_t address) {
    if (is_in_section(search, address))
        vec_push(search->arena, &search->found, address);
}

static void note_constant(Search *search, uint64_t value) {
    if (!search->file->is_position_independent)
        note_use(search, value);
}

static void look_at_x86(Search *search, const ZydisDecodedInstruction *instruction, uint64_t next) {
    const ZydisDecodedInstructionRaw *raw = &instruction->raw;
    uint64_t displacement = (uint64_t)raw->disp.value, immediate = raw->imm[0].value.u;
    bool has_base = raw->modrm.mod != 0;
    if (raw->disp.size == 32 && !has_base && raw->modrm.rm == 5)
        note_use(search, next + displacement);
    else if (raw->disp.size >= 32)
        note_constant(search, displacement);

    // Compilers spend 64 bits on a small value only if the linker is to fill it in.
    if (raw->imm[0].size == 64 && search->got)
        note_use(search, search->got + immediate);
    if (raw->imm[0].size >= 32 && !raw->imm[0].is_relative)
        note_constant(search, immediate);
}

// Whether this byte and those after it could be the end of an instruction that look_at_x86 notes.
static bool may_be_x86_use(const Search *search, const ElfSection *code, size_t at) {
    if (!search->file->is_position_independent)
        return true;
    Reader reader = {.bytes = code->bytes};
    uint8_t byte = code->bytes.data[at];
    bool is_movabs = (byte & 0xf8) == 0xb8;
    bool is_relative_operand = (byte & 0xc7) == 5; // a ModRM byte with mod 0 and rm 5
    if (is_movabs)
        return is_in_section(search, search->got + read_u64(&reader, at + 1));
    if (!is_relative_operand)
        return false;
    // The distance counts from the end of the instruction, where an immediate may still follow.
    uint64_t target = code->header.sh_addr + at + 5 + (uint64_t)(int32_t)read_u32(&reader, at + 1);
    return is_in_section(search, target) || is_in_section(search, target + sizeof(uint32_t));
}

// Where another instruction may start, as bits that count from this one. Data may lie between
// instructions, so a short jump's target counts. So does the next byte, if this one may be padding.
static uint64_t next_starts(const ZydisDecodedInstruction *instruction, uint8_t first_byte) {
    uint64_t starts = UINT64_C(1) << instruction->length;
    if (first_byte == 0)
        starts |= AT_NEXT_BYTE;
    uint64_t jump = instruction->length + instruction->raw.imm[0].value.u;
    if (instruction->raw.imm[0].is_relative && jump < 64)
        starts |= UINT64_C(1) << jump;
    return starts;
}

static void step_x86(Search *search, const ElfSection *code) {
    size_t at = search->x86.at++, count_before = search->found.count;
    if (search->x86.starts & AT_THIS_BYTE) {
        ZydisDecodedInstruction instruction;
        bool is_valid = ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&search->x86.decoder, NULL, code->bytes.data + at,
                                          code->bytes.size - at, &instruction));
        search->x86.starts |=
            is_valid ? next_starts(&instruction, code->bytes.data[at]) : AT_NEXT_BYTE;
        if (is_valid)
            look_at_x86(search, &instruction, code->header.sh_addr + at + instruction.length);
    }
    if (search->found.count > count_before &&
        instruction_is_out_of_step(search->x86.known, code, at))
        search->found.count = count_before;
    search->x86.starts >>= 1;
}

// Decoding starts shortly before each candidate, at every byte where an instruction could start.
// The wrong starts nearly always fall into step with the right one. A use that comes from a wrong
// one is dropped, if decoding the whole function shows that.
static void look_for_x86_uses(void *context, const ElfSection *code, size_t start, size_t end) {
    const size_t run_up = 256;
    Search *search = context;
    if (!start) {
        search->x86.at = 0;
        search->x86.starts = AT_THIS_BYTE;
    }
    for (size_t candidate = start; candidate < end; candidate++) {
        if (!may_be_x86_use(search, code, candidate))
            continue;
        if (candidate - search->x86.at > run_up) {
            search->x86.at = candidate - run_up;
            search->x86.starts = (1U << ZYDIS_MAX_INSTRUCTION_LENGTH) - 1;
        }
        while (search->x86.at <= candidate)
            step_x86(search, code);
    }
}

static void look_at_aarch64(Search *search, uint32_t word, uint64_t address) {
    Aarch64Instruction instruction = aarch64_decode(word, address);
    Aarch64Register *result = &search->registers[instruction.result];
    const Aarch64Register *base = &search->registers[instruction.base];
    if (instruction.kind == AARCH64_ADD_OFFSET || instruction.kind == AARCH64_ACCESS)
        note_use(search, base->page + instruction.offset);
    else if (instruction.kind == AARCH64_ADDRESS || instruction.kind == AARCH64_LITERAL)
        note_use(search, instruction.target);

    if (instruction.kind == AARCH64_PAGE) {
        *result = (Aarch64Register){.page = instruction.target};
    } else if (instruction.kind == AARCH64_CONSTANT) {
        result->constant = (result->constant & instruction.kept_bits) | instruction.target;
        note_constant(search, result->constant);
    }
}

static void look_for_aarch64_uses(void *search, const ElfSection *code, size_t at, size_t end) {
    for (; at < end; at += AARCH64_INSTRUCTION_SIZE) {
        look_at_aarch64(search, read_u32(&(Reader){.bytes = code->bytes}, at),
                        code->header.sh_addr + at);
        // GCC's large model keeps addresses among the instructions.
        note_constant(search, read_u64(&(Reader){.bytes = code->bytes}, at));
    }
}

Addresses host_uses_find(Arena *arena, const Linked *file, const MappedFile *source,
                         const ElfSection *section) {
    const ElfSection *got = elf_section_named(&file->elf, ".got.plt");
    got = got ? got : elf_section_named(&file->elf, ".got");
    Search search = {arena, file, section, .got = got ? got->header.sh_addr : 0};
    ZydisDecoderInit(&search.x86.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&search.x86.decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
    SCOPED_ARENA(temporary);
    search.x86.known = instruction_starts_new(&temporary, file, &search.x86.decoder);
    linked_walk_code(file, source,
                     file->machine->id == EM_AARCH64 ? look_for_aarch64_uses : look_for_x86_uses,
                     &search);
    return search.found;
}
