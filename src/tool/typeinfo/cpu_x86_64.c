// Reads one x86-64 function of a CPU image with Zydis. Each relative operand or branch becomes a
// reference in the graph, and a call or jump through a pointer counts the function as calling
// indirectly. A `lea` of a descriptor can be patched, because one byte turns it into a load.
#include "typeinfo/cpu_scan.h"

#include <Zydis/Zydis.h>

static bool has_relative_operand(const ZydisDecodedInstruction *instruction) {
    return (instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM) && instruction->raw.modrm.mod == 0 &&
           instruction->raw.modrm.rm == 5;
}

// Returns the extent that the instruction names, if any.
static const Extent *follow(CpuScan *scan, const Extent *code, uint64_t offset,
                            const ZydisDecodedInstruction *instruction) {
    static const uint8_t load_opcode = 0x8b;
    bool is_operand = has_relative_operand(instruction);
    if (!is_operand && !instruction->raw.imm[0].is_relative)
        return NULL;
    int64_t distance = is_operand ? instruction->raw.disp.value : instruction->raw.imm[0].value.s;
    uint64_t target =
        code->section->header.sh_addr + offset + instruction->length + (uint64_t)distance;
    const Extent *extent = cpu_scan_refer(scan, code, target);
    if (!cpu_scan_starts_descriptor(extent, target))
        return extent;
    bool is_lea = instruction->mnemonic == ZYDIS_MNEMONIC_LEA && instruction->operand_width == 64 &&
                  target == extent_address(extent);
    uint64_t opcode_offset = offset + instruction->raw.modrm.offset - 1;
    Bytes replacement = {&load_opcode, is_lea ? sizeof load_opcode : 0};
    cpu_scan_turn_into_load(scan, code, opcode_offset, replacement, extent);
    return extent;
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

void cpu_scan_x86_64(CpuScan *scan, const Extent *code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    Reader section = {.bytes = code->section->bytes};
    ZydisDecodedInstruction instruction, previous = {0};
    for (uint64_t at = code->start; at < code->end; at += instruction.length) {
        Bytes rest = read_slice(&section, at, code->end - at);
        if (bytes_all_zero(rest))
            return;
        if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, rest.data, rest.size,
                                                      &instruction))) {
            scan->unreadable_because = arena_printf(
                scan->image->graph.arena,
                "%s holds bytes that are not instructions; move its data out of the code section",
                code->node->name);
            return;
        }
        const Extent *target = follow(scan, code, at, &instruction);
        if (is_indirect_branch(&instruction) && !(target && cpu_scan_is_got(target)) &&
            !is_switch(&previous, &instruction))
            code->node->calls_indirectly = true;
        previous = instruction;
    }
}
