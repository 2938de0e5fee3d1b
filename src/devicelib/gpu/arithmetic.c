// Arithmetic for which LLVM would call the compiler's support library, which a GPU lacks.
// src/worker/fortran/mathematics.c leads the operations here.
#include <stdbool.h>
#include <stdint.h>

typedef __int128 Wide;
typedef unsigned __int128 UnsignedWide;

// By squaring, in the host's order, so that the bits agree. A constant exponent unrolls the loop.
#define INTEGER_POWER(name, Real)                                                                  \
    __attribute__((always_inline)) Real name(Real x, int64_t exponent) {                           \
        uint64_t bits = exponent < 0 ? -(uint64_t)exponent : (uint64_t)exponent;                   \
        Real power = bits % 2 ? x : 1;                                                             \
        while (bits /= 2) {                                                                        \
            x *= x;                                                                                \
            power = bits % 2 ? power * x : power;                                                  \
        }                                                                                          \
        return exponent < 0 ? 1 / power : power;                                                   \
    }

INTEGER_POWER(__fatweld_powi, double)
INTEGER_POWER(__fatweld_powif, float)

// Keeps the top 64 bits. The last stands for all that were dropped, so that rounding happens once.
static uint64_t top_bits(UnsignedWide value, int *dropped) {
    uint64_t high = (uint64_t)(value >> 64);
    *dropped = high ? 64 - __builtin_clzll(high) : 0;
    UnsignedWide top = value >> *dropped;
    return (uint64_t)top | (top << *dropped != value);
}

#define FROM_WIDE(name, Real)                                                                      \
    Real name(UnsignedWide value, bool is_signed) {                                                \
        bool is_negative = is_signed && (Wide)value < 0;                                           \
        int dropped;                                                                               \
        Real size = (Real)top_bits(is_negative ? -value : value, &dropped);                        \
        size = dropped ? size * 2 * (Real)(1ull << (dropped - 1)) : size;                          \
        return is_negative ? -size : size;                                                         \
    }

FROM_WIDE(__fatweld_from_wide, double)
FROM_WIDE(__fatweld_from_widef, float)

// A value out of range gives the nearest that is in range, and NaN gives 0.
UnsignedWide __fatweld_to_wide(double value, bool is_signed) {
    double size = __builtin_fabs(value);
    UnsignedWide largest = ~(UnsignedWide)0 >> is_signed;
    if (!(size >= 1) || (value < 0 && !is_signed))
        return 0;
    if (size >= (is_signed ? 0x1p127 : 0x1p128))
        return value < 0 ? ~largest : largest;
    uint64_t high = (uint64_t)(size * 0x1p-64);
    UnsignedWide whole = (UnsignedWide)high << 64 | (uint64_t)(size - (double)high * 0x1p64);
    return value < 0 ? -whole : whole;
}

// LLVM's own code for these counts on a GPU giving 0 for a shift of 64 or more, and then optimises
// as if none were that long.
__attribute__((always_inline)) UnsignedWide __fatweld_shift_left(UnsignedWide value,
                                                                 UnsignedWide count) {
    uint64_t low = (uint64_t)value, high = (uint64_t)(value >> 64), by = (uint64_t)count % 64;
    return count & 64 ? (UnsignedWide)(low << by) << 64
                      : (UnsignedWide)(high << by | low >> 1 >> (63 - by)) << 64 | low << by;
}

__attribute__((always_inline)) UnsignedWide __fatweld_shift_right(UnsignedWide value,
                                                                  UnsignedWide count) {
    uint64_t low = (uint64_t)value, high = (uint64_t)(value >> 64), by = (uint64_t)count % 64;
    return count & 64 ? high >> by
                      : (UnsignedWide)(high >> by) << 64 | low >> by | high << 1 << (63 - by);
}

__attribute__((always_inline)) UnsignedWide __fatweld_shift_signed(UnsignedWide value,
                                                                   UnsignedWide count) {
    UnsignedWide sign = (UnsignedWide)((Wide)value >> 127);
    return __fatweld_shift_right(value ^ sign, count) ^ sign;
}
