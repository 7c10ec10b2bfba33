/* What the files of some architectures imply without a key, or state in keys of their own. */
#pragma once

struct keys;
struct shape;

typedef void adjustment(struct shape *shape, struct keys *keys);

adjustment adjust_baichuan, adjust_command_r, adjust_deepseek2, adjust_falcon, adjust_gemma2, adjust_gemma3,
    adjust_gemma4, adjust_gpt_oss, adjust_gptneox, adjust_grok, adjust_llama4, adjust_minicpm, adjust_mistral3,
    adjust_olmo2, adjust_qwen, adjust_lfm2, adjust_mamba, adjust_mamba2, adjust_qwen3next, adjust_qwen35, adjust_rwkv6,
    adjust_rwkv7, adjust_t5, adjust_t5_encoder;
