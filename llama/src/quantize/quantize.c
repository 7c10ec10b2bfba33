/* The quantizer's entry points, and the files that it writes. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/metadata.h"
#include "quantize/job.h"

struct llama_model_quantize_params llama_model_quantize_default_params(void) {
    return (struct llama_model_quantize_params){
        .ftype = LLAMA_FTYPE_MOSTLY_Q8_0,
        .output_tensor_type = GGML_TYPE_COUNT,
        .token_embedding_type = GGML_TYPE_COUNT,
        .quantize_output_tensor = true,
    };
}

/* One output file. */
struct part {
    struct quantize_job *job;
    const struct planned_tensor *tensors;
    size_t n_tensors;
    const struct gguf_context *metadata;
};

static struct part whole_model(struct quantize_job *job) {
    return (struct part){job, job->tensors, job->n_tensors, job->files.items->gguf};
}

static struct gguf_context *describe(const struct part *part) {
    const struct llama_model_quantize_params *params = part->job->params;
    struct gguf_context *gguf = gguf_init_empty();
    if (!gguf) return NULL;
    gguf_set_kv(gguf, part->metadata);
    if (!params->keep_split) {
        gguf_remove_key(gguf, "split.no");
        gguf_remove_key(gguf, "split.count");
        gguf_remove_key(gguf, "split.tensors.count");
    }
    const bool is_first = part->metadata == part->job->files.items->gguf;
    if (is_first && !params->only_copy) {
        gguf_set_val_u32(gguf, "general.quantization_version", GGML_QNT_VERSION);
        gguf_set_val_u32(gguf, "general.file_type", params->ftype);
    }
    for (const struct planned_tensor *tensor = part->tensors; tensor < part->tensors + part->n_tensors; tensor++) {
        gguf_declare_tensor(gguf, tensor->info.name, tensor->info.new_type, GGML_MAX_DIMS, tensor->info.shape);
    }
    if (metadata_override(gguf, is_first ? params->kv_overrides : NULL)) return gguf;
    gguf_free(gguf);
    return NULL;
}

static bool append_tensor(struct gguf_output *output, int64_t tensor_id, void *user_data) {
    const struct part *part = user_data;
    return transcode_tensor(part->job, &part->tensors[tensor_id], output);
}

static bool write_part(struct part part, const char *path) {
    struct gguf_context *gguf = describe(&part);
    const bool ok = gguf && gguf_write_from_source(gguf, path, append_tensor, &part);
    gguf_free(gguf);
    return ok;
}

struct part_names {
    char final[PATH_MAX], waiting[PATH_MAX + 32];
};

static bool name_part(const struct quantize_job *job, const char *prefix, size_t number, struct part_names *names) {
    if (!llama_split_path(names->final, sizeof names->final, prefix, (int32_t)number, (int32_t)job->files.count)) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the output's path is too long");
    }
    snprintf(names->waiting, sizeof names->waiting, "%s.%d.part", names->final, (int)getpid());
    return true;
}

/* No part takes its name until all are complete. */
static bool write_parts(struct quantize_job *job, const char *prefix) {
    struct part_names names;
    const struct planned_tensor *next = job->tensors;
    bool ok = true;
    for (size_t i = 0; ok && i < job->files.count; i++) {
        const struct gguf_context *gguf = job->files.items[i].gguf;
        const struct part part = {job, next, gguf_get_n_tensors(gguf), gguf};
        ok = name_part(job, prefix, i, &names) && write_part(part, names.waiting);
        next += part.n_tensors;
    }
    for (size_t i = 0; i < job->files.count && name_part(job, prefix, i, &names); i++) {
        if (ok && rename(names.waiting, names.final) != 0) {
            ok = ggml_set_error(GGML_ERROR_IO, "%s: %s", names.final, strerror(errno));
        }
        if (!ok) unlink(names.waiting);
    }
    return ok;
}

static bool fit_target_size(struct quantize_job *job) {
    const struct part whole = whole_model(job);
    struct gguf_context *gguf = describe(&whole);
    const int64_t target = (int64_t)GGML_MIN(job->extras->target_size, INT64_MAX);
    const bool ok = gguf && plan_fit_budget(job, target - (int64_t)gguf_get_meta_size(gguf), gguf_get_alignment(gguf));
    gguf_free(gguf);
    return ok;
}

static bool review_plan(const struct quantize_job *job) {
    const struct planned_tensor *unguided = NULL;
    for (const struct planned_tensor *tensor = job->tensors; tensor < job->tensors + job->n_tensors; tensor++) {
        const struct llama_quantized_tensor *info = &tensor->info;
        if (info->new_type == info->old_type) continue;
        if (ggml_is_quantized(info->old_type) && !job->params->allow_requantize) {
            return ggml_set_error(GGML_ERROR_INVALID, "tensor '%s' is %s already, and requantizing was not allowed",
                                  info->name, ggml_type_name(info->old_type));
        }
        if (ggml_quantize_requires_imatrix(info->new_type) && !tensor->importance && !tensor->covariance)
            unguided = tensor;
    }
    if (unguided) {
        ggml_log_line(GGML_LOG_LEVEL_WARN, "%s loses much without an importance matrix, and there is none for %s",
                      ggml_type_name(unguided->info.new_type), unguided->info.name);
    }
    for (size_t i = 0; job->extras->on_tensor && i < job->n_tensors; i++) {
        job->extras->on_tensor(&job->tensors[i].info, job->extras->user_data);
    }
    return true;
}

static bool check_request(const char *input, const char *output, const struct llama_model_quantize_params *params) {
    if (!input || !params || (!output && !params->dry_run)) {
        return ggml_set_error(GGML_ERROR_INVALID, "quantizing needs an input, an output and parameters");
    }
    if (params->prune_layers && params->prune_layers[0] >= 0) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "pruning layers is not supported");
    }
    return params->only_copy || llama_ftype_name(params->ftype) ||
           ggml_set_error(GGML_ERROR_INVALID, "%d is no quantization type", (int)params->ftype);
}

bool llama_model_quantize_with(const char *fname_inp, const char *fname_out, const llama_model_quantize_params *params,
                               const struct llama_quantize_extras *extras) {
    static const struct llama_quantize_extras none;
    if (!check_request(fname_inp, fname_out, params)) return false;
    struct quantize_job job = {.params = params, .extras = extras ? extras : &none};
    bool ok = model_files_open(&job.files, &fname_inp, 1) && model_files_check_complete(&job.files) &&
              plan_tensors(&job) && (!job.extras->target_size || params->only_copy || fit_target_size(&job)) &&
              review_plan(&job);
    if (ok && !params->dry_run) {
        ok = params->keep_split ? write_parts(&job, fname_out) : write_part(whole_model(&job), fname_out);
    }
    free(job.tensors);
    model_files_close(&job.files);
    return ok;
}

uint32_t llama_model_quantize(const char *fname_inp, const char *fname_out, const llama_model_quantize_params *params) {
    return !llama_model_quantize_with(fname_inp, fname_out, params, NULL);
}
