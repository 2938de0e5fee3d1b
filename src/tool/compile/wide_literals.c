#include "compile/wide_literals.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#ifdef __x86_64__
typedef __float128 Quad;
#else
typedef long double Quad;
#endif
// glibc's header hides this from clang.
Quad read_quad(const char *text, char **end) __asm__("strtof128");

typedef unsigned __int128 Bits;

// x87's format has the same sign and exponent, 49 fewer bits of fraction, and its leading one.
static Bits as_extended(Bits quad) {
    const Bits half = (Bits)1 << 48;
    Bits rounded = (quad + half - 1 + (quad >> 49 & 1)) >> 49, top = rounded >> 63;
    return top << 64 | (Bits)((top & 0x7fff) != 0) << 63 | (rounded & INT64_MAX);
}

// The forms are `1.5 : f80`, `[1.5 : f80, ...]` and `dense<[1.5, ...]> : tensor<2xf80>`.
void wide_literals_add_exactly(Buffer *out, const char *value) {
    bool is_numbers = strchr("-[0123456789", *value) || text_starts_with(value, "dense<");
    const char *type = is_numbers && !strchr(value, '"') ? strrchr(value, ':') : NULL;
    bool is_extended = type && strstr(type, "f80");
    if (type && (is_extended || strstr(type, "f128")))
        while (value < type) {
            const char *digits = value + (*value == '-');
            if (!isdigit((unsigned char)*digits) || digits[strspn(digits, "0123456789")] != '.') {
                buffer_add(out, value++, 1);
                continue;
            }
            char *end;
            Quad number = read_quad(value, &end);
            Bits bits;
            memcpy(&bits, &number, sizeof bits);
            bits = is_extended ? as_extended(bits) : bits;
            buffer_printf(out, "0x%" PRIX64 "%016" PRIX64, (uint64_t)(bits >> 64), (uint64_t)bits);
            value = end;
        }
    buffer_add_bytes(out, bytes_of_string(value));
}
