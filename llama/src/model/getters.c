#include <stdlib.h>

#include "model/model.h"

const struct llama_vocab *llama_model_get_vocab(const struct llama_model *model) { return model ? model->vocab : NULL; }

int32_t llama_model_n_ctx_train(const struct llama_model *model) { return model ? model->shape.n_ctx_train : 0; }

int32_t llama_model_n_embd(const struct llama_model *model) { return model ? model->shape.n_embd : 0; }

int32_t llama_model_n_embd_inp(const struct llama_model *model) { return llama_model_n_embd(model); }

int32_t llama_model_n_embd_out(const struct llama_model *model) { return llama_model_n_embd(model); }

int32_t llama_model_n_layer(const struct llama_model *model) { return model ? model->shape.n_blocks : 0; }

int32_t llama_model_n_head(const struct llama_model *model) {
    return model && model->arch ? model->shape.blocks[0].n_head : 0;
}

int32_t llama_model_n_head_kv(const struct llama_model *model) {
    return model && model->arch ? model->shape.blocks[0].n_head_kv : 0;
}

enum llama_rope_type llama_model_rope_type(const struct llama_model *model) {
    if (!model || !model->arch || model->shape.blocks[0].rotation == ROTATION_NONE) return LLAMA_ROPE_TYPE_NONE;
    return model->arch->positions == POSITIONS_ROPE_HALVES ? LLAMA_ROPE_TYPE_NEOX : LLAMA_ROPE_TYPE_NORM;
}

float llama_model_rope_freq_scale_train(const struct llama_model *model) {
    return model ? model->shape.rope.freq_scale : 0.0f;
}

uint32_t llama_model_n_cls_out(const struct llama_model *model) {
    if (!model) return 0;
    const struct ggml_tensor *last =
        model->head.classes.weight ? model->head.classes.weight : model->head.pooler.weight;
    return last ? (uint32_t)last->ne[1] : 0;
}

const char *llama_model_cls_label(const struct llama_model *model, uint32_t i) {
    return model && i <= INT32_MAX ? metadata_at(&model->class_labels, (int32_t)i).value : NULL;
}

uint64_t llama_model_size(const struct llama_model *model) { return model ? model->n_bytes : 0; }

uint64_t llama_model_n_params(const struct llama_model *model) { return model ? model->n_parameters : 0; }

bool llama_model_has_decoder(const struct llama_model *model) {
    return model && !(llama_model_has_encoder(model) && model->arch->is_encoder);
}

bool llama_model_has_encoder(const struct llama_model *model) { return model && model->shape.t5.n_encoding > 0; }

bool llama_model_is_recurrent(const struct llama_model *model) {
    return model && model->shape.state_size > 0 && model->shape.n_caches == 0;
}

bool llama_model_is_hybrid(const struct llama_model *model) {
    return model && model->shape.state_size > 0 && model->shape.n_caches > 0;
}

bool llama_model_is_diffusion(const struct llama_model *model) { return GGML_UNUSED(model), false; }

int32_t llama_model_n_swa(const struct llama_model *model) {
    int32_t widest = 0;
    for (int32_t i = 0; i < llama_model_n_layer(model); i++) {
        widest = GGML_MAX(widest, GGML_MAX(model->shape.blocks[i].window, model->shape.blocks[i].chunk));
    }
    return widest;
}

llama_token llama_model_decoder_start_token(const struct llama_model *model) {
    return model && model->shape.t5.n_decoding > 0 ? model->shape.t5.start_token : LLAMA_TOKEN_NULL;
}

static const char *find_value(const struct llama_model *model, const char *key) {
    return model && key ? metadata_find(&model->metadata, key) : NULL;
}

int32_t llama_model_meta_count(const struct llama_model *model) { return model ? model->metadata.count : 0; }

int32_t llama_model_meta_val_str(const struct llama_model *model, const char *key, char *buf, size_t buf_size) {
    return metadata_print(find_value(model, key), buf, buf_size);
}

int32_t llama_model_meta_key_by_index(const struct llama_model *model, int32_t i, char *buf, size_t buf_size) {
    return metadata_print(model ? metadata_at(&model->metadata, i).key : NULL, buf, buf_size);
}

int32_t llama_model_meta_val_str_by_index(const struct llama_model *model, int32_t i, char *buf, size_t buf_size) {
    return metadata_print(model ? metadata_at(&model->metadata, i).value : NULL, buf, buf_size);
}

const char *llama_model_chat_template(const struct llama_model *model, const char *name) {
    if (!name) return find_value(model, "tokenizer.chat_template");
    char *key = ggml_heap_printf("tokenizer.chat_template.%s", name);
    const char *source = find_value(model, key);
    free(key);
    return source;
}

const char *llama_model_meta_key_str(enum llama_model_meta_key key) {
    static const char *const keys[] = {
        [LLAMA_MODEL_META_KEY_SAMPLING_SEQUENCE] = "general.sampling.sequence",
        [LLAMA_MODEL_META_KEY_SAMPLING_TOP_K] = "general.sampling.top_k",
        [LLAMA_MODEL_META_KEY_SAMPLING_TOP_P] = "general.sampling.top_p",
        [LLAMA_MODEL_META_KEY_SAMPLING_MIN_P] = "general.sampling.min_p",
        [LLAMA_MODEL_META_KEY_SAMPLING_XTC_PROBABILITY] = "general.sampling.xtc_probability",
        [LLAMA_MODEL_META_KEY_SAMPLING_XTC_THRESHOLD] = "general.sampling.xtc_threshold",
        [LLAMA_MODEL_META_KEY_SAMPLING_TEMP] = "general.sampling.temp",
        [LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_LAST_N] = "general.sampling.penalty_last_n",
        [LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_REPEAT] = "general.sampling.penalty_repeat",
        [LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT] = "general.sampling.mirostat",
        [LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_TAU] = "general.sampling.mirostat_tau",
        [LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_ETA] = "general.sampling.mirostat_eta",
    };
    return (size_t)key < GGML_COUNTOF(keys) ? keys[key] : NULL;
}

/* The name of the file's mix of types or, where the file states none, the type of its embedding. */
static const char *weight_type_name(const struct llama_model *model) {
    const char *stated = find_value(model, "general.file_type");
    const char *name = stated ? llama_ftype_name((enum llama_ftype)strtoul(stated, NULL, 10)) : NULL;
    if (name) return name;
    return model->blocks ? ggml_type_name(model->embedding.tokens->type) : "unknown";
}

int32_t llama_model_desc(const struct llama_model *model, char *buf, size_t buf_size) {
    if (!model) return metadata_print(NULL, buf, buf_size);
    const char *arch = find_value(model, "general.architecture");
    const double millions = (double)model->n_parameters / 1e6;
    const bool is_large = millions >= 1000;
    return snprintf(buf, buf_size, "%s %.*f%c %s", arch ? arch : "unknown", is_large || millions < 10 ? 1 : 0,
                    is_large ? millions / 1000 : millions, is_large ? 'B' : 'M', weight_type_name(model));
}
