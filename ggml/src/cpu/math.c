#include "cpu/math.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/* ln(m) = 2 atanh((m - 1) / (m + 1)), as a series. frexp and ldexp are exact. */
double math_log2(double x) {
    int exponent;
    const double mantissa = frexp(x, &exponent) * M_SQRT2, z = (mantissa - 1) / (mantissa + 1);
    double series = 0;
    for (int n = 21; n > 0; n -= 2) series = series * z * z + 1.0 / n;
    return exponent - 0.5 + 2 * M_LOG2E * z * series;
}

double math_exp2(double x) {
    const double whole = floor(fmin(fmax(x, -2000), 2000) + 0.5), r = (x - whole) * M_LN2;
    double series = 1;
    for (int n = 13; n > 0; n--) series = 1 + series * r * (1.0 / n);
    return ldexp(series, (int)whole);
}

void math_sincos(double angle, double *sine, double *cosine) {
    const double rounder = 0x1.8p52, shifted = angle * M_2_PI + rounder;
    uint64_t quarters; /* in the low bits */
    memcpy(&quarters, &shifted, sizeof quarters);
    const double r = angle - (shifted - rounder) * M_PI_2, q = r * r;

    /* The Taylor series are within 2e-9 for |r| <= pi / 4. */
    const double s = r + r * q * (-1.0 / 6 + q * (1.0 / 120 + q * (-1.0 / 5040 + q * (1.0 / 362880))));
    const double c = 1 + q * (-1.0 / 2 + q * (1.0 / 24 + q * (-1.0 / 720 + q * (1.0 / 40320 + q * (-1.0 / 3628800)))));
    const double turns[] = {s, c, -s, -c};
    *sine = turns[quarters % 4];
    *cosine = turns[(quarters + 1) % 4];
}

double math_log(double x) {
    if (x == 1) return 0;
    if (x > 0) return isinf(x) ? x : math_log2(x) * M_LN2;
    return x == 0 ? -INFINITY : NAN;
}

/* The heads past a power of two take the slopes between the others'. */
float math_alibi_slope(size_t head, size_t n_heads, float max_bias) {
    size_t power = 1;
    while (2 * power <= n_heads) power *= 2;
    const double steps = head < power ? (double)head + 1 : (double)(head - power) + 0.5;
    return (float)math_exp2(-max_bias * steps / (double)power);
}
