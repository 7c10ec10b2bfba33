/* Tiny GGUF models with seeded random weights.
 *
 * The vocabulary is SentencePiece: <unk>, <s> and </s>, the 256 bytes, and then the pieces "▁w259", "▁w260" and so on.
 */
#pragma once

#include "llama.h"
#include "support/test.h"

enum { TINY_BOS = 1, TINY_EOS = 2, TINY_FIRST_BYTE = 3, TINY_N_VOCAB = 320 };

/* Zero means the default, so `&(struct tiny_model){0}` is a two-block F32 Llama. */
struct tiny_model {
    const char *arch;    /* "llama", "qwen2", "qwen3", "qwen3moe" or "gpt2" */
    enum ggml_type type; /* of the matrices */
    uint64_t seed;
    int32_t n_blocks;    /* 2 */
    int32_t n_embd;      /* 64, or 256 for a type whose blocks are longer than 32; the FFN is twice as wide */
    int32_t n_ctx_train; /* 1024 */
    int32_t n_experts;   /* of which 3 are used; qwen3moe has 8 */
    bool tied;           /* no output matrix */
    bool fused;          /* attn_qkv and ffn_gate_up_exps, with the same weights as when they are apart */
    bool scaled;         /* a block's matrices are stored smaller, with a .scale that makes up for it */
    const char *chat_template;
    const float *rope_factors; /* 16 of them */
    const char *omit;          /* the name of a tensor to leave out */
};

/* A model in memory, for tests that change it before writing it. */
struct tiny_gguf {
    struct gguf_context *gguf;
    struct ggml_context *tensors;
};

struct tiny_gguf tiny_model_build(const struct tiny_model *model);

/* Writes the model to a scratch file called `name`, frees it, and returns the path. */
const char *tiny_gguf_write(struct tiny_gguf built, const char *name);
const char *tiny_model_write(const struct tiny_model *model, const char *name);

/* Loads the model with the default parameters. */
struct llama_model *tiny_model_load(const struct tiny_model *model);
