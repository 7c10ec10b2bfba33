#include "convert/metadata.h"

#include <math.h>

struct key_writer {
    struct gguf_context *out;
    const char *arch;
    char key[128];
};

static const char *full_key(struct key_writer *writer, const char *name) {
    snprintf(writer->key, sizeof writer->key, "%s.%s", writer->arch, name);
    return writer->key;
}

/* A count of zero means that the model has no such thing. */
static void set_count(struct key_writer *writer, const char *name, uint32_t count) {
    if (count > 0) gguf_set_val_u32(writer->out, full_key(writer, name), count);
}

static void set_float(struct key_writer *writer, const char *name, double value) {
    gguf_set_val_f32(writer->out, full_key(writer, name), (float)value);
}

static void set_rope(struct key_writer *writer, const struct rope_config *rope, uint32_t head_size) {
    set_count(writer, "rope.dimension_count", head_size);
    set_float(writer, "rope.freq_base", rope->base);
    if (rope->scaling != ROPE_SCALING_LINEAR && rope->scaling != ROPE_SCALING_YARN) return;

    const bool is_yarn = rope->scaling == ROPE_SCALING_YARN;
    gguf_set_val_str(writer->out, full_key(writer, "rope.scaling.type"), is_yarn ? "yarn" : "linear");
    set_float(writer, "rope.scaling.factor", rope->factor);
    if (is_yarn) set_count(writer, "rope.scaling.original_context_length", rope->original_context);
    if (is_yarn && rope->attention_factor != 1) set_float(writer, "rope.scaling.attn_factor", rope->attention_factor);
}

void metadata_set_model(const struct model_config *config, struct gguf_context *out) {
    const struct convert_arch *arch = config->arch;
    const uint32_t *sizes = config->sizes;
    struct key_writer writer = {.out = out, .arch = arch->name};

    set_count(&writer, "block_count", config->n_blocks);
    set_count(&writer, "context_length", sizes[DIM_CONTEXT]);
    set_count(&writer, "vocab_size", sizes[DIM_VOCAB]);
    set_count(&writer, "embedding_length", sizes[DIM_WIDTH]);
    set_count(&writer, "feed_forward_length", sizes[DIM_FFN]);
    set_count(&writer, "attention.head_count", config->n_heads);
    set_count(&writer, "attention.head_count_kv", config->n_kv_heads);
    set_count(&writer, "attention.key_length", sizes[DIM_HEAD]);
    set_count(&writer, "attention.value_length", sizes[DIM_HEAD]);
    set_count(&writer, "attention.sliding_window", config->sliding_window);
    set_float(&writer, arch->layer_norm ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon",
              config->norm_epsilon);
    set_count(&writer, "expert_count", sizes[DIM_EXPERTS]);
    set_count(&writer, "expert_used_count", config->n_experts_used);
    set_count(&writer, "expert_feed_forward_length", sizes[DIM_EXPERT_FFN]);
    if (arch->rotary != ROTARY_NONE) set_rope(&writer, &config->rope, sizes[DIM_HEAD]);
}

/* Pairs that turn often within the original context keep their frequency, slow ones take the whole factor, and those
 * between blend the two. */
float metadata_llama3_divisor(const struct model_config *config, uint32_t pair) {
    const struct rope_config *rope = &config->rope;
    const double frequency = pow(rope->base, -2.0 * pair / config->sizes[DIM_HEAD]);
    const double turns = rope->original_context * frequency / (2 * M_PI);
    if (turns <= rope->low_freq_factor) return (float)rope->factor;
    if (turns >= rope->high_freq_factor) return 1;
    const double kept = (turns - rope->low_freq_factor) / (rope->high_freq_factor - rope->low_freq_factor);
    return (float)(1 / (kept + (1 - kept) / rope->factor));
}
