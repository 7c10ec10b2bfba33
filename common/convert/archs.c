#include "convert/archs.h"

#include <string.h>

#include "util/text.h"

#define JSON(...) #__VA_ARGS__

static const struct tensor_rule llama_outer[] = {
    {"output_norm", "norm", DIM_WIDTH, DIM_NONE, 0, NULL},
    {0},
};

static const struct tensor_rule llama_attention[] = {
    {"attn_norm", "input_layernorm", DIM_WIDTH, DIM_NONE, 0, NULL},
    {"attn_q", "self_attn.q_proj", DIM_QUERY, DIM_WIDTH, TENSOR_MAYBE_BIAS | TENSOR_ROTARY, NULL},
    {"attn_k", "self_attn.k_proj", DIM_KV, DIM_WIDTH, TENSOR_MAYBE_BIAS | TENSOR_ROTARY, NULL},
    {"attn_v", "self_attn.v_proj", DIM_KV, DIM_WIDTH, TENSOR_MAYBE_BIAS, NULL},
    {"attn_output", "self_attn.o_proj", DIM_WIDTH, DIM_QUERY, TENSOR_MAYBE_BIAS, NULL},
    {"ffn_norm", "post_attention_layernorm", DIM_WIDTH, DIM_NONE, 0, NULL},
    {0},
};

static const struct tensor_rule head_norms[] = {
    {"attn_q_norm", "self_attn.q_norm", DIM_HEAD, DIM_NONE, 0, NULL},
    {"attn_k_norm", "self_attn.k_norm", DIM_HEAD, DIM_NONE, 0, NULL},
    {0},
};

static const struct tensor_rule gated_ffn[] = {
    {"ffn_gate", "mlp.gate_proj", DIM_FFN, DIM_WIDTH, TENSOR_MAYBE_BIAS, NULL},
    {"ffn_up", "mlp.up_proj", DIM_FFN, DIM_WIDTH, TENSOR_MAYBE_BIAS, NULL},
    {"ffn_down", "mlp.down_proj", DIM_WIDTH, DIM_FFN, TENSOR_MAYBE_BIAS, NULL},
    {0},
};

static const struct tensor_rule mixtral_experts[] = {
    {"ffn_gate_inp", "block_sparse_moe.gate", DIM_EXPERTS, DIM_WIDTH, TENSOR_KEEP_F32, "mlp.gate"},
    {"ffn_gate_exps", "block_sparse_moe.experts.#.w1", DIM_EXPERT_FFN, DIM_WIDTH, TENSOR_EXPERTS | TENSOR_FIRST_HALF,
     "mlp.experts.gate_up_proj"},
    {"ffn_up_exps", "block_sparse_moe.experts.#.w3", DIM_EXPERT_FFN, DIM_WIDTH, TENSOR_EXPERTS | TENSOR_SECOND_HALF,
     "mlp.experts.gate_up_proj"},
    {"ffn_down_exps", "block_sparse_moe.experts.#.w2", DIM_WIDTH, DIM_EXPERT_FFN, TENSOR_EXPERTS,
     "mlp.experts.down_proj"},
    {0},
};

static const struct tensor_rule qwen_experts[] = {
    {"ffn_gate_inp", "mlp.gate", DIM_EXPERTS, DIM_WIDTH, TENSOR_KEEP_F32, NULL},
    {"ffn_gate_exps", "mlp.experts.#.gate_proj", DIM_EXPERT_FFN, DIM_WIDTH, TENSOR_EXPERTS | TENSOR_FIRST_HALF,
     "mlp.experts.gate_up_proj"},
    {"ffn_up_exps", "mlp.experts.#.up_proj", DIM_EXPERT_FFN, DIM_WIDTH, TENSOR_EXPERTS | TENSOR_SECOND_HALF,
     "mlp.experts.gate_up_proj"},
    {"ffn_down_exps", "mlp.experts.#.down_proj", DIM_WIDTH, DIM_EXPERT_FFN, TENSOR_EXPERTS, "mlp.experts.down_proj"},
    {0},
};

static const struct tensor_rule gpt2_outer[] = {
    {"position_embd", "wpe", DIM_CONTEXT, DIM_WIDTH, TENSOR_KEEP_F32, NULL},
    {"output_norm", "ln_f", DIM_WIDTH, DIM_NONE, TENSOR_BIAS, NULL},
    {0},
};

static const struct tensor_rule gpt2_block[] = {
    {"attn_norm", "ln_1", DIM_WIDTH, DIM_NONE, TENSOR_BIAS, NULL},
    {"attn_qkv", "attn.c_attn", DIM_QKV, DIM_WIDTH, TENSOR_BIAS | TENSOR_TRANSPOSED, NULL},
    {"attn_output", "attn.c_proj", DIM_WIDTH, DIM_QUERY, TENSOR_BIAS | TENSOR_TRANSPOSED, NULL},
    {"ffn_norm", "ln_2", DIM_WIDTH, DIM_NONE, TENSOR_BIAS, NULL},
    {"ffn_up", "mlp.c_fc", DIM_FFN, DIM_WIDTH, TENSOR_BIAS | TENSOR_TRANSPOSED, NULL},
    {"ffn_down", "mlp.c_proj", DIM_WIDTH, DIM_FFN, TENSOR_BIAS | TENSOR_TRANSPOSED, NULL},
    {0},
};

#define LLAMA_NAMES .prefix = "model.", .block_prefix = "layers", .embedding = "embed_tokens", .outer = llama_outer

/* clang-format off */
static const struct convert_arch archs[] = {
    {.model_type = "llama", .name = "llama", .rotary = ROTARY_ADJACENT,
     LLAMA_NAMES, .block = {llama_attention, gated_ffn},
     .defaults = JSON({"max_position_embeddings": 2048, "rms_norm_eps": 1e-6, "rope_theta": 1e4}),
     .accepted = JSON({"hidden_act": ["silu", "swish"], "rope_interleaved": [false]})},

    {.model_type = "mistral", .name = "llama", .rotary = ROTARY_ADJACENT, .sliding_window = true,
     LLAMA_NAMES, .block = {llama_attention, gated_ffn},
     .defaults = JSON({"max_position_embeddings": 131072, "rms_norm_eps": 1e-6, "rope_theta": 1e4,
                       "sliding_window": 4096}),
     .accepted = JSON({"hidden_act": ["silu"], "layer_types": []})},

    {.model_type = "mixtral", .name = "llama", .rotary = ROTARY_ADJACENT, .sliding_window = true, .experts = true,
     LLAMA_NAMES, .block = {llama_attention, mixtral_experts},
     .defaults = JSON({"max_position_embeddings": 131072, "rms_norm_eps": 1e-5, "rope_theta": 1e6,
                       "num_experts_per_tok": 2}),
     .accepted = JSON({"hidden_act": ["silu"]})},

    {.model_type = "qwen2", .name = "qwen2", .rotary = ROTARY_HALVES,
     LLAMA_NAMES, .block = {llama_attention, gated_ffn},
     .defaults = JSON({"max_position_embeddings": 32768, "rms_norm_eps": 1e-6, "rope_theta": 1e4}),
     .accepted = JSON({"hidden_act": ["silu"], "use_sliding_window": [false]})},

    {.model_type = "qwen3", .name = "qwen3", .rotary = ROTARY_HALVES,
     LLAMA_NAMES, .block = {llama_attention, head_norms, gated_ffn},
     .defaults = JSON({"max_position_embeddings": 32768, "rms_norm_eps": 1e-6, "rope_theta": 1e4, "head_dim": 128}),
     .accepted = JSON({"hidden_act": ["silu"], "use_sliding_window": [false], "attention_bias": [false]})},

    {.model_type = "qwen3_moe", .name = "qwen3moe", .rotary = ROTARY_HALVES, .experts = true,
     LLAMA_NAMES, .block = {llama_attention, head_norms, qwen_experts},
     .defaults = JSON({"max_position_embeddings": 32768, "rms_norm_eps": 1e-6, "rope_theta": 1e4,
                       "num_experts_per_tok": 8, "moe_intermediate_size": 768, "norm_topk_prob": false}),
     .accepted = JSON({"hidden_act": ["silu"], "use_sliding_window": [false], "attention_bias": [false],
                       "norm_topk_prob": [true], "decoder_sparse_step": [1], "mlp_only_layers": [[]]})},

    {.model_type = "gpt2", .name = "gpt2", .layer_norm = true,
     .prefix = "transformer.", .block_prefix = "h", .embedding = "wte", .outer = gpt2_outer, .block = {gpt2_block},
     .defaults = JSON({"max_position_embeddings": 1024, "layer_norm_epsilon": 1e-5, "tie_word_embeddings": true}),
     .accepted = JSON({"activation_function": ["gelu_new", "gelu_fast", "gelu_pytorch_tanh"],
                       "scale_attn_weights": [true], "scale_attn_by_inverse_layer_idx": [false]})},
};
/* clang-format on */

const struct convert_arch *convert_find_arch(const char *model_type) {
    for (size_t i = 0; i < GGML_COUNTOF(archs); i++) {
        if (strcmp(archs[i].model_type, model_type) == 0) return &archs[i];
    }
    struct text known = {0};
    for (size_t i = 0; i < GGML_COUNTOF(archs); i++) text_printf(&known, "%s%s", i ? ", " : "", archs[i].model_type);
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "unknown architecture '%.100s'; these convert: %s", model_type,
                   text_string(&known));
    text_free(&known);
    return NULL;
}
