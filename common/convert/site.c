#include "convert/site.h"

#include <inttypes.h>
#include <string.h>

#include "convert/layouts.h"
#include "util/text.h"

struct source_name {
    char text[160];
};

struct site site_of_weight(const struct plan *plan, const struct tensor_rule *rule, int block) {
    static const char *const endings[] = {".weight", "", ".gamma", "_blocks", NULL};
    return (struct site){
        .rule = *rule,
        .block = block,
        .suffix = rule->traits & TENSOR_WHOLE_NAME ? "" : ".weight",
        .endings = endings,
        .rows = config_size(plan->config, block, rule->rows),
        .columns = config_size(plan->config, block, rule->columns),
        .count = config_size(plan->config, block, rule->count),
        .is_vector = rule->columns == DIM_NONE,
    };
}

struct site site_of_bias(const struct plan *plan, const struct tensor_rule *rule, int block) {
    static const char *const endings[] = {".bias", "_bias", ".beta", NULL};
    struct site site = site_of_weight(plan, rule, block);
    site.suffix = ".bias";
    site.endings = endings;
    site.columns = 1;
    site.is_vector = true;
    return site;
}

static struct source_name name_of(const struct plan *plan, const struct site *site, const char *module, int number,
                                  const char *ending) {
    const char *stack = site->rule.traits & IN_ENCODER ? "encoder." : site->rule.traits & IN_DECODER ? "decoder." : "";
    const int block = site->block;
    char place[64] = "", digits[16] = "";
    const int length = (int)strcspn(module, "|"), before = (int)strcspn(module, "|#");
    if (block != OUTSIDE_BLOCKS) snprintf(place, sizeof place, "%s.%d.", plan->config->arch->block_prefix, block);
    if (before < length && site->rule.letters) digits[0] = site->rule.letters[number];
    if (before < length && !site->rule.letters) snprintf(digits, sizeof digits, "%d", number);
    const int after = GGML_MIN(before + 1, length);
    struct source_name name;
    snprintf(name.text, sizeof name.text, "%s%s%.*s%s%.*s%s", stack, place, before, module, digits, length - after,
             module + after, ending);
    return name;
}

static struct stored_tensor *find_named(const struct plan *plan, struct source_name name) {
    const char *const prefixes[] = {plan->config->arch->prefix, "", "model.language_model.", "language_model.model.",
                                    "language_model."};
    struct stored_tensor *tensor = NULL;
    for (size_t i = 0; !tensor && i < GGML_COUNTOF(prefixes); i++) {
        char prefixed[2 * sizeof name];
        snprintf(prefixed, sizeof prefixed, "%s%s%s", plan->root, prefixes[i], name.text);
        tensor = safetensors_find(plan->weights, prefixed);
    }
    return tensor;
}

struct stored_tensor *site_find(const struct plan *plan, const struct site *site, int number, bool *is_numbered) {
    for (const char *module = site->rule.sources; *module; module += strcspn(module, "|"), module += *module == '|') {
        for (const char *const *ending = site->endings; *ending; ending++) {
            struct stored_tensor *tensor = find_named(plan, name_of(plan, site, module, number, *ending));
            if (tensor && is_numbered) *is_numbered = module[strcspn(module, "|#")] == '#';
            if (tensor) return tensor;
        }
    }
    return NULL;
}

static bool describe_shape(struct text *text, int n_dims, const int64_t *shape) {
    bool ok = true;
    for (int dim = 0; dim < n_dims; dim++) {
        if (shape[dim] != 1) ok = ok && text_printf(text, "%s%" PRId64, text->size ? ", " : "", shape[dim]);
    }
    return ok;
}

static bool check_shape(const struct stored_tensor *tensor, const int64_t shape[3]) {
    struct text found = {0}, expected = {0};
    const bool ok = describe_shape(&found, tensor->n_dims, tensor->shape) && describe_shape(&expected, 3, shape) &&
                    (strcmp(text_string(&found), text_string(&expected)) == 0 ||
                     ggml_set_error(GGML_ERROR_INVALID, "tensor '%s' has shape [%s], but config.json implies [%s]",
                                    tensor->name, text_string(&found), text_string(&expected)));
    text_free(&found);
    text_free(&expected);
    return ok;
}

const struct stored_tensor *site_take(const struct plan *plan, const struct site *site, int number,
                                      const int64_t shape[3]) {
    struct stored_tensor *tensor = site_find(plan, site, number, NULL);
    if (!tensor) {
        ggml_set_error(GGML_ERROR_INVALID, "tensor '%s' is missing",
                       name_of(plan, site, site->rule.sources, number, site->endings[0]).text);
    } else if (tensor->type == GGML_TYPE_COUNT && !tensor->unpack) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED, "tensor '%s' is %s; only F32, F16 and BF16 convert", tensor->name,
                       tensor->dtype);
    } else if (check_shape(tensor, shape)) {
        tensor->used = true;
        return tensor;
    }
    return NULL;
}

static enum ggml_type type_for(const struct plan *plan, const struct site *site) {
    if (site->is_vector || site->rule.traits & TENSOR_KEEP_F32 || plan->type == GGML_TYPE_F32) return GGML_TYPE_F32;
    /* No other type is smaller, or more exact. */
    if (plan->matrices[plan->n_matrices - 1].source->type == GGML_TYPE_MXFP4) return GGML_TYPE_MXFP4;
    return site->columns % ggml_blck_size(plan->type) == 0 ? plan->type : GGML_TYPE_F16;
}

bool site_plan(struct plan *plan, const struct site *site) {
    const unsigned traits = site->rule.traits;
    const char *stack = traits & IN_ENCODER ? "enc." : traits & IN_DECODER ? "dec." : "";
    char place[32] = "", name[GGML_MAX_NAME];
    if (site->block != OUTSIDE_BLOCKS) snprintf(place, sizeof place, "blk.%d.", site->block);
    snprintf(name, sizeof name, "%s%s%s%s", stack, place, site->rule.name, site->suffix);
    if (site->rows < 1 || site->columns < 1 || site->count < 1) {
        return ggml_set_error(GGML_ERROR_INVALID, "config.json gives no size for tensor '%s'", name);
    }
    if (!layout_gather(plan, site)) return false;

    int64_t shape[GGML_MAX_DIMS] = {site->columns, site->rows, 1, 1};
    if (site->is_vector || traits & TENSOR_ONE_ROW) shape[0] *= site->rows, shape[1] = 1;
    shape[traits & TENSOR_STACKED_OUTERMOST ? 3 : site->is_vector ? 1 : 2] = site->count;
    gguf_declare_tensor(plan->out, name, type_for(plan, site), GGML_MAX_DIMS, shape);
    return gguf_check(plan->out);
}
