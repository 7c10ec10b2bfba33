#version 450
#define ARGUMENTS gpu_shift_args
#include "kernel.glsl"

/* The operand's index for index `i` of the result, or -1 for a zero. */
int source_index(uint dim, uint i) {
    const int n = int(args.from.ne[dim]), shifted = int(i) - args.start[dim];
    if (shifted >= 0 && shifted < n) return shifted;
    if (args.edge == EDGE_ZERO) return -1;
    if (args.edge == EDGE_WRAP) return shifted < 0 ? n - 1 - (-1 - shifted) % n : shifted % n;
    return shifted < 0 ? -shifted : 2 * (n - 1) - shifted;
}

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.to, thread_index());
    ivec4 source;
    [[unroll]] for (uint dim = 0; dim < 4; dim++) source[dim] = source_index(dim, i[dim]);
    const uint64_t from = any(lessThan(source, ivec4(0))) ? launch.zeros : address_of(args.from, uvec4(source));
    move_value(from, args.to.type, address_of(args.to, i), args.to.type, false);
}
