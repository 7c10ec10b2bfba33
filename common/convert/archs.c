#include "convert/archs.h"

#include <string.h>

#include "convert/adjustments.h"
#include "convert/settings.h"

#define JSON(...) #__VA_ARGS__

#define NAMES(model, blocks, table) .prefix = model ".", .block_prefix = (blocks), .embedding = (table)
#define LLAMA_NAMES NAMES("model", "layers", "embed_tokens"), .outer = {final_norm}
#define LLAMA_BLOCK llama_norms, llama_attention, gated_ffn
#define QWEN_EXPERTS usual_experts, shared_expert, shared_expert_gate
#define BERT(model, blocks)                                                                                            \
    .is_encoder = true, .layer_norm = true, .has_gelu = true, NAMES(model, blocks, "embeddings.word_embeddings"),      \
    .outer = {bert_embedding, bert_classifier}

/* clang-format off */

/* Those with "..." take further members of the object. They quote them at once, or true would expand to 1. */
#define SILU_MEMBER "\"hidden_act\": [\"silu\", \"swish\"]"
#define GELU_MEMBER "\"hidden_act\": [\"gelu\", \"gelu_new\", \"gelu_fast\", \"gelu_pytorch_tanh\"]"
#define BASIC_MEMBERS(length, epsilon, base) \
    "\"max_position_embeddings\": " #length ", \"norm_eps\": " #epsilon ", \"rope_theta\": " #base
#define ONLY_SILU "{" SILU_MEMBER "}"
#define ONLY_GELU "{" GELU_MEMBER "}"
#define SILU(...) "{" SILU_MEMBER ", " #__VA_ARGS__ "}"
#define GELU(...) "{" GELU_MEMBER ", " #__VA_ARGS__ "}"
#define BASICS(length, epsilon, base) "{" BASIC_MEMBERS(length, epsilon, base) "}"
#define USUAL(length, epsilon, base, ...) "{" BASIC_MEMBERS(length, epsilon, base) ", " #__VA_ARGS__ "}"
#define ONLY_TIED(length, epsilon, base) USUAL(length, epsilon, base, "tie_word_embeddings": true)
#define TIED(length, epsilon, base, ...) \
    "{" BASIC_MEMBERS(length, epsilon, base) ", \"tie_word_embeddings\": true, " #__VA_ARGS__ "}"

#define GRANITE .rotary = ROTARY_PERMUTED, LLAMA_NAMES, .accepted = ONLY_SILU, \
    .defaults = USUAL(2048, 1e-6, 1e4, "attention_multiplier": 1, "logits_scaling": 1), \
    .floats = JSON({"embedding_scale": "embedding_multiplier", "residual_scale": "residual_multiplier", \
                    "attention.scale": "attention_multiplier", "logit_scale": "logits_scaling"})
#define ROUTED_AS_DEEPSEEK .experts = true, .floats = JSON({"expert_weights_scale": "routed_scaling_factor"}), \
    .counts = JSON({"leading_dense_block_count": "first_k_dense_replace", "expert_shared_count": "n_shared_experts", \
                    "expert_weights_norm": "norm_topk_prob"})
#define DEEPSEEK .name = "deepseek2", .adjust = describe_deepseek, .rotary = ROTARY_ADJACENT, ROUTED_AS_DEEPSEEK, \
    LLAMA_NAMES, .block = {llama_norms, latent_attention, gated_ffn, usual_experts, shared_expert}, \
    .accepted = SILU("rope_interleave": [true], "moe_layer_freq": [1], "attention_bias": [false])
#define GEMMA .rotary = ROTARY_HALVES, .accepted = GELU("use_bidirectional_attention": [false, "vision"])
#define QWEN_HYBRID .adjust = describe_delta_net, .rotary = ROTARY_HALVES, .partial_rotary = true, \
    .offset_norms = true, LLAMA_NAMES, \
    .accepted = SILU("norm_topk_prob": [true], "decoder_sparse_step": [1], "mlp_only_layers": [[]])
#define QWEN_HYBRID_BLOCK literal_norms, gated_attention, head_norms
#define QWEN35 QWEN_HYBRID, \
    .defaults = USUAL(32768, 1e-6, 1e4, "head_dim": 256, "partial_rotary_factor": 0.25, "mrope_section": [11, 11, 10])
#define RWKV(model, blocks) .layer_norm = true, NAMES(model, blocks, "embeddings"), .outer = {rwkv_outer}
#define T5 .adjust = describe_t5, .prefix = "", .block_prefix = "block", .embedding = "shared|encoder.embed_tokens", \
    .outer = {t5_final_norms}, .block = {t5_blocks}, \
    .defaults = TIED(512, 1e-6, 1e4, "head_dim": 64, "relative_attention_num_buckets": 32, "decoder_start_token_id": 0), \
    .accepted = JSON({"feed_forward_proj": ["relu", "gated-gelu"], "relative_attention_max_distance": [128]})
#define NOMIC_SETTINGS(...) "{" #__VA_ARGS__ ", \"prenorm\": [false], \"rotary_emb_fraction\": [1], " \
    "\"rotary_emb_interleaved\": [false]}"
#define MAMBA NAMES("backbone", "layers", "embeddings|embedding"), .outer = {final_norm}

static const struct convert_arch archs[] = {
    {"llama", "llama", .rotary = ROTARY_PERMUTED, LLAMA_NAMES, .block = {LLAMA_BLOCK},
     .defaults = BASICS(2048, 1e-6, 1e4), .accepted = SILU("rope_interleaved": [false])},

    {"mistral|ministral", "llama", .rotary = ROTARY_PERMUTED, .sliding_window = true, LLAMA_NAMES, .block = {LLAMA_BLOCK},
     .defaults = USUAL(131072, 1e-6, 1e4, "sliding_window": 4096), .accepted = ONLY_SILU},

    {"mixtral", "llama", .rotary = ROTARY_PERMUTED, .sliding_window = true, .experts = true,
     LLAMA_NAMES, .block = {LLAMA_BLOCK, usual_experts},
     .defaults = USUAL(131072, 1e-5, 1e6, "num_experts_per_tok": 2), .accepted = ONLY_SILU},

    {"ministral3", "mistral3", .adjust = describe_mistral3, .rotary = ROTARY_PERMUTED, .sliding_window = true,
     LLAMA_NAMES, .block = {LLAMA_BLOCK},
     .defaults = USUAL(262144, 1e-5, 1e6, "head_dim": 128), .accepted = ONLY_SILU},

    {"llama4_text", "llama4", .adjust = describe_llama4, .rotary = ROTARY_ADJACENT, .experts = true,
     LLAMA_NAMES, .block = {LLAMA_BLOCK, transposed_experts, shared_expert},
     .defaults = USUAL(131072, 1e-5, 5e5, "head_dim": 128, "interleave_moe_layer_step": 1, "attention_chunk_size": 8192,
                       "floor_scale": 8192, "attn_scale": 0.1, "use_qk_norm": true),
     .accepted = SILU("attn_temperature_tuning": [true, 4]),
     .floats = JSON({"attention.temperature_scale": "attn_scale"}),
     .counts = JSON({"interleave_moe_layer_step": "interleave_moe_layer_step", "cria.qk_norm": "use_qk_norm",
                     "cria.chunk_length": "attention_chunk_size", "attention.temperature_length": "floor_scale"})},

    {"smollm3", "smollm3", .adjust = check_rope_period, .rotary = ROTARY_PERMUTED, LLAMA_NAMES, .block = {LLAMA_BLOCK},
     .defaults = ONLY_TIED(32768, 1e-6, 2e6), .accepted = SILU("use_sliding_window": [false])},

    {"granite", "granite", GRANITE, .block = {LLAMA_BLOCK}},
    {"granitemoe", "granitemoe", GRANITE, .experts = true, .block = {LLAMA_BLOCK, usual_experts}},

    {"qwen2", "qwen2", .rotary = ROTARY_HALVES, LLAMA_NAMES, .block = {LLAMA_BLOCK},
     .defaults = BASICS(32768, 1e-6, 1e4), .accepted = SILU("use_sliding_window": [false])},

    {"qwen2_vl|qwen2_vl_text|qwen2_5_vl|qwen2_5_vl_text", "qwen2vl", .adjust = record_rope_sections,
     .rotary = ROTARY_HALVES, LLAMA_NAMES, .block = {LLAMA_BLOCK},
     .defaults = USUAL(32768, 1e-5, 1e6, "mrope_section": [16, 24, 24]),
     .accepted = SILU("use_sliding_window": [false])},

    {"qwen2_moe", "qwen2moe", .rotary = ROTARY_HALVES, .experts = true,
     LLAMA_NAMES, .block = {LLAMA_BLOCK, QWEN_EXPERTS}, .defaults = BASICS(32768, 1e-6, 1e4),
     .accepted = SILU("use_sliding_window": [false], "decoder_sparse_step": [1], "mlp_only_layers": [[]]),
     .counts = JSON({"expert_weights_norm": "norm_topk_prob"})},

    {"qwen3", "qwen3", .rotary = ROTARY_HALVES, .may_rerank = true, LLAMA_NAMES, .block = {LLAMA_BLOCK, head_norms},
     .defaults = USUAL(32768, 1e-6, 1e4, "head_dim": 128),
     .accepted = SILU("use_sliding_window": [false], "attention_bias": [false])},

    {"qwen3_moe", "qwen3moe", .rotary = ROTARY_HALVES, .experts = true,
     LLAMA_NAMES, .block = {LLAMA_BLOCK, head_norms, usual_experts},
     .defaults = USUAL(32768, 1e-6, 1e4, "num_experts_per_tok": 8, "moe_intermediate_size": 768, "norm_topk_prob": false),
     .accepted = SILU("use_sliding_window": [false], "attention_bias": [false], "norm_topk_prob": [true],
                      "decoder_sparse_step": [1], "mlp_only_layers": [[]])},

    {"qwen3_next", "qwen3next", QWEN_HYBRID, .experts = true, .block = {QWEN_HYBRID_BLOCK, qwen3next_mixer, QWEN_EXPERTS},
     .defaults = USUAL(32768, 1e-6, 1e4, "head_dim": 256, "partial_rotary_factor": 0.25)},
    {"qwen3_5_text", "qwen35", QWEN35, .block = {QWEN_HYBRID_BLOCK, qwen35_mixer, gated_ffn}},
    {"qwen3_5_moe_text", "qwen35moe", QWEN35, .experts = true, .block = {QWEN_HYBRID_BLOCK, qwen35_mixer, QWEN_EXPERTS}},

    {"lfm2", "lfm2", .adjust = describe_lfm2, .rotary = ROTARY_HALVES, NAMES("model", "layers", "embed_tokens"),
     .outer = {lfm2_final_norm}, .block = {lfm2_block, llama_attention, head_norms, gated_ffn},
     .defaults = TIED(128000, 1e-5, 1e6, "conv_L_cache": 3, "block_auto_adjust_ff_dim": true, "block_ffn_dim_multiplier": 1),
     .accepted = JSON({"conv_bias": [false]})},

    {"mamba|falcon_mamba", "mamba", .adjust = describe_mamba, MAMBA, .block = {mamba_block}, .accepted = ONLY_SILU,
     .defaults = TIED(1048576, 1e-5, 1e4, "num_attention_heads": 1, "head_dim": 1, "conv_kernel": 4, "state_size": 16,
                      "time_step_rank": "auto")},
    {"mamba2", "mamba2", .adjust = describe_mamba2, MAMBA, .block = {mamba2_block},
     .defaults = USUAL(1048576, 1e-5, 1e4, "num_attention_heads": 1, "head_dim": 64, "conv_kernel": 4, "state_size": 128),
     .accepted = SILU("time_step_limit": [[0.0, {"__float__": "Infinity"}]])},

    {"rwkv6", "rwkv6", .adjust = describe_rwkv6, RWKV("rwkv", "blocks"), .block = {rwkv6_block},
     .defaults = USUAL(1048576, 1e-5, 1e4, "num_attention_heads": 1, "head_dim": 1, "head_size": 64),
     .accepted = JSON({"head_size_divisor": [8]})},
    {"rwkv7", "rwkv7", .adjust = describe_rwkv7, RWKV("model", "layers"), .block = {rwkv7_block},
     .defaults = USUAL(1048576, 1e-5, 1e4, "num_attention_heads": 1, "head_dim": 64),
     .accepted = JSON({"attn": [], "hidden_act": ["sqrelu"], "norm_first": [true]})},

    {"t5|mt5|umt5", "t5encoder", .is_marked = is_encoder_model, T5, .is_encoder = true},
    {"t5|mt5|umt5", "t5", T5, .counts = JSON({"decoder_start_token_id": "decoder_start_token_id"})},

    {"gemma", "gemma", GEMMA, .offset_norms = true, LLAMA_NAMES, .block = {LLAMA_BLOCK},
     .defaults = TIED(8192, 1e-6, 1e4, "head_dim": 256)},

    {"gemma2", "gemma2", GEMMA, .adjust = describe_gemma, .offset_norms = true, .sliding_window = true,
     .full_attention_every = 2, LLAMA_NAMES, .block = {gemma_norms, llama_attention, gated_ffn},
     .defaults = TIED(8192, 1e-6, 1e4, "head_dim": 256, "query_pre_attn_scalar": 256, "sliding_window": 4096,
                      "attn_logit_softcapping": 50, "final_logit_softcapping": 30)},

    {"gemma3_text", "gemma3", GEMMA, .adjust = describe_gemma, .offset_norms = true, .sliding_window = true,
     .full_attention_every = 6, LLAMA_NAMES, .block = {gemma_norms, llama_attention, head_norms, gated_ffn},
     .defaults = TIED(131072, 1e-6, 1e6, "head_dim": 256, "query_pre_attn_scalar": 256, "sliding_window": 4096,
                      "num_attention_heads": 8, "num_key_value_heads": 4, "vocab_size": 262208),
     .floats = JSON({"rope.freq_base_swa": "rope_local_base_freq"})},

    {"gemma4_text", "gemma4", GEMMA, .adjust = describe_gemma4, .proportional_rope = true,
     .sliding_window = true, .full_attention_every = 6,
     NAMES("model", "layers", "embed_tokens"), .outer = {final_norm, gemma4_inputs},
     .block = {gemma_norms, gemma4_attention, optional_head_norms, gated_ffn, usual_experts, gemma4_block},
     .defaults = TIED(131072, 1e-6, 1e6, "head_dim": 256, "sliding_window": 512, "global_head_dim": 512,
                      "hidden_size_per_layer_input": 256, "num_kv_shared_layers": 0),
     .floats = JSON({"rope.freq_base_swa": "rope_local_base_freq", "final_logit_softcapping": "final_logit_softcapping"}),
     .counts = JSON({"embedding_length_per_layer_input": "hidden_size_per_layer_input",
                     "attention.shared_kv_layers": "num_kv_shared_layers"})},

    {"gpt_oss", "gpt-oss", .unrounded_yarn = true, .rotary = ROTARY_HALVES, .experts = true, .sliding_window = true,
     .full_attention_every = 2, LLAMA_NAMES, .block = {literal_norms, llama_attention, attention_sinks, gpt_oss_experts},
     .defaults = USUAL(131072, 1e-5, 1.5e5, "head_dim": 64, "sliding_window": 128),
     .accepted = JSON({"swiglu_limit": [7], "swiglu_alpha": [1.702]})},

    {"phi3", "phi3", .rotary = ROTARY_HALVES, .partial_rotary = true, .long_rope = true, .sliding_window = true,
     LLAMA_NAMES, .block = {llama_norms, fused_attention, phi3_ffn},
     .defaults = USUAL(4096, 1e-5, 1e4, "original_max_position_embeddings": 4096), .accepted = ONLY_SILU},

    {"deepseek_v2", DEEPSEEK,
     .defaults = USUAL(2048, 1e-6, 1e4, "scoring_func": "softmax", "topk_method": "greedy", "n_shared_experts": 2)},
    {"deepseek_v3", DEEPSEEK,
     .defaults = USUAL(4096, 1e-6, 1e4, "scoring_func": "sigmoid", "norm_topk_prob": true, "n_shared_experts": 1)},

    {"glm4_moe", "glm4moe", .adjust = describe_router, .rotary = ROTARY_HALVES, .partial_rotary = true, ROUTED_AS_DEEPSEEK,
     LLAMA_NAMES, .block = {literal_norms, llama_attention, optional_head_norms, gated_ffn, usual_experts, shared_expert},
     .defaults = USUAL(131072, 1e-5, 1e4, "partial_rotary_factor": 0.5, "scoring_func": "sigmoid",
                       "norm_topk_prob": true, "n_shared_experts": 1),
     .accepted = ONLY_SILU},

    {"olmo", "olmo", .rotary = ROTARY_PERMUTED, .layer_norm = true,
     NAMES("model", "layers", "embed_tokens"), .block = {llama_attention, gated_ffn},
     .defaults = BASICS(2048, 1e-5, 1e4), .accepted = ONLY_SILU, .floats = JSON({"attention.clamp_kqv": "clip_qkv"})},

    {"olmo2|olmo3", "olmo2", .rotary = ROTARY_HALVES, .sliding_window = true, .full_attention_every = 4,
     LLAMA_NAMES, .block = {olmo2_norms, llama_attention, whole_norms, gated_ffn},
     .defaults = BASICS(2048, 1e-5, 1e4), .accepted = ONLY_SILU,
     .floats = JSON({"rope.freq_base_swa": "rope_local_base_freq"})},

    {"cohere", "command-r", .rotary = ROTARY_ADJACENT, .layer_norm = true,
     LLAMA_NAMES, .block = {attention_norm, llama_attention, each_head_norms, gated_ffn},
     .defaults = TIED(8192, 1e-5, 1e4, "logit_scale": 0.0625), .accepted = ONLY_SILU,
     .floats = JSON({"logit_scale": "logit_scale"})},

    {"stablelm", "stablelm", .rotary = ROTARY_HALVES, .partial_rotary = true, .layer_norm = true,
     LLAMA_NAMES, .block = {attention_norm, optional_ffn_norm, llama_attention, each_head_norms, gated_ffn},
     .defaults = USUAL(4096, 1e-5, 1e4, "partial_rotary_factor": 0.25), .accepted = ONLY_SILU},

    {"phi", "phi2", .rotary = ROTARY_HALVES, .partial_rotary = true, .layer_norm = true, .has_gelu = true,
     LLAMA_NAMES, .block = {attention_norm, llama_attention, plain_ffn},
     .defaults = USUAL(2048, 1e-5, 1e4, "partial_rotary_factor": 0.5), .accepted = GELU("qk_layernorm": [false])},

    {"starcoder2", "starcoder2", .rotary = ROTARY_HALVES, .layer_norm = true, .has_gelu = true, .sliding_window = true,
     LLAMA_NAMES, .block = {llama_norms, llama_attention, plain_ffn},
     .defaults = ONLY_TIED(4096, 1e-5, 1e4), .accepted = ONLY_GELU},

    {"dbrx", "dbrx", .rotary = ROTARY_HALVES, .layer_norm = true, .experts = true,
     NAMES("transformer", "blocks", "wte"), .outer = {final_norm}, .block = {dbrx_block},
     .defaults = USUAL(2048, 1e-5, 1e4, "num_key_value_heads": 1),
     .accepted = JSON({"ffn_act_fn": [{"name": "silu"}], "moe_normalize_expert_weights": [1]}),
     .floats = JSON({"attention.clamp_kqv": "clip_qkv"})},

    {"gpt2", "gpt2", .layer_norm = true, .has_gelu = true, NAMES("transformer", "h", "wte"),
     .outer = {learned_positions, final_norm}, .block = {gpt_norms, gpt2_attention, gpt2_ffn},
     .defaults = ONLY_TIED(1024, 1e-5, 1e4),
     .accepted = GELU("scale_attn_weights": [true], "scale_attn_by_inverse_layer_idx": [false])},

    {"gpt_bigcode", "starcoder", .layer_norm = true, .has_gelu = true, NAMES("transformer", "h", "wte"),
     .outer = {learned_positions, final_norm}, .block = {gpt_norms, fused_attention, plain_ffn},
     .defaults = TIED(1024, 1e-5, 1e4, "num_key_value_heads": 1),
     .accepted = GELU("scale_attn_weights": [true], "multi_query": [true])},

    {"gptj", "gptj", .rotary = ROTARY_ADJACENT, .partial_rotary = true, .layer_norm = true, .has_gelu = true,
     NAMES("transformer", "h", "wte"), .outer = {final_norm}, .block = {attention_norm, gptj_attention, plain_ffn},
     .defaults = USUAL(2048, 1e-5, 1e4, "rotary_dim": 64), .accepted = ONLY_GELU},

    {"gpt_neox", "gptneox", .rotary = ROTARY_HALVES, .partial_rotary = true, .layer_norm = true, .has_gelu = true,
     NAMES("gpt_neox", "layers", "embed_in"), .outer = {final_norm}, .block = {llama_norms, grouped_attention, plain_ffn},
     .defaults = USUAL(2048, 1e-5, 1e4, "partial_rotary_factor": 0.25, "use_parallel_residual": true, "hidden_act": "gelu"),
     .accepted = ONLY_GELU, .counts = JSON({"use_parallel_residual": "use_parallel_residual"})},

    {"falcon", "falcon", .adjust = describe_falcon, .rotary = ROTARY_HALVES, .layer_norm = true, .has_gelu = true,
     NAMES("transformer", "h", "word_embeddings"), .outer = {final_norm},
     .block = {falcon_norms, grouped_attention, plain_ffn},
     .defaults = TIED(2048, 1e-5, 1e4, "multi_query": true, "hidden_act": "gelu"),
     .accepted = GELU("alibi": [false], "parallel_attn": [true])},

    {"bloom", "bloom", .layer_norm = true, NAMES("transformer", "h", "word_embeddings"),
     .outer = {bloom_embedding_norm, final_norm}, .block = {llama_norms, grouped_attention, plain_ffn},
     .defaults = ONLY_TIED(2048, 1e-5, 1e4), .accepted = JSON({"apply_residual_connection_post_layernorm": [false]})},

    {"mpt", "mpt", .layer_norm = true, .has_gelu = true, NAMES("transformer", "blocks", "wte"), .outer = {final_norm},
     .block = {gpt_norms, fused_attention, plain_ffn},
     .defaults = TIED(2048, 1e-5, 1e4, "alibi_bias_max": 8, "hidden_act": "gelu"),
     .accepted = JSON({"alibi": [true], "expansion_ratio": [4], "qk_ln": [false], "prefix_lm": [false],
                       "logit_scale": [], "attn_type": ["multihead_attention"]}),
     .floats = JSON({"attention.max_alibi_bias": "alibi_bias_max", "attention.clamp_kqv": "clip_qkv",
                     "attention.scale": "softmax_scale"})},

    {"baichuan", "baichuan", .adjust = describe_baichuan, .rotary = ROTARY_PERMUTED, LLAMA_NAMES,
     .block = {llama_norms, baichuan_attention, gated_ffn}, .defaults = BASICS(4096, 1e-6, 1e4), .accepted = ONLY_SILU},

    {"xverse", "xverse", .rotary = ROTARY_PERMUTED, LLAMA_NAMES, .block = {LLAMA_BLOCK},
     .defaults = BASICS(8192, 1e-6, 1e4), .accepted = ONLY_SILU},

    {"internlm2", "internlm2", .rotary = ROTARY_PERMUTED, .dynamic_rope = true, NAMES("model", "layers", "tok_embeddings"),
     .outer = {final_norm}, .block = {internlm2_block, gated_ffn},
     .defaults = BASICS(2048, 1e-6, 1e4), .accepted = ONLY_SILU},

    {"minicpm", "minicpm", .adjust = describe_minicpm, .rotary = ROTARY_PERMUTED, .long_rope = true, .dynamic_rope = true,
     LLAMA_NAMES, .block = {LLAMA_BLOCK}, .accepted = ONLY_SILU,
     .defaults = TIED(2048, 1e-6, 1e4, "scale_emb": 1, "scale_depth": 1, "dim_model_base": 1),
     .floats = JSON({"embedding_scale": "scale_emb"})},

    {"orion", "orion", .rotary = ROTARY_HALVES, .layer_norm = true, LLAMA_NAMES, .block = {LLAMA_BLOCK},
     .defaults = BASICS(4096, 1e-5, 1e4), .accepted = ONLY_SILU},

    {"plamo", "plamo", .adjust = describe_plamo, .rotary = ROTARY_HALVES, NAMES("model", "layers.layers", "embed_tokens"),
     .outer = {final_norm}, .block = {plamo_block, gated_ffn},
     .defaults = USUAL(4096, 1e-6, 1e4, "n_shared_head": 8), .accepted = ONLY_SILU},

    {"qwen", "qwen", .rotary = ROTARY_HALVES, NAMES("transformer", "h", "wte"), .outer = {final_norm},
     .block = {gpt_norms, fused_attention, qwen_ffn},
     .defaults = BASICS(8192, 1e-6, 1e4), .accepted = JSON({"scale_attn_weights": [true]})},

    {"gpt_refact", "refact", .adjust = describe_refact, NAMES("transformer", "h", "wte"), .outer = {final_norm},
     .block = {gpt_norms, refact_block},
     .defaults = USUAL(4096, 1e-5, 1e4, "num_key_value_heads": 1), .accepted = JSON({"multi_query": [true]})},

    {"codeshell|kclgpt", "codeshell", .adjust = describe_codeshell, .rotary = ROTARY_HALVES, .layer_norm = true,
     .has_gelu = true, NAMES("transformer", "h", "wte"), .outer = {final_norm},
     .block = {gpt_norms, fused_attention, plain_ffn}, .defaults = TIED(8192, 1e-5, 1e4, "group_query_attention": true),
     .accepted = GELU("position_embedding_type": ["rope"], "scale_attn_weights": [true])},

    {"grok", "grok", .rotary = ROTARY_HALVES, .experts = true, NAMES("transformer", "decoder_layer", "in_out_embed"),
     .outer = {final_norm}, .block = {grok_block}, .defaults = TIED(8192, 1e-5, 1e4, "num_experts_per_tok": 2),
     .accepted = "{}",
     .floats = JSON({"embedding_scale": "embedding_multiplier_scale", "logit_scale": "output_multiplier_scale",
                     "attention.output_scale": "attn_output_multiplier", "attn_logit_softcapping": "max_attn_value"})},

    {"neobert", "neo-bert", .adjust = describe_neo_bert, .is_encoder = true, .rotary = ROTARY_ADJACENT,
     NAMES("model", "transformer_encoder", "encoder"), .outer = {neo_bert_final_norm}, .block = {neo_bert_block},
     .defaults = BASICS(4096, 1e-5, 1e4), .accepted = "{}"},

    {"bert", "jina-bert-v2", .is_marked = has_alibi, BERT("bert", "encoder.layer"), .block = {bert_attention, jina_block},
     .defaults = USUAL(8192, 1e-12, 1e4, "type_vocab_size": 2, "hidden_act": "gelu", "feed_forward_type": "original"),
     .accepted = GELU("feed_forward_type": ["geglu"])},

    {"bert", "bert", BERT("bert", "encoder.layer"), .block = {bert_attention, bert_norms, plain_ffn},
     .defaults = USUAL(512, 1e-12, 1e4, "type_vocab_size": 2, "hidden_act": "gelu"),
     .accepted = GELU("position_embedding_type": ["absolute"], "is_decoder": [false])},

    {"roberta|xlm-roberta|camembert", "bert", .adjust = describe_roberta, BERT("roberta", "encoder.layer"),
     .block = {bert_attention, bert_norms, plain_ffn},
     .defaults = USUAL(512, 1e-12, 1e4, "type_vocab_size": 2, "hidden_act": "gelu", "pad_token_id": 1),
     .accepted = GELU("position_embedding_type": ["absolute"], "is_decoder": [false])},

    {"distilbert", "bert", BERT("distilbert", "transformer.layer"), .block = {bert_attention, bert_norms, plain_ffn},
     .defaults = USUAL(512, 1e-12, 1e4, "hidden_act": "gelu", "relu_pooler": true), .accepted = ONLY_GELU,
     .counts = JSON({"cria.relu_pooler": "relu_pooler"})},

    {"nomic_bert", "nomic-bert-moe", .is_marked = has_expert_period, .adjust = describe_nomic_experts, .experts = true,
     BERT("bert", "encoder.layers"), .rotary = ROTARY_HALVES, .block = {fused_attention, bert_norms, nomic_experts},
     .defaults = USUAL(2048, 1e-5, 1e4, "type_vocab_size": 1),
     .accepted = NOMIC_SETTINGS("hidden_act": ["gelu"], "moe_normalize_expert_weights": [false], "num_shared_experts": [0])},

    {"nomic_bert", "nomic-bert", BERT("bert", "encoder.layers"), .rotary = ROTARY_HALVES,
     .block = {fused_attention, bert_norms, nomic_ffn}, .defaults = USUAL(2048, 1e-12, 1e3, "type_vocab_size": 2),
     .accepted = NOMIC_SETTINGS("hidden_act": ["silu", "swiglu"])},

    {"jina_embeddings_v3", "jina-bert-v3", BERT("roberta", "encoder.layers"), .rotary = ROTARY_HALVES,
     .block = {fused_attention, bert_norms, plain_ffn},
     .defaults = USUAL(8194, 1e-5, 2e4, "hidden_act": "gelu"), .accepted = ONLY_GELU},
};
/* clang-format on */

static bool lists(const char *names, const char *name) {
    for (size_t length;; names += length + 1) {
        length = strcspn(names, "|");
        if (length == strlen(name) && memcmp(names, name, length) == 0) return true;
        if (!names[length]) return false;
    }
}

const struct convert_arch *convert_find_arch(const json_t *settings) {
    const char *model_type = json_string_value(setting(settings, "model_type"));
    /* MiniCPM's first checkpoints name only their class. */
    if (!model_type && setting(settings, "dim_model_base")) model_type = "minicpm";
    if (!model_type) {
        ggml_set_error(GGML_ERROR_INVALID, "model_type is missing");
        return NULL;
    }
    for (size_t i = 0; i < GGML_COUNTOF(archs); i++) {
        if (lists(archs[i].model_types, model_type) && (!archs[i].is_marked || archs[i].is_marked(settings)))
            return &archs[i];
    }
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "unknown architecture '%.100s'; --list-architectures names the known ones",
                   model_type);
    return NULL;
}

const struct convert_arch *convert_arch_at(size_t index) { return index < GGML_COUNTOF(archs) ? &archs[index] : NULL; }
