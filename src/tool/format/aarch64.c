// Decodes AArch64 instructions by mask and value, as Arm's encoding tables give them. Only those
// that form an address or branch are told apart. The rest are AARCH64_OTHER.
#include "format/aarch64.h"

static uint32_t field(uint32_t word, unsigned low, unsigned width) {
    return (word >> low) & ((1U << width) - 1);
}

static uint64_t signed_field(uint32_t word, unsigned low, unsigned width) {
    uint64_t sign = (uint64_t)1 << (width - 1);
    return (field(word, low, width) ^ sign) - sign;
}

static Aarch64Instruction decode_branch(uint32_t word, uint64_t address) {
    if ((word & 0x7c000000) == 0x14000000) // b, bl
        return (Aarch64Instruction){AARCH64_BRANCH,
                                    .target = address + 4 * signed_field(word, 0, 26)};
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) // b.cond, cbz
        return (Aarch64Instruction){AARCH64_CONDITIONAL_BRANCH,
                                    .target = address + 4 * signed_field(word, 5, 19)};
    if ((word & 0x7e000000) == 0x36000000) // tbz
        return (Aarch64Instruction){AARCH64_CONDITIONAL_BRANCH,
                                    .target = address + 4 * signed_field(word, 5, 14)};
    if ((word & 0xfedf0000) == 0xd61f0000) // br, blr and their authenticating forms
        return (Aarch64Instruction){field(word, 21, 1) ? AARCH64_CALL_BASE : AARCH64_JUMP_TO_BASE,
                                    .base = field(word, 5, 5)};
    return (Aarch64Instruction){.kind = AARCH64_OTHER};
}

Aarch64Instruction aarch64_decode(uint32_t word, uint64_t address) {
    unsigned result = field(word, 0, 5), base = field(word, 5, 5);
    uint64_t distance = signed_field(word, 5, 19) * 4, offset = field(word, 10, 12);
    if ((word & 0x9f000000) == 0x90000000)
        return (Aarch64Instruction){AARCH64_PAGE, result,
                                    .target = (address & ~(uint64_t)0xfff) +
                                              ((distance + field(word, 29, 2)) << 12)};
    if ((word & 0x9f000000) == 0x10000000)
        return (Aarch64Instruction){AARCH64_ADDRESS, result,
                                    .target = address + distance + field(word, 29, 2)};
    if ((word & 0x3b000000) == 0x18000000)
        return (Aarch64Instruction){AARCH64_LITERAL, result, .target = address + distance};
    if ((word & 0xdf800000) == 0xd2800000) { // movz, movk
        unsigned shift = 16 * field(word, 21, 2);
        return (Aarch64Instruction){AARCH64_CONSTANT, result,
                                    .target = (uint64_t)field(word, 5, 16) << shift,
                                    .kept_bits = field(word, 29, 1) ? ~(0xffffULL << shift) : 0};
    }
    if ((word & 0xffc00000) == 0x91000000)
        return (Aarch64Instruction){AARCH64_ADD_OFFSET, result, base, .offset = offset};
    if ((word & 0xff000000) == 0x8b000000)
        return (Aarch64Instruction){.kind = AARCH64_ADD_INDEX, .result = result, .base = base};
    if ((word & 0x3b000000) == 0x39000000) {
        bool is_vector = field(word, 26, 1) && field(word, 23, 1);
        return (Aarch64Instruction){AARCH64_ACCESS, result, base,
                                    .offset = offset << (is_vector ? 4 : field(word, 30, 2))};
    }
    return decode_branch(word, address);
}

bool aarch64_overwrites(uint32_t word, unsigned number) {
    const unsigned first_saved_by_callee = 19;
    if ((word & 0xfc000000) == 0x94000000 || (word & 0xfffffc1f) == 0xd63f0000) // bl, blr
        return number < first_saved_by_callee;
    bool is_comparison = (word & 0x1fe00000) == 0x1a400000; // ccmp keeps flags in the low bits
    bool computes =
        (word & 0x1c000000) == 0x10000000 || ((word & 0x0e000000) == 0x0a000000 && !is_comparison);
    bool loads = (word & 0x2e400000) == 0x28400000;
    bool loads_pair = loads && !field(word, 28, 1);
    return ((computes || loads) && field(word, 0, 5) == number) ||
           (loads_pair && field(word, 10, 5) == number);
}

uint32_t aarch64_add_to_load(uint32_t word) {
    return 0xf9400000 | (field(word, 10, 12) / 8) << 10 | field(word, 0, 10);
}

uint32_t aarch64_address_to_load(uint32_t word) {
    return 0x58000000 | field(word, 0, 24);
}

bool aarch64_aim_branch(uint32_t *word, int64_t distance) {
    *word = (*word & 0xfc000000) | field((uint32_t)(distance / 4), 0, 26);
    return distance >= -(1 << 27) && distance < 1 << 27;
}
