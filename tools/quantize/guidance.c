#include "guidance.h"

#include <stdlib.h>
#include <string.h>

#include "calibration/sensitivity.h"
#include "model/overrides.h"
#include "util/folder.h"
#include "util/progress.h"

static bool read_chunks(struct collector *collector, struct model_options settings, struct llama_model *model,
                        const struct corpus *corpus) {
    settings.context.cb_eval = collector_observe;
    settings.context.cb_eval_user_data = collector;
    struct llama_context *context = corpus_create_context(&settings, model, corpus->chunk_size);
    struct progress progress = {.label = "Calibrating", .unit = "chunks"};
    bool ok = context != NULL;
    for (int32_t chunk = 0; ok && chunk < corpus->n_chunks; chunk++) {
        progress_update(&progress, chunk, corpus->n_chunks);
        ok = corpus_decode(context, corpus_chunk(corpus, chunk), corpus->chunk_size, 0, NULL, NULL) ||
             collector_explain(collector);
    }
    progress_end(&progress);
    llama_free(context);
    return ok;
}

static bool calibrate(struct guidance *guidance, const struct options *options, const char *model_path) {
    struct model_options settings = model_options_default();
    settings.source.path = model_path;
    settings.load.check_tensors = true;
    settings.placement.n_gpu_layers = 0; /* so that the file's bytes do not depend on the machine */
    settings.context.n_threads = options->params.nthread;
    guidance->collector =
        (struct collector){&guidance->imatrix, .with_output = true, .with_covariances = !options->params.dry_run,
                           .n_threads = options->params.nthread};
    struct corpus corpus = {0};
    struct llama_model *model = model_options_load(&settings);
    const bool ok = model &&
                    corpus_read(&corpus, llama_model_get_vocab(model), options->calibration, options->chunk_size,
                                options->n_chunks, false) &&
                    imatrix_add_dataset(&guidance->imatrix, options->calibration) &&
                    read_chunks(&guidance->collector, settings, model, &corpus) &&
                    (!options->target_size ||
                     measure_sensitivities(&settings, model, &corpus, &guidance->imatrix, &guidance->sensitivities));
    guidance->imatrix.n_chunks = corpus.n_chunks;
    guidance->covariances = ok ? collector_finish_covariances(&guidance->collector) : NULL;
    tokens_free(&corpus.tokens);
    llama_model_free(model);
    return guidance->covariances != NULL;
}

static bool mentions(const struct flag_strings *parts, const char *name) {
    for (size_t i = 0; i < parts->count; i++) {
        if (strstr(name, parts->values[i])) return true;
    }
    return false;
}

static bool list_importances(struct guidance *guidance, const struct options *options) {
    for (size_t i = 0; i < guidance->imatrix.n_entries; i++) {
        const struct imatrix_entry *entry = &guidance->imatrix.entries[i];
        const bool is_used = options->included.count ? mentions(&options->included, entry->name)
                                                     : !mentions(&options->excluded, entry->name);
        if (is_used && !imatrix_list_means(entry, &guidance->importances)) return false;
    }
    return true;
}

bool guidance_gather(struct guidance *guidance, const struct options *options, const char *model_path) {
    return (!options->imatrix || imatrix_read(&guidance->imatrix, options->imatrix)) &&
           (!options->calibration || calibrate(guidance, options, model_path)) && list_importances(guidance, options);
}

/* Files are shared, so they get no more of a path than its last part. */
static struct llama_model_kv_override name_key(const char *key, const char *path) {
    struct llama_model_kv_override entry = {.tag = LLAMA_KV_OVERRIDE_TYPE_STR};
    const char *name = path_base_name(path);
    size_t size = strnlen(name, sizeof entry.val_str - 1);
    while (size > 0 && (name[size] & 0xc0) == 0x80) size--; /* not within a UTF-8 character */
    snprintf(entry.key, sizeof entry.key, "%s", key);
    snprintf(entry.val_str, sizeof entry.val_str, "%.*s", (int)size, name);
    return entry;
}

struct llama_model_kv_override *guidance_metadata(const struct guidance *guidance, const struct options *options) {
    enum { MAX_OWN_KEYS = 4 };
    const struct imatrix *imatrix = &guidance->imatrix;
    struct llama_model_kv_override *given = model_overrides_parse(&options->metadata);
    if (!given || guidance->importances.count == 0) return given;
    size_t n_given = 0;
    while (given[n_given].key[0]) n_given++;
    struct llama_model_kv_override *all = ggml_heap_alloc(MAX_OWN_KEYS + n_given + 1, sizeof *all), *next = all;
    if (all) {
        if (options->imatrix) *next++ = name_key("quantize.imatrix.file", options->imatrix);
        if (imatrix->n_datasets) *next++ = name_key("quantize.imatrix.dataset", imatrix->datasets[0]);
        *next++ = (struct llama_model_kv_override){LLAMA_KV_OVERRIDE_TYPE_INT, "quantize.imatrix.entries_count",
                                                   .val_i64 = (int64_t)guidance->importances.count};
        *next++ = (struct llama_model_kv_override){LLAMA_KV_OVERRIDE_TYPE_INT, "quantize.imatrix.chunks_count",
                                                   .val_i64 = imatrix->n_chunks};
        memcpy(next, given, n_given * sizeof *given);
    }
    free(given);
    return all;
}

void guidance_free(struct guidance *guidance) {
    free(guidance->covariances);
    measurements_free(&guidance->importances);
    measurements_free(&guidance->sensitivities);
    collector_free(&guidance->collector);
    imatrix_free(&guidance->imatrix);
}
