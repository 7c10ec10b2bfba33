/* Softmax and attention under a mask, and the windows and relative positions of vision transformers. */
#include "case.h"

/* p holds the scale, the largest ALiBi bias and the soft cap. */
static double score(double product, const struct array *mask, const double *p, int64_t n_heads, const int64_t *i) {
    const double power = exp2(floor(log2((double)n_heads))), head = (double)i[2];
    const double slope =
        head < power ? pow(exp2(-p[1] / power), head + 1) : pow(exp2(-p[1] / 2 / power), 2 * (head - power) + 1);
    return (p[2] ? p[2] * tanh(product * p[0] / p[2]) : product * p[0]) + (mask ? slope * at(mask, i) : 0);
}

static double sink_weight(const struct array *sinks, int64_t head) { return sinks ? exp(sinks->values[head]) : 0; }

static double masked_weight(arrays x, const double *p, const int64_t *i, int64_t key) {
    return exp(score(in_row(x[0], i, key), x[1], p, x[0]->ne[2], (int64_t[]){key, i[1], i[2], i[3]}));
}

static struct ggml_tensor *masked_soft_max(struct ggml_context *ctx, struct ggml_tensor **x, const double *p) {
    struct ggml_tensor *result = ggml_soft_max_ext(ctx, x[0], x[1], p[0], p[1]);
    ggml_soft_max_add_sinks(result, x[2]);
    return result;
}

DEFINE_OP(soft_max_ext, masked_soft_max(ctx, x, p),
          masked_weight(x, p, i, i[0]) / (SUM(key, x[0]->ne[0], masked_weight(x, p, i, key)) + sink_weight(x[2], i[2])))

static double attended(arrays x, const double *p, const int64_t *i) {
    const struct array *q = x[0], *k = x[1], *v = x[2];
    const int64_t head = i[1], shared = head * k->ne[2] / q->ne[2];
    double sum = 0, weights = sink_weight(x[4], head);
    for (int64_t key = 0; key < k->ne[1]; key++) {
        const double product = SUM(d, q->ne[0], get(q, d, i[2], head, i[3]) * get(k, d, key, shared, i[3]));
        const double weight = exp(score(product, x[3], p, q->ne[2], (int64_t[]){key, i[2], head, i[3]}));
        sum += weight * get(v, i[0], key, shared, i[3]);
        weights += weight;
    }
    return sum / weights;
}

static struct ggml_tensor *attention(struct ggml_context *ctx, struct ggml_tensor **x, const double *p) {
    struct ggml_tensor *result = ggml_flash_attn_ext(ctx, x[0], x[1], x[2], x[3], p[0], p[1], p[2]);
    ggml_flash_attn_ext_add_sinks(result, x[4]);
    return result;
}

DEFINE_OP(flash_attn, attention(ctx, x, p), attended(x, p, i))

/* Windows of 3, two across. */
DEFINE_OP(win_part, ggml_win_part(ctx, x[0], 3), get(x[0], i[0], i[3] % 2 * 3 + i[1], i[3] / 2 * 3 + i[2], 0))
DEFINE_OP(win_unpart, ggml_win_unpart(ctx, x[0], 5, 7, 3), get(x[0], i[0], i[1] % 3, i[2] % 3, i[2] / 3 * 2 + i[1] / 3))
DEFINE_OP(get_rel_pos, ggml_get_rel_pos(ctx, x[0], 3, 3), get(x[0], i[0], i[2] - i[1] + 2, 0, 0))
DEFINE_OP(add_rel_pos, ggml_add_rel_pos(ctx, x[0], x[1], x[2]),
          at(x[0], i) + get(x[1], i[0] % 3, i[1] % 2, i[1] / 2, i[2]) + get(x[2], i[0] / 3, i[1] % 2, i[1] / 2, i[2]))

/* clang-format off */
const struct op_case masked_cases[] = {
    {OP(soft_max_ext), {{F32(19, 3)}}, .p = {0.5}},
    {OP(soft_max_ext), {{F32(19, 3, 6, 2)}, {F16(19, 4), .filling = MASK}}, .p = {0.5, 8}},
    {OP(soft_max_ext), {{F32(19, 3, 4)}, {F32(19, 3, 2), .filling = MASK, .constant = true},
                        {F32(4), .constant = true}}, .p = {2}},
    {OP(flash_attn), {{F32(8, 2, 2)}, {F32(8, 5, 2)}, {F32(64, 5, 2)}}, {64, 2, 2}, {0.3}, NO_GRADIENT},
    {OP(flash_attn), {{F32(4, 100), WITH_GAPS}, {F32(4, 3), WITH_GAPS}, {F32(2, 3)}}, {2, 1, 100}, {0.5}, NO_GRADIENT},
    {OP(flash_attn), {{F32(4)}, {F16(4, 300)}, {F16(70, 300)}}, {70}, {0.5}, NO_GRADIENT},
    {OP(flash_attn), {{F32(8, 3, 6, 2)}, {F16(8, 9, 2, 2)}, {F16(5, 9, 2, 2)}, {F16(9, 4), .filling = MASK}, {F32(6)}},
     {5, 6, 3, 2}, {0.4, 8, 3}, NO_GRADIENT},
    {OP(flash_attn), {{F32(32, 2), .filling = LOSSLESS}, {OF(GGML_TYPE_Q8_0, 32, 7)}, {OF(GGML_TYPE_Q4_0, 32, 7)}},
     {32, 1, 2}, {0.05}, NO_GRADIENT},
    {OP(win_part), {{F32(2, 5, 7)}}, {2, 3, 3, 6}},
    {OP(win_unpart), {{F32(2, 3, 3, 6)}}, {2, 5, 7}},
    {OP(get_rel_pos), {{F16(4, 5)}}, {4, 3, 3}},
    {OP(add_rel_pos), {{F32(9, 4, 2)}, {F32(3, 2, 2, 2)}, {F32(3, 2, 2, 2)}}},
    {0},
};
