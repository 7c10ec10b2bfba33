#include "convert/adapter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "convert/json_file.h"
#include "convert/settings.h"
#include "convert/site.h"
#include "util/folder.h"

#define SETTINGS_FILE "adapter_config.json"

enum { HALVES = TENSOR_FIRST_HALF | TENSOR_SECOND_HALF };

bool convert_is_adapter(const char *folder) { return folder_holds(folder, SETTINGS_FILE); }

static uint32_t base_count(const struct llama_model *base, const char *arch, const char *name, uint32_t fallback) {
    char key[128], text[32];
    snprintf(key, sizeof key, "%s.%s", arch, name);
    const unsigned long count =
        llama_model_meta_val_str(base, key, text, sizeof text) > 0 ? strtoul(text, NULL, 10) : 0;
    return count > 0 && count <= CONFIG_MAX_SIZE ? (uint32_t)count : fallback;
}

/* The factors tell their own sizes; these are the ones by which rows are reordered. */
static bool describe_base(struct model_config *config, const struct llama_model *base, const char *arch) {
    uint32_t *sizes = config->sizes;
    sizes[DIM_HEADS] = base_count(base, arch, "attention.head_count", 1);
    sizes[DIM_KV_HEADS] = base_count(base, arch, "attention.head_count_kv", sizes[DIM_HEADS]);
    sizes[DIM_HEAD] = base_count(base, arch, "attention.key_length",
                                 base_count(base, arch, "embedding_length", 1) / sizes[DIM_HEADS]);
    sizes[DIM_EXPERTS] = base_count(base, arch, "expert_count", 1);
    sizes[DIM_STATE] = base_count(base, arch, "ssm.state_size", 1);
    sizes[DIM_GROUPS] = base_count(base, arch, "ssm.group_count", GGML_MAX(sizes[DIM_HEADS] / sizes[DIM_KV_HEADS], 1));
    sizes[DIM_INNER_HEADS] = base_count(base, arch, "ssm.time_step_rank", sizes[DIM_HEADS]);
    sizes[DIM_GROUP] = base_count(base, arch, "ssm.inner_size", 1) / sizes[DIM_GROUPS];
    config->n_blocks = GGML_MIN(base_count(base, arch, "block_count", 1), CONFIG_MAX_BLOCKS);
    config->blocks = ggml_heap_alloc(config->n_blocks, sizeof *config->blocks);
    return config->blocks != NULL;
}

/* Rows that are picked out of a fused source are fewer than it has. */
static int64_t gathered_rows(const struct model_config *config, const struct tensor_rule *rule, int64_t stored) {
    const enum tensor_layout layout = rule->layout;
    if (rule->part != PART_ALL && layout != LAYOUT_PLAIN) return config_size(config, OUTSIDE_BLOCKS, rule->rows);
    if (rule->traits & HALVES) return stored / 2;
    const int64_t n_gates = (int64_t)config->sizes[DIM_GROUP] * config->sizes[DIM_GROUPS];
    return layout == LAYOUT_DELTA_GATES ? n_gates : layout == LAYOUT_DELTA_QKV ? stored - n_gates : stored;
}

/* The factor A reads the module's inputs, and B gives its outputs; each takes that side's share of the layout. */
static bool plan_factor(struct plan *plan, const struct tensor_rule *rule, int block, bool is_b) {
    static const char *const endings[2][3] = {{".lora_A.weight", ".lora_embedding_A"},
                                              {".lora_B.weight", ".lora_embedding_B"}};
    struct site site = site_of_weight(plan, rule, block);
    site.suffix = is_b ? ".weight.lora_b" : ".weight.lora_a";
    site.endings = endings[is_b];
    bool is_numbered = false;
    const struct stored_tensor *stored = site_find(plan, &site, 0, &is_numbered);
    if (!stored || stored->n_dims != 2 || site.is_vector || (rule->count != DIM_NONE && !is_numbered)) return true;

    const bool is_table = fnmatch("*.lora_embedding_A", stored->name, 0) == 0;
    if (is_b == (rule->layout == LAYOUT_VALUE_COLUMNS)) site.rule.layout = LAYOUT_PLAIN;
    const unsigned of_outputs = is_numbered ? TENSOR_ROTARY : TENSOR_ROTARY | HALVES;
    site.rule.traits =
        is_table ? TENSOR_TRANSPOSED : rule->traits & (IN_ENCODER | IN_DECODER | (is_b ? of_outputs : 0));
    site.rows = gathered_rows(plan->config, &site.rule, stored->shape[is_table]);
    site.columns = stored->shape[!is_table];
    return site_plan(plan, &site);
}

static bool plan_rules(struct plan *plan, const struct tensor_rule *rules, int block) {
    for (const struct tensor_rule *rule = rules; rule && rule->name; rule++) {
        if (!plan_factor(plan, rule, block, false) || !plan_factor(plan, rule, block, true)) return false;
    }
    return true;
}

static bool plan_factors(struct plan *plan) {
    const struct convert_arch *arch = plan->config->arch;
    const struct tensor_rule embedding[] = {embedding_rule(arch), {0}};
    bool ok = plan_rules(plan, embedding, OUTSIDE_BLOCKS) && plan_rules(plan, output_head, OUTSIDE_BLOCKS);
    for (int block = 0; block < (int)plan->config->n_blocks; block++) {
        for (size_t part = 0; ok && part < GGML_COUNTOF(arch->block); part++)
            ok = plan_rules(plan, arch->block[part], block);
    }
    return ok;
}

/* Several kinds of checkpoint may convert to the base's architecture; the first that knows a name is taken. */
static bool plan_for_base(struct plan *plan, struct model_config *config, const char *arch) {
    for (size_t i = 0; plan->n_matrices == 0 && convert_arch_at(i); i++) {
        config->arch = convert_arch_at(i);
        if (strcmp(config->arch->name, arch) == 0 && !plan_factors(plan)) return false;
    }
    for (size_t i = 0; i < plan->weights->n_tensors; i++) {
        const struct stored_tensor *tensor = &plan->weights->tensors[i];
        /* peft saves a copy of an embedding that it adapts. */
        if (tensor->used || fnmatch("*.base_layer.weight", tensor->name, 0) == 0) continue;
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "tensor '%s' is no LoRA factor of a matrix of this %s model",
                              tensor->name, arch);
    }
    return true;
}

static bool set_keys(struct gguf_context *out, const json_t *settings, const char *arch) {
    /* Rank-stabilised LoRA divides by the root of the rank, which GGUF can only say through alpha. */
    const bool is_stabilised = json_is_true(setting(settings, "use_rslora"));
    double alpha, rank;
    if (!settings_check_accepted(settings, "{\"peft_type\": [\"LORA\"], \"use_dora\": [false], \"alpha_pattern\": "
                                           "[{}], \"alora_invocation_tokens\": []}") ||
        (is_stabilised && !settings_check_accepted(settings, "{\"rank_pattern\": [{}]}")) ||
        !setting_positive(settings, "lora_alpha", 8, &alpha) || !setting_positive(settings, "r", 8, &rank)) {
        return ggml_prefix_error(SETTINGS_FILE);
    }
    gguf_set_val_str(out, "general.architecture", arch);
    gguf_set_val_str(out, "general.type", "adapter");
    gguf_set_val_u32(out, "cria.convert.version", CONVERT_VERSION);
    gguf_set_val_str(out, "adapter.type", "lora");
    gguf_set_val_f32(out, "adapter.lora.alpha", (float)(is_stabilised ? alpha * sqrt(rank) : alpha));
    return true;
}

bool convert_adapter(const char *folder, const struct llama_model *base, const char *path,
                     const struct convert_options *options) {
    char arch[64];
    llama_model_meta_val_str(base, "general.architecture", arch, sizeof arch);
    struct model_config config = {.settings = json_read_object(folder, SETTINGS_FILE)};
    struct safetensors weights = {.single_file = "adapter_model.safetensors"};
    struct plan plan = {&config, &weights, "base_model.model.", options->type, .out = gguf_init_empty()};
    const bool ok = config.settings && plan.out && describe_base(&config, base, arch) &&
                    safetensors_open(&weights, folder) &&
                    ((set_keys(plan.out, config.settings, arch) && plan_for_base(&plan, &config, arch)) ||
                     ggml_prefix_error("%s", folder)) &&
                    plan_write(&plan, path, options);
    free(plan.matrices);
    gguf_free(plan.out);
    safetensors_close(&weights);
    model_config_release(&config);
    return ok;
}
