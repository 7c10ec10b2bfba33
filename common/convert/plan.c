#include "convert/plan.h"

#include <inttypes.h>
#include <string.h>

#include "util/text.h"

enum { OUTSIDE_BLOCKS = -1, MAX_SOURCE_NAME = 160 };

static const char head_name[] = "lm_head";

/* Which tensor is meant: a rule, in a block, as ".weight" or ".bias". */
struct site {
    const struct tensor_rule *rule;
    int block;
    const char *suffix;
};

struct source_name {
    char text[MAX_SOURCE_NAME];
};

static struct source_name name_of(const struct plan *plan, int block, const char *module, int expert,
                                  const char *suffix) {
    char place[32] = "", number[16] = "";
    const char *mark = strchrnul(module, '#');
    if (block != OUTSIDE_BLOCKS) snprintf(place, sizeof place, "%s.%d.", plan->config->arch->block_prefix, block);
    if (*mark) snprintf(number, sizeof number, "%d", expert);
    struct source_name name;
    snprintf(name.text, sizeof name.text, "%s%.*s%s%s%s", place, (int)(mark - module), module, number,
             *mark ? mark + 1 : "", suffix);
    return name;
}

static struct stored_tensor *find(const struct plan *plan, struct source_name name) {
    char prefixed[2 * MAX_SOURCE_NAME];
    snprintf(prefixed, sizeof prefixed, "%s%s", plan->config->arch->prefix, name.text);
    struct stored_tensor *tensor = safetensors_find(plan->weights, prefixed);
    return tensor ? tensor : safetensors_find(plan->weights, name.text);
}

static void append_shape(struct text *text, int n_dims, const int64_t *shape) {
    for (int dim = 0; dim < n_dims; dim++) text_printf(text, "%s%" PRId64, dim ? ", " : "", shape[dim]);
}

/* Finds a tensor, checks it and marks it as used. */
static const struct stored_tensor *take(const struct plan *plan, struct source_name name, int n_dims,
                                        const int64_t *shape) {
    struct stored_tensor *tensor = find(plan, name);
    if (!tensor) {
        ggml_set_error(GGML_ERROR_INVALID, "tensor '%s' is missing", name.text);
    } else if (tensor->type == GGML_TYPE_COUNT) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED, "tensor '%s' is %s; only F32, F16 and BF16 convert", tensor->name,
                       tensor->dtype);
    } else if (tensor->n_dims != n_dims || memcmp(tensor->shape, shape, n_dims * sizeof *shape) != 0) {
        struct text found = {0}, expected = {0};
        append_shape(&found, tensor->n_dims, tensor->shape);
        append_shape(&expected, n_dims, shape);
        ggml_set_error(GGML_ERROR_INVALID, "tensor '%s' has shape [%s], but config.json implies [%s]", tensor->name,
                       text_string(&found), text_string(&expected));
        text_free(&found);
        text_free(&expected);
    } else {
        tensor->used = true;
        return tensor;
    }
    return NULL;
}

static bool is_vector(struct site site) { return site.rule->columns == DIM_NONE || strcmp(site.suffix, ".bias") == 0; }

static bool locate_in_stack(const struct plan *plan, struct site site, int expert, struct matrix *matrix) {
    const unsigned traits = site.rule->traits;
    const int64_t n_parts = traits & (TENSOR_FIRST_HALF | TENSOR_SECOND_HALF) ? 2 : 1;
    const int64_t shape[] = {plan->config->sizes[DIM_EXPERTS], n_parts * matrix->rows, matrix->columns};
    matrix->source = take(plan, name_of(plan, site.block, site.rule->respelled, 0, ""), 3, shape);
    if (!matrix->source) return false;
    matrix->first = (expert * n_parts + (traits & TENSOR_SECOND_HALF ? 1 : 0)) * matrix->rows * matrix->columns;
    return true;
}

static bool locate(const struct plan *plan, struct site site, int expert, struct matrix *matrix) {
    const struct tensor_rule *rule = site.rule;
    const bool of_experts = rule->traits & TENSOR_EXPERTS;
    const bool respelled =
        rule->respelled && find(plan, name_of(plan, site.block, rule->respelled, 0, of_experts ? "" : site.suffix));
    if (respelled && of_experts) return locate_in_stack(plan, site, expert, matrix);

    const int64_t shape[] = {matrix->transposed ? matrix->columns : matrix->rows,
                             matrix->transposed ? matrix->rows : matrix->columns};
    const char *module = respelled ? rule->respelled : rule->source;
    matrix->source = take(plan, name_of(plan, site.block, module, expert, site.suffix), is_vector(site) ? 1 : 2, shape);
    return matrix->source != NULL;
}

static void declare(const struct plan *plan, struct site site, const struct matrix *matrix, int n_matrices) {
    char name[GGML_MAX_NAME];
    if (site.block == OUTSIDE_BLOCKS) {
        snprintf(name, sizeof name, "%s%s", site.rule->name, site.suffix);
    } else {
        snprintf(name, sizeof name, "blk.%d.%s%s", site.block, site.rule->name, site.suffix);
    }
    if (is_vector(site)) {
        gguf_declare_tensor(plan->out, name, GGML_TYPE_F32, 1, &matrix->rows);
        return;
    }
    enum ggml_type type = site.rule->traits & TENSOR_KEEP_F32 ? GGML_TYPE_F32 : plan->type;
    if (matrix->columns % ggml_blck_size(type) != 0) type = GGML_TYPE_F16;
    gguf_declare_tensor(plan->out, name, type, 3, (const int64_t[]){matrix->columns, matrix->rows, n_matrices});
}

static bool plan_site(struct plan *plan, struct site site) {
    const uint32_t *sizes = plan->config->sizes;
    const unsigned traits = site.rule->traits;
    const bool interleaved = traits & TENSOR_ROTARY && plan->config->arch->rotary == ROTARY_ADJACENT;
    struct matrix matrix = {
        .tensor_id = gguf_get_n_tensors(plan->out),
        .rows = sizes[site.rule->rows],
        .columns = is_vector(site) ? 1 : sizes[site.rule->columns],
        .transposed = traits & TENSOR_TRANSPOSED && !is_vector(site),
        .interleaved_head = interleaved ? sizes[DIM_HEAD] : 0,
    };
    const int n_matrices = traits & TENSOR_EXPERTS ? (int)sizes[DIM_EXPERTS] : 1;
    if (!GGML_RESERVE(plan->matrices, plan->capacity, plan->n_matrices + n_matrices)) return false;
    for (int expert = 0; expert < n_matrices; expert++) {
        if (!locate(plan, site, expert, &matrix)) return false;
        plan->matrices[plan->n_matrices++] = matrix;
    }
    declare(plan, site, &matrix, n_matrices);
    return gguf_check(plan->out);
}

static bool plan_rules(struct plan *plan, const struct tensor_rule *rules, int block) {
    for (const struct tensor_rule *rule = rules; rule && rule->name; rule++) {
        const bool has_bias =
            rule->traits & TENSOR_BIAS ||
            (rule->traits & TENSOR_MAYBE_BIAS && find(plan, name_of(plan, block, rule->source, 0, ".bias")));
        if (!plan_site(plan, (struct site){rule, block, ".weight"})) return false;
        if (has_bias && !plan_site(plan, (struct site){rule, block, ".bias"})) return false;
    }
    return true;
}

/* A failed read counts as a difference: it recurs, and is reported, when the head is written. */
static bool same_values(const struct stored_tensor *a, const struct stored_tensor *b) {
    enum { STEP = 4096 };
    if (a->type != b->type || memcmp(a->shape, b->shape, sizeof a->shape) != 0) return false;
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
    struct tensor_rule embedding = {"token_embd", plan->config->arch->embedding, DIM_VOCAB, DIM_WIDTH, 0, NULL};
    const struct tensor_rule head = {"output", head_name, DIM_VOCAB, DIM_WIDTH, 0, NULL};
    const bool tied = plan->config->tied_embeddings;
    struct stored_tensor *stored_head = find(plan, name_of(plan, OUTSIDE_BLOCKS, head_name, 0, ".weight"));
    if (tied && stored_head && !find(plan, name_of(plan, OUTSIDE_BLOCKS, embedding.source, 0, ".weight"))) {
        embedding.source = head_name;
    }
    if (!plan_site(plan, (struct site){&embedding, OUTSIDE_BLOCKS, ".weight"})) return false;
    if (tied && (!stored_head || same_values(plan->matrices[0].source, stored_head))) {
        if (stored_head) stored_head->used = true;
        return true;
    }
    return plan_site(plan, (struct site){&head, OUTSIDE_BLOCKS, ".weight"});
}

/* Older checkpoints also store tables that follow from the settings. */
static bool is_derived_table(const char *name) {
    static const char *const endings[] = {".rotary_emb.inv_freq", ".attn.bias", ".attn.masked_bias"};
    const size_t length = strlen(name);
    for (size_t i = 0; i < GGML_COUNTOF(endings); i++) {
        const size_t size = strlen(endings[i]);
        if (length >= size && strcmp(name + length - size, endings[i]) == 0) return true;
    }
    return false;
}

bool plan_tensors(struct plan *plan) {
    const struct convert_arch *arch = plan->config->arch;
    if (!plan_embedding_and_head(plan) || !plan_rules(plan, arch->outer, OUTSIDE_BLOCKS)) return false;
    for (int block = 0; block < (int)plan->config->n_blocks; block++) {
        for (size_t part = 0; part < GGML_COUNTOF(arch->block); part++) {
            if (!plan_rules(plan, arch->block[part], block)) return false;
        }
    }
    for (size_t i = 0; i < plan->weights->n_tensors; i++) {
        const struct stored_tensor *tensor = &plan->weights->tensors[i];
        if (tensor->used || is_derived_table(tensor->name)) continue;
        return ggml_set_error(GGML_ERROR_UNSUPPORTED,
                              "tensor '%s' has no place in the %s model that config.json describes", tensor->name,
                              arch->model_type);
    }
    return true;
}
