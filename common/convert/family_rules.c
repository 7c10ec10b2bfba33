/* The lists of rules that only one family has. */
#include "convert/rule_macros.h"

/* clang-format off */

RULES(dbrx_block,
    NORM("attn_norm", "norm_attn_norm.norm_1"),
    MATRIX("attn_qkv", "norm_attn_norm.attn.Wqkv", QKV, WIDTH, 0),
    MATRIX("attn_output", "norm_attn_norm.attn.out_proj", WIDTH, QUERY, 0),
    NORM("attn_output_norm", "norm_attn_norm.norm_2"),
    ROUTER("ffn.router.layer"),
    EXPERTS("ffn_gate_exps", "ffn.experts.mlp.w1", EXPERT_FFN, WIDTH, TENSOR_FLAT),
    EXPERTS("ffn_up_exps", "ffn.experts.mlp.v1", EXPERT_FFN, WIDTH, TENSOR_FLAT),
    EXPERTS("ffn_down_exps", "ffn.experts.mlp.w2", WIDTH, EXPERT_FFN, TENSOR_FLAT | TENSOR_TRANSPOSED));

RULES(gemma4_block,
    VECTOR("ffn_gate_inp.scale", "router.scale", WIDTH, IN_EXPERTS | TENSOR_WHOLE_NAME),
    VECTOR("ffn_down_exps.scale", "router.per_expert_scale", EXPERTS, IN_EXPERTS | TENSOR_WHOLE_NAME),
    VECTOR("post_ffw_norm_1", "post_feedforward_layernorm_1", WIDTH, IN_EXPERTS),
    VECTOR("pre_ffw_norm_2", "pre_feedforward_layernorm_2", WIDTH, IN_EXPERTS),
    VECTOR("post_ffw_norm_2", "post_feedforward_layernorm_2", WIDTH, IN_EXPERTS),
    MATRIX("inp_gate", "per_layer_input_gate", BLOCK_INPUT, WIDTH, TENSOR_OPTIONAL),
    MATRIX("proj", "per_layer_projection", WIDTH, BLOCK_INPUT, TENSOR_OPTIONAL),
    VECTOR("post_norm", "post_per_layer_input_norm", WIDTH, TENSOR_OPTIONAL),
    VECTOR("layer_output_scale", "layer_scalar", ONE, 0));

RULES(lfm2_block,
    NORM("attn_norm", "operator_norm"),
    NORM("ffn_norm", "ffn_norm"),
    MATRIX("shortconv.in_proj", "conv.in_proj", PROJECTED, WIDTH, IN_RECURRENT),
    MATRIX("shortconv.conv", "conv.conv", WIDTH, KERNEL, IN_RECURRENT | TENSOR_KEEP_F32),
    MATRIX("shortconv.out_proj", "conv.out_proj", WIDTH, WIDTH, IN_RECURRENT));

#define DELTA_NET(row_layout, column_layout) \
    MATRIX("ssm_conv1d", "linear_attn.conv1d", CHANNELS, KERNEL, IN_RECURRENT | TENSOR_KEEP_F32, .layout = (row_layout)), \
    VECTOR("ssm_a", "linear_attn.A_log", INNER_HEADS, IN_RECURRENT | TENSOR_WHOLE_NAME | TENSOR_NEGATIVE_EXP, \
           .layout = (row_layout)), \
    VECTOR("ssm_dt.bias", "linear_attn.dt_bias", INNER_HEADS, IN_RECURRENT | TENSOR_WHOLE_NAME, .layout = (row_layout)), \
    VECTOR("ssm_norm", "linear_attn.norm", INNER_HEAD, IN_RECURRENT | TENSOR_NO_OFFSET), \
    MATRIX("ssm_out", "linear_attn.out_proj", WIDTH, INNER, IN_RECURRENT, .layout = (column_layout))

RULES(qwen3next_mixer,
    MATRIX("attn_qkv", "linear_attn.in_proj_qkvz", CHANNELS, WIDTH, IN_RECURRENT, .layout = LAYOUT_DELTA_QKV),
    MATRIX("attn_gate", "linear_attn.in_proj_qkvz", INNER, WIDTH, IN_RECURRENT, .layout = LAYOUT_DELTA_GATES),
    MATRIX("ssm_ba", "linear_attn.in_proj_ba", SELECTORS, WIDTH, IN_RECURRENT),
    DELTA_NET(LAYOUT_PLAIN, LAYOUT_PLAIN));

RULES(qwen35_mixer,
    MATRIX("attn_qkv", "linear_attn.in_proj_qkv", CHANNELS, WIDTH, IN_RECURRENT, .layout = LAYOUT_VALUE_ROWS),
    MATRIX("attn_gate", "linear_attn.in_proj_z", INNER, WIDTH, IN_RECURRENT, .layout = LAYOUT_VALUE_ROWS),
    MATRIX("ssm_alpha", "linear_attn.in_proj_a", INNER_HEADS, WIDTH, IN_RECURRENT, .layout = LAYOUT_VALUE_ROWS),
    MATRIX("ssm_beta", "linear_attn.in_proj_b", INNER_HEADS, WIDTH, IN_RECURRENT, .layout = LAYOUT_VALUE_ROWS),
    DELTA_NET(LAYOUT_VALUE_ROWS, LAYOUT_VALUE_COLUMNS));

#define MAMBA \
    NORM("attn_norm", "norm"), \
    MATRIX("ssm_in", "mixer.in_proj", PROJECTED, WIDTH, 0), \
    MATRIX("ssm_conv1d", "mixer.conv1d", CHANNELS, KERNEL, TENSOR_KEEP_F32), \
    MATRIX("ssm_out", "mixer.out_proj", WIDTH, INNER, 0)

RULES(mamba_block, MAMBA,
    MATRIX("ssm_x", "mixer.x_proj", SELECTORS, INNER, 0),
    MATRIX("ssm_dt", "mixer.dt_proj", INNER, INNER_HEADS, 0),
    MATRIX("ssm_a", "mixer.A_log", INNER, STATE, TENSOR_WHOLE_NAME | TENSOR_KEEP_F32 | TENSOR_NEGATIVE_EXP),
    VECTOR("ssm_d", "mixer.D", INNER, TENSOR_WHOLE_NAME));

RULES(mamba2_block, MAMBA,
    VECTOR("ssm_dt.bias", "mixer.dt_bias", INNER_HEADS, TENSOR_WHOLE_NAME),
    MATRIX("ssm_a", "mixer.A_log", INNER_HEADS, ONE, TENSOR_WHOLE_NAME | TENSOR_KEEP_F32 | TENSOR_NEGATIVE_EXP),
    MATRIX("ssm_d", "mixer.D", INNER_HEADS, ONE, TENSOR_WHOLE_NAME | TENSOR_KEEP_F32),
    VECTOR("ssm_norm", "mixer.norm", GROUP, TENSOR_FLAT, .count = DIM_GROUPS));

#define QKV_PARTS(source, qkv_layout) \
    MATRIX("attn_q", source, QUERY, WIDTH, TENSOR_ROTARY, .layout = (qkv_layout), .part = PART_QUERIES), \
    MATRIX("attn_k", source, KV, WIDTH, TENSOR_ROTARY, .layout = (qkv_layout), .part = PART_KEYS), \
    MATRIX("attn_v", source, KV, WIDTH, 0, .layout = (qkv_layout), .part = PART_VALUES)

RULES(baichuan_attention,
    QKV_PARTS("self_attn.W_pack", LAYOUT_FUSED_QKV),
    MATRIX("attn_output", "self_attn.o_proj", WIDTH, QUERY, 0));

RULES(internlm2_block,
    NORM("attn_norm", "attention_norm"),
    QKV_PARTS("attention.wqkv", LAYOUT_GROUPED_QKV),
    MATRIX("attn_output", "attention.wo", WIDTH, QUERY, 0),
    NORM("ffn_norm", "ffn_norm"));

RULES(plamo_block,
    NORM("attn_norm", "norm"),
    MATRIX("attn_q", "self_attn.q_proj", QUERY, WIDTH, 0, .layout = LAYOUT_VALUE_ROWS),
    MATRIX("attn_k", "self_attn.k_proj", KV, WIDTH, 0),
    MATRIX("attn_v", "self_attn.v_proj", KV, WIDTH, 0),
    MATRIX("attn_output", "self_attn.o_proj", WIDTH, QUERY, 0, .layout = LAYOUT_VALUE_COLUMNS));

RULES(qwen_ffn,
    MATRIX("ffn_gate", "mlp.w2", HALF_FFN, WIDTH, 0),
    MATRIX("ffn_up", "mlp.w1", HALF_FFN, WIDTH, 0),
    MATRIX("ffn_down", "mlp.c_proj", WIDTH, HALF_FFN, 0));

RULES(refact_block,
    MATRIX("attn_q", "attn.q", QUERY, WIDTH, 0),
    MATRIX("attn_k", "attn.kv", KV, WIDTH, TENSOR_FIRST_HALF),
    MATRIX("attn_v", "attn.kv", KV, WIDTH, TENSOR_SECOND_HALF),
    MATRIX("attn_output", "attn.c_proj", WIDTH, QUERY, 0),
    MATRIX("ffn_gate", "mlp.gate_up_proj", FFN, WIDTH, TENSOR_FIRST_HALF),
    MATRIX("ffn_up", "mlp.gate_up_proj", FFN, WIDTH, TENSOR_SECOND_HALF),
    MATRIX("ffn_down", "mlp.c_proj", WIDTH, FFN, 0));

RULES(grok_block,
    NORM("attn_norm", "rms_norm"),
    MATRIX("attn_q", "multi_head_attention.query", QUERY, WIDTH, 0),
    MATRIX("attn_k", "multi_head_attention.key", KV, WIDTH, 0),
    MATRIX("attn_v", "multi_head_attention.value", KV, WIDTH, 0),
    MATRIX("attn_output", "multi_head_attention.linear", WIDTH, QUERY, 0),
    NORM("attn_output_norm", "rms_norm_1"),
    NORM("ffn_norm", "rms_norm_2"),
    ROUTER("router"),
    EXPERTS("ffn_gate_exps", "moe.#.linear", EXPERT_FFN, WIDTH, 0),
    EXPERTS("ffn_up_exps", "moe.#.linear_v", EXPERT_FFN, WIDTH, 0),
    EXPERTS("ffn_down_exps", "moe.#.linear_1", WIDTH, EXPERT_FFN, 0),
    NORM("layer_output_norm", "rms_norm_3"));

/* The models for code have further norms, and their gates second. */
RULES(jina_block,
    VECTOR("attn_q_norm", "attention.self.layer_norm_q", QUERY, TENSOR_OPTIONAL),
    VECTOR("attn_k_norm", "attention.self.layer_norm_k", KV, TENSOR_OPTIONAL),
    NORM("attn_output_norm", "attention.output.LayerNorm"),
    VECTOR("attn_norm_2", "layer_norm_1", WIDTH, TENSOR_OPTIONAL),
    MATRIX("ffn_gate", "mlp.gated_layers", FFN, WIDTH, TENSOR_OPTIONAL | TENSOR_FIRST_HALF),
    MATRIX("ffn_up", "mlp.gated_layers", FFN, WIDTH, TENSOR_OPTIONAL | TENSOR_SECOND_HALF),
    MATRIX("ffn_gate", "mlp.up_gated_layer", FFN, WIDTH, TENSOR_OPTIONAL | TENSOR_SECOND_HALF),
    MATRIX("ffn_up", "mlp.up_gated_layer", FFN, WIDTH, TENSOR_OPTIONAL | TENSOR_FIRST_HALF),
    MATRIX("ffn_down", "mlp.wo|mlp.down_layer", WIDTH, FFN, 0),
    NORM("layer_output_norm", "mlp.layernorm|layer_norm_2"));

RULES(neo_bert_final_norm, NORM("enc.output_norm", "layer_norm"));

RULES(neo_bert_block,
    NORM("attn_norm", "attention_norm"),
    MATRIX("attn_qkv", "qkv", QKV, WIDTH, 0, .layout = LAYOUT_GROUPED_QKV),
    MATRIX("attn_output", "wo", WIDTH, QUERY, 0),
    NORM("ffn_norm", "ffn_norm"),
    MATRIX("ffn_up", "ffn.w12", GATE_AND_UP, WIDTH, 0),
    MATRIX("ffn_down", "ffn.w3", WIDTH, FFN, 0));

RULES(nomic_experts,
    MATRIX("ffn_up", "mlp.fc1", FFN, WIDTH, IN_DENSE),
    MATRIX("ffn_down", "mlp.fc2", WIDTH, FFN, IN_DENSE),
    ROUTER("mlp.router.layer"),
    EXPERTS("ffn_up_exps", "mlp.experts.mlp.w1", EXPERT_FFN, WIDTH, TENSOR_FLAT),
    EXPERTS("ffn_down_exps", "mlp.experts.mlp.w2", WIDTH, EXPERT_FFN, TENSOR_FLAT | TENSOR_TRANSPOSED));

/* RWKV */

#define SQUARE(name, sources) MATRIX(name, sources, WIDTH, WIDTH, 0)
#define BLENDS(sources, order) \
    VECTOR("time_mix_lerp_fused", sources, WIDTH, TENSOR_STACKED_OUTERMOST, .count = DIM_BLENDS, .letters = (order))

RULES(rwkv_outer, NORM("token_embd_norm", "blocks.0.pre_ln|layers.0.pre_norm"), NORM("output_norm", "ln_out|norm"));

RULES(rwkv6_block,
    NORM("attn_norm", "ln1"),
    NORM("time_mix_lerp_x", "attention.time_maa_x"),
    BLENDS("attention.time_maa_#", "wkvrg"),
    MATRIX("time_mix_w1", "attention.time_maa_w1", BLEND_CODES, WIDTH, TENSOR_TRANSPOSED | TENSOR_KEEP_F32),
    MATRIX("time_mix_w2", "attention.time_maa_w2", WIDTH, BLEND_RANK, TENSOR_TRANSPOSED | TENSOR_KEEP_F32,
           .count = DIM_BLENDS),
    NORM("time_mix_decay", "attention.time_decay"),
    MATRIX("time_mix_decay_w1", "attention.time_decay_w1", DECAY_RANK, WIDTH, TENSOR_TRANSPOSED | TENSOR_KEEP_F32),
    MATRIX("time_mix_decay_w2", "attention.time_decay_w2", WIDTH, DECAY_RANK, TENSOR_TRANSPOSED | TENSOR_KEEP_F32),
    MATRIX("time_mix_first", "attention.time_faaaa", INNER_HEADS, INNER_HEAD, TENSOR_KEEP_F32),
    SQUARE("time_mix_receptance", "attention.receptance"),
    SQUARE("time_mix_key", "attention.key"),
    SQUARE("time_mix_value", "attention.value"),
    SQUARE("time_mix_gate", "attention.gate"),
    NORM("time_mix_ln", "attention.ln_x"),
    SQUARE("time_mix_output", "attention.output"),
    NORM("attn_norm_2", "ln2"),
    NORM("channel_mix_lerp_k", "feed_forward.time_maa_k"),
    NORM("channel_mix_lerp_r", "feed_forward.time_maa_r"),
    MATRIX("channel_mix_key", "feed_forward.key", FFN, WIDTH, 0),
    MATRIX("channel_mix_value", "feed_forward.value", WIDTH, FFN, 0),
    SQUARE("channel_mix_receptance", "feed_forward.receptance"));

#define LOW_RANK(name, source, rank, where) \
    MATRIX("time_mix_" name "1", "attn." source "_lora.lora.0", rank, WIDTH, TENSOR_KEEP_F32 | (where)), \
    MATRIX("time_mix_" name "2", "attn." source "_lora.lora.2", WIDTH, rank, TENSOR_KEEP_F32 | TENSOR_NO_BIAS | (where))
#define BIASED_LOW_RANK(name, source, rank, where) \
    LOW_RANK(name, source, rank, where), VECTOR("time_mix_" name "0", "attn." source "_lora.lora.2.bias", WIDTH, where)

RULES(rwkv7_block,
    NORM("attn_norm", "attn_norm"),
    BLENDS("attn.x_#|attn.x_x", "rwkvag"),
    BIASED_LOW_RANK("w", "w", DECAY_RANK, 0),
    BIASED_LOW_RANK("a", "a", RATE_RANK, 0),
    BIASED_LOW_RANK("v", "a", RATE_RANK, IN_FIRST), /* unused, but llama.cpp asks for them */
    BIASED_LOW_RANK("v", "v", VALUE_RANK, IN_LATER),
    LOW_RANK("g", "g", GATE_RANK, 0),
    NORM("time_mix_k_k", "attn.k_k"),
    NORM("time_mix_k_a", "attn.k_a"),
    MATRIX("time_mix_r_k", "attn.r_k", INNER_HEADS, INNER_HEAD, TENSOR_KEEP_F32 | TENSOR_ONE_ROW),
    SQUARE("time_mix_receptance", "attn.r_proj"),
    SQUARE("time_mix_key", "attn.k_proj"),
    SQUARE("time_mix_value", "attn.v_proj"),
    NORM("time_mix_ln", "attn.g_norm"),
    SQUARE("time_mix_output", "attn.o_proj"),
    NORM("attn_norm_2", "ffn_norm"),
    NORM("channel_mix_lerp_k", "ffn.x_k"),
    MATRIX("channel_mix_key", "ffn.key", FFN, WIDTH, 0),
    MATRIX("channel_mix_value", "ffn.value", WIDTH, FFN, 0));

/* T5 */

#define T5_ATTENTION(name, layer, module, stack) \
    VECTOR(name "_norm", layer "layer_norm", WIDTH, stack), \
    MATRIX(name "_q", layer module ".q", QUERY, WIDTH, stack), \
    MATRIX(name "_k", layer module ".k", KV, WIDTH, stack), \
    MATRIX(name "_v", layer module ".v", KV, WIDTH, stack), \
    MATRIX(name "_o", layer module ".o", WIDTH, QUERY, stack)
#define T5_BLOCK(ffn_layer, stack) \
    T5_ATTENTION("attn", "layer.0.", "SelfAttention", stack), \
    MATRIX("attn_rel_b", "layer.0.SelfAttention.relative_attention_bias", BUCKETS, HEADS, \
           TENSOR_OPTIONAL | TENSOR_KEEP_F32 | (stack)), \
    VECTOR("ffn_norm", ffn_layer "layer_norm", WIDTH, stack), \
    MATRIX("ffn_gate", ffn_layer "DenseReluDense.wi_0", FFN, WIDTH, TENSOR_OPTIONAL | (stack)), \
    MATRIX("ffn_up", ffn_layer "DenseReluDense.wi|" ffn_layer "DenseReluDense.wi_1", FFN, WIDTH, stack), \
    MATRIX("ffn_down", ffn_layer "DenseReluDense.wo", WIDTH, FFN, stack)

RULES(t5_final_norms,
    VECTOR("output_norm", "final_layer_norm", WIDTH, IN_ENCODER),
    VECTOR("output_norm", "final_layer_norm", WIDTH, IN_DECODER));

RULES(t5_blocks,
    T5_BLOCK("layer.1.", IN_ENCODER),
    T5_BLOCK("layer.2.", IN_DECODER),
    T5_ATTENTION("cross_attn", "layer.1.", "EncDecAttention", IN_DECODER));
