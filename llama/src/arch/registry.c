#include "arch/arch.h"

#include <string.h>

static const struct arch archs[] = {
    {.name = "llama", .network = &decoder_network},
    {.name = "qwen2", .network = &decoder_network, .positions = POSITIONS_ROPE_HALVES},
    {.name = "qwen3", .network = &decoder_network, .positions = POSITIONS_ROPE_HALVES, .qk_norm = true},
    {
        .name = "qwen3moe",
        .network = &decoder_network,
        .positions = POSITIONS_ROPE_HALVES,
        .qk_norm = true,
        .needs_experts = true,
    },
    {
        .name = "gpt2",
        .network = &decoder_network,
        .positions = POSITIONS_LEARNED,
        .norm = NORM_LAYER,
        .ffn = FFN_GELU,
        .needs_biases = true,
    },
};

const struct arch *arch_find(const char *name) {
    for (size_t i = 0; i < GGML_COUNTOF(archs); i++) {
        if (strcmp(archs[i].name, name) == 0) return &archs[i];
    }
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "unknown architecture '%.64s'; the known ones are", name);
    for (size_t i = 0; i < GGML_COUNTOF(archs); i++) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s%s %s", ggml_last_error()->message, i ? "," : "", archs[i].name);
    }
    return NULL;
}
