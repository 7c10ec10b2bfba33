#version 450
#define ARGUMENTS gpu_rows_args
#include "kernel.glsl"
#include "table_rows.glsl"

OPTION(0) int TYPE = 0;

uint level_of(float value, float inverse) {
    const float level = isnan(value * inverse) ? 0 : value * inverse;
    if (TYPE == GGML_TYPE_Q4_0) return min(uint(level + 8.5), 15);
    return uint(int(level + 0.5 * sign(level))) & 0xff;
}

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.rows, 32 * thread_index());
    uint64_t row;
    if (!find_table_row(i, row)) return;

    const uint64_t values = address_of(args.rows, i);
    float extreme = 0;
    for (uint n = 0; n < 32; n++) {
        const float value = float_at(values, n);
        if (abs(value) > abs(extreme)) extreme = value;
    }
    const float scale = TYPE == GGML_TYPE_Q4_0 ? extreme / -8 : abs(extreme) / 127;
    const float inverse = abs(scale) < 1.2e-38 ? 0 : 1 / scale;

    const uint n_bytes = TYPE == GGML_TYPE_Q4_0 ? 16 : 32;
    const uint64_t block = row + i.x / 32 * (2 + n_bytes);
    Short(block).at = uint16_t(to_half(scale));
    for (uint n = 0; n < n_bytes; n++) {
        const uint high = TYPE == GGML_TYPE_Q4_0 ? level_of(float_at(values, n + 16), inverse) << 4 : 0;
        Byte(block + (2 + n)).at = uint8_t(level_of(float_at(values, n), inverse) | high);
    }
}
