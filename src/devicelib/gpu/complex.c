// Complex functions, which libdevice lacks. Each takes the parts of its arguments one by one;
// src/worker/fortran/mathematics.c leads the calls here.
//
// No step overflows unless the result does, and on a branch cut the sign of zero chooses the side,
// as in C's annex G. The inverse functions follow W. Kahan, "Branch Cuts for Complex Elementary
// Functions" (1987). Single precision is computed in double, and rounded once.
#include <float.h>
#include <stdbool.h>
#include <stdint.h>

// The exact sums below would not survive it.
#pragma STDC FP_CONTRACT OFF

typedef _Complex double Complex;
typedef _Complex float SingleComplex;

double asinh(double), atan2(double, double), cos(double), cosh(double), exp(double),
    hypot(double, double), log(double), log1p(double), sin(double), sinh(double), tan(double),
    tanh(double);

#define COMPLEX(x, y) __builtin_complex((double)(x), (double)(y))
#define PARTS(z) __real__(z), __imag__(z)
#define INF __builtin_inf()
#define fabs __builtin_fabs
#define fma __builtin_fma
#define fmax __builtin_fmax
#define sqrt __builtin_sqrt
#define copysign __builtin_copysign
#define isfinite __builtin_isfinite
#define isinf __builtin_isinf
#define isnan __builtin_isnan

static const double LOG_2 = 0x1.62e42fefa39efp-1, HALF_PI = 0x1.921fb54442d18p0;
static const double LARGEST_EXPONENT = 709; // exp of it is finite
static const double LARGE = 0x1p28;         // beside its square, 1 is lost
static const double NEAR_OVERFLOW = 0x1p1020, NEAR_UNDERFLOW = 0x1p-960;

static double larger_part(double x, double y) {
    return fmax(fabs(x), fabs(y));
}

static Complex swapped(Complex z) {
    return COMPLEX(__imag__ z, __real__ z);
}

// An infinite number's direction, as parts of 0 or 1. Of another number, NaN parts become 0.
static Complex direction(double x, double y) {
    if (isinf(x) || isinf(y))
        return COMPLEX(copysign(isinf(x) ? 1 : 0, x), copysign(isinf(y) ? 1 : 0, y));
    return COMPLEX(isnan(x) ? 0 : x, isnan(y) ? 0 : y);
}

static Complex plain_product(double a, double b, double c, double d) {
    return COMPLEX(a * c - b * d, a * d + b * c);
}

static Complex scaled(Complex z, double factor) {
    return COMPLEX(__real__ z * factor, __imag__ z * factor);
}

static bool is_lost(Complex z) {
    return isnan(__real__ z) && isnan(__imag__ z);
}

Complex __muldc3(double a, double b, double c, double d) {
    Complex product = plain_product(a, b, c, d);
    if (!is_lost(product) || !(isinf(a) || isinf(b) || isinf(c) || isinf(d)))
        return product;
    Complex left = direction(a, b), right = direction(c, d);
    return scaled(plain_product(PARTS(left), PARTS(right)), INF);
}

SingleComplex __mulsc3(float a, float b, float c, float d) {
    SingleComplex product = __builtin_complex(a * c - b * d, a * d + b * c);
    return is_lost(product) ? (SingleComplex)__muldc3(a, b, c, d) : product;
}

// For a quotient with a zero or an infinity in it, where the formulas give NaN.
static Complex recovered(Complex quotient, double a, double b, double c, double d) {
    if (!is_lost(quotient))
        return quotient;
    if (c == 0 && d == 0)
        return scaled(COMPLEX(a, b), copysign(INF, c));
    Complex left = direction(a, b), right = direction(c, -d);
    Complex product = plain_product(PARTS(left), PARTS(right));
    if ((isinf(a) || isinf(b)) && isfinite(c) && isfinite(d))
        return scaled(product, INF);
    if ((isinf(c) || isinf(d)) && isfinite(a) && isfinite(b))
        return COMPLEX(copysign(0, __real__ product), copysign(0, __imag__ product));
    return quotient;
}

// Smith's method, for |c| >= |d|. If the ratio underflows, the division comes first.
static Complex smith_quotient(double a, double b, double c, double d) {
    double ratio = d / c, divisor = c + d * ratio;
    if (fabs(ratio) < DBL_MIN && d != 0)
        return COMPLEX((a + d * (b / c)) / divisor, (b - d * (a / c)) / divisor);
    return COMPLEX((a + b * ratio) / divisor, (b - a * ratio) / divisor);
}

static double safe_scale(double x, double y) {
    double size = larger_part(x, y);
    return size > NEAR_OVERFLOW ? 0.25 : size < NEAR_UNDERFLOW ? 0x1p108 : 1;
}

Complex __divdc3(double a, double b, double c, double d) {
    double above = safe_scale(a, b), below = safe_scale(c, d);
    bool is_turned = fabs(c) < fabs(d); // both are then multiplied by -i
    Complex x = scaled(is_turned ? COMPLEX(b, -a) : COMPLEX(a, b), above);
    Complex y = scaled(is_turned ? COMPLEX(d, -c) : COMPLEX(c, d), below);
    Complex quotient = smith_quotient(PARTS(x), PARTS(y));
    return recovered(above == below ? quotient : scaled(quotient, below / above), a, b, c, d);
}

SingleComplex __divsc3(float a, float b, float c, float d) {
    double divisor = (double)c * c + (double)d * d;
    Complex product = plain_product(a, b, c, -d);
    return (SingleComplex)recovered(COMPLEX(__real__ product / divisor, __imag__ product / divisor),
                                    a, b, c, d);
}

double __fatweld_cabs(double x, double y) {
    return hypot(x, y);
}

float __fatweld_cabsf(float x, float y) {
    return isinf(x) || isinf(y) ? (float)INF : (float)sqrt((double)x * x + (double)y * y);
}

Complex __fatweld_csqrt(double x, double y) {
    if (isinf(y))
        return COMPLEX(INF, y);
    if (x == 0 && y == 0)
        return COMPLEX(0, y);
    double scale = safe_scale(x, y);
    double larger = sqrt((fabs(x) * scale + hypot(x * scale, y * scale)) / 2);
    if (scale != 1)
        larger /= sqrt(scale);
    double smaller = fabs(y) / (2 * larger);
    return x < 0 ? COMPLEX(smaller, copysign(larger, y)) : COMPLEX(larger, copysign(smaller, y));
}

// z * exp(x), which may be finite where exp(x) is not.
static Complex times_exp(Complex z, double x) {
    for (int i = 0; i < 2 && x > LARGEST_EXPONENT; i++) {
        z = scaled(z, 0x1.d422d2be5dc9bp1022); // exp(LARGEST_EXPONENT)
        x -= LARGEST_EXPONENT;
    }
    return scaled(z, exp(x));
}

Complex __fatweld_cexp(double x, double y) {
    if (isinf(x) && !isfinite(y))
        return x < 0 ? COMPLEX(0, 0) : COMPLEX(x, y - y);
    Complex result = times_exp(y == 0 ? COMPLEX(1, y) : COMPLEX(cos(y), sin(y)), x);
    return y == 0 ? COMPLEX(__real__ result, y) : result;
}

typedef struct {
    double rounded, error;
} ExactSum;

static ExactSum exact_sum(double a, double b) {
    double sum = a + b, from_b = sum - a;
    return (ExactSum){sum, (a - (sum - from_b)) + (b - from_b)};
}

// x² + y² - 1, which near the unit circle is all that rounding would lose.
static double norm_less_one(double x, double y) {
    double xx = x * x, yy = y * y;
    ExactSum first = exact_sum(xx, -1), second = exact_sum(first.rounded, yy);
    ExactSum errors = exact_sum(fma(x, x, -xx), fma(y, y, -yy));
    return second.rounded + errors.rounded + (first.error + second.error) + errors.error;
}

static double log_of_modulus(double x, double y) {
    double size = larger_part(x, y), scale = safe_scale(x, y);
    if (size >= 0.5 && size < 2)
        return log1p(norm_less_one(x, y)) / 2;
    return log(hypot(x * scale, y * scale)) + (scale < 1 ? 2 : scale > 1 ? -108 : 0) * LOG_2;
}

Complex __fatweld_clog(double x, double y) {
    return COMPLEX(log_of_modulus(x, y), atan2(y, x));
}

Complex __fatweld_cpow(double x, double y, double u, double v) {
    Complex logarithm = __fatweld_clog(x, y), exponent = __muldc3(u, v, PARTS(logarithm));
    return __fatweld_cexp(PARTS(exponent));
}

// (a cosh x, b sinh x). A factor of zero stays zero, whatever it meets.
static Complex times_hyperbolic(double a, double b, double x) {
    double sign = copysign(1, x);
    Complex result = fabs(x) > LARGEST_EXPONENT
                         ? scaled(times_exp(COMPLEX(a, b * sign), fabs(x) - 1), 0x1.5bf0a8b145769p0)
                         : COMPLEX(a * cosh(x), b * sinh(x)); // the constant above is e / 2
    return COMPLEX(a == 0 ? a : __real__ result, b == 0   ? b * sign
                                                 : x == 0 ? (isnan(b) ? x : b * x)
                                                          : __imag__ result);
}

Complex __fatweld_ccosh(double x, double y) {
    if (isinf(x) && !isfinite(y))
        return COMPLEX(INF, y - y);
    return times_hyperbolic(cos(y), sin(y), x);
}

Complex __fatweld_csinh(double x, double y) {
    if (isinf(x) && !isfinite(y))
        return COMPLEX(INF, y - y);
    return swapped(times_hyperbolic(sin(y), cos(y), x));
}

Complex __fatweld_ctanh(double x, double y) {
    if (y == 0)
        return COMPLEX(tanh(x), y);
    if (!isfinite(y))
        return isinf(x) ? COMPLEX(copysign(1, x), 0) : COMPLEX(x == 0 ? x : y - y, y - y);
    double t = tan(y), secant_squared = 1 + t * t;
    if (fabs(x) > 22) { // tanh x is 1
        double small = exp(-fabs(x));
        return COMPLEX(copysign(1, x), 4 * t / secant_squared * small * small);
    }
    double s = sinh(x), divisor = 1 + secant_squared * s * s;
    return COMPLEX(secant_squared * sqrt(1 + s * s) * s / divisor, t / divisor);
}

Complex __fatweld_ccos(double x, double y) {
    return __fatweld_ccosh(-y, x);
}

Complex __fatweld_csin(double x, double y) {
    return swapped(__fatweld_csinh(y, x));
}

Complex __fatweld_ctan(double x, double y) {
    return swapped(__fatweld_ctanh(y, x));
}

typedef struct {
    double sine, cosine; // the real parts of asin z and acos z
    double height;       // the size of either's imaginary part
} Arcs;

static Arcs arcs_of(double x, double y) {
    y = fabs(y);
    if (larger_part(x, y) > LARGE)
        return (Arcs){atan2(x, y), atan2(y, x), log_of_modulus(x, y) + LOG_2};
    if (x == 0)
        return (Arcs){x, HALF_PI, asinh(y)};
    Complex below = __fatweld_csqrt(1 - x, y), above = __fatweld_csqrt(1 + x, y);
    double a = __real__ below, b = __imag__ below, c = __real__ above, d = __imag__ above;
    return (Arcs){atan2(x, a * c + b * d), 2 * atan2(a, c), asinh(a * d + b * c)};
}

Complex __fatweld_casin(double x, double y) {
    Arcs arcs = arcs_of(x, y);
    return COMPLEX(arcs.sine, copysign(arcs.height, y));
}

Complex __fatweld_cacos(double x, double y) {
    Arcs arcs = arcs_of(x, y);
    return COMPLEX(arcs.cosine, -copysign(arcs.height, y));
}

Complex __fatweld_casinh(double x, double y) {
    return swapped(__fatweld_casin(y, x));
}

Complex __fatweld_cacosh(double x, double y) {
    Arcs arcs = arcs_of(x, y);
    return COMPLEX(arcs.height, copysign(arcs.cosine, y));
}

Complex __fatweld_catanh(double x, double y) {
    double size = fabs(x), real;
    if (isinf(x) || isinf(y))
        return COMPLEX(copysign(0, x), isnan(y) ? y : copysign(HALF_PI, y));
    if (larger_part(x, y) > LARGE * LARGE) {
        double half = hypot(x / 2, y / 2);
        return COMPLEX(x / half / half / 4, isnan(half) ? half : copysign(HALF_PI, y));
    }
    if (size == 1 && fabs(y) < 1 / LARGE)
        real = (LOG_2 - log(fabs(y))) / 2;
    else
        real = x == 0 ? 0 : log1p(4 * size / ((1 - size) * (1 - size) + y * y)) / 4;
    return COMPLEX(copysign(real, x), atan2(2 * y, 0 - norm_less_one(x, y)) / 2);
}

Complex __fatweld_catan(double x, double y) {
    return swapped(__fatweld_catanh(y, x));
}

#define IN_SINGLE_PRECISION(name)                                                                  \
    SingleComplex __fatweld_##name##f(float x, float y) {                                          \
        return (SingleComplex)__fatweld_##name(x, y);                                              \
    }

IN_SINGLE_PRECISION(cacos)
IN_SINGLE_PRECISION(cacosh)
IN_SINGLE_PRECISION(casin)
IN_SINGLE_PRECISION(casinh)
IN_SINGLE_PRECISION(catan)
IN_SINGLE_PRECISION(catanh)
IN_SINGLE_PRECISION(ccos)
IN_SINGLE_PRECISION(ccosh)
IN_SINGLE_PRECISION(cexp)
IN_SINGLE_PRECISION(clog)
IN_SINGLE_PRECISION(csin)
IN_SINGLE_PRECISION(csinh)
IN_SINGLE_PRECISION(csqrt)
IN_SINGLE_PRECISION(ctan)
IN_SINGLE_PRECISION(ctanh)

SingleComplex __fatweld_cpowf(float x, float y, float u, float v) {
    return (SingleComplex)__fatweld_cpow(x, y, u, v);
}

// By squaring, in the order and the precision of the host's runtime, so that the bits agree.
#define INTEGER_POWER(name, Real, multiply, divide)                                                \
    _Complex Real name(Real x, Real y, int64_t exponent) {                                         \
        _Complex Real square = __builtin_complex(x, y), power = 1;                                 \
        uint64_t bits = exponent < 0 ? -(uint64_t)exponent : (uint64_t)exponent;                   \
        for (bool is_first = true; bits;                                                           \
             bits /= 2, square = multiply(PARTS(square), PARTS(square)))                           \
            if (bits % 2) {                                                                        \
                power = is_first ? square : multiply(PARTS(power), PARTS(square));                 \
                is_first = false;                                                                  \
            }                                                                                      \
        return exponent < 0 ? divide(1, 0, PARTS(power)) : power;                                  \
    }

INTEGER_POWER(__fatweld_cpowi, double, __muldc3, __divdc3)
INTEGER_POWER(__fatweld_cpowif, float, __mulsc3, __divsc3)
