/* Lowers the ops of sequence models: products, rotary positions, attention and recurrences. */
#include <math.h>

#include "gpu/table.h"

struct gpu_product_args gpu_product_args_of(const struct gpu_chain *chain) {
    struct ggml_tensor *const *src = chain->node->src;
    return (struct gpu_product_args){gpu_view_of(src[0]), gpu_view_of(src[1]), gpu_view_of(src[2]),
                                     .result = chain->result};
}

static float frequency_of(const struct rope_params *params, int pair) {
    const double ramp = ((double)pair - params->yarn_low) / (params->yarn_high - params->yarn_low);
    const double mix = params->ext_factor == 0 ? 0 : params->ext_factor * (1 - fmin(fmax(ramp, 0), 1));
    return (float)(pow(params->freq_base, -2.0 * pair / params->n_dims) * (params->freq_scale * (1 - mix) + mix));
}

void gpu_lower_rope(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    const struct rope_params params = rope_params_of(node);
    const double yarn_gain = params.ext_factor == 0 ? 1 : 1 - 0.1 * log((double)params.freq_scale);
    struct gpu_rope_args *args =
        &gpu_add_launch(lowering, GPU_ROPE, GGML_CEIL_DIV(node->ne[0], 2) * ggml_nrows(node))->args.rope;
    *args = (struct gpu_rope_args){.x = gpu_view_of(node->src[0]),
                                   .to = gpu_view_of(node),
                                   .positions = gpu_address_of(node->src[1]),
                                   .factors = gpu_address_of(node->src[2]),
                                   .n_pairs = params.n_dims / 2,
                                   .in_halves = params.mode == GGML_ROPE_TYPE_NEOX,
                                   .gain = (float)(params.attn_factor * yarn_gain)};
    for (int pair = 0; pair < params.n_dims / 2; pair++)
        args->frequencies[pair] = frequency_of(&params, pair) * (node->op == GGML_OP_ROPE_BACK ? -1.0F : 1.0F);
}

static struct gpu_attention_args masked_attention_args(const struct ggml_tensor *node) {
    const struct ggml_tensor *q = node->src[0];
    const struct score_params params = score_params_of(node);
    const struct gpu_view by_head = gpu_view_of(q);
    struct gpu_attention_args args = {
        .q = {by_head.data,
              {by_head.ne[0], by_head.ne[2], by_head.ne[1], by_head.ne[3]},
              {by_head.nb[0], by_head.nb[2], by_head.nb[1], by_head.nb[3]},
              .type = by_head.type},
        .to = gpu_view_of(node),
        .keys = gpu_view_of(node->src[1]),
        .values = gpu_view_of(node->src[2]),
        .mask = gpu_view_of(node->src[3]),
        .sinks = gpu_address_of(node->src[4]),
        .scale = params.scale,
        .softcap = params.soft_cap,
        .max_bias = params.max_bias,
    };
    for (int dim = 2; dim < GGML_MAX_DIMS; dim++)
        args.mask.wraps |= args.mask.ne[dim] > 1 && args.mask.ne[dim] < q->ne[dim];
    return args;
}

struct gpu_attention_args gpu_attention_args_of(const struct ggml_tensor *node) {
    if (node->op == GGML_OP_FLASH_ATTN_EXT) return masked_attention_args(node);
    struct ggml_tensor *const *src = node->src;
    const struct ggml_paged_attn_params params = paged_attn_params_of(node);
    return (struct gpu_attention_args){
        .q = gpu_view_of(src[ATTN_SRC_Q]),
        .to = gpu_view_of(node),
        .keys = gpu_view_of(src[ATTN_SRC_KEYS]),
        .values = gpu_view_of(src[ATTN_SRC_VALUES]),
        .page_table = gpu_view_of(src[ATTN_SRC_PAGE_TABLE]),
        .position_biases = gpu_view_of(src[ATTN_SRC_POSITION_BIASES]),
        .queries = gpu_address_of(src[ATTN_SRC_QUERIES]),
        .slot_positions = gpu_address_of(src[ATTN_SRC_SLOT_POSITIONS]),
        .sinks = gpu_address_of(src[ATTN_SRC_SINKS]),
        .scale = params.scale,
        .softcap = params.softcap,
        .max_bias = params.max_bias,
        .window = params.window,
        .chunk = params.chunk,
    };
}

void gpu_lower_state_conv(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    struct ggml_tensor *const *src = chain->node->src;
    gpu_add_launch(lowering, GPU_STATE_CONV, chain->node->ne[0])->args.state_conv = (struct gpu_state_conv_args){
        gpu_view_of(src[CONV_SRC_X]), gpu_view_of(src[CONV_SRC_TAPS]), gpu_view_of(src[CONV_SRC_STATES]),
        gpu_address_of(src[CONV_SRC_SLOTS]), chain->result};
}

void gpu_lower_state_scan(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    struct ggml_tensor *const *src = node->src;
    const struct scan_params params = scan_params_of(node);
    gpu_add_launch(lowering, GPU_STATE_SCAN, node->ne[1])->args.state_scan = (struct gpu_state_scan_args){
        .q = gpu_view_of(src[SCAN_SRC_Q]),
        .k = gpu_view_of(src[SCAN_SRC_K]),
        .v = gpu_view_of(src[SCAN_SRC_V]),
        .log_decays = gpu_view_of(src[SCAN_SRC_LOG_DECAYS]),
        .rates = gpu_view_of(src[SCAN_SRC_RATES]),
        .strengths = gpu_view_of(src[SCAN_SRC_STRENGTHS]),
        .probes = gpu_view_of(src[SCAN_SRC_PROBES]),
        .imprints = gpu_view_of(src[SCAN_SRC_IMPRINTS]),
        .states = gpu_view_of(src[SCAN_SRC_STATES]),
        .to = gpu_view_of(node),
        .slots = gpu_address_of(src[SCAN_SRC_SLOTS]),
        .interleaved = params.interleaved,
        .decays_by_row = params.decays_by_row,
        .reads_first = params.reads_first,
    };
}
