#include "arch/arch.h"

#include <string.h>

#include "arch/adjustments.h"

static const struct norm_names before_and_after = {"attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm"};
static const struct norm_names only_after = {NULL, "post_attention_norm", NULL, "post_ffw_norm"};
static const struct norm_names named_as_in_checkpoints = {"attn_norm", NULL, "post_attention_norm", NULL};
static const struct norm_names one_for_both_branches = {"attn_norm", NULL, NULL, NULL};
static const struct norm_names one_or_two = {"attn_norm", NULL, "ffn_norm|", NULL};
static const struct norm_names falcon_norms = {"attn_norm_2|attn_norm", NULL, "attn_norm", NULL};
static const struct norm_names rwkv_norms = {"attn_norm", NULL, "attn_norm_2", NULL};
static const struct norm_names dbrx_norms = {"attn_norm", NULL, "attn_output_norm", NULL};
static const struct norm_names grok_norms = {"attn_norm", "attn_output_norm", "ffn_norm",
                                             "layer_output_norm|post_ffw_norm"};

#define DECODER(text) .name = (text), .network = &pre_norm_network
#define BERT(text)                                                                                                     \
    .name = (text), .network = &post_norm_network, .is_encoder = true, .norms_embedding = true, .norm = NORM_LAYER
#define RWKV(text)                                                                                                     \
    .name = (text), .network = &rwkv_network, .recurs = true, .norms_embedding = true, .norm = NORM_LAYER,             \
    .norms = &rwkv_norms
#define T5(text) .name = (text), .network = &t5_network, .positions = POSITIONS_BUCKETS, .activation = ACTIVATION_GELU
#define HALVES .positions = POSITIONS_ROPE_HALVES
#define PLAIN_GELU .activation = ACTIVATION_GELU, .gate = GATE_NONE
#define LIKE_GPT .norm = NORM_LAYER, PLAIN_GELU
#define LIKE_GEMMA HALVES, .activation = ACTIVATION_GELU, .scales_embedding = true
#define QWEN_HYBRID HALVES, .recurs = true, .norms = &named_as_in_checkpoints, .qk_norm = QK_NORM_HEAD

/* clang-format off */
static const struct arch archs[] = {
    {DECODER("baichuan"), .adjust = adjust_baichuan},
    {BERT("bert"), .positions = POSITIONS_LEARNED, PLAIN_GELU},
    {DECODER("bloom"), LIKE_GPT, .positions = POSITIONS_ALIBI, .needs_biases = true, .norms_embedding = true},
    {DECODER("codeshell"), LIKE_GPT, HALVES, .needs_biases = true},
    {DECODER("command-r"), .adjust = adjust_command_r, .norm = NORM_LAYER, .norms = &one_for_both_branches,
     .qk_norm = QK_NORM_EACH_HEAD, .optional_qk_norm = true},
    {DECODER("dbrx"), HALVES, .norm = NORM_LAYER, .norms = &dbrx_norms, .needs_experts = true},
    {DECODER("deepseek2"), .adjust = adjust_deepseek2, .expert_weights = EXPERTS_AS_SCORED},
    {DECODER("falcon"), .adjust = adjust_falcon, LIKE_GPT, HALVES, .norms = &falcon_norms},
    {DECODER("gemma"), LIKE_GEMMA},
    {DECODER("gemma2"), .adjust = adjust_gemma2, LIKE_GEMMA, .norms = &before_and_after, .full_attention_every = 2},
    {DECODER("gemma3"), .adjust = adjust_gemma3, LIKE_GEMMA, .norms = &before_and_after, .full_attention_every = 6,
     .qk_norm = QK_NORM_HEAD},
    {.name = "gemma4", .network = &gemma4_network, .adjust = adjust_gemma4, LIKE_GEMMA, .norms = &before_and_after,
     .full_attention_every = 6, .qk_norm = QK_NORM_HEAD},
    {DECODER("glm4moe"), HALVES, .norms = &named_as_in_checkpoints, .qk_norm = QK_NORM_HEAD, .optional_qk_norm = true,
     .needs_experts = true, .sigmoid_router = true, .expert_weights = EXPERTS_AS_SCORED},
    {DECODER("gpt-oss"), .adjust = adjust_gpt_oss, HALVES, .norms = &named_as_in_checkpoints, .full_attention_every = 2,
     .activation = ACTIVATION_CLAMPED_SILU, .needs_experts = true, .needs_sinks = true},
    {DECODER("gpt2"), LIKE_GPT, .positions = POSITIONS_LEARNED, .needs_biases = true},
    {DECODER("gptj"), LIKE_GPT, .norms = &one_for_both_branches},
    {DECODER("gptneox"), .adjust = adjust_gptneox, LIKE_GPT, HALVES},
    {DECODER("granite")},
    {DECODER("granitemoe"), .needs_experts = true},
    {DECODER("grok"), .adjust = adjust_grok, HALVES, .norms = &grok_norms, .activation = ACTIVATION_GELU,
     .needs_experts = true},
    {DECODER("internlm2")},
    {BERT("jina-bert-v2"), .positions = POSITIONS_ALIBI, .activation = ACTIVATION_GELU, .gate = GATE_IN_UP,
     .qk_norm = QK_NORM_WHOLE, .optional_qk_norm = true},
    {BERT("jina-bert-v3"), HALVES, PLAIN_GELU},
    {DECODER("lfm2"), .adjust = adjust_lfm2, HALVES, .recurs = true, .qk_norm = QK_NORM_HEAD,
     .output_norm = "token_embd_norm|output_norm"},
    {DECODER("llama")},
    {DECODER("llama4"), .adjust = adjust_llama4, .no_rope_every = 4, .needs_experts = true, .sigmoid_router = true,
     .expert_weights = EXPERTS_WEIGH_INPUT},
    {DECODER("mamba"), .adjust = adjust_mamba, .recurs = true, .norms = &one_for_both_branches},
    {DECODER("mamba2"), .adjust = adjust_mamba2, .recurs = true, .norms = &one_for_both_branches},
    {DECODER("minicpm"), .adjust = adjust_minicpm},
    {DECODER("mistral3"), .adjust = adjust_mistral3},
    {DECODER("mpt"), LIKE_GPT, .positions = POSITIONS_ALIBI, .qk_norm = QK_NORM_WHOLE, .optional_qk_norm = true},
    {.name = "neo-bert", .network = &pre_norm_network, .is_encoder = true, .gate = GATE_IN_UP,
     .output_norm = "enc.output_norm"},
    {BERT("nomic-bert"), HALVES},
    {BERT("nomic-bert-moe"), HALVES, PLAIN_GELU, .needs_experts = true, .expert_weights = EXPERTS_AS_SCORED},
    {DECODER("olmo"), .norm = NORM_LAYER_UNWEIGHTED},
    {DECODER("olmo2"), .adjust = adjust_olmo2, HALVES, .norms = &only_after, .qk_norm = QK_NORM_WHOLE,
     .full_attention_every = 4},
    {DECODER("orion"), HALVES, .norm = NORM_LAYER},
    {DECODER("phi2"), LIKE_GPT, HALVES, .norms = &one_for_both_branches, .needs_biases = true},
    {DECODER("phi3"), HALVES, .gate = GATE_IN_UP},
    {DECODER("plamo"), HALVES, .norms = &one_for_both_branches},
    {DECODER("qwen"), .adjust = adjust_qwen, HALVES},
    {DECODER("qwen2"), HALVES},
    {DECODER("qwen2moe"), HALVES, .needs_experts = true, .expert_weights = EXPERTS_AS_SCORED},
    {DECODER("qwen2vl"), HALVES},
    {DECODER("qwen3"), HALVES, .qk_norm = QK_NORM_HEAD, .ranks_last_token = true},
    {DECODER("qwen35"), .adjust = adjust_qwen35, QWEN_HYBRID},
    {DECODER("qwen35moe"), .adjust = adjust_qwen35, QWEN_HYBRID, .needs_experts = true},
    {DECODER("qwen3moe"), HALVES, .qk_norm = QK_NORM_HEAD, .needs_experts = true},
    {DECODER("qwen3next"), .adjust = adjust_qwen3next, QWEN_HYBRID, .needs_experts = true},
    {DECODER("refact"), .positions = POSITIONS_ALIBI},
    {RWKV("rwkv6"), .adjust = adjust_rwkv6},
    {RWKV("rwkv7"), .adjust = adjust_rwkv7},
    {DECODER("smollm3"), .no_rope_every = 4},
    {DECODER("stablelm"), HALVES, .norm = NORM_LAYER, .norms = &one_or_two, .qk_norm = QK_NORM_EACH_HEAD,
     .optional_qk_norm = true},
    {DECODER("starcoder"), LIKE_GPT, .positions = POSITIONS_LEARNED, .needs_biases = true},
    {DECODER("starcoder2"), LIKE_GPT, HALVES},
    {T5("t5"), .adjust = adjust_t5, .encodes_source = true},
    {T5("t5encoder"), .adjust = adjust_t5_encoder, .is_encoder = true},
    {DECODER("xverse")},
};
/* clang-format on */

const struct arch *arch_find(const char *name) {
    for (size_t i = 0; i < GGML_COUNTOF(archs); i++) {
        if (strcmp(archs[i].name, name) == 0) return &archs[i];
    }
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "unknown architecture '%.64s'; --list-architectures names the known ones",
                   name);
    return NULL;
}

const char *llama_architecture_name(size_t index) { return index < GGML_COUNTOF(archs) ? archs[index].name : NULL; }
