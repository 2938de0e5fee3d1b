// Instructions on floating-point numbers. The host does the arithmetic, in the rounding mode that
// launch.c has set. MUFU's results are correctly rounded here, where a GPU's are only close.
#include "machine.h"

#define FLOAT_SIGN 0x80000000U
#define FLOAT_NAN 0x7fffffffU // the only one that a GPU makes
#define HALF_NAN 0x7fffU

#define BITS_AS(Type, value)                                                                       \
    (((union {                                                                                     \
         __typeof__(value) from;                                                                   \
         Type to;                                                                                  \
     }){value})                                                                                    \
         .to)

static inline uint32_t signed_word(const Thread *thread, const Operand *operand) {
    uint32_t bits = word(thread, operand) & ~(operand->is_absolute ? FLOAT_SIGN : 0);
    return bits ^ (operand->is_negated ? FLOAT_SIGN : 0);
}

static inline float single(const Thread *thread, const Instruction *in, const Operand *operand) {
    float value = BITS_AS(float, signed_word(thread, operand));
    return HAS(in, FTZ) ? flushed(value) : value;
}

static inline double with_sign(const Operand *operand, double value) {
    value = operand->is_absolute ? fabs(value) : value;
    return operand->is_negated ? -value : value;
}

static inline double real(const Thread *thread, const Operand *operand) {
    return with_sign(operand, BITS_AS(double, pair(thread, operand)));
}

static inline double half_at(const Thread *thread, const Operand *operand, bool is_high) {
    unsigned bit = is_high ? operand->high_part : operand->part;
    return with_sign(operand, BITS_AS(_Float16, (uint16_t)(word(thread, operand) >> bit)));
}

static inline double half(const Thread *thread, const Operand *operand) {
    return half_at(thread, operand, false);
}

static inline void set_single(Thread *thread, const Instruction *in, float value) {
    if (HAS(in, FTZ))
        value = flushed(value);
    if (HAS(in, SAT))
        value = value > 0 ? fminf(value, 1) : 0;
    set_word(thread, &in->operands[0], isnan(value) ? FLOAT_NAN : BITS_AS(uint32_t, value));
}

static inline void set_real(Thread *thread, const Instruction *in, double value) {
    set_pair(thread, &in->operands[0], BITS_AS(uint64_t, value));
}

static uint32_t half_bits(long double value) {
    return isnan(value) ? HALF_NAN : BITS_AS(uint16_t, (_Float16)value);
}

OPERATION(add_singles) {
    set_single(t, in, single(t, in, &o[1]) + single(t, in, &o[2]));
}

// The product of two floats is exact as a double.
OPERATION(multiply_singles) {
    double product = (double)single(t, in, &o[1]) * single(t, in, &o[2]);
    set_single(t, in, (float)(in->scale ? ldexp(product, in->scale) : product));
}

OPERATION(fuse_singles) {
    set_single(t, in, fmaf(single(t, in, &o[1]), single(t, in, &o[2]), single(t, in, &o[3])));
}

OPERATION(add_reals) {
    set_real(t, in, real(t, &o[1]) + real(t, &o[2]));
}

OPERATION(multiply_reals) {
    set_real(t, in, real(t, &o[1]) * real(t, &o[2]));
}

OPERATION(fuse_reals) {
    set_real(t, in, fma(real(t, &o[1]), real(t, &o[2]), real(t, &o[3])));
}

// ptxas also uses this for the halves of doubles, so it must keep every bit.
OPERATION(choose) {
    set_word(t, &o[0], signed_word(t, &o[truth(t, &o[3]) ? 1 : 2]));
}

// Whether the left one is the least or greatest. A number wins over a NaN, and -0 is below +0.
static bool wins(double left, double right, bool least) {
    if (isnan(left) || isnan(right))
        return !isnan(left);
    return (left == right ? signbit(left) != 0 : left < right) == least;
}

// With .NAN, a NaN wins.
static double extreme_of(const Instruction *in, double left, double right, bool least) {
    if (in->comparison == IS_UNORDERED && isunordered(left, right))
        return NAN;
    return wins(left, right, least) ? left : right;
}

OPERATION(extreme) {
    double chosen = extreme_of(in, single(t, in, &o[1]), single(t, in, &o[2]), truth(t, &o[3]));
    set_single(t, in, (float)chosen);
}

static inline bool holds(const Instruction *in, double left, double right) {
    return in->comparison & (left < right    ? IS_LESS
                             : left == right ? IS_EQUAL
                             : left > right  ? IS_GREATER
                                             : IS_UNORDERED);
}

static inline void set_verdicts(Thread *thread, const Instruction *in, bool first, bool second) {
    bool other = truth(thread, &in->operands[4]);
    set_word(thread, &in->operands[0], join(in, first, other));
    set_word(thread, &in->operands[1], join(in, second, other));
}

OPERATION(compare_singles) {
    bool result = holds(in, single(t, in, &o[2]), single(t, in, &o[3]));
    set_verdicts(t, in, result, !result);
}

OPERATION(compare_to_single) {
    bool result = holds(in, single(t, in, &o[1]), single(t, in, &o[2]));
    set_single(t, in, join(in, result, truth(t, &o[3])));
}

OPERATION(compare_reals) {
    bool result = holds(in, real(t, &o[2]), real(t, &o[3]));
    set_verdicts(t, in, result, !result);
}

OPERATION(rank_reals) {
    double left = real(t, &o[2]), right = real(t, &o[3]);
    set_verdicts(t, in, wins(left, right, HAS(in, MIN)), isnan(left) && isnan(right));
}

// Whether a division needs the slow path. That path is right for any operands, so this may be
// more careful than a GPU is.
OPERATION(check_division) {
    bool is_easy = true;
    for (int i = 1; i <= 2; i++) {
        float size = fabsf(single(t, in, &o[i]));
        is_easy &= size > 0x1p-60F && size < 0x1p60F;
    }
    set_word(t, &o[0], !is_easy);
}

// The argument of SIN and COS is in turns.
static double special_function(const Instruction *in, double x) {
    if (HAS(in, SIN) || HAS(in, COS))
        return (HAS(in, SIN) ? sin : cos)(2 * M_PI * (x - trunc(x) ? x - trunc(x) : x * 0));
    return HAS(in, RCP)    ? 1 / x
           : HAS(in, RSQ)  ? 1 / sqrt(x)
           : HAS(in, SQRT) ? sqrt(x)
           : HAS(in, EX2)  ? exp2(x)
                           : log2(x);
}

OPERATION(approximate) {
    set_single(t, in, flushed((float)special_function(in, flushed(single(t, in, &o[1])))));
}

OPERATION(approximate_tanh) {
    set_single(t, in, (float)tanh((double)single(t, in, &o[1])));
}

// From the high word of a double to that of the result.
OPERATION(approximate_high_word) {
    uint64_t bits = o[1].reg == ZERO ? o[1].number : (uint64_t)word(t, &o[1]) << 32;
    double x = with_sign(&o[1], BITS_AS(double, bits));
    x = fabs(x) < DBL_MIN ? copysign(0, x) : x;
    double result = 1 / (HAS(in, RCP64H) ? x : sqrt(x));
    result = fabs(result) < DBL_MIN ? copysign(0, result) : result;
    set_word(t, &o[0], (uint32_t)(BITS_AS(uint64_t, result) >> 32));
}

// A size of zero means a float.
static double source_of(const Thread *thread, const Instruction *in, unsigned size) {
    const Operand *source = &in->operands[1];
    return size == 8   ? real(thread, source)
           : size == 2 ? half(thread, source)
                       : single(thread, in, source);
}

// A long double holds any source exactly, so there is one rounding.
static void set_converted(Thread *thread, const Instruction *in, long double value) {
    if (in->float_sizes[0] == 8)
        set_real(thread, in, (double)value);
    else if (in->float_sizes[0] == 2)
        set_word(thread, &in->operands[0], half_bits(value));
    else
        set_single(thread, in, (float)value);
}

OPERATION(convert) {
    set_converted(t, in, source_of(t, in, in->float_sizes[1]));
}

OPERATION(round_to_whole) {
    set_converted(t, in, nearbyint(source_of(t, in, in->float_sizes[0])));
}

// It saturates. A NaN gives the top bit alone, or with .NTZ zero.
OPERATION(convert_to_integer) {
    double value = nearbyint(source_of(t, in, in->float_sizes[0]));
    uint64_t top = 1UL << (in->size * 8 - 1), result;
    uint64_t least = in->is_unsigned ? 0 : -top, greatest = top - 1 + (in->is_unsigned ? top : 0);
    if (isnan(value))
        result = HAS(in, NTZ) ? 0 : top;
    else if (value <= (double)(int64_t)least)
        result = least;
    else if (value >= (double)top * (in->is_unsigned ? 2 : 1))
        result = greatest;
    else
        result = in->is_unsigned ? (uint64_t)value : (uint64_t)(int64_t)value;
    if (in->size == 8)
        set_pair(t, &o[0], result);
    else
        set_word(t, &o[0], (uint32_t)result);
}

OPERATION(convert_from_integer) {
    unsigned spare = 64 - in->size * 8U;
    uint64_t raised = (in->size == 8 ? pair(t, &o[1]) : word(t, &o[1]) >> o[1].part) << spare;
    set_converted(t, in,
                  in->is_unsigned ? (long double)(raised >> spare)
                                  : (long double)((int64_t)raised >> spare));
}

OPERATION(widen_half) {
    set_single(t, in, (float)half(t, &o[2]));
}

OPERATION(pack_halves) {
    set_word(t, &o[0], half_bits(single(t, in, &o[1])) << 16 | half_bits(single(t, in, &o[2])));
}

// ptxas moves a number into a register as -0 * 0 + two halves.
OPERATION(move_halves) {
    set_word(t, &o[0], word(t, &o[3]));
}

// A long double holds each of these results exactly, or so nearly that it rounds the same.
#define ON_HALVES(name, formula)                                                                   \
    OPERATION(name) {                                                                              \
        uint32_t result = 0;                                                                       \
        for (unsigned i = 0; i < 2; i++) {                                                         \
            double a = half_at(t, &o[1], i), b = half_at(t, &o[2], i);                             \
            result |= half_bits(formula) << 16 * i;                                                \
        }                                                                                          \
        set_word(t, &o[0], result);                                                                \
    }

ON_HALVES(add_halves, a + b)
ON_HALVES(multiply_halves, (a * b))
ON_HALVES(fuse_halves, (long double)a *b + half_at(t, &o[3], i))
ON_HALVES(extreme_halves, extreme_of(in, a, b, truth(t, &o[3])))

OPERATION(compare_halves) {
    set_verdicts(t, in, holds(in, half(t, &o[2]), half(t, &o[3])),
                 holds(in, half_at(t, &o[2], true), half_at(t, &o[3], true)));
}

#define ROUNDING "RM RP RZ"
#define TO_WHOLE "FLOOR CEIL TRUNC"
#define INTEGERS "U8 S8 U16 S16 U32 S32 U64 S64"
#define COMPARISONS "F LT EQ LE GT NE GE NUM NAN LTU EQU LEU GTU NEU GEU T AND OR XOR"

const Form floating_forms[] = {
    {"FADD", "FTZ SAT " ROUNDING, "Dff", add_singles},
    {"FMUL", "FTZ SAT D2 D4 D8 M2 M4 M8 " ROUNDING, "Dff", multiply_singles},
    {"FFMA", "FTZ SAT " ROUNDING, "Dfff", fuse_singles},
    {"DADD", ROUNDING, "Ddd", add_reals},
    {"DMUL", ROUNDING, "Ddd", multiply_reals},
    {"DFMA", ROUNDING, "Dddd", fuse_reals},
    {"FSEL", "", "Dffp", choose},
    {"FMNMX", "FTZ NAN", "Dffp", extreme},
    {"FSETP", "FTZ " COMPARISONS, "QQffp", compare_singles},
    {"FSET.BF", "FTZ " COMPARISONS, "Dffp", compare_to_single},
    {"DSETP", COMPARISONS, "QQddp", compare_reals},
    {"DSETP.AND", "MIN MAX", "QQddp", rank_reals},
    {"FCHK", "", "Qff", check_division},
    {"MUFU", "RCP RSQ SQRT EX2 LG2 SIN COS", "Df", approximate},
    {"MUFU.TANH", "", "Df", approximate_tanh},
    {"MUFU", "RCP64H RSQ64H", "Dd", approximate_high_word},
    {"F2F", "F16 F32 F64 FTZ " ROUNDING, "Dh", convert},
    {"FRND", "FTZ " TO_WHOLE, "Df", round_to_whole},
    {"FRND.F16", TO_WHOLE, "Dh", round_to_whole},
    {"FRND.F64", TO_WHOLE, "Dd", round_to_whole},
    {"F2I", "FTZ NTZ " TO_WHOLE " " INTEGERS, "Df", convert_to_integer},
    {"F2I.F64", TO_WHOLE " " INTEGERS, "Dd", convert_to_integer},
    {"F2I.F16", "NTZ " TO_WHOLE " " INTEGERS, "Dh", convert_to_integer},
    {"I2F", "F16 F64 " ROUNDING " " INTEGERS, "Dv", convert_from_integer},
    {"I2F", "F16 F64 U8 S8 " ROUNDING, "Dy", convert_from_integer},
    {"I2F", "F16 F64 U16 S16 " ROUNDING, "Dh", convert_from_integer},
    {"I2FP.F32", "U32 S32 RZ", "Dv", convert_from_integer},
    {"HADD2.F32", "", "Dzh", widen_half},
    {"F2FP.F16.F32.PACK_AB", "RZ", "Dff", pack_halves},
    {"HFMA2", "MMA", "Dzzff", move_halves},
    {"HFMA2", "MMA", "DHHH", fuse_halves},
    {"HADD2", "", "DHH", add_halves},
    {"HMUL2", "", "DHH", multiply_halves},
    {"HMNMX2", "NAN", "DHHp", extreme_halves},
    {"HSETP2", COMPARISONS, "QQHHp", compare_halves},
    {0},
};
