#version 450
#define ARGUMENTS gpu_rope_args
#include "kernel.glsl"
#include "functions.glsl"

void main() {
    uint task = thread_index();
    if (task >= launch.n_tasks) return;
    const uint pair = take_digit(task, ceil_div(args.x.ne[0], 2));
    const uvec4 i = row_index(args.x, task);
    const uint64_t from = row_address(args.x, i), to = row_address(args.to, i);

    const bool rotates = pair < args.n_pairs, in_halves = rotates && args.in_halves != 0;
    const uint first = in_halves ? pair : 2 * pair;
    const uint second = min(first + (in_halves ? args.n_pairs : 1), args.x.ne[0] - 1);
    vec2 x = vec2(float_at(from, first), float_at(from, second));
    if (rotates) {
        const float frequency = args.frequencies[pair] / float_or(args.factors, pair, 1);
        const vec2 turn = cosine_and_sine(float(int_at(args.positions, i.z)) * frequency) * args.gain;
        x = x * turn.x + vec2(-x.y, x.x) * turn.y;
    }
    Float(to + 4 * first).at = x.x;
    Float(to + 4 * second).at = x.y;
}
