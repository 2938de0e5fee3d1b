// Instructions on integers, bits and predicates.
#include "machine.h"

typedef unsigned __int128 Wide;

// A negated addend is its complement plus one, so that zero carries.
static inline uint64_t signed_as(const Operand *operand, uint32_t value) {
    return operand->is_negated ? (uint64_t)~value + 1 : operand->is_inverted ? ~value : value;
}

static inline uint64_t addend(const Thread *thread, const Operand *operand) {
    return signed_as(operand, word(thread, operand));
}

OPERATION(move) {
    set_word(t, &o[0], word(t, &o[1]));
}

OPERATION(choose) {
    set_word(t, &o[0], word(t, &o[truth(t, &o[3]) ? 1 : 2]));
}

OPERATION(add_three) {
    uint64_t sum =
        addend(t, &o[3]) + addend(t, &o[4]) + addend(t, &o[5]) + truth(t, &o[6]) + truth(t, &o[7]);
    set_word(t, &o[0], (uint32_t)sum);
    set_word(t, &o[1], sum >> 32 > 0);
    set_word(t, &o[2], sum >> 32 > 1);
}

OPERATION(multiply_add) {
    uint32_t product = word(t, &o[1]) * word(t, &o[2]);
    set_word(t, &o[0], (uint32_t)(product + addend(t, &o[3]) + truth(t, &o[4])));
}

OPERATION(multiply_add_wide) {
    uint32_t left = word(t, &o[2]), right = word(t, &o[3]);
    uint64_t product = in->is_unsigned ? (uint64_t)left * right
                                       : (uint64_t)((int64_t)(int32_t)left * (int32_t)right);
    uint64_t other = o[4].is_negated || o[4].is_inverted ? ~pair(t, &o[4]) : pair(t, &o[4]);
    Wide sum = (Wide)product + other + o[4].is_negated + truth(t, &o[5]);
    if (HAS(in, HI))
        set_word(t, &o[0], (uint32_t)(sum >> 32));
    else
        set_pair(t, &o[0], (uint64_t)sum);
    set_word(t, &o[1], sum >> 64 != 0);
}

// Shifts a pair of words left, and adds to one of them.
OPERATION(shift_add) {
    uint32_t low = word(t, &o[2]);
    uint64_t both =
        HAS(in, SX32) ? (uint64_t)(int64_t)(int32_t)low : (uint64_t)word(t, &o[4]) << 32 | low;
    both <<= word(t, &o[5]) % 32;
    uint64_t sum = signed_as(&o[2], (uint32_t)(HAS(in, HI) ? both >> 32 : both)) +
                   addend(t, &o[3]) + truth(t, &o[6]);
    set_word(t, &o[0], (uint32_t)sum);
    set_word(t, &o[1], sum >> 32 != 0);
}

OPERATION(absolute) {
    set_word(t, &o[0], (uint32_t)labs((int32_t)word(t, &o[1])));
}

static inline int64_t number_of(const Instruction *in, uint64_t value) {
    return in->is_unsigned ? (int64_t)(uint32_t)value : (int32_t)value;
}

OPERATION(add_difference) {
    int64_t difference = number_of(in, word(t, &o[1])) - number_of(in, word(t, &o[2]));
    set_word(t, &o[0], (uint32_t)labs(difference) + word(t, &o[3]));
}

// With .U16x2 and the like, a register holds two numbers. This is the one at that bit.
static inline int64_t element(const Instruction *in, int64_t value, unsigned bit) {
    if (in->size == 4)
        return number_of(in, (uint64_t)value);
    return in->is_unsigned ? (uint16_t)(value >> bit) : (int16_t)(value >> bit);
}

static inline uint32_t extreme(const Instruction *in, uint32_t left, uint32_t right, bool least) {
    uint32_t result = 0;
    for (unsigned bit = 0; bit < 32; bit += in->size * 8U) {
        int64_t a = element(in, left, bit), b = element(in, right, bit);
        int64_t chosen = (a < b) == least ? a : b;
        chosen = HAS(in, RELU) ? GREATER(chosen, 0) : chosen;
        result |= (in->size == 4 ? (uint32_t)chosen : (uint16_t)chosen) << bit;
    }
    return result;
}

static inline uint32_t sum_of_two(const Thread *thread, const Instruction *in) {
    const Operand *left = &in->operands[1], *right = &in->operands[2];
    uint32_t sum = (uint32_t)(addend(thread, left) + addend(thread, right));
    if (in->size == 4)
        return sum;
    return (sum & 0xffff) | ((word(thread, left) >> 16) + (word(thread, right) >> 16)) << 16;
}

OPERATION(add_two) {
    set_word(t, &o[0], sum_of_two(t, in));
}

OPERATION(extreme_of_two) {
    set_word(t, &o[0], extreme(in, word(t, &o[1]), word(t, &o[2]), truth(t, &o[3])));
}

OPERATION(extreme_of_three) {
    bool least = truth(t, &o[4]);
    uint32_t first = extreme(in, word(t, &o[1]), word(t, &o[2]), least);
    set_word(t, &o[0], extreme(in, first, word(t, &o[3]), least));
}

OPERATION(extreme_of_sum) {
    set_word(t, &o[0], extreme(in, sum_of_two(t, in), word(t, &o[3]), truth(t, &o[4])));
}

// With .EX these are high words, and where they are equal the low words' result decides.
OPERATION(compare) {
    int64_t left = number_of(in, word(t, &o[2])), right = number_of(in, word(t, &o[3]));
    int outcome = left < right ? IS_LESS : left == right ? IS_EQUAL : IS_GREATER;
    bool result = HAS(in, EX) && left == right ? truth(t, &o[5]) : in->comparison & outcome;
    bool other = truth(t, &o[4]);
    set_word(t, &o[0], join(in, result, other));
    set_word(t, &o[1], join(in, !result, other));
}

static inline uint32_t select_bits(uint32_t mask, uint32_t if_set, uint32_t if_clear) {
    return (mask & if_set) | (~mask & if_clear);
}

// Each bit of the result is the table's entry for the same bit of a, b and c.
static inline uint32_t look_up_bits(uint64_t table, uint32_t a, uint32_t b, uint32_t c) {
    uint32_t by_c[4];
    for (unsigned i = 0; i < 4; i++)
        by_c[i] =
            select_bits(c, -(uint32_t)(table >> (2 * i + 1) & 1), -(uint32_t)(table >> 2 * i & 1));
    return select_bits(a, select_bits(b, by_c[3], by_c[2]), select_bits(b, by_c[1], by_c[0]));
}

OPERATION(logic) {
    uint32_t result = look_up_bits(o[5].number, word(t, &o[2]), word(t, &o[3]), word(t, &o[4]));
    set_word(t, &o[0], result || truth(t, &o[6]));
    set_word(t, &o[1], result);
}

OPERATION(predicate_logic) {
    unsigned entry = 4U * truth(t, &o[2]) + 2U * truth(t, &o[3]) + truth(t, &o[4]);
    set_word(t, &o[0], o[5].number >> entry & 1);
    set_word(t, &o[1], o[6].number >> entry & 1);
}

OPERATION(funnel_shift) {
    uint32_t width = in->size * 8U, count = word(t, &o[2]);
    count = HAS(in, W) ? count % width : LESSER(count, width);
    uint64_t both = (uint64_t)word(t, &o[3]) << 32 | word(t, &o[1]);
    Wide result = HAS(in, L)      ? (Wide)both << count
                  : in->is_signed ? (Wide)((__int128)(int64_t)both >> count)
                                  : (Wide)both >> count;
    set_word(t, &o[0], (uint32_t)(HAS(in, HI) ? result >> 32 : result));
}

// Each nibble of the selector picks a byte, or with its top bit that byte's sign.
OPERATION(permute_bytes) {
    uint64_t both = (uint64_t)word(t, &o[3]) << 32 | word(t, &o[1]);
    uint32_t selector = word(t, &o[2]), result = 0;
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint32_t byte = both >> selector % 8 * 8 & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << i * 8;
    }
    set_word(t, &o[0], result);
}

OPERATION(count_bits) {
    set_word(t, &o[0], (uint32_t)__builtin_popcount((uint32_t)addend(t, &o[1])));
}

// The highest bit that differs from the sign; with .SH, its distance from the top.
OPERATION(find_leading_bit) {
    uint32_t value = (uint32_t)addend(t, &o[2]);
    if (!in->is_unsigned && (int32_t)value < 0)
        value = ~value;
    uint32_t zeros = value ? (uint32_t)__builtin_clz(value) : 0;
    set_word(t, &o[0], !value ? UINT32_MAX : HAS(in, SH) ? zeros : 31 - zeros);
}

OPERATION(reverse_bits) {
    uint32_t value = word(t, &o[1]), result = 0;
    for (unsigned i = 0; i < 32; i++)
        result |= (value >> i & 1) << (31 - i);
    set_word(t, &o[0], result);
}

static inline uint32_t bit_count(const Instruction *in, uint32_t count) {
    return HAS(in, W) ? count % 32 : LESSER(count, 32);
}

OPERATION(extend) {
    uint32_t kept = bit_count(in, word(t, &o[2])), spare = 32 - kept;
    uint32_t raised = kept ? word(t, &o[1]) << spare : 0;
    set_word(t, &o[0], (uint32_t)(number_of(in, raised) >> spare));
}

OPERATION(make_mask) {
    uint64_t ones = (1UL << bit_count(in, word(t, &o[2]))) - 1;
    set_word(t, &o[0], (uint32_t)(ones << bit_count(in, word(t, &o[1]))));
}

enum {
    PREDICATE_COUNT = 7,
};

OPERATION(save_predicates) {
    uint32_t bits = 0, mask = (word(t, &o[3]) & 0xff) << in->shift;
    for (unsigned i = 0; i < PREDICATE_COUNT; i++)
        bits |= t->r[o[1].reg + i] << i;
    set_word(t, &o[0], select_bits(mask, bits << in->shift, word(t, &o[2])));
}

OPERATION(restore_predicates) {
    uint32_t bits = word(t, &o[1]) >> o[1].part;
    uint32_t mask = o[2].reg == ZERO && !o[2].number ? UINT32_MAX : word(t, &o[2]);
    for (unsigned i = 0; i < PREDICATE_COUNT; i++)
        if (mask >> i & 1)
            t->r[o[0].reg + i] = bits >> i & 1;
}

#define COMPARISONS "F LT EQ LE GT NE GE T U32 AND OR XOR"

const Form integer_forms[] = {
    {"MOV", "", "De", move},
    {"SEL", "", "Dvvp", choose},
    {"VIADD", "", "Dnn", add_two},
    {"VIADD.16x2", "", "Dvv", add_two},
    {"IADD3", "", "Dqqnnn__", add_three},
    {"IADD3.X", "", "Dqqnnnpp", add_three},
    {"IMAD", "U32 MOV SHL IADD", "Dvvn_", multiply_add},
    {"IMAD.X", "U32", "Dvvnp", multiply_add},
    {"IMAD.WIDE", "U32", "Dqvvn_", multiply_add_wide},
    {"IMAD.WIDE.X", "U32", "Dqvvnp", multiply_add_wide},
    {"IMAD.HI", "U32", "Dqvvn_", multiply_add_wide},
    {"IMAD.HI.X", "U32", "Dqvvnp", multiply_add_wide},
    {"LEA", "", "Dqnn_v_", shift_add},
    {"LEA.X", "", "Dqnn_vp", shift_add},
    // For a negated first operand here, ptxas 13.0 takes the sign to apply before the shift, though
    // it applies after the shift above, and 13.5 avoids the form. Only a GPU can tell.
    {"LEA.HI", "", "Dqvnvv_", shift_add},
    {"LEA.HI.X", "", "Dqvnvvp", shift_add},
    {"LEA.HI.SX32", "", "Dqvn_v_", shift_add},
    {"LEA.HI.X.SX32", "", "Dqvn_vp", shift_add},
    {"IABS", "", "Dv", absolute},
    {"VABSDIFF", "U32", "Dvvv", add_difference},
    {"VIMNMX", "U32 U16x2 S16x2 RELU", "Dvvp", extreme_of_two},
    {"VIMNMX3", "U32 U16x2 S16x2 RELU", "Dvvvp", extreme_of_three},
    {"VIADDMNMX", "U32 RELU", "Dnnvp", extreme_of_sum},
    {"VIADDMNMX", "U16x2 S16x2 RELU", "Dvvvp", extreme_of_sum},
    {"ISETP", COMPARISONS, "QQvvp", compare},
    {"ISETP.EX", COMPARISONS, "QQvvpp", compare},
    {"LOP3.LUT", "", "qDvvvvp", logic},
    {"PLOP3.LUT", "", "QQpppvv", predicate_logic},
    {"SHF", "L R W HI U32 S32 U64 S64", "Dvvv", funnel_shift},
    {"PRMT", "", "Dvvv", permute_bytes},
    {"POPC", "", "Dn", count_bits},
    {"FLO", "U32 SH", "D_n", find_leading_bit},
    {"BREV", "", "Dv", reverse_bits},
    {"SGXT", "U32 W", "Dvv", extend},
    {"BMSK", "W", "Dvv", make_mask},
    {"P2R", "B1 B2 B3", "DPvv", save_predicates},
    {"P2UR", "B1 B2 B3", "DPvv", save_predicates},
    {"R2P", "", "Pyv", restore_predicates},
    {"R2P", "", "Py_", restore_predicates},
    {"R2UP", "", "Pyv", restore_predicates},
    {0},
};
