// The few AArch64 instructions that form addresses or branch.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    AARCH64_INSTRUCTION_SIZE = 4,
    AARCH64_REGISTER_COUNT = 32,
};

typedef enum {
    AARCH64_OTHER,
    AARCH64_PAGE,       // adrp: result = target
    AARCH64_ADDRESS,    // adr: result = target
    AARCH64_LITERAL,    // a load from target
    AARCH64_CONSTANT,   // movz, movk: result = (result & kept_bits) | target
    AARCH64_ADD_OFFSET, // result = base + offset
    AARCH64_ADD_INDEX,  // result = base + a register
    AARCH64_ACCESS,     // a load or store at base + offset
    AARCH64_BRANCH,     // b or bl, to target
    AARCH64_CONDITIONAL_BRANCH,
    AARCH64_JUMP_TO_BASE,
    AARCH64_CALL_BASE,
} Aarch64Kind;

typedef struct {
    Aarch64Kind kind;
    unsigned result, base; // registers
    uint64_t target, offset, kept_bits;
} Aarch64Instruction;

Aarch64Instruction aarch64_decode(uint32_t word, uint64_t address);

// Whether the instruction surely gives this general register a new value.
bool aarch64_overwrites(uint32_t word, unsigned number);

// Each takes an instruction that forms an address, and gives the one that loads from it instead.
// The address must be a multiple of 8.
uint32_t aarch64_add_to_load(uint32_t word);
uint32_t aarch64_address_to_load(uint32_t word);

// False if the branch cannot reach that far.
bool aarch64_aim_branch(uint32_t *word, int64_t distance);
