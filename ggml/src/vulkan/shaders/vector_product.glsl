/* A product with few tokens, which memory bounds. A group takes four rows of weights, or two and their gates' two, and
 * its threads run along them side by side. The including shader defines add_rows. */
#include "inputs.glsl"
#include "result.glsl"
#include "weights.glsl"

OPTION(0) int TYPE = 0;
OPTION(1) bool IS_ALIGNED = false;
OPTION(2) uint TOKENS = 1;
OPTION(3) int GATE = -1;

const uint ROWS = GATE < 0 ? VULKAN_VECTOR_ROWS : VULKAN_VECTOR_ROWS / 2;

shared vec4 subgroup_sums[TOKENS][GROUP_SIZE];

/* A component for each row. */
vec4 sums[TOKENS];

/* Adds this thread's share of the products. `tokens` are rows of the result. */
void add_rows(uint64_t rows[4], uvec4 tokens[TOKENS]);

bool find_matrix(uvec4 i, out uint64_t offset) {
    uvec2 matrix = i.zw / (uvec2(args.inputs.ne[2], args.inputs.ne[3]) / uvec2(args.weights.ne[2], args.weights.ne[3]));
    if (args.ids.data != 0) {
        const int expert = int_at(address_of(args.ids, uvec4(i.yz, 0, 0)), 0);
        if (!check_index(GPU_EXPERT, expert, args.weights.ne[2])) return false;
        matrix = uvec2(expert, 0);
    }
    offset = row_address(args.weights, uvec4(0, 0, matrix)) - args.weights.data;
    return true;
}

void main() {
    uint task = group_index();
    if (task >= launch.n_tasks) return;
    const uint n_rows = args.result.to.ne[0], n_tokens = args.result.to.ne[1];
    uvec4 first;
    first.y = take_digit(task, ceil_div(n_tokens, TOKENS)) * TOKENS;
    first.x = take_digit(task, ceil_div(n_rows, ROWS)) * ROWS;
    first.z = take_digit(task, args.result.to.ne[2]);
    first.w = task;
    uint64_t matrix, rows[4];
    if (!find_matrix(first, matrix)) return;

    [[unroll]] for (uint n = 0; n < 4; n++) {
        const uint64_t row = min(first.x + n % ROWS, n_rows - 1);
        rows[n] = (n < ROWS ? args.weights.data : args.gate_weights) + matrix + row * args.weights.nb[1];
    }
    uvec4 tokens[TOKENS];
    [[unroll]] for (uint token = 0; token < TOKENS; token++) {
        tokens[token] = uvec4(0, min(first.y + token, n_tokens - 1), first.zw);
        sums[token] = vec4(0);
    }
    add_rows(rows, tokens);

    [[unroll]] for (uint token = 0; token < TOKENS; token++) {
        const vec4 sum = subgroupAdd(sums[token]);
        if (subgroupElect()) subgroup_sums[token][gl_SubgroupID] = sum;
    }
    barrier();
    const uint row = THREAD % ROWS, token = THREAD / ROWS;
    if (token >= TOKENS || first.x + row >= n_rows || first.y + token >= n_tokens) return;
    vec4 sum = vec4(0);
    for (uint n = 0; n < gl_NumSubgroups; n++) sum += subgroup_sums[token][n];
    finish(first + uvec4(row, token, 0, 0), GATE < 0 ? sum[row] : sum[row] * unary(GATE, sum[row + ROWS]));
}
