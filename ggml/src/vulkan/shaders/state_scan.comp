#version 450
/* A group takes some columns of one head's state, and each thread keeps some rows of a column in registers for as long
 * as the tokens belong to one sequence. The result follows from sums over the old state, so a token needs one barrier. */
#define ARGUMENTS gpu_state_scan_args
#include "kernel.glsl"

OPTION(0) uint THREAD_ROWS = 1;
OPTION(1) bool HAS_RATES = false;
OPTION(2) bool DECAYS_BY_ROW = false;
OPTION(3) bool HAS_PROBES = false;

const uint COLUMNS = VULKAN_SCAN_COLUMNS;

shared vec4 shared_sums[2][GROUP_SIZE];

float state[THREAD_ROWS];
uint head, column, first_row;
bool has_column;

bool has_row(uint n) { return has_column && first_row + n < args.k.ne[0]; }

uint64_t state_address(int slot, uint n) {
    const uint64_t row = uint64_t(head) * args.k.ne[0] + first_row + n;
    return row_address(args.states, uvec4(0, slot, 0, 0)) + 4 * (row * args.v.ne[0] + column);
}

/* Either slot may be -1. */
void swap_states(int held, int wanted) {
    [[unroll]] for (uint n = 0; n < THREAD_ROWS; n++) {
        if (held >= 0 && has_row(n)) Float(state_address(held, n)).at = state[n];
        state[n] = wanted >= 0 && has_row(n) ? Float(state_address(wanted, n)).at : 0;
    }
}

float decay_at(uint row, uint token) {
    const uint channel = head * args.v.ne[0] + column;
    const uint place = HAS_RATES ? channel : DECAYS_BY_ROW ? head * args.k.ne[0] + row : head;
    const float rate = HAS_RATES ? f32_at(args.rates, uvec4(channel, row, 0, 0)) : 1;
    return exp(f32_at(args.log_decays, uvec4(place, token, 0, 0)) * rate);
}

vec4 sum_over_rows(vec4 own, uint token) {
    shared_sums[token % 2][THREAD] = own;
    barrier();
    vec4 sums = vec4(0);
    for (uint other = THREAD % COLUMNS; other < GROUP_SIZE; other += COLUMNS) sums += shared_sums[token % 2][other];
    return sums;
}

void take_token(uint token, uint key_head) {
    float keys[THREAD_ROWS], imprints[THREAD_ROWS];
    const float head_decay = decay_at(0, token);
    /* q.S, q.k, and then k.S or, with probes, p.S and q.m */
    vec4 sums = vec4(0);
    [[unroll]] for (uint n = 0; n < THREAD_ROWS; n++) {
        const uvec4 i = uvec4(min(first_row + n, args.k.ne[0] - 1), key_head, token, 0);
        const float query = has_row(n) ? f32_at(args.q, i) : 0, before = state[n];
        keys[n] = has_row(n) ? f32_at(args.k, i) : 0;
        imprints[n] = HAS_PROBES && has_row(n) ? f32_at(args.imprints, i) : 0;
        state[n] *= HAS_RATES || DECAYS_BY_ROW ? decay_at(i.x, token) : head_decay;
        sums += vec4(query * (args.reads_first != 0 ? before : state[n]), query * keys[n],
                     HAS_PROBES ? f32_at(args.probes, i) * before : keys[n] * state[n], query * imprints[n]);
    }
    sums = sum_over_rows(sums, token);

    const uvec4 i = uvec4(column, head, token, 0);
    float update = f32_at(args.v, i);
    if (args.strengths.data != 0) update = (update - sums.z) * f32_at(args.strengths, uvec4(head, token, 0, 0));
    const float probed = HAS_PROBES ? sums.z : 0;
    [[unroll]] for (uint n = 0; n < THREAD_ROWS; n++) state[n] += update * keys[n] + probed * imprints[n];
    if (has_column && first_row == 0)
        Float(address_of(args.to, i)).at = args.reads_first != 0 ? sums.x : sums.x + update * sums.y + probed * sums.w;
}

void main() {
    head = group_index();
    if (head >= launch.n_tasks) return;
    column = take_digit(head, ceil_div(args.v.ne[0], COLUMNS)) * COLUMNS + THREAD % COLUMNS;
    has_column = column < args.v.ne[0];
    column = min(column, args.v.ne[0] - 1);
    first_row = THREAD / COLUMNS * THREAD_ROWS;
    const uint key_head = args.interleaved != 0 ? head % args.k.ne[1] : head / (args.v.ne[1] / args.k.ne[1]);

    /* A last round without a token writes the state back. */
    int held = -1;
    for (uint token = 0;; token++) {
        int slot = -1;
        if (token < args.v.ne[2] && check_index(GPU_STATE, int_at(args.slots, token), args.states.ne[1]))
            slot = int_at(args.slots, token);
        if (slot != held) swap_states(held, slot);
        if (slot < 0) return;
        held = slot;
        take_token(token, key_head);
    }
}
