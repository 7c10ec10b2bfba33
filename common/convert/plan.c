#include "convert/plan.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "convert/site.h"

static bool plan_rules(struct plan *plan, const struct tensor_rule *rules, int block, unsigned kinds) {
    for (const struct tensor_rule *rule = rules; rule && rule->name; rule++) {
        if (rule->traits & TENSOR_CONDITIONS & ~kinds) continue;
        const struct site weight = site_of_weight(plan, rule, block), bias = site_of_bias(plan, rule, block);
        if (rule->traits & TENSOR_OPTIONAL && !site_find(plan, &weight, 0, NULL)) continue;
        const bool has_bias = !(rule->traits & TENSOR_NO_BIAS) && site_find(plan, &bias, 0, NULL);
        if (!site_plan(plan, &weight) || (has_bias && !site_plan(plan, &bias))) return false;
    }
    return true;
}

/* A failed read counts as a difference: it recurs, and is reported, when the head is written. */
static bool same_values(const struct stored_tensor *a, const struct stored_tensor *b) {
    enum { STEP = 4096 };
    if (a->type != b->type || a->unpack != b->unpack || memcmp(a->shape, b->shape, sizeof a->shape) != 0) return false;
    const int64_t count = a->shape[0] * a->shape[1];
    for (int64_t first = 0; first < count; first += STEP) {
        float from_a[STEP], from_b[STEP];
        const int64_t step = GGML_MIN(STEP, count - first);
        if (!safetensors_read(a, first, step, from_a) || !safetensors_read(b, first, step, from_b) ||
            memcmp(from_a, from_b, step * sizeof(float)) != 0) {
            return false;
        }
    }
    return true;
}

/* Of two tied tensors a checkpoint may hold either, or both. Both and different means that the head was trained apart.
 */
static bool plan_embedding_and_head(struct plan *plan) {
    const struct tensor_rule rule = embedding_rule(plan->config->arch);
    struct site embedding = site_of_weight(plan, &rule, OUTSIDE_BLOCKS);
    if (plan->config->arch->is_encoder) return site_plan(plan, &embedding);

    const struct site head = site_of_weight(plan, output_head, OUTSIDE_BLOCKS);
    struct stored_tensor *stored_head = site_find(plan, &head, 0, NULL);
    const bool tied = plan->config->tied_embeddings;
    if (tied && stored_head && !site_find(plan, &embedding, 0, NULL)) embedding.rule.sources = output_head->sources;
    if (!site_plan(plan, &embedding)) return false;
    if (tied && (!stored_head || same_values(plan->matrices[0].source, stored_head))) {
        if (stored_head) stored_head->used = true;
        return true;
    }
    return plan_rules(plan, output_head, OUTSIDE_BLOCKS, 0);
}

static bool matches_any(const char *name, const char *const *patterns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(patterns[i], name, 0) == 0) return true;
    }
    return false;
}

static bool is_left_out(const struct model_config *config, const char *name) {
    /* Tables that follow from the settings, copies, other modalities, layers that predict further tokens, and what
     * only quantized activations need. */
    static const char *const anywhere[] = {
        "*.inv_freq",
        "*.attn.bias",
        "*.attention.bias",
        "*.masked_bias",
        "*.position_ids",
        "*vision_tower.*",
        "*vision_model.*",
        "*visual.*",
        "*multi_modal_projector.*",
        "*audio_tower.*",
        "*embed_vision.*",
        "*embed_audio.*",
        "mtp.*",
        "??coder.embed_tokens.weight",
        "*EncDecAttention.relative_attention_bias.weight",
        "*.activation_scale",
        "*.input_scale",
    };
    /* The heads of pretraining, and a bias of nomic-bert-moe that GGUF has no place for. */
    static const char *const in_encoders[] = {"*pooler.*", "cls.*",     "lm_head.*",
                                              "vocab_*",   "decoder.*", "*.experts.bias"};
    const char *layer = strstr(name, "layers.");
    const bool predicts = json_integer_value(json_object_get(config->settings, "num_nextn_predict_layers")) > 0 &&
                          layer && strtoul(layer + strlen("layers."), NULL, 10) >= config->n_blocks;
    return predicts || matches_any(name, anywhere, GGML_COUNTOF(anywhere)) ||
           (config->arch->is_encoder && matches_any(name, in_encoders, GGML_COUNTOF(in_encoders)));
}

bool plan_weights(struct plan *plan) {
    const struct model_config *config = plan->config;
    const struct convert_arch *arch = config->arch;
    const unsigned kinds = config->blocks[0].kinds | (config->sizes[DIM_CLASSES] > 0 ? IN_CLASSIFIER : 0);
    bool ok = plan_embedding_and_head(plan);
    for (size_t part = 0; ok && part < GGML_COUNTOF(arch->outer); part++) {
        ok = plan_rules(plan, arch->outer[part], OUTSIDE_BLOCKS, kinds);
    }
    for (int block = 0; ok && block < (int)config->n_blocks; block++) {
        for (size_t part = 0; ok && part < GGML_COUNTOF(arch->block); part++) {
            ok = plan_rules(plan, arch->block[part], block,
                            config->blocks[block].kinds | (block == 0 ? IN_FIRST : IN_LATER));
        }
    }
    for (size_t i = 0; ok && i < plan->weights->n_tensors; i++) {
        const struct stored_tensor *tensor = &plan->weights->tensors[i];
        if (tensor->used || is_left_out(config, tensor->name)) continue;
        ok = ggml_set_error(GGML_ERROR_UNSUPPORTED,
                            "tensor '%s' has no place in the %s model that config.json describes", tensor->name,
                            arch->name);
    }
    return ok;
}

struct writing {
    const struct plan *plan;
    struct matrix_writer writer;
    size_t next_matrix, next_table;
};

static bool write_tensor(struct gguf_output *output, int64_t tensor_id, void *user_data) {
    struct writing *job = user_data;
    const struct plan *plan = job->plan;
    if (job->next_matrix == plan->n_matrices) {
        return gguf_output_append(output, plan->config->rope.tables[job->next_table++].divisors,
                                  gguf_get_tensor_size(plan->out, tensor_id));
    }
    const enum ggml_type type = gguf_get_tensor_type(plan->out, tensor_id);
    while (job->next_matrix < plan->n_matrices && plan->matrices[job->next_matrix].tensor_id == tensor_id) {
        if (!matrix_write(&job->writer, &plan->matrices[job->next_matrix++], type, output)) return false;
    }
    return true;
}

bool plan_write(const struct plan *plan, const char *path, const struct convert_options *options) {
    struct writing job = {.plan = plan, .writer.options = options};
    for (int64_t i = 0; i < gguf_get_n_tensors(plan->out); i++) job.writer.total += gguf_get_tensor_size(plan->out, i);

    /* The tensors that are computed, not read, come last. */
    const struct rope_config *rope = &plan->config->rope;
    for (size_t i = 0; i < rope->n_tables; i++) {
        gguf_declare_tensor(plan->out, rope->tables[i].name, GGML_TYPE_F32, 1, (int64_t[]){rope->n_dims / 2});
    }
    const bool ok = gguf_write_from_source(plan->out, path, write_tensor, &job);
    matrix_writer_free(&job.writer);
    return ok;
}
