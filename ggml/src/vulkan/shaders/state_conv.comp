#version 450
#define ARGUMENTS gpu_state_conv_args
#include "kernel.glsl"
#include "result.glsl"

void main() {
    const uint channel = thread_index(), n_channels = launch.n_tasks, depth = args.taps.ne[0] - 1;
    if (channel >= n_channels) return;
    const uint64_t taps = row_address(args.taps, uvec4(0, channel, 0, 0));

    for (uint token = 0; token < args.x.ne[1]; token++) {
        const int slot = int_at(args.slots, token);
        if (!check_index(GPU_STATE, slot, args.states.ne[1])) return;
        const uvec4 i = uvec4(channel, token, 0, 0);
        float newer = f32_at(args.x, i), sum = newer * float_at(taps, depth);
        for (uint tap = depth; tap-- > 0;) {
            Float past = Float(address_of(args.states, uvec4(tap * n_channels + channel, slot, 0, 0)));
            const float older = past.at;
            sum += older * float_at(taps, tap);
            past.at = newer;
            newer = older;
        }
        finish(i, sum);
    }
}
