/* Chooses each tensor's type, and finds what was measured for it. */
#define PCRE2_CODE_UNIT_WIDTH 8

#include <math.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "model/keys.h"
#include "quantize/job.h"

static bool list_tensors(struct quantize_job *job) {
    size_t count = 0;
    int64_t id;
    for (size_t i = 0; i < job->files.count; i++) count += gguf_get_n_tensors(job->files.items[i].gguf);
    job->tensors = ggml_heap_alloc(count, sizeof *job->tensors);
    if (!job->tensors) return false;
    const bool is_tied = !model_files_find(&job->files, "output.weight", &id);

    for (const struct model_file *file = job->files.items; file < job->files.items + job->files.count; file++) {
        for (id = 0; id < gguf_get_n_tensors(file->gguf); id++) {
            struct planned_tensor *tensor = &job->tensors[job->n_tensors++];
            struct llama_quantized_tensor *info = &tensor->info;
            info->name = gguf_get_tensor_name(file->gguf, id);
            memcpy(info->shape, gguf_get_tensor_shape(file->gguf, id), sizeof info->shape);
            info->old_type = info->new_type = gguf_get_tensor_type(file->gguf, id);
            info->old_size = info->new_size = gguf_get_tensor_size(file->gguf, id);
            tensor->file = file;
            tensor->offset = gguf_get_data_offset(file->gguf) + gguf_get_tensor_offset(file->gguf, id);
            tensor->role = role_of(info->name, info->shape, info->old_type);
            tensor->is_embedding = tensor->role == ROLE_EMBEDDING;
            if (tensor->is_embedding && is_tied && strcmp(info->name, "token_embd.weight") == 0)
                tensor->role = ROLE_OUTPUT;
            job->bytes_total += info->old_size;
        }
    }
    return true;
}

/* Where a model counts its heads per block, the first block stands for all. */
static int32_t first_count(const struct gguf_context *gguf, const char *arch, const char *name) {
    char key[256];
    snprintf(key, sizeof key, "%s.%s", arch, name);
    const int64_t id = gguf_find_key(gguf, key);
    if (id < 0 || gguf_get_arr_n(gguf, id) == 0) return 0;
    const bool is_array = gguf_get_kv_type(gguf, id) == GGUF_TYPE_ARRAY;
    const enum gguf_type type = is_array ? gguf_get_arr_type(gguf, id) : gguf_get_kv_type(gguf, id);
    double count = 0;
    if (type != GGUF_TYPE_STRING) gguf_number(type, gguf_get_arr_data(gguf, id), 0, &count);
    return count > 0 && count <= INT32_MAX ? (int32_t)count : 0;
}

static bool read_model_facts(const struct quantize_job *job, struct matrix_facts *facts) {
    const struct gguf_context *gguf = job->files.items->gguf;
    struct keys keys = {.gguf = gguf, .prefix = "general"};
    const char *arch = keys_string(&keys, "architecture");
    const int32_t n_kv_heads = first_count(gguf, arch, "attention.head_count_kv");
    *facts = (struct matrix_facts){
        .n_blocks = first_count(gguf, arch, "block_count"),
        .n_experts = first_count(gguf, arch, "expert_count"),
        .heads_per_kv_head = n_kv_heads ? first_count(gguf, arch, "attention.head_count") / n_kv_heads : 1,
        .is_falcon = strcmp(arch, "falcon") == 0,
        .has_importance = job->params->imatrix && job->params->imatrix->name,
    };
    return !keys.failed || ggml_prefix_error("%s", job->files.items->path);
}

static int32_t block_of(const struct planned_tensor *tensor) {
    const char *block = strstr(tensor->info.name, "blk.");
    return block ? (int32_t)(strtoul(block + strlen("blk."), NULL, 10) % INT32_MAX) : 0;
}

static void place_matrix(const struct quantize_job *job, const struct planned_tensor *tensor,
                         struct matrix_facts *facts) {
    const int32_t block = block_of(tensor);
    facts->role = tensor->role;
    facts->is_experts = tensor->info.shape[2] > 1;
    facts->place = tensor->role == ROLE_VALUE ? 0 : block;
    facts->n_places = tensor->role == ROLE_VALUE ? 0 : facts->n_blocks;
    for (size_t i = 0; tensor->role == ROLE_VALUE && i < job->n_tensors; i++) {
        if (job->tensors[i].role != ROLE_VALUE) continue;
        facts->n_places++;
        facts->place += block_of(&job->tensors[i]) < block;
    }
}

static bool check_encodable(enum ggml_type type) {
    return ggml_get_type_traits(type)->from_float_ref ||
           ggml_set_error(GGML_ERROR_UNSUPPORTED, "weights cannot be stored as %s", ggml_type_name(type));
}

void plan_set_type(struct planned_tensor *tensor, enum ggml_type type) {
    tensor->info.new_type = type_that_fits(type, tensor->info.shape[0]);
    tensor->info.new_size = ggml_row_size(tensor->info.new_type, tensor->info.shape[0]) * rows_of(tensor);
}

static bool pin(struct planned_tensor *tensor, enum ggml_type type) {
    if (tensor->is_pinned || type == GGML_TYPE_COUNT) return true;
    if (!check_encodable(type)) return false;
    plan_set_type(tensor, type);
    tensor->is_pinned = true;
    return true;
}

static bool pin_ends(const struct llama_model_quantize_params *params, struct planned_tensor *tensor) {
    const bool is_output = tensor->role == ROLE_OUTPUT;
    if (is_output && !tensor->is_embedding && !params->quantize_output_tensor)
        return pin(tensor, tensor->info.old_type);
    return (!tensor->is_embedding || pin(tensor, params->token_embedding_type)) &&
           (!is_output || pin(tensor, params->output_tensor_type));
}

static bool pin_matches(struct quantize_job *job, const struct llama_model_tensor_override *override) {
    int code;
    PCRE2_SIZE offset;
    pcre2_code *pattern = pcre2_compile((PCRE2_SPTR) override->pattern, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
    if (!pattern) {
        PCRE2_UCHAR message[128];
        pcre2_get_error_message(code, message, sizeof message);
        return ggml_set_error(GGML_ERROR_INVALID, "tensor pattern '%s': %s", override->pattern, (const char *)message);
    }
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    bool ok = match || ggml_set_error(GGML_ERROR_NO_MEMORY, "no memory to match tensor names"), any = false;
    for (struct planned_tensor *tensor = job->tensors; ok && tensor < job->tensors + job->n_tensors; tensor++) {
        if (tensor->role == ROLE_KEPT) continue;
        if (pcre2_match(pattern, (PCRE2_SPTR)tensor->info.name, PCRE2_ZERO_TERMINATED, 0, 0, match, NULL) < 0) continue;
        ok = pin(tensor, override->type);
        any = true;
    }
    if (ok && !any) ggml_log_line(GGML_LOG_LEVEL_WARN, "no matrix matches the pattern '%s'", override->pattern);
    pcre2_match_data_free(match);
    pcre2_code_free(pattern);
    return ok;
}

bool find_measurement(const struct llama_model_imatrix_data *list, const char *name, size_t size, const float **data) {
    *data = NULL;
    while (list && list->name && strcmp(list->name, name) != 0) list++;
    if (!list || !list->name) return true;
    if (list->size != size || !list->data) {
        return ggml_set_error(GGML_ERROR_INVALID,
                              "tensor '%s' needs %zu measured values, not %zu: they are another model's", name, size,
                              list->size);
    }
    for (size_t i = 0; i < size; i++) {
        if (!isfinite(list->data[i]))
            return ggml_set_error(GGML_ERROR_INVALID, "a measured value for tensor '%s' is not finite", name);
    }
    *data = list->data;
    return true;
}

static bool attach_measurements(const struct quantize_job *job, struct planned_tensor *tensor) {
    const int64_t *shape = tensor->info.shape;
    return find_measurement(job->params->imatrix, tensor->info.name, shape[0] * shape[2] * shape[3],
                            &tensor->importance) &&
           find_measurement(job->extras->covariances, tensor->info.name,
                            shape[0] * GGML_MIN(shape[0], GGML_COVARIANCE_SPAN), &tensor->covariance);
}

bool plan_tensors(struct quantize_job *job) {
    const struct llama_model_quantize_params *params = job->params;
    struct matrix_facts facts;
    if (!list_tensors(job)) return false;
    if (params->only_copy) return true;
    if (!read_model_facts(job, &facts)) return false;

    for (struct planned_tensor *tensor = job->tensors; tensor < job->tensors + job->n_tensors; tensor++) {
        if (tensor->role == ROLE_KEPT) continue;
        place_matrix(job, tensor, &facts);
        plan_set_type(tensor, params->pure ? mix_base_type(params->ftype) : mix_type(params->ftype, &facts));
        /* An output whose rows do not fit the long blocks is too delicate for their usual stand-ins. */
        if (tensor->role == ROLE_OUTPUT && !params->pure && ggml_is_quantized(tensor->info.new_type) &&
            tensor->info.shape[0] % ggml_blck_size(GGML_TYPE_Q6_K) != 0) {
            plan_set_type(tensor, GGML_TYPE_Q8_0);
        }
        if (!pin_ends(params, tensor) || !attach_measurements(job, tensor)) return false;
    }
    for (const struct llama_model_tensor_override *override = params->tt_overrides; override && override->pattern;
         override++) {
        if (!pin_matches(job, override)) return false;
    }
    return true;
}
