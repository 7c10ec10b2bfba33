/* Attention, and the ops that feed it. */
#include "case.h"

/* ALiBi, from Press et al. (2021), with their rule for a number of heads that is no power of two. */
static double alibi_slope(double max_bias, int64_t head, int64_t n_heads) {
    const double power = exp2(floor(log2((double)n_heads))), h = (double)head;
    return h < power ? exp2(-max_bias * (h + 1) / power) : exp2(-max_bias * (2 * (h - power) + 1) / (2 * power));
}

static double capped(double score, double cap) { return cap ? cap * tanh(score / cap) : score; }

enum { Q, KEYS, VALUE_ROWS, KEY_POOL, VALUE_POOL, SLOTS, TABLES, SINKS, POSITION_BIASES = SINKS };
enum { SCALE, SOFTCAP, MAX_BIAS, WINDOW, CHUNK, HAS_POSITION_BIASES };
enum { N_PAGES = 6, N_SLOTS = N_PAGES * GGML_PAGE_SLOTS, N_QUERIES = 5, TABLE_WIDTH = 5, QUERIES_AT = 2 * TABLE_WIDTH };

/* Two sequences' pages, of which they share one, and then five queries. */
#define PAGE_TABLES                                                                                                    \
    I32(QUERIES_AT + 3 * N_QUERIES),                                                                                   \
        VALUES(4, 0, 5, 2, 1, 4, 3, 0, 0, 0, /**/ 0, 299, 298, 0, 300, 299, 0, 1, 0, 1, 70, 69, 1, 0, 0)

/* Row r of the keys and values goes to slot SLOTS[r]. The same list serves as the slots' positions. */
static struct ggml_tensor *attend_to_pages(struct ggml_context *ctx, struct ggml_tensor **x, const double *p) {
    const size_t size = sizeof(int32_t);
    const struct ggml_paged_attn_inputs inputs = {
        .q = x[Q],
        .keys = ggml_paged_store(ctx, x[KEY_POOL], x[KEYS], x[SLOTS], GGML_POOL_KEYS),
        .values = ggml_paged_store(ctx, x[VALUE_POOL], x[VALUE_ROWS], x[SLOTS], GGML_POOL_VALUES),
        .page_table = ggml_view_2d(ctx, x[TABLES], TABLE_WIDTH, 2, TABLE_WIDTH * size, 0),
        .queries = ggml_view_2d(ctx, x[TABLES], 3, N_QUERIES, 3 * size, QUERIES_AT * size),
        .slot_positions = x[SLOTS],
        .sinks = p[HAS_POSITION_BIASES] ? NULL : x[SINKS],
        .position_biases = p[HAS_POSITION_BIASES] ? x[POSITION_BIASES] : NULL,
    };
    const struct ggml_paged_attn_params params = {
        .scale = p[SCALE], .softcap = p[SOFTCAP], .max_bias = p[MAX_BIAS], .window = p[WINDOW], .chunk = p[CHUNK]};
    return ggml_paged_attn(ctx, inputs, params);
}

static double position_bias(const struct array *biases, int64_t head, double offset) {
    const double last = (double)biases->ne[0] - 1;
    return get(biases, (int64_t)fmin(fmax(last / 2 + offset, 0), last), head, 0, 0);
}

static double paged_attention(arrays x, const double *p, const int64_t *i) {
    const double *query = x[TABLES]->values + QUERIES_AT + 3 * i[2];
    const double *pages = x[TABLES]->values + (int)query[0] * TABLE_WIDTH;
    const int64_t n_heads = x[Q]->ne[1], kv_head = i[1] * x[KEYS]->ne[1] / n_heads;
    int row_in_slot[N_SLOTS];
    for (int row = 0; row < N_SLOTS; row++) row_in_slot[(int)x[SLOTS]->values[row]] = row;

    double total = x[SINKS] && !p[HAS_POSITION_BIASES] ? exp(x[SINKS]->values[i[1]]) : 0, sum = 0;
    for (int n = 0; n < query[1]; n++) {
        const int slot = (int)pages[n / GGML_PAGE_SLOTS] * GGML_PAGE_SLOTS + n % GGML_PAGE_SLOTS;
        const double position = x[SLOTS]->values[slot], distance = fabs(query[2] - position);
        if (p[WINDOW] && distance >= p[WINDOW]) continue;
        if (p[CHUNK] && floor(position / p[CHUNK]) != floor(query[2] / p[CHUNK])) continue;
        double score = 0;
        for (int64_t k = 0; k < x[Q]->ne[0]; k++)
            score += in_row(x[Q], i, k) * get(x[KEYS], k, kv_head, row_in_slot[slot], 0);
        double bias = p[MAX_BIAS] ? -alibi_slope(p[MAX_BIAS], i[1], n_heads) * distance : 0;
        if (p[HAS_POSITION_BIASES]) bias += position_bias(x[POSITION_BIASES], i[1], position - query[2]);
        const double weight = exp(capped(p[SCALE] * score, p[SOFTCAP]) + bias);
        total += weight;
        sum += weight * get(x[VALUE_ROWS], i[0], kv_head, row_in_slot[slot], 0);
    }
    return total ? sum / total : 0;
}

DEFINE_OP(paged_attn, attend_to_pages(ctx, x, p), paged_attention(x, p, i))

DEFINE_OP(paged_round_trip, ggml_paged_load(ctx, ggml_paged_store(ctx, x[1], x[0], x[2], p[0]), x[2], p[0]),
          at(x[0], i))

enum { N_DIMS, MODE, BASE, FREQ_SCALE, EXT_FACTOR, ATTN_FACTOR };
enum { ORIGINAL_CONTEXT = 512, BETA_FAST = 32, BETA_SLOW = 1 };

/* YaRN, from Peng et al. (2023): how much of the plain angle a pair keeps. */
static double yarn_mix(const double *p, double pair) {
    const double pairs_per_log = p[N_DIMS] / (2 * log(p[BASE]));
    const double low = fmax(floor(pairs_per_log * log(ORIGINAL_CONTEXT / (2 * M_PI * BETA_FAST))), 0);
    const double high = ceil(pairs_per_log * log(ORIGINAL_CONTEXT / (2 * M_PI * BETA_SLOW)));
    return p[EXT_FACTOR] * (1 - fmin(fmax((pair - low) / (high - low), 0), 1));
}

static double rotated(arrays x, const double *p, const int64_t *i) {
    const int64_t half = (int64_t)p[N_DIMS] / 2;
    if (i[0] >= 2 * half) return at(x[0], i);
    const bool in_halves = p[MODE] == GGML_ROPE_TYPE_NEOX, is_second = in_halves ? i[0] >= half : i[0] % 2;
    const int64_t pair = in_halves ? i[0] % half : i[0] / 2, gap = in_halves ? half : 1;
    const double mix = yarn_mix(p, (double)pair);
    const double angle = x[1]->values[i[2]] * pow(p[BASE], -(double)pair / (double)half) /
                         (x[2] ? x[2]->values[pair] : 1) * (p[FREQ_SCALE] * (1 - mix) + mix);
    const double partner = is_second ? in_row(x[0], i, i[0] - gap) : -in_row(x[0], i, i[0] + gap);
    return p[ATTN_FACTOR] * (p[EXT_FACTOR] ? 1 + 0.1 * log(1 / p[FREQ_SCALE]) : 1) *
           (at(x[0], i) * cos(angle) + partner * sin(angle));
}

#define ROPE_ARGUMENTS                                                                                                 \
    p[N_DIMS], p[MODE], ORIGINAL_CONTEXT, p[BASE], p[FREQ_SCALE], p[EXT_FACTOR], p[ATTN_FACTOR], BETA_FAST, BETA_SLOW

DEFINE_OP(rope, ggml_rope(ctx, x[0], x[1], p[N_DIMS], p[MODE]), rotated(x, p, i))
DEFINE_OP(rope_ext, ggml_rope_ext(ctx, x[0], x[1], x[2], ROPE_ARGUMENTS), rotated(x, p, i))
DEFINE_OP(rope_inplace, ggml_rope_ext_inplace(ctx, x[0], x[1], x[2], ROPE_ARGUMENTS), rotated(x, p, i))

/* `axes` has a digit for each pair, and `steps` the power of the base that is its frequency. */
static const struct {
    int mode, n_dims, sections[GGML_MROPE_SECTIONS];
    const char *axes, *steps;
} multi[] = {
    {GGML_ROPE_TYPE_MROPE, 16, {3, 2, 0, 1}, "00011300", "01234567"},
    {GGML_ROPE_TYPE_IMROPE, 16, {4, 2, 1, 1}, "01201303", "01234567"},
    {GGML_ROPE_TYPE_VISION, 8, {4, 4, 0, 0}, "00001111", "01230123"},
};

static double rotated_on_axes(arrays x, int row, const int64_t *i) {
    if (i[0] >= 16) return at(x[0], i);
    const int axis = multi[row].axes[i[0] % 8] - '0', step = multi[row].steps[i[0] % 8] - '0';
    const double angle = x[1]->values[axis * x[0]->ne[2] + i[2]] * pow(100, -2.0 * step / multi[row].n_dims);
    return at(x[0], i) * cos(angle) + (i[0] < 8 ? -1 : 1) * in_row(x[0], i, i[0] ^ 8) * sin(angle);
}

DEFINE_OP(rope_multi,
          ggml_rope_multi(ctx, x[0], x[1], NULL, multi[(int)p[0]].n_dims, (int *)multi[(int)p[0]].sections,
                          multi[(int)p[0]].mode, 0, 100, 1, 0, 1, 0, 0),
          rotated_on_axes(x, p[0], i))

/* clang-format off */
#define PAGES(heads, kv_heads, key_type, key_size, value_type, value_size)                                             \
    {F32(key_size, heads, N_QUERIES), .filling = LOSSLESS},                                                            \
    {OF(key_type, key_size, kv_heads, N_SLOTS)}, {OF(value_type, value_size, kv_heads, N_SLOTS)},                      \
    {OF(key_type, key_size, GGML_PAGE_SLOTS, kv_heads, N_PAGES)},                                                      \
    {OF(value_type, value_size, GGML_PAGE_SLOTS, kv_heads, N_PAGES)},                                                  \
    {I32(N_SLOTS), .filling = SHUFFLED}, {PAGE_TABLES}
#define POOL(type, size) {OF(type, size, GGML_PAGE_SLOTS, 2, 2)}, {I32(70), .filling = SHUFFLED}

const struct op_case attention_cases[] = {
    {OP(paged_attn), {PAGES(4, 2, GGML_TYPE_F32, 12, GGML_TYPE_F32, 7)}, {7, 4, N_QUERIES}, {0.3}, NO_GRADIENT},
    {OP(paged_attn), {PAGES(2, 1, GGML_TYPE_F16, 8, GGML_TYPE_F16, 64)}, {64, 2, N_QUERIES}, {0.3}, NO_GRADIENT},
    {OP(paged_attn), {PAGES(1, 1, GGML_TYPE_F32, 4, GGML_TYPE_F16, 80)}, {80, 1, N_QUERIES}, {0.3}, NO_GRADIENT},
    {OP(paged_attn), {PAGES(2, 2, GGML_TYPE_F16, 288, GGML_TYPE_F32, 2)}, {2, 2, N_QUERIES}, {0.1}, NO_GRADIENT},
    {OP(paged_attn), {PAGES(2, 1, GGML_TYPE_Q8_0, 64, GGML_TYPE_Q4_0, 32)}, {32, 2, N_QUERIES}, {0.2}, NO_GRADIENT},
    {OP(paged_attn), {PAGES(2, 2, GGML_TYPE_Q4_0, 32, GGML_TYPE_Q8_0, 32)}, {32, 2, N_QUERIES}, {0.2}, NO_GRADIENT},
    {OP(paged_attn), {PAGES(6, 2, GGML_TYPE_F16, 8, GGML_TYPE_F16, 4), {F32(6)}}, {4, 6, N_QUERIES},
     {[SCALE] = 0.5, [SOFTCAP] = 2}, NO_GRADIENT},
    /* Distances reach 300, and a score is rounded as a float after its bias. */
    {OP(paged_attn), {PAGES(6, 3, GGML_TYPE_F16, 8, GGML_TYPE_F16, 4)}, {4, 6, N_QUERIES},
     {[SCALE] = 0.5, [MAX_BIAS] = 8}, .tolerance = 2e-5, NO_GRADIENT},
    {OP(paged_attn), {PAGES(2, 1, GGML_TYPE_F16, 8, GGML_TYPE_F16, 4)}, {4, 2, N_QUERIES},
     {[SCALE] = 0.5, [WINDOW] = 40}, NO_GRADIENT},
    {OP(paged_attn), {PAGES(2, 1, GGML_TYPE_F16, 8, GGML_TYPE_F16, 4)}, {4, 2, N_QUERIES},
     {[SCALE] = 0.5, [CHUNK] = 48}, NO_GRADIENT},
    {OP(paged_attn), {PAGES(4, 2, GGML_TYPE_F16, 8, GGML_TYPE_F16, 4), {F32(121, 4)}}, {4, 4, N_QUERIES},
     {[SCALE] = 1, [HAS_POSITION_BIASES] = 1}, NO_GRADIENT},

    {OP(paged_round_trip), {{F32(9, 2, 70)}, POOL(GGML_TYPE_F32, 9)}, .p = {GGML_POOL_KEYS}, NO_GRADIENT},
    {OP(paged_round_trip), {{F32(9, 2, 70)}, POOL(GGML_TYPE_F16, 9)}, .p = {GGML_POOL_KEYS}, NO_GRADIENT},
    {OP(paged_round_trip), {{F32(20, 2, 70), WITH_GAPS}, POOL(GGML_TYPE_F16, 20)}, .p = {GGML_POOL_VALUES},
     NO_GRADIENT},
    {OP(paged_round_trip), {{F32(64, 2, 70), .filling = LOSSLESS}, POOL(GGML_TYPE_Q8_0, 64)}, .p = {GGML_POOL_KEYS},
     NO_GRADIENT},
    /* Four bits leave steps of 1/4 here. */
    {OP(paged_round_trip), {{F32(32, 2, 70)}, POOL(GGML_TYPE_Q4_0, 32)}, .p = {GGML_POOL_VALUES}, .tolerance = 0.12,
     NO_GRADIENT},
    {OP(paged_round_trip), {{OF(GGML_TYPE_Q4_0, 64, 2, 70)}, POOL(GGML_TYPE_Q4_0, 64)}, .p = {GGML_POOL_KEYS}},

    {OP(rope), {{F32(22, 3, 5, 2)}, {I32(5), .high = 20}}, .p = {22, GGML_ROPE_TYPE_NORMAL, 10000, 1, 0, 1}},
    {OP(rope), {{F32(24, 3, 5), WITH_GAPS}, {I32(5), .high = 20}}, .p = {16, GGML_ROPE_TYPE_NEOX, 10000, 1, 0, 1}},
    {OP(rope_ext), {{F32(32, 2, 4)}, {I32(4), .low = -20, .high = 20},
                    {F32(16), .low = 1, .high = 8, .constant = true}},
     .p = {32, GGML_ROPE_TYPE_NEOX, 500000, 0.5, 0, 1.5}},
    /* An angle is a float, so its error grows with the position. */
    {OP(rope_ext), {{F32(64, 2, 4)}, {I32(4), .high = 4000}}, .p = {64, GGML_ROPE_TYPE_NORMAL, 10000, 0.25, 1, 1},
     .tolerance = 5e-4},
    {OP(rope_multi), {{F32(18, 2, 3)}, {I32(12), .high = 20}}, .p = {0}},
    {OP(rope_multi), {{F32(16, 2, 3)}, {I32(12), .high = 20}}, .p = {1}},
    {OP(rope_multi), {{F32(16, 2, 3)}, {I32(12), .high = 20}}, .p = {2}},
    {OP(rope_inplace), {{F32(12, 2, 3)}, {I32(3), .high = 20}}, .p = {8, GGML_ROPE_TYPE_NEOX, 100, 1, 0, 1},
     NO_GRADIENT},
    {0},
};
