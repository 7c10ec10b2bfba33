/* Shorthand for writing lists of rules. */
#pragma once

#include "convert/rules.h"

#define MATRIX(name, sources, rows, columns, ...)                                                                      \
    { name, sources, DIM_##rows, DIM_##columns, .traits = __VA_ARGS__ }
#define VECTOR(name, sources, size, ...) MATRIX(name, sources, size, NONE, __VA_ARGS__)
#define NORM(name, sources) VECTOR(name, sources, WIDTH, 0)
#define EXPERTS(name, sources, rows, columns, more)                                                                    \
    MATRIX(name, sources, rows, columns, IN_EXPERTS | (more), .count = DIM_EXPERTS)
#define ROUTER(sources) MATRIX("ffn_gate_inp", sources, EXPERTS, WIDTH, IN_EXPERTS | TENSOR_KEEP_F32)
#define RULES(name, ...) tensor_rules name = {__VA_ARGS__, {0}}
