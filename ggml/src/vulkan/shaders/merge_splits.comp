#version 450
/* Joins what the splits of the context gave. A task is a value of the result. */
#define ARGUMENTS gpu_attention_args
#include "kernel.glsl"
#include "attended.glsl"

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.to, thread_index());
    float peak = LOWEST, total = 0, value = 0;
    for (uint split = 0; split < args.n_splits; split++) peak = max(peak, float_at(partial_address(i, split), 0));
    for (uint split = 0; split < args.n_splits; split++) {
        const uint64_t partial = partial_address(i, split);
        const float factor = exp(float_at(partial, 0) - peak);
        total += factor * float_at(partial, 1);
        value += factor * float_at(partial, 2 + i.x);
    }
    store_attended(i, value, peak, total);
}
