#version 450
#define ARGUMENTS gpu_product_args
#include "kernel.glsl"
#include "vector_product.glsl"

void add_rows(uint64_t rows[4], uvec4 tokens[TOKENS]) {
    const uint n_columns = args.weights.ne[0];
    uint64_t inputs[TOKENS];
    [[unroll]] for (uint token = 0; token < TOKENS; token++) inputs[token] = row_address(args.inputs, input_index(tokens[token]));

    for (uint column = 16 * THREAD; column < n_columns; column += 16 * GROUP_SIZE) {
        mat4 x[TOKENS];
        [[unroll]] for (uint token = 0; token < TOKENS; token++)
            x[token] = sixteen_floats(GGML_TYPE_F32, IS_ALIGNED, inputs[token], column, n_columns);
        [[unroll]] for (uint row = 0; row < 4; row++) {
            const mat4 weights = sixteen_weights(TYPE, IS_ALIGNED, rows[row], column, n_columns);
            [[unroll]] for (uint token = 0; token < TOKENS; token++) {
                [[unroll]] for (uint n = 0; n < 4; n++) sums[token][row] = add_products(sums[token][row], weights[n], x[token][n]);
            }
        }
    }
}
