#include "network.h"

#include "spectrum.h"

#include <math.h>

enum { MAX_SETTING = 1 << 16, N_STATE_TENSORS = 3 + 4 * MAX_LAYERS };

/* The place in the model whose ops are being built. */
struct layer {
    struct whisper *whisper;
    struct ggml_context *ctx;
    char name[48];
};

static struct layer layer_at(struct whisper *whisper, const char *half, int index) {
    struct layer layer = {.whisper = whisper, .ctx = whisper->model.ctx};
    snprintf(layer.name, sizeof layer.name, index < 0 ? "model.%s" : "model.%s.layers.%d", half, index);
    return layer;
}

static struct ggml_tensor *weight(const struct layer *l, const char *part, const char *suffix) {
    return checkpoint_tensor(&l->whisper->model, "%s.%s%s", l->name, part, suffix);
}

static struct ggml_tensor *norm(const struct layer *l, const char *part, struct ggml_tensor *x) {
    return ggml_add(l->ctx, ggml_mul(l->ctx, ggml_norm(l->ctx, x, 1e-5F), weight(l, part, ".weight")),
                    weight(l, part, ".bias"));
}

static struct ggml_tensor *affine(const struct layer *l, const char *part, const char *matrix, const char *bias,
                                  struct ggml_tensor *x) {
    x = ggml_mul_mat(l->ctx, weight(l, part, matrix), x);
    return bias ? ggml_add(l->ctx, x, weight(l, part, bias)) : x;
}

static struct ggml_tensor *by_head(const struct layer *l, struct ggml_tensor *x) {
    if (!x) return NULL;
    return ggml_permute(l->ctx, ggml_reshape_3d(l->ctx, x, l->whisper->head_size, l->whisper->n_heads, x->ne[1]), 0, 2,
                        1, 3);
}

static struct memory project(const struct layer *l, const char *part, struct ggml_tensor *x) {
    return (struct memory){by_head(l, affine(l, part, ".k_proj.weight", NULL, x)),
                           by_head(l, affine(l, part, ".v_proj.weight", ".v_proj.bias", x))};
}

static struct ggml_tensor *attend(const struct layer *l, const char *part, struct ggml_tensor *x,
                                  struct memory memory) {
    struct ggml_tensor *queries = by_head(l, affine(l, part, ".q_proj.weight", ".q_proj.bias", x));
    struct ggml_tensor *mixed = ggml_flash_attn_ext(l->ctx, queries, memory.keys, memory.values, NULL,
                                                    1 / sqrtf((float)l->whisper->head_size), 0, 0);
    return affine(l, part, ".out_proj.weight", ".out_proj.bias", ggml_reshape(l->ctx, mixed, x));
}

static struct ggml_tensor *feed_forward(const struct layer *l, struct ggml_tensor *x) {
    struct ggml_tensor *hidden =
        ggml_gelu_erf(l->ctx, affine(l, "fc1", ".weight", ".bias", norm(l, "final_layer_norm", x)));
    return ggml_add(l->ctx, x, affine(l, "fc2", ".weight", ".bias", hidden));
}

static struct ggml_tensor *positions(const struct layer *l, struct ggml_tensor *t, int64_t first, int64_t count) {
    return ggml_view_3d(l->ctx, t, t->ne[0], count, t->ne[2], t->nb[1], t->nb[2], first * t->nb[1]);
}

/* Later ops see what is stored, because a graph runs in the order of its making. */
static void store(const struct layer *l, struct memory fresh, struct memory memory, int64_t first, int64_t count) {
    ggml_build_forward_expand(l->whisper->model.graph,
                              ggml_cpy(l->ctx, fresh.keys, positions(l, memory.keys, first, count)));
    ggml_build_forward_expand(l->whisper->model.graph,
                              ggml_cpy(l->ctx, fresh.values, positions(l, memory.values, first, count)));
}

static struct ggml_tensor *convolve(const struct layer *l, const char *part, struct ggml_tensor *x, int stride) {
    x = ggml_conv_1d_ph(l->ctx, weight(l, part, ".weight"), x, stride, 1);
    return ggml_gelu_erf(l->ctx, ggml_add(l->ctx, x, ggml_transpose(l->ctx, weight(l, part, ".bias"))));
}

bool whisper_listen(struct whisper *whisper, const float *samples, size_t count) {
    struct ggml_context *ctx = checkpoint_new_graph(&whisper->model);
    const struct layer encoder = layer_at(whisper, "encoder", -1);
    struct ggml_tensor *x = spectrum_build(ctx, whisper->waves, whisper->bands, whisper->samples);
    x = convolve(&encoder, "conv2", convolve(&encoder, "conv1", x, 1), 2);
    x = ggml_add(ctx, ggml_cont(ctx, ggml_transpose(ctx, x)), weight(&encoder, "embed_positions", ".weight"));
    for (int i = 0; i < whisper->n_encoder_layers; i++) {
        const struct layer l = layer_at(whisper, "encoder", i);
        struct ggml_tensor *normed = norm(&l, "self_attn_layer_norm", x);
        struct memory memory = project(&l, "self_attn", normed);
        memory =
            (struct memory){ggml_cont(ctx, memory.keys), ggml_cont(ctx, memory.values)}; /* each is read many times */
        x = feed_forward(&l, ggml_add(ctx, x, attend(&l, "self_attn", normed, memory)));
    }
    x = norm(&encoder, "layer_norm", x);
    for (int i = 0; i < whisper->n_decoder_layers; i++) {
        const struct layer l = layer_at(whisper, "decoder", i);
        store(&l, project(&l, "encoder_attn", x), whisper->heard[i], 0, whisper->heard[i].keys->ne[1]);
    }
    ggml_backend_tensor_memset(whisper->samples, 0, 0, ggml_nbytes(whisper->samples));
    ggml_backend_tensor_set(whisper->samples, samples, 0, count * sizeof *samples);
    return checkpoint_allocate(&whisper->model, x) && checkpoint_compute(&whisper->model);
}

struct ggml_tensor *whisper_decode(struct whisper *whisper, int32_t token, int position, bool needs_logits) {
    struct ggml_context *ctx = checkpoint_new_graph(&whisper->model);
    const struct layer decoder = layer_at(whisper, "decoder", -1);
    struct ggml_tensor *id = ggml_new_tensor_1d(ctx, GGML_TYPE_I32, 1),
                       *place = ggml_new_tensor_1d(ctx, GGML_TYPE_I32, 1);
    struct ggml_tensor *words = weight(&decoder, "embed_tokens", ".weight");
    struct ggml_tensor *x = ggml_add(ctx, ggml_get_rows(ctx, words, id),
                                     ggml_get_rows(ctx, weight(&decoder, "embed_positions", ".weight"), place));
    for (int i = 0; i < whisper->n_decoder_layers; i++) {
        const struct layer l = layer_at(whisper, "decoder", i);
        const struct memory said = whisper->said[i];
        struct ggml_tensor *normed = norm(&l, "self_attn_layer_norm", x);
        store(&l, project(&l, "self_attn", normed), said, position, 1);
        const struct memory so_far = {positions(&l, said.keys, 0, position + 1),
                                      positions(&l, said.values, 0, position + 1)};
        x = ggml_add(ctx, x, attend(&l, "self_attn", normed, so_far));
        x = ggml_add(ctx, x, attend(&l, "encoder_attn", norm(&l, "encoder_attn_layer_norm", x), whisper->heard[i]));
        x = feed_forward(&l, x);
    }
    if (needs_logits) x = ggml_mul_mat(ctx, words, norm(&decoder, "layer_norm", x));
    if (!checkpoint_allocate(&whisper->model, x)) return NULL;
    ggml_backend_tensor_set(id, &token, 0, sizeof token);
    ggml_backend_tensor_set(place, &position, 0, sizeof position);
    return checkpoint_compute(&whisper->model) ? x : NULL;
}

static bool read_size(const struct whisper *whisper, const char *key, int64_t most, int64_t *size) {
    *size = setting(whisper->model.config, key);
    return (*size >= 1 && *size <= most) ||
           ggml_set_error(GGML_ERROR_INVALID, "config.json: %s must be from 1 to %d", key, (int)most);
}

static struct memory new_memory(const struct whisper *w, int64_t length) {
    return (struct memory){ggml_new_tensor_3d(w->state, GGML_TYPE_F32, w->head_size, length, w->n_heads),
                           ggml_new_tensor_3d(w->state, GGML_TYPE_F32, w->head_size, length, w->n_heads)};
}

bool whisper_open(struct whisper *whisper, const char *folder, int n_threads) {
    int64_t width, n_frames, n_bands;
    if (!checkpoint_open(&whisper->model, folder, "whisper", n_threads) ||
        !read_size(whisper, "d_model", MAX_SETTING, &width) ||
        !read_size(whisper, "decoder_attention_heads", width, &whisper->n_heads) ||
        !read_size(whisper, "encoder_layers", MAX_LAYERS, &whisper->n_encoder_layers) ||
        !read_size(whisper, "decoder_layers", MAX_LAYERS, &whisper->n_decoder_layers) ||
        !read_size(whisper, "max_target_positions", MAX_SETTING, &whisper->max_tokens) ||
        !read_size(whisper, "max_source_positions", MAX_SETTING, &n_frames) ||
        !read_size(whisper, "num_mel_bins", N_FREQUENCIES, &n_bands))
        return false;
    whisper->head_size = width / whisper->n_heads;

    struct ggml_context *ctx = whisper->state =
        ggml_init((struct ggml_init_params){.mem_size = N_STATE_TENSORS * ggml_tensor_overhead(), .no_alloc = true});
    whisper->samples = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 2 * n_frames * HOP_SAMPLES);
    whisper->waves = ggml_new_tensor_3d(ctx, GGML_TYPE_F32, FRAME_SAMPLES, 1, 2 * N_FREQUENCIES);
    whisper->bands = ggml_new_tensor_3d(ctx, GGML_TYPE_F32, 1, N_FREQUENCIES, n_bands);
    for (int i = 0; i < whisper->n_decoder_layers; i++) {
        whisper->heard[i] = new_memory(whisper, n_frames);
        whisper->said[i] = new_memory(whisper, whisper->max_tokens);
    }
    if (!(whisper->state_buffer = ggml_backend_alloc_ctx_tensors(ctx, whisper->model.backend))) return false;
    spectrum_fill_filters(whisper->waves, whisper->bands);
    return true;
}

void whisper_close(struct whisper *whisper) {
    ggml_backend_buffer_free(whisper->state_buffer);
    ggml_free(whisper->state);
    checkpoint_close(&whisper->model);
}
