#include "model/options.h"

#include <float.h>
#include <stdlib.h>

#include "model/architectures.h"
#include "model/overrides.h"

const struct flag_choice model_cache_types[] = {
    {"f16", GGML_TYPE_F16}, {"f32", GGML_TYPE_F32}, {"q8_0", GGML_TYPE_Q8_0}, {"q4_0", GGML_TYPE_Q4_0}, {NULL, 0},
};

static const struct flag_choice rope_scalings[] = {
    {"none", LLAMA_ROPE_SCALING_TYPE_NONE},
    {"linear", LLAMA_ROPE_SCALING_TYPE_LINEAR},
    {"yarn", LLAMA_ROPE_SCALING_TYPE_YARN},
    {NULL, 0},
};

#define FIELD(name) FLAG_FIELD(struct model_options, name)
static const struct flag load_flags[] = {
    {"--mmap", NULL, "map the file instead of reading it", FIELD(load.use_mmap), .negations = "--no-mmap",
     .env = "LLAMA_ARG_MMAP"},
    {"--mlock", NULL, "keep the weights from being paged out", FIELD(load.use_mlock), .env = "LLAMA_ARG_MLOCK"},
    {"--check-tensors", NULL, "refuse weights that are not finite", FIELD(load.check_tensors)},
    {"--override-kv", "KEY=TYPE:VALUE,...", "replace metadata; TYPE is int, float, bool or str", FIELD(overrides)},
    ARCHITECTURES_FLAG,
    {"--warmup", NULL, "no effect: nothing needs warming up", FLAG_IGNORED, .negations = "--no-warmup"},
};

static bool set_rope_scale(void *user_options, const char *text) {
    char *end;
    const float factor = strtof(text, &end);
    if (*end || !(factor >= FLT_MIN && factor <= FLT_MAX)) {
        return ggml_set_error(GGML_ERROR_INVALID, "expected a positive number, found '%s'", text);
    }
    ((struct model_options *)user_options)->context.rope_freq_scale = 1 / factor;
    return true;
}

static const struct flag context_flags[] = {
    {"-c --ctx-size", "N",
     "tokens that the context holds (default: the model's own length, or what the devices have room for)",
     FIELD(context.n_ctx), FLAG_AT_LEAST(0), .env = "LLAMA_ARG_CTX_SIZE"},
    {"-t --threads", "N", "threads (default: the physical cores that the process may use)", FIELD(context.n_threads),
     FLAG_RANGE(-1, GGML_MAX_N_THREADS), .env = "LLAMA_ARG_THREADS"},
    {"-tb --threads-batch", "N", "threads for prompts (default: as --threads)", FIELD(context.n_threads_batch),
     FLAG_RANGE(-1, GGML_MAX_N_THREADS)},
    {"-b --batch-size", "N", "most tokens in one step", FIELD(context.n_batch), FLAG_AT_LEAST(1),
     .env = "LLAMA_ARG_BATCH"},
    {"-ub --ubatch-size", "N", "most tokens computed at once", FIELD(context.n_ubatch), FLAG_AT_LEAST(1),
     .env = "LLAMA_ARG_UBATCH"},
    {"-ctk --cache-type-k", "TYPE", "how keys are cached", FIELD(context.type_k), .choices = model_cache_types,
     .env = "LLAMA_ARG_CACHE_TYPE_K"},
    {"-ctv --cache-type-v", "TYPE", "how values are cached", FIELD(context.type_v), .choices = model_cache_types,
     .env = "LLAMA_ARG_CACHE_TYPE_V"},
    {"-kvo --kv-offload", NULL, "keep each layer's cache on its device", FIELD(context.offload_kqv),
     .negations = "-nkvo --no-kv-offload", .env = "LLAMA_ARG_KV_OFFLOAD"},
    {"--op-offload", NULL, "let a GPU borrow the CPU's weights for large batches", FIELD(context.op_offload),
     .negations = "--no-op-offload"},
    {"--rope-scaling", "KIND", "replace the model's RoPE scaling", FIELD(context.rope_scaling_type),
     .choices = rope_scalings, .env = "LLAMA_ARG_ROPE_SCALING_TYPE"},
    {"--rope-scale", "X", "stretch the context by this factor", .apply = set_rope_scale, .env = "LLAMA_ARG_ROPE_SCALE"},
    {"--rope-freq-base", "X", "RoPE's base (default: the model's)", FIELD(context.rope_freq_base), FLAG_AT_LEAST(0),
     .env = "LLAMA_ARG_ROPE_FREQ_BASE"},
    {"--rope-freq-scale", "X", "the inverse of --rope-scale (default: the model's)", FIELD(context.rope_freq_scale),
     FLAG_AT_LEAST(0), .env = "LLAMA_ARG_ROPE_FREQ_SCALE"},
    {"--yarn-orig-ctx", "N", "YaRN's original length (default: the model's)", FIELD(context.yarn_orig_ctx),
     FLAG_AT_LEAST(0), .env = "LLAMA_ARG_YARN_ORIG_CTX"},
    {"--yarn-ext-factor", "X", "YaRN's share of extrapolation (default: the model's)", FIELD(context.yarn_ext_factor),
     .env = "LLAMA_ARG_YARN_EXT_FACTOR"},
    {"--yarn-attn-factor", "X", "YaRN's attention scale (default: the model's)", FIELD(context.yarn_attn_factor),
     .env = "LLAMA_ARG_YARN_ATTN_FACTOR"},
    {"--yarn-beta-fast", "X", "where YaRN's ramp starts (default: the model's)", FIELD(context.yarn_beta_fast),
     .env = "LLAMA_ARG_YARN_BETA_FAST"},
    {"--yarn-beta-slow", "X", "where YaRN's ramp ends (default: the model's)", FIELD(context.yarn_beta_slow),
     .env = "LLAMA_ARG_YARN_BETA_SLOW"},
    {"-fa --flash-attn", "[on|off|auto]", "no effect: attention is always fused", .choices = flag_on_off_auto},
    {"-kvu --kv-unified", NULL, "no effect: sequences always share one pool", .negations = "-no-kvu --no-kv-unified"},
    {"--swa-full", NULL, "keep all tokens in layers that see only a window", FIELD(context.swa_full),
     .env = "LLAMA_ARG_SWA_FULL"},
    {"-dt --defrag-thold", "X", "no effect: pages do not fragment", FLAG_IGNORED},
};

struct model_options model_options_default(void) {
    struct model_options options = {
        .source = model_source_default(),
        .machine = machine_options_default(),
        .placement = placement_options_default(),
        .load = llama_model_default_params(),
        .context = llama_context_default_params(),
    };
    options.context.n_ctx = 0;
    options.context.swa_full = false;
    options.context.n_threads = options.context.n_threads_batch = 0;
    return options;
}

struct flag_group model_load_flags(struct model_options *options) {
    return (struct flag_group)FLAG_GROUP(NULL, load_flags, options);
}

struct flag_group model_context_flags(struct model_options *options) {
    return (struct flag_group)FLAG_GROUP("Context", context_flags, options);
}

struct llama_model *model_options_load(const struct model_options *options) {
    struct llama_model_kv_override *overrides = model_overrides_parse(&options->overrides);
    char *path = overrides ? model_source_resolve(&options->source) : NULL;
    struct llama_model_params params = options->load;
    params.use_extra_bufts = options->machine.repack;
    params.kv_overrides = overrides;
    struct llama_model *model = path ? placement_load(&options->placement, path, params, &options->context) : NULL;
    free(path);
    free(overrides);
    return model;
}

struct llama_context *model_options_create_adapted_context(const struct model_options *options,
                                                           struct llama_model *model, struct adapter_list *loras) {
    struct llama_context_params params = options->context;
    if (params.n_threads_batch <= 0) params.n_threads_batch = params.n_threads;
    struct llama_context *ctx = llama_init_from_model(model, params);
    if (ctx && adapters_apply(&options->adapters, model, ctx, loras)) return ctx;
    llama_free(ctx);
    return NULL;
}

struct llama_context *model_options_create_context(const struct model_options *options, struct llama_model *model) {
    struct adapter_list loras = {0};
    struct llama_context *ctx = model_options_create_adapted_context(options, model, &loras);
    adapter_list_release(&loras);
    return ctx;
}
