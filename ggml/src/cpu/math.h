/* Scalar functions for angles and slopes. They are our own, because libm's last bits differ between machines. */
#pragma once

#include <stddef.h>

double math_log2(double x); /* x is positive and normal */
double math_exp2(double x);
void math_sincos(double angle, double *sine, double *cosine);
double math_log(double x); /* of any float */
float math_alibi_slope(size_t head, size_t n_heads, float max_bias);
