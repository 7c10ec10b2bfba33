#version 450
#define ARGUMENTS gpu_order_args
#include "kernel.glsl"
#include "reduce.glsl"

shared uint last_peak;

void main() {
    if (group_index() >= launch.n_tasks) return;
    const uvec4 i = row_index(args.x, group_index());
    const uint64_t row = row_address(args.x, i);
    if (THREAD == 0) last_peak = 0;

    float peak = -INFINITY;
    uint place = 0;
    for (uint column = THREAD; column < args.x.ne[0]; column += GROUP_SIZE) {
        if (float_at(row, column) >= peak) {
            peak = float_at(row, column);
            place = column;
        }
    }
    if (group_max(peak) == peak) atomicMax(last_peak, place);
    barrier();
    if (THREAD == 0) Word(row_address(args.to, i)).at = last_peak;
}
