/* Recurrences that return their states, and triangular systems. */
#include "case.h"

enum { MAX_SIZE = 72, N = 3, SEQUENCES = 2 };

/* A value of the result belongs to one column of a state: it is what a token yields, or a row after that token. */
struct place {
    int64_t row, column, head, token, sequence;
    bool in_state;
};

static struct place place_of(int64_t index, int64_t n_rows, int64_t size, int64_t n_heads, int64_t n_snapshots,
                             bool keys_are_inner) {
    const int64_t n_results = size * n_heads * N * SEQUENCES;
    if (index < n_results) {
        const struct index at = index_in((int64_t[]){size, n_heads, N, SEQUENCES}, index);
        return (struct place){0, at.i[0], at.i[1], at.i[2], at.i[3], false};
    }
    const struct index at = index_in((int64_t[]){n_rows * size, n_heads, SEQUENCES, n_snapshots}, index - n_results);
    const int64_t row = keys_are_inner ? at.i[0] % n_rows : at.i[0] / size;
    const int64_t column = keys_are_inner ? at.i[0] / n_rows : at.i[0] % size;
    return (struct place){row, column, at.i[1], N - n_snapshots + at.i[3], at.i[2], true};
}

/* Gu and Dao (2023), Dao and Gu (2024) */
static double state_space(arrays x, const int64_t *i) {
    enum { S, X, DT, A, B, C, IDS };
    const int64_t depth = x[S]->ne[0];
    const struct place at = place_of(i[0], depth, x[X]->ne[0], x[X]->ne[1], 1, true);
    const int64_t group = at.head * x[B]->ne[1] / x[X]->ne[1];
    double result = 0;
    for (int64_t j = 0; j < depth; j++) {
        double value = get(x[S], j, at.column, at.head, x[IDS]->values[at.sequence]);
        for (int64_t t = 0; t <= at.token; t++) {
            const double step = log1p(exp(get(x[DT], at.head, t, at.sequence, 0)));
            value = value * exp(step * get(x[A], j % x[A]->ne[0], at.head, 0, 0)) +
                    step * get(x[X], at.column, at.head, t, at.sequence) * get(x[B], j, group, t, at.sequence);
        }
        result += value * (at.in_state ? j == at.row : get(x[C], j, group, at.token, at.sequence));
    }
    return result;
}

/* Which operand plays each part; -1 for none. */
struct parts {
    int q, k, v, decays, state, bonuses, probes, imprints;
};

/* Yang et al. (2023), Peng et al. (2024, 2025) */
static double linear_attention(arrays x, const int64_t *i, struct parts parts, double scale) {
    const int64_t size = x[0]->ne[0], n_heads = x[0]->ne[1];
    const bool has_probes = parts.probes >= 0, has_bonuses = parts.bonuses >= 0;
    const struct place at = place_of(i[1] * size * n_heads + i[0], size, size, n_heads, 1, has_probes);
    double column[MAX_SIZE], result = 0;
    for (int64_t j = 0; j < size; j++) {
        const int64_t within = has_probes ? at.column * size + j : j * size + at.column;
        column[j] = get(x[parts.state], at.head * size * size + within, at.sequence, 0, 0);
    }
    for (int64_t t = at.sequence * N; t <= at.sequence * N + at.token; t++) {
        const double recalled = has_probes ? SUM(j, size, column[j] * get(x[parts.probes], j, at.head, t, 0)) : 0;
        result = 0;
        for (int64_t j = 0; j < size; j++) {
            const double fresh = get(x[parts.k], j, at.head, t, 0) * get(x[parts.v], at.column, at.head, t, 0);
            const double early = has_bonuses ? column[j] + fresh * get(x[parts.bonuses], j, at.head, 0, 0) : 0;
            column[j] = column[j] * get(x[parts.decays], j, at.head, t, 0) + fresh;
            if (has_probes) column[j] += recalled * get(x[parts.imprints], j, at.head, t, 0);
            result += (has_bonuses ? early : column[j]) * get(x[parts.q], j, at.head, t, 0);
        }
    }
    return at.in_state ? column[at.row] : result * scale;
}

/* Yang, Kautz and Hatamizadeh (2024) */
static double delta_net(arrays x, const int64_t *i) {
    enum { Q, K, V, G, BETA, STATE };
    const int64_t size = x[V]->ne[0], n_heads = x[V]->ne[1];
    const struct place at = place_of(i[1] * size * n_heads + i[0], size, size, n_heads, x[STATE]->ne[1], true);
    const int64_t key_head = at.head % x[K]->ne[1], key_sequence = at.sequence * x[K]->ne[3] / SEQUENCES;
    if (at.token < 0) return 0;
    double column[MAX_SIZE] = {0};
    for (int64_t j = 0; j < size; j++)
        column[j] = get(x[STATE], (at.head * size + at.column) * size + j, 0, at.sequence, 0);
    for (int64_t t = 0; t <= at.token; t++) {
        for (int64_t j = 0; j < size; j++) column[j] *= exp(get(x[G], j % x[G]->ne[0], at.head, t, at.sequence));
        const double miss = get(x[V], at.column, at.head, t, at.sequence) -
                            SUM(j, size, column[j] * get(x[K], j, key_head, t, key_sequence));
        for (int64_t j = 0; j < size; j++)
            column[j] += get(x[BETA], 0, at.head, t, at.sequence) * miss * get(x[K], j, key_head, t, key_sequence);
    }
    if (at.in_state) return column[at.row];
    return SUM(j, size, column[j] * get(x[Q], j, key_head, at.token, key_sequence)) / sqrt((double)size);
}

enum { LEFT, LOWER, UNIT };

static double triangle(const struct array *a, const double *p, const int64_t *i, int64_t row, int64_t column) {
    if (row == column && p[UNIT]) return 1;
    return (p[LOWER] ? column <= row : column >= row) ? get(a, column, row, i[2], i[3]) : 0;
}

/* Jacobi's iteration is exact after as many rounds as there are unknowns. */
static double solved(arrays x, const double *p, const int64_t *i) {
    const int64_t n = x[0]->ne[0];
    double unknowns[MAX_SIZE] = {0};
    for (int64_t round = 0; round < n * n; round++) {
        const int64_t j = round % n;
        const double given = p[LEFT] ? get(x[1], i[0], j, i[2], i[3]) : get(x[1], j, i[1], i[2], i[3]);
        const double made = SUM(k, n, unknowns[k] * triangle(x[0], p, i, p[LEFT] ? j : k, p[LEFT] ? k : j));
        unknowns[j] += (given - made) / triangle(x[0], p, i, j, j);
    }
    return unknowns[i[p[LEFT] ? 1 : 0]];
}

DEFINE_OP(ssm_scan, ggml_ssm_scan(ctx, x[0], x[1], x[2], x[3], x[4], x[5], x[6]), state_space(x, i))
DEFINE_OP(rwkv_wkv6, ggml_rwkv_wkv6(ctx, x[0], x[1], x[2], x[3], x[4], x[5]),
          linear_attention(x, i, (struct parts){2, 0, 1, 4, 5, 3, -1, -1}, 1))
DEFINE_OP(gated_linear_attn, ggml_gated_linear_attn(ctx, x[0], x[1], x[2], x[3], x[4], 0.25F),
          linear_attention(x, i, (struct parts){2, 0, 1, 3, 4, -1, -1, -1}, 0.25))
DEFINE_OP(rwkv_wkv7, ggml_rwkv_wkv7(ctx, x[0], x[1], x[2], x[3], x[4], x[5], x[6]),
          linear_attention(x, i, (struct parts){0, 2, 3, 1, 6, -1, 4, 5}, 1))
DEFINE_OP(gated_delta_net, ggml_gated_delta_net(ctx, x[0], x[1], x[2], x[3], x[4], x[5]), delta_net(x, i))
DEFINE_OP(solve_tri, ggml_solve_tri(ctx, x[0], x[1], p[LEFT], p[LOWER], p[UNIT]), solved(x, p, i))

/* clang-format off */
#define STATE_SPACE(size, heads, groups, rates) \
    {{F32(5, size, heads, 3)}, {F32(size, heads, N, SEQUENCES), WITH_GAPS}, {F32(heads, N, SEQUENCES), WITH_GAPS}, \
     {F32(rates, heads), .low = -2, .high = 0}, {F32(5, groups, N, SEQUENCES), WITH_GAPS}, \
     {F32(5, groups, N, SEQUENCES)}, {I32(SEQUENCES), VALUES(2, 0)}}, {(size) * (heads) * SEQUENCES * (N + 5)}, NO_GRADIENT
#define TOKENS(...) {F32(67, 2, N * SEQUENCES), __VA_ARGS__}
#define SMALL .low = -0.2, .high = 0.2
#define SHARE .low = 0, .high = 1
#define STATES {F32(67 * 67 * 2, SEQUENCES)}
#define LINEAR_SHAPE {67 * 2, (N + 67) * SEQUENCES}, NO_GRADIENT
#define DELTA_NET(size, heads, key_heads, key_sequences, gates, snapshots) \
    {{F32(size, key_heads, N, key_sequences)}, {F32(size, key_heads, N, key_sequences), WITH_GAPS, SMALL}, \
     {F32(size, heads, N, SEQUENCES), WITH_GAPS}, {F32(gates, heads, N, SEQUENCES), .low = -1, .high = 0}, \
     {F32(1, heads, N, SEQUENCES), SHARE}, {F32((size) * (size) * (heads), snapshots, SEQUENCES)}}, \
    {(size) * (heads), (N + (snapshots) * (size)) * SEQUENCES}, NO_GRADIENT
#define TRIANGLES {F32(5, 5, 2, 2), WITH_GAPS, .low = 0.5, .high = 1}

const struct op_case scan_cases[] = {
    {OP(ssm_scan), STATE_SPACE(1, 70, 1, 5)},
    {OP(ssm_scan), STATE_SPACE(35, 4, 2, 1)},
    {OP(rwkv_wkv6), {TOKENS(WITH_GAPS), TOKENS(DENSE), TOKENS(SMALL), {F32(67, 2)}, TOKENS(SHARE), STATES}, LINEAR_SHAPE},
    {OP(gated_linear_attn), {TOKENS(DENSE), TOKENS(WITH_GAPS), TOKENS(SMALL), TOKENS(SHARE), STATES}, LINEAR_SHAPE},
    {OP(rwkv_wkv7), {TOKENS(SMALL), TOKENS(SHARE), TOKENS(WITH_GAPS), TOKENS(DENSE), TOKENS(SMALL), TOKENS(SMALL), STATES},
     LINEAR_SHAPE},
    {OP(gated_delta_net), DELTA_NET(67, 2, 2, 2, 1, 1)},
    {OP(gated_delta_net), DELTA_NET(67, 1, 1, 1, 67, 2)},
    {OP(gated_delta_net), DELTA_NET(5, 4, 2, 2, 1, 5)},
    {OP(solve_tri), {TRIANGLES, {F32(260, 5, 2, 2), WITH_GAPS}}, {260, 5, 2, 2}, {1, 1, 0}, NO_GRADIENT},
    {OP(solve_tri), {TRIANGLES, {F32(3, 5, 2, 2)}}, {3, 5, 2, 2}, {1, 0, 1}, NO_GRADIENT},
    {OP(solve_tri), {TRIANGLES, {F32(5, 3, 2, 2)}}, {5, 3, 2, 2}, {0, 1, 0}, NO_GRADIENT},
    {0},
};
