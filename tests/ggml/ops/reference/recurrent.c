/* Ops with a state. Each case starts from states of zeros, with its tokens dealt to two of them. */
#include "case.h"

enum { N_TOKENS = 7, MAX_KEY_SIZE = 16 };
enum { Q, K, V, LOG_DECAYS, STATES, SLOTS, EXTRA, IMPRINTS, PROBES = EXTRA };
enum { INTERLEAVED, HAS_RATES, READS_FIRST };

static double convolved(arrays x, const int64_t *i) {
    double sum = 0;
    for (int64_t token = i[1], tap = x[1]->ne[0] - 1; token >= 0 && tap >= 0; token--) {
        if (x[3]->values[token] == x[3]->values[i[1]])
            sum += get(x[0], i[0], token, 0, 0) * get(x[1], tap--, i[0], 0, 0);
    }
    return sum;
}

DEFINE_OP(state_conv, ggml_state_conv(ctx, x[0], x[1], ggml_scale(ctx, x[2], 0), x[3]), convolved(x, i))

/* A column of the state evolves apart from the others. */
static double scanned(arrays x, const double *p, const int64_t *i) {
    const int64_t size = x[K]->ne[0], n_key_heads = x[K]->ne[1], head = i[1], channel = head * x[V]->ne[0] + i[0];
    const int64_t key_head = p[INTERLEAVED] ? head % n_key_heads : head * n_key_heads / x[V]->ne[1];
    double column[MAX_KEY_SIZE] = {0}, result = 0;
    for (int64_t token = 0; token <= i[2]; token++) {
        if (x[SLOTS]->values[token] != x[SLOTS]->values[i[2]]) continue;
        double update = get(x[V], i[0], head, token, 0), recalled = 0;
        for (int64_t j = 0; j < size; j++) {
            column[j] *= exp(p[HAS_RATES] ? get(x[LOG_DECAYS], channel, token, 0, 0) * get(x[EXTRA], channel, j, 0, 0)
                                          : get(x[LOG_DECAYS], head, token, 0, 0));
            recalled += column[j] * get(x[K], j, key_head, token, 0);
        }
        if (x[EXTRA] && !p[HAS_RATES]) update = (update - recalled) * get(x[EXTRA], head, token, 0, 0);
        for (int64_t j = 0; j < size; j++) column[j] += update * get(x[K], j, key_head, token, 0);
    }
    for (int64_t j = 0; j < size; j++) result += column[j] * get(x[Q], j, key_head, i[2], 0);
    return result;
}

static struct ggml_tensor *scan(struct ggml_context *ctx, struct ggml_tensor **x, const double *p) {
    const struct ggml_state_scan_inputs inputs = {.q = x[Q],
                                                  .k = x[K],
                                                  .v = x[V],
                                                  .log_decays = x[LOG_DECAYS],
                                                  .rates = p[HAS_RATES] ? x[EXTRA] : NULL,
                                                  .strengths = p[HAS_RATES] ? NULL : x[EXTRA],
                                                  .states = ggml_scale(ctx, x[STATES], 0),
                                                  .slots = x[SLOTS]};
    return ggml_state_scan(ctx, inputs, p[INTERLEAVED]);
}

DEFINE_OP(state_scan, scan(ctx, x, p), scanned(x, p, i))

/* RWKV-6 and RWKV-7, from Peng et al. (2024, 2025). */
static double scanned_by_row(arrays x, const double *p, const int64_t *i) {
    const int64_t size = x[K]->ne[0], head = i[1], key_head = head * x[K]->ne[1] / x[V]->ne[1];
    double column[MAX_KEY_SIZE] = {0};
    for (int64_t token = 0; token < i[2] + !p[READS_FIRST]; token++) {
        if (x[SLOTS]->values[token] != x[SLOTS]->values[i[2]]) continue;
        const double recalled = x[PROBES] ? SUM(j, size, column[j] * get(x[PROBES], j, key_head, token, 0)) : 0;
        for (int64_t j = 0; j < size; j++) {
            column[j] = column[j] * exp(get(x[LOG_DECAYS], head * size + j, token, 0, 0)) +
                        get(x[V], i[0], head, token, 0) * get(x[K], j, key_head, token, 0);
            if (x[PROBES]) column[j] += recalled * get(x[IMPRINTS], j, key_head, token, 0);
        }
    }
    return SUM(j, size, column[j] * get(x[Q], j, key_head, i[2], 0));
}

static struct ggml_tensor *scan_by_row(struct ggml_context *ctx, struct ggml_tensor **x, const double *p) {
    const struct ggml_state_scan_inputs inputs = {.q = x[Q],
                                                  .k = x[K],
                                                  .v = x[V],
                                                  .log_decays = x[LOG_DECAYS],
                                                  .states = ggml_scale(ctx, x[STATES], 0),
                                                  .slots = x[SLOTS],
                                                  .probes = x[PROBES],
                                                  .imprints = x[IMPRINTS],
                                                  .decays_by_row = true,
                                                  .reads_first = p[READS_FIRST]};
    return ggml_state_scan(ctx, inputs, false);
}

DEFINE_OP(state_scan_by_row, scan_by_row(ctx, x, p), scanned_by_row(x, p, i))

/* clang-format off */
#define SMALL_KEYS(key_size, key_heads) {F32(key_size, key_heads, N_TOKENS), .low = -0.5, .high = 0.5}
#define TWO_STATES(size) {F32(size, 3), .low = 0, .high = 1}, {I32(N_TOKENS), VALUES(2, 2, 0, 2, 0, 2, 2)}
#define HEADS(key_size, key_heads, size, heads, n_decays) \
    {F32(key_size, key_heads, N_TOKENS)}, {F32(key_size, key_heads, N_TOKENS), WITH_GAPS, .low = -0.5, .high = 0.5}, \
    {F32(size, heads, N_TOKENS)}, {F32(n_decays, N_TOKENS), .low = -1, .high = 0}, TWO_STATES((key_size) * (size) * (heads))

const struct op_case recurrent_cases[] = {
    {OP(state_conv), {{F32(275, N_TOKENS), WITH_GAPS}, {F32(4, 275)}, TWO_STATES(3 * 275)}, NO_GRADIENT},
    {OP(state_conv), {{F32(5, N_TOKENS)}, {F32(2, 5)}, TWO_STATES(5)}, NO_GRADIENT},
    {OP(state_scan), {HEADS(5, 2, 83, 4, 4)}, {83, 4, N_TOKENS}, NO_GRADIENT},
    {OP(state_scan), {HEADS(6, 2, 83, 4, 4), {F32(4, N_TOKENS), .low = 0, .high = 1}}, {83, 4, N_TOKENS},
     {[INTERLEAVED] = 1}, NO_GRADIENT},
    {OP(state_scan), {HEADS(3, 1, 70, 2, 140), {F32(140, 3), .low = 0, .high = 3}}, {70, 2, N_TOKENS},
     {[HAS_RATES] = 1}, NO_GRADIENT},
    {OP(state_scan_by_row), {HEADS(5, 2, 83, 4, 20)}, {83, 4, N_TOKENS}, {[READS_FIRST] = 1}, NO_GRADIENT},
    {OP(state_scan_by_row), {HEADS(6, 3, 70, 3, 18), SMALL_KEYS(6, 3), SMALL_KEYS(6, 3)}, {70, 3, N_TOKENS}, NO_GRADIENT},
    {0},
};
