/* The sizes and keys that are particular to some model families. Each runs after the common settings are read. */
#pragma once

#include "convert/config.h"

typedef bool adjustment(struct model_config *config);

adjustment describe_deepseek, describe_falcon, describe_gemma, describe_gemma4, describe_llama4, describe_mistral3,
    describe_roberta, describe_router, check_rope_period, record_rope_sections, describe_delta_net, describe_lfm2,
    describe_mamba, describe_mamba2, describe_rwkv6, describe_rwkv7, describe_t5, describe_baichuan, describe_codeshell,
    describe_minicpm, describe_neo_bert, describe_nomic_experts, describe_plamo, describe_refact;

/* What tells apart families of one model type. */
typedef bool family_mark(const json_t *settings);

family_mark has_alibi, has_expert_period, is_encoder_model;
