/* Scalar functions for angles and slopes. They are our own, because libm's last bits differ between machines. */
#pragma once

double math_log2(double x); /* x is positive and normal */
double math_exp2(double x);
void math_sincos(double angle, double *sine, double *cosine);
