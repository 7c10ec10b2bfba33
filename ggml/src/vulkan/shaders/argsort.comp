#version 450
/* A value's place is the count of those that go before it. For a router's short rows that beats sorting in rounds. */
#define ARGUMENTS gpu_order_args
#include "kernel.glsl"

/* An unsigned number that sorts as the float does. The two zeros are equal. */
uint sort_key(uint64_t row, uint column) {
    const uint bits = uint(int_at(row, column)), key = bits > 0x80000000u ? ~bits : bits | 0x80000000u;
    return args.descends != 0 ? ~key : key;
}

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.x, thread_index());
    const uint64_t row = row_address(args.x, i);
    const uint own = sort_key(row, i.x);
    uint place = 0;
    for (uint column = 0; column < args.x.ne[0]; column++) {
        const uint other = sort_key(row, column);
        place += uint(other < own || (other == own && column < i.x));
    }
    Word(address_of(args.to, uvec4(place, i.yzw))).at = i.x;
}
