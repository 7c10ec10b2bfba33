#include "calibration/collector.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "calibration/covariance.h"

static bool is_wanted(const struct collector *collector, const struct ggml_tensor *node) {
    if (node->op != GGML_OP_MUL_MAT && node->op != GGML_OP_MUL_MAT_ID) return false;
    const char *name = node->src[0]->name;
    if (node->src[1]->type != GGML_TYPE_F32 || !ggml_is_contiguous_rows(node->src[1])) return false;
    return fnmatch("*blk.*.weight", name, 0) == 0 ||
           (collector->with_output && (strcmp(name, "output.weight") == 0 || strcmp(name, "token_embd.weight") == 0));
}

static const void *element(const struct ggml_tensor *tensor, int64_t i0, int64_t i1, int64_t i2) {
    return (const char *)tensor->data + i0 * tensor->nb[0] + i1 * tensor->nb[1] + i2 * tensor->nb[2];
}

static bool add_row(struct imatrix_entry *entry, int64_t expert, const float *row) {
    double *sums = entry->sums + expert * entry->n_columns, total = 0;
    for (int64_t i = 0; i < entry->n_columns; i++) total += sums[i] += (double)row[i] * row[i];
    entry->counts[expert]++;
    return isfinite(total) || ggml_set_error(GGML_ERROR_INVALID, "an input of '%s' is not finite", entry->name);
}

static bool add_squares(struct imatrix *imatrix, const struct ggml_tensor *node, const struct ggml_tensor *input,
                        const struct ggml_tensor *experts) {
    const struct ggml_tensor *weight = node->src[0];
    struct imatrix_entry *entry = imatrix_entry_for(imatrix, weight->name, weight->ne[0], weight->ne[2]);
    if (!entry) return false;
    /* A row of the result is a token, or one of the experts that a token chose. */
    for (int64_t i2 = 0; i2 < node->ne[2]; i2++) {
        for (int64_t i1 = 0; i1 < node->ne[1]; i1++) {
            const int64_t expert = node->op == GGML_OP_MUL_MAT_ID ? *(const int32_t *)element(experts, i1, i2, 0)
                                                                  : i2 * weight->ne[2] / node->ne[2];
            if (!add_row(entry, expert, element(input, 0, i1 % input->ne[1], i2))) return false;
        }
    }
    return true;
}

static bool add_covariance(struct collector *collector, const struct ggml_tensor *node,
                           const struct ggml_tensor *input) {
    const struct ggml_tensor *weight = node->src[0];
    if (weight->ne[2] > 1 || !ggml_is_matrix(input)) return true;
    size_t index = 0;
    while (index < collector->n_covariances && strcmp(collector->covariances[index].name, weight->name) != 0) index++;
    if (index == collector->n_covariances) {
        if (!GGML_RESERVE(collector->covariances, collector->capacity, index + 1)) return false;
        struct covariance *added = &collector->covariances[collector->n_covariances++];
        *added = (struct covariance){.n_columns = weight->ne[0], .is_repeat = node->src[1] == collector->last_input};
        memcpy(added->name, weight->name, sizeof added->name);
        collector->last_input = node->src[1];
    }
    struct covariance *covariance = &collector->covariances[index];
    return covariance->is_repeat || covariance_add(covariance, input, collector->n_threads);
}

/* The same tensor with its values in host memory, which `*bytes` receives if they had to be fetched from a device. */
static bool fetch(const struct ggml_tensor *tensor, struct ggml_tensor *on_host, void **bytes) {
    if (!tensor) return true;
    *on_host = *tensor;
    if (!tensor->buffer || ggml_backend_buffer_is_host(tensor->buffer)) return true;
    on_host->data = *bytes = ggml_heap_alloc(ggml_nbytes(tensor), 1);
    if (!*bytes) return false;
    ggml_clear_error();
    ggml_backend_tensor_get(tensor, *bytes, 0, ggml_nbytes(tensor));
    return ggml_last_error()->kind == GGML_ERROR_NONE;
}

bool collector_observe(struct ggml_tensor *node, bool ask, void *user_data) {
    struct collector *collector = user_data;
    if (ask) return is_wanted(collector, node);
    struct ggml_tensor input = {0}, experts = {0};
    void *input_bytes = NULL, *expert_bytes = NULL;
    const bool ok = fetch(node->src[1], &input, &input_bytes) && fetch(node->src[2], &experts, &expert_bytes) &&
                    add_squares(collector->imatrix, node, &input, &experts) &&
                    (!collector->with_covariances || add_covariance(collector, node, &input));
    free(input_bytes);
    free(expert_bytes);
    if (!ok) collector->error = *ggml_last_error();
    return ok;
}

bool collector_explain(const struct collector *collector) {
    return collector->error.kind && ggml_set_error(collector->error.kind, "%s", collector->error.message);
}

struct llama_model_imatrix_data *collector_finish_covariances(struct collector *collector) {
    struct llama_model_imatrix_data *list = ggml_heap_alloc(collector->n_covariances + 1, sizeof *list);
    for (size_t i = 0; list && i < collector->n_covariances; i++) {
        struct covariance *covariance = &collector->covariances[i];
        const size_t size = covariance_size(covariance);
        for (size_t j = 0; !covariance->is_repeat && j < size; j++) covariance->sums[j] /= (float)covariance->n_tokens;
        const float *means = covariance->is_repeat ? list[i - 1].data : covariance->sums;
        list[i] = (struct llama_model_imatrix_data){covariance->name, means, size};
    }
    return list;
}

void collector_free(struct collector *collector) {
    for (size_t i = 0; i < collector->n_covariances; i++) free(collector->covariances[i].sums);
    free(collector->covariances);
}
