#include "support/tiny_model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/random_blocks.h"

enum { N_HEADS = 4, HEAD_SIZE = 32, N_EXPERTS_USED = 3, N_BYTES = 256, ARENA_SIZE = 64 << 20, NAME_SIZE = 96 };

struct builder {
    struct tiny_model model;
    struct tiny_gguf out;
    bool is_gpt2;
    int32_t n_ff, n_heads, n_kv_heads;
    char prefix[20];
};

/* Metadata */

static void set_u32(const struct builder *b, const char *name, int32_t value) {
    char key[NAME_SIZE];
    snprintf(key, sizeof key, "%s.%s", b->model.arch, name);
    gguf_set_val_u32(b->out.gguf, key, value);
}

static void add_shape(const struct builder *b) {
    set_u32(b, "block_count", b->model.n_blocks);
    set_u32(b, "context_length", b->model.n_ctx_train);
    set_u32(b, "embedding_length", b->model.n_embd);
    set_u32(b, "feed_forward_length", b->n_ff);
    set_u32(b, "attention.head_count", b->n_heads);
    set_u32(b, "attention.head_count_kv", b->n_kv_heads);
    set_u32(b, "attention.key_length", HEAD_SIZE);
    set_u32(b, "attention.value_length", HEAD_SIZE);
    if (b->model.n_experts) set_u32(b, "expert_count", b->model.n_experts);
    if (b->model.n_experts) set_u32(b, "expert_used_count", N_EXPERTS_USED);

    char key[NAME_SIZE];
    snprintf(key, sizeof key, "%s.attention.layer_norm_%sepsilon", b->model.arch, b->is_gpt2 ? "" : "rms_");
    gguf_set_val_f32(b->out.gguf, key, 1e-3f);
}

static void add_vocabulary(struct gguf_context *gguf) {
    static char spellings[TINY_N_VOCAB][16];
    const char *texts[TINY_N_VOCAB] = {"<unk>", "<s>", "</s>"};
    int32_t types[TINY_N_VOCAB] = {LLAMA_TOKEN_TYPE_UNKNOWN, LLAMA_TOKEN_TYPE_CONTROL, LLAMA_TOKEN_TYPE_CONTROL};
    const float scores[TINY_N_VOCAB] = {0};
    for (int id = TINY_FIRST_BYTE; id < TINY_N_VOCAB; id++) {
        const bool is_byte = id < TINY_FIRST_BYTE + N_BYTES;
        snprintf(spellings[id], sizeof spellings[id], is_byte ? "<0x%02X>" : "▁w%d",
                 is_byte ? id - TINY_FIRST_BYTE : id);
        texts[id] = spellings[id];
        types[id] = is_byte ? LLAMA_TOKEN_TYPE_BYTE : LLAMA_TOKEN_TYPE_NORMAL;
    }
    gguf_set_val_str(gguf, "tokenizer.ggml.model", "llama");
    gguf_set_arr_str(gguf, "tokenizer.ggml.tokens", texts, TINY_N_VOCAB);
    gguf_set_arr_data(gguf, "tokenizer.ggml.scores", GGUF_TYPE_FLOAT32, scores, TINY_N_VOCAB);
    gguf_set_arr_data(gguf, "tokenizer.ggml.token_type", GGUF_TYPE_INT32, types, TINY_N_VOCAB);
    gguf_set_val_u32(gguf, "tokenizer.ggml.bos_token_id", TINY_BOS);
    gguf_set_val_u32(gguf, "tokenizer.ggml.eos_token_id", TINY_EOS);
}

/* Tensors */

/* Seeded by the FNV-1a hash of a tensor's name, so that its values do not depend on the other tensors. */
static struct test_rng rng_for(const struct builder *b, const char *name, const char *suffix) {
    char full[NAME_SIZE];
    snprintf(full, sizeof full, "%s%s.%s", b->prefix, name, suffix);
    uint64_t hash = 0xCBF29CE484222325U;
    for (const char *c = full; *c; c++) hash = (hash ^ (uint8_t)*c) * 0x100000001B3U;
    return (struct test_rng){hash + b->model.seed};
}

static struct ggml_tensor *add_tensor(const struct builder *b, const char *name, const char *suffix,
                                      enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2) {
    struct ggml_tensor *tensor = ggml_new_tensor_3d(b->out.tensors, type, ne0, ne1, ne2);
    assert_ok(tensor);
    ggml_format_name(tensor, "%s%s.%s", b->prefix, name, suffix);
    if (!b->model.omit || strcmp(b->model.omit, tensor->name) != 0) gguf_add_tensor(b->out.gguf, tensor);
    return tensor;
}

static void fill_floats(struct test_rng *rng, float *values, int64_t count, float centre, float spread) {
    for (int64_t i = 0; i < count; i++) values[i] = centre + spread * test_random_float(rng);
}

static void fill_rows(struct test_rng *rng, const struct ggml_tensor *tensor, void *rows, int64_t n_rows, float gain) {
    const int64_t count = tensor->ne[0] * n_rows;
    const ggml_from_float_t encode = ggml_get_type_traits(tensor->type)->from_float_ref;
    if (ggml_is_quantized(tensor->type) && tensor->type != GGML_TYPE_Q8_0 && tensor->type != GGML_TYPE_Q4_0) {
        test_random_blocks(rng, tensor->type, rows, count);
        return;
    }
    float *values = ggml_heap_alloc(count, sizeof *values);
    assert_ok(values);
    fill_floats(rng, values, count, 0.0f, gain * 2.0f / sqrtf((float)tensor->ne[0]));
    encode(values, rows, count);
    free(values);
}

static void add_table(const struct builder *b, const char *name, enum ggml_type type, int64_t n_rows) {
    struct ggml_tensor *table = add_tensor(b, name, "weight", type, b->model.n_embd, n_rows, 1);
    struct test_rng rng = rng_for(b, name, "weight");
    fill_rows(&rng, table, table->data, n_rows, 1.0f);
}

static void add_norm(const struct builder *b, const char *name, int64_t size) {
    struct test_rng rng = rng_for(b, name, "weight");
    fill_floats(&rng, add_tensor(b, name, "weight", GGML_TYPE_F32, size, 1, 1)->data, size, 1.0f, 0.5f);
    if (!b->is_gpt2) return;
    rng = rng_for(b, name, "bias");
    fill_floats(&rng, add_tensor(b, name, "bias", GGML_TYPE_F32, size, 1, 1)->data, size, 0.0f, 0.5f);
}

struct projection {
    const char *name;
    int64_t n_out;
};

struct projections {
    const char *fused_name; /* NULL keeps them apart */
    int64_t n_in, n_experts;
    bool has_bias;
    struct projection parts[4]; /* ended by a NULL name */
};

/* One tensor, whose every matrix holds the rows of the `n_parts` parts in turn. */
static void add_joined(const struct builder *b, const struct projections *p, const char *name,
                       const struct projection *parts, int n_parts) {
    const int64_t n_matrices = GGML_MAX(p->n_experts, 1);
    int64_t n_out = 0;
    for (int i = 0; i < n_parts; i++) n_out += parts[i].n_out;
    struct ggml_tensor *weight = add_tensor(b, name, "weight", b->model.type, p->n_in, n_out, n_matrices);
    float *bias = p->has_bias ? add_tensor(b, name, "bias", GGML_TYPE_F32, n_out, 1, 1)->data : NULL;
    float *scales = b->model.scaled ? add_tensor(b, name, "scale", GGML_TYPE_F32, n_matrices, 1, 1)->data : NULL;

    for (int64_t i = 0, first_row = 0; i < n_parts; first_row += parts[i++].n_out) {
        struct test_rng rng = rng_for(b, parts[i].name, "weight");
        for (int64_t matrix = 0; matrix < n_matrices; matrix++) {
            char *rows = (char *)weight->data + matrix * weight->nb[2] + first_row * weight->nb[1];
            if (scales) scales[matrix] = (float)(2 << matrix % 3);
            fill_rows(&rng, weight, rows, parts[i].n_out, scales ? 1.0f / scales[matrix] : 1.0f);
        }
        rng = rng_for(b, parts[i].name, "bias");
        if (bias) fill_floats(&rng, bias + first_row, parts[i].n_out, 0.0f, 0.5f);
    }
}

static void add_projections(const struct builder *b, struct projections p) {
    int count = 0;
    while (p.parts[count].name) count++;
    if (p.fused_name) add_joined(b, &p, p.fused_name, p.parts, count);
    for (int i = 0; !p.fused_name && i < count; i++) add_joined(b, &p, p.parts[i].name, &p.parts[i], 1);
}

static void add_attention(const struct builder *b) {
    const int64_t n_embd = b->model.n_embd, n_q = b->n_heads * HEAD_SIZE, n_kv = b->n_kv_heads * HEAD_SIZE;
    const char *fused_name = b->is_gpt2 || b->model.fused ? "attn_qkv" : NULL;
    const bool has_bias = b->is_gpt2 || strcmp(b->model.arch, "qwen2") == 0;
    add_norm(b, "attn_norm", n_embd);
    add_projections(b, (struct projections){
                           fused_name, n_embd, 0, has_bias, {{"attn_q", n_q}, {"attn_k", n_kv}, {"attn_v", n_kv}}});
    if (strncmp(b->model.arch, "qwen3", strlen("qwen3")) == 0) {
        add_norm(b, "attn_q_norm", HEAD_SIZE);
        add_norm(b, "attn_k_norm", HEAD_SIZE);
    }
    add_projections(b, (struct projections){NULL, n_q, 0, b->is_gpt2, {{"attn_output", n_embd}}});
}

static void add_feed_forward(const struct builder *b) {
    const int64_t n_embd = b->model.n_embd, n_ff = b->n_ff, n_experts = b->model.n_experts;
    add_norm(b, "ffn_norm", n_embd);
    if (n_experts) {
        const char *fused_name = b->model.fused ? "ffn_gate_up_exps" : NULL;
        add_table(b, "ffn_gate_inp", GGML_TYPE_F32, n_experts);
        add_projections(b, (struct projections){
                               fused_name, n_embd, n_experts, false, {{"ffn_gate_exps", n_ff}, {"ffn_up_exps", n_ff}}});
        add_projections(b, (struct projections){NULL, n_ff, n_experts, false, {{"ffn_down_exps", n_embd}}});
        return;
    }
    if (!b->is_gpt2) add_projections(b, (struct projections){NULL, n_embd, 0, false, {{"ffn_gate", n_ff}}});
    add_projections(b, (struct projections){NULL, n_embd, 0, b->is_gpt2, {{"ffn_up", n_ff}}});
    add_projections(b, (struct projections){NULL, n_ff, 0, b->is_gpt2, {{"ffn_down", n_embd}}});
}

static void add_weights(struct builder *b) {
    add_table(b, "token_embd", b->model.type, TINY_N_VOCAB);
    if (b->is_gpt2) add_table(b, "position_embd", GGML_TYPE_F32, b->model.n_ctx_train);
    if (b->model.rope_factors) {
        struct ggml_tensor *factors = add_tensor(b, "rope_freqs", "weight", GGML_TYPE_F32, HEAD_SIZE / 2, 1, 1);
        memcpy(factors->data, b->model.rope_factors, ggml_nbytes(factors));
    }
    add_norm(b, "output_norm", b->model.n_embd);
    if (!b->model.tied) add_table(b, "output", b->model.type, TINY_N_VOCAB);
    for (int i = 0; i < b->model.n_blocks; i++) {
        snprintf(b->prefix, sizeof b->prefix, "blk.%d.", i);
        add_attention(b);
        add_feed_forward(b);
    }
}

static struct builder with_defaults(struct tiny_model model) {
    if (!model.arch) model.arch = "llama";
    if (!model.n_blocks) model.n_blocks = 2;
    if (!model.n_embd) model.n_embd = ggml_blck_size(model.type) > 32 ? 256 : 64;
    if (!model.n_ctx_train) model.n_ctx_train = 1024;
    if (!model.n_experts && strcmp(model.arch, "qwen3moe") == 0) model.n_experts = 8;
    struct builder b = {.model = model, .is_gpt2 = strcmp(model.arch, "gpt2") == 0, .n_ff = 2 * model.n_embd};
    /* Only Qwen3 has heads that are together wider than the embedding. */
    const bool wide = strncmp(model.arch, "qwen3", strlen("qwen3")) == 0;
    b.n_heads = GGML_MAX(model.n_embd / HEAD_SIZE, wide ? N_HEADS : 1);
    b.n_kv_heads = b.is_gpt2 ? b.n_heads : GGML_MAX(b.n_heads / 2, 1);
    return b;
}

struct tiny_gguf tiny_model_build(const struct tiny_model *model) {
    struct builder b = with_defaults(*model);
    b.out = (struct tiny_gguf){gguf_init_empty(), ggml_init((struct ggml_init_params){.mem_size = ARENA_SIZE})};
    assert_ok(b.out.gguf && b.out.tensors);
    gguf_set_val_str(b.out.gguf, "general.architecture", b.model.arch);
    gguf_set_val_str(b.out.gguf, "general.name", "tiny");
    add_shape(&b);
    add_vocabulary(b.out.gguf);
    if (model->chat_template) gguf_set_val_str(b.out.gguf, "tokenizer.chat_template", model->chat_template);
    add_weights(&b);
    return b.out;
}

const char *tiny_gguf_write(struct tiny_gguf built, const char *name) {
    const char *path = test_scratch_path(name);
    assert_ok(gguf_write_to_file(built.gguf, path, false));
    gguf_free(built.gguf);
    ggml_free(built.tensors);
    return path;
}

const char *tiny_model_write(const struct tiny_model *model, const char *name) {
    return tiny_gguf_write(tiny_model_build(model), name);
}

struct llama_model *tiny_model_load(const struct tiny_model *model) {
    struct llama_model *loaded =
        llama_model_load_from_file(tiny_model_write(model, "tiny.gguf"), llama_model_default_params());
    assert_ok(loaded);
    return loaded;
}
