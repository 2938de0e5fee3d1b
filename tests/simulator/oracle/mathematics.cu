// libdevice's functions beside the host's. Each may be off by as many last places as CUDA's manual
// allows it, and the host's reference, which has more digits, by one more for its rounding.
#include "oracle.h"

#ifdef __CUDA__
#define DECLARE(Result, name, ...)                                                                 \
    extern "C" __attribute__((device)) Result __nv_##name(__VA_ARGS__);
#else
#include <fenv.h>
#include <math.h>
#define DECLARE(...)

static long double rsqrtl(long double x) {
    return 1 / sqrtl(x);
}

template <class Step> static auto rounding(int mode, Step step) {
    fesetround(mode);
    volatile auto result = step();
    fesetround(FE_TONEAREST);
    return result;
}
#endif

enum {
    ROUNDS = 8,
};

// x, y and z are volatile so that the host computes while its rounding mode is set.
#define CHECK(name, Result, Type, tolerance, condition, device, host)                              \
    KERNEL(check_##name) {                                                                         \
        _Pragma("nounroll") for (u32 i = 0; i < ROUNDS; i++) {                                     \
            u32 at = OWN_INDEX * ROUNDS + i;                                                       \
            volatile Type x = input<Type>(inputs, at), y = input<Type>(inputs, at * 7 + 1),        \
                          z = input<Type>(inputs, at * 11 + 2);                                    \
            if (condition)                                                                         \
                NOTE_WITHIN(i, tolerance, Result(ON_EACH_SIDE(device, host)));                     \
        }                                                                                          \
    }

#define ALLOW(places) ((places) ? (places) + 1 : 0)

#define UNARY_WHERE(name, float_places, double_places, condition)                                  \
    DECLARE(f32, name##f, f32)                                                                     \
    DECLARE(f64, name, f64)                                                                        \
    CHECK(name##f, f32, f32, ALLOW(float_places), condition, __nv_##name##f(x), name##l(x))        \
    CHECK(name, f64, f64, ALLOW(double_places), condition, __nv_##name(x), name##l(x))
#define UNARY(name, float_places, double_places)                                                   \
    UNARY_WHERE(name, float_places, double_places, true)
#define BINARY(name, float_places, double_places)                                                  \
    DECLARE(f32, name##f, f32, f32)                                                                \
    DECLARE(f64, name, f64, f64)                                                                   \
    CHECK(name##f, f32, f32, ALLOW(float_places), true, __nv_##name##f(x, y), name##l(x, y))       \
    CHECK(name, f64, f64, ALLOW(double_places), true, __nv_##name(x, y), name##l(x, y))

UNARY(sin, 2, 2)
UNARY(cos, 2, 2)
UNARY(tan, 4, 2)
UNARY(asin, 2, 2)
UNARY(acos, 2, 2)
UNARY(atan, 2, 2)
UNARY(sinh, 3, 2)
UNARY(cosh, 2, 1)
UNARY(tanh, 2, 1)
UNARY(asinh, 3, 3)
UNARY(acosh, 4, 3)
UNARY(atanh, 3, 2)
UNARY(exp, 2, 1)
UNARY(exp2, 2, 1)
UNARY(exp10, 2, 1)
UNARY(expm1, 1, 1)
UNARY(log, 1, 1)
UNARY(log2, 1, 1)
UNARY(log10, 2, 1)
UNARY(log1p, 1, 1)
UNARY(cbrt, 1, 1)
UNARY(rsqrt, 2, 1)
UNARY(erf, 2, 2)
UNARY(erfc, 4, 5)
UNARY(logb, 0, 0)
UNARY(round, 0, 0)
UNARY(rint, 0, 0)
// Near their zeros, the manual bounds only the absolute error of these.
UNARY_WHERE(tgamma, 5, 10, x > 0)
UNARY_WHERE(lgamma, 6, 4, x > 0)
UNARY_WHERE(j0, 9, 7, x > -2 && x < 2)
UNARY_WHERE(j1, 9, 7, x > 0x1p-100 && x < 3)
UNARY_WHERE(y0, 9, 7, x > 1.5 && x < 3)
UNARY_WHERE(y1, 9, 7, x > 0.1 && x < 2)
BINARY(pow, 4, 2)
BINARY(atan2, 3, 2)
BINARY(hypot, 3, 2)
BINARY(fmod, 0, 0)
BINARY(remainder, 0, 0)

// The hardware's own approximations, where the manual bounds them.
#define FAST(name, places, condition)                                                              \
    DECLARE(f32, fast_##name##f, f32)                                                              \
    CHECK(fast_##name, f32, f32, places, condition, __nv_fast_##name##f(x), name##l(x))

FAST(sin, 16, x > 0.5F && x < 2.5F)
FAST(cos, 16, x > -1 && x < 1)
FAST(exp, 12, x > -8 && x < 8)
FAST(log2, 3, x > 2)

#define IN_MODE(suffix, mode, name, Result, Type, arguments, host, condition, ...)                 \
    DECLARE(Result, name##suffix, __VA_ARGS__)                                                     \
    CHECK(name##suffix, Result, Type, 0, condition, __nv_##name##suffix arguments,                 \
          rounding(mode, [&] { return Result(host); }))
#define IN_EACH_MODE(...)                                                                          \
    IN_MODE(_rn, FE_TONEAREST, __VA_ARGS__)                                                        \
    IN_MODE(_rz, FE_TOWARDZERO, __VA_ARGS__)                                                       \
    IN_MODE(_ru, FE_UPWARD, __VA_ARGS__)                                                           \
    IN_MODE(_rd, FE_DOWNWARD, __VA_ARGS__)
#define ARITHMETIC(letter, Type, f)                                                                \
    IN_EACH_MODE(letter##add, Type, Type, (x, y), x + y, true, Type, Type)                         \
    IN_EACH_MODE(letter##mul, Type, Type, (x, y), x *y, true, Type, Type)                          \
    IN_EACH_MODE(letter##div, Type, Type, (x, y), x / y, true, Type, Type)                         \
    IN_EACH_MODE(letter##rcp, Type, Type, (x), 1 / x, true, Type)                                  \
    IN_EACH_MODE(letter##sqrt, Type, Type, (x), sqrt##f(x), true, Type)                            \
    IN_EACH_MODE(fma##f, Type, Type, (x, y, z), fma##f(x, y, z), true, Type, Type, Type)
#define CONVERSION(name, Result, Type)                                                             \
    IN_EACH_MODE(name, Result, Type, (x), (long double)x, true, Type)
// These saturate.
#define TO_INTEGER(name, Result, Type, least, greatest)                                            \
    IN_EACH_MODE(name, Result, Type, (x), fminl(fmaxl(rintl(x), least), greatest), x == x, Type)

ARITHMETIC(f, f32, f)
ARITHMETIC(d, f64, )
CONVERSION(double2float, f32, f64)
CONVERSION(int2float, f32, i32)
CONVERSION(uint2float, f32, u32)
CONVERSION(ll2float, f32, i64)
CONVERSION(ull2float, f32, u64)
CONVERSION(ll2double, f64, i64)
CONVERSION(ull2double, f64, u64)
TO_INTEGER(float2int, i32, f32, -0x1p31L, 0x1p31L - 1)
TO_INTEGER(float2uint, u32, f32, 0, 0x1p32L - 1)
TO_INTEGER(float2ll, i64, f32, -0x1p63L, 0x1p63L - 1)
TO_INTEGER(float2ull, u64, f32, 0, 0x1p64L - 1)
TO_INTEGER(double2int, i32, f64, -0x1p31L, 0x1p31L - 1)
TO_INTEGER(double2uint, u32, f64, 0, 0x1p32L - 1)
TO_INTEGER(double2ll, i64, f64, -0x1p63L, 0x1p63L - 1)
TO_INTEGER(double2ull, u64, f64, 0, 0x1p64L - 1)
