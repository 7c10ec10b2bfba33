#include "backend/interface.h"
#include "core/tensor.h"
#include "train/trainer.h"

#include <inttypes.h>
#include <stdlib.h>

struct ggml_opt_dataset {
    struct ggml_context *ctx;
    ggml_backend_buffer_t buffer;
    struct ggml_tensor *data, *labels;
    int64_t shard_size, n_shards;
    int64_t *order; /* of the shards */
};

ggml_opt_dataset_t ggml_opt_dataset_init(enum ggml_type type_data, enum ggml_type type_label, int64_t ne_datapoint,
                                         int64_t ne_label, int64_t ndata, int64_t ndata_shard) {
    if (ne_datapoint < 1 || ndata < 1 || ndata_shard < 1 || ndata % ndata_shard != 0) {
        ggml_set_error(GGML_ERROR_INVALID,
                       "a dataset cannot have %" PRId64 " points of %" PRId64 " values in shards of %" PRId64, ndata,
                       ne_datapoint, ndata_shard);
        return NULL;
    }
    ggml_opt_dataset_t dataset = ggml_heap_alloc(1, sizeof *dataset);
    if (!dataset) return NULL;
    dataset->shard_size = ndata_shard;
    dataset->n_shards = ndata / ndata_shard;
    dataset->ctx = ggml_init((struct ggml_init_params){2 * ggml_tensor_overhead(), NULL, true});
    dataset->data = ggml_new_tensor_2d(dataset->ctx, type_data, ne_datapoint, ndata);
    if (ne_label) dataset->labels = ggml_new_tensor_2d(dataset->ctx, type_label, ne_label, ndata);
    dataset->buffer = ggml_backend_alloc_ctx_tensors_from_buft(dataset->ctx, ggml_backend_cpu_buffer_type());
    dataset->order = dataset->buffer ? ggml_heap_alloc(dataset->n_shards, sizeof *dataset->order) : NULL;
    for (int64_t i = 0; dataset->order && i < dataset->n_shards; i++) dataset->order[i] = i;
    if (dataset->order) return dataset;
    ggml_opt_dataset_free(dataset);
    return NULL;
}

void ggml_opt_dataset_free(ggml_opt_dataset_t dataset) {
    if (!dataset) return;
    free(dataset->order);
    ggml_backend_buffer_free(dataset->buffer);
    ggml_free(dataset->ctx);
    free(dataset);
}

int64_t ggml_opt_dataset_ndata(ggml_opt_dataset_t dataset) { return dataset ? dataset->data->ne[1] : 0; }

struct ggml_tensor *ggml_opt_dataset_data(ggml_opt_dataset_t dataset) {
    return dataset ? dataset->data : NULL;
}

struct ggml_tensor *ggml_opt_dataset_labels(ggml_opt_dataset_t dataset) {
    return dataset ? dataset->labels : NULL;
}

/* Knuth's linear congruential generator, whose high bits are the good ones. */
static uint64_t random_below(uint64_t *state, uint64_t bound) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 24) % bound;
}

void ggml_opt_dataset_shuffle(ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset, int64_t idata) {
    if (idata < 0) idata = ggml_opt_dataset_ndata(dataset);
    const bool fits =
        REQUIRE_ARGUMENT(dataset, "dataset") &&
        ((idata <= ggml_opt_dataset_ndata(dataset) && idata % dataset->shard_size == 0) ||
         ggml_set_error(GGML_ERROR_INVALID, "%" PRId64 " points are not whole shards of the dataset", idata));
    if (!trainer_check(opt_ctx, fits) || !fits) return;
    for (int64_t last = idata / dataset->shard_size - 1; last > 0; last--) {
        const int64_t pick = (int64_t)random_below(&opt_ctx->random_state, last + 1), shard = dataset->order[pick];
        dataset->order[pick] = dataset->order[last];
        dataset->order[last] = shard;
    }
}

static size_t shard_bytes(ggml_opt_dataset_t dataset, const struct ggml_tensor *rows) {
    return dataset->shard_size * rows->nb[1];
}

/* Returns 0 unless batch number `index` of `size` bytes exists. */
static int64_t shards_in_batch(ggml_opt_dataset_t dataset, size_t size, int64_t index, bool wants_labels) {
    if (!REQUIRE_ARGUMENT(dataset, "dataset") ||
        (wants_labels && !REQUIRE_ARGUMENT(dataset->labels, "dataset's tensor of labels")))
        return 0;
    const int64_t count = (int64_t)(size / shard_bytes(dataset, dataset->data));
    if (count > 0 && size % shard_bytes(dataset, dataset->data) == 0 && index >= 0 && index < dataset->n_shards / count)
        return count;
    return ggml_set_error(GGML_ERROR_INVALID,
                          "the dataset %s in shards of %" PRId64 " has no batch %" PRId64 " of %zu bytes",
                          TENSOR_TEXT(dataset->data), dataset->shard_size, index, size);
}

/* `batch` gets the shards if it is there, and otherwise `host`. */
static void copy_shards(ggml_opt_dataset_t dataset, const struct ggml_tensor *rows, int64_t count, int64_t index,
                        struct ggml_tensor *batch, char *host) {
    const size_t size = shard_bytes(dataset, rows);
    for (int64_t i = 0; i < count; i++) {
        const size_t offset = dataset->order[index * count + i] * size;
        if (batch) ggml_backend_tensor_set(batch, (const char *)rows->data + offset, i * size, size);
        if (!batch) ggml_backend_tensor_get(rows, host + i * size, offset, size);
    }
}

static bool check_batch(ggml_opt_dataset_t dataset, const struct ggml_tensor *rows, int64_t count,
                        const struct ggml_tensor *batch) {
    return (batch->type == rows->type && ggml_is_contiguous(batch) &&
            ggml_nbytes(batch) == count * shard_bytes(dataset, rows)) ||
           ggml_set_error(GGML_ERROR_INVALID, "%s is not %" PRId64 " rows of %s", TENSOR_TEXT(batch),
                          count * dataset->shard_size, TENSOR_TEXT(rows));
}

void ggml_opt_dataset_get_batch(ggml_opt_dataset_t dataset, struct ggml_tensor *data_batch,
                                struct ggml_tensor *labels_batch, int64_t ibatch) {
    const int64_t count = shards_in_batch(dataset, ggml_nbytes(data_batch), ibatch, labels_batch);
    if (!count || !check_batch(dataset, dataset->data, count, data_batch) ||
        (labels_batch && !check_batch(dataset, dataset->labels, count, labels_batch))) {
        tensor_mark_failed_write(data_batch);
        return;
    }
    tensor_clear_failed_write(data_batch);
    copy_shards(dataset, dataset->data, count, ibatch, data_batch, NULL);
    if (labels_batch) copy_shards(dataset, dataset->labels, count, ibatch, labels_batch, NULL);
}

void ggml_opt_dataset_get_batch_host(ggml_opt_dataset_t dataset, void *data_batch, size_t nb_data_batch,
                                     void *labels_batch, int64_t ibatch) {
    const int64_t count =
        REQUIRE_ARGUMENT(data_batch, "batch") ? shards_in_batch(dataset, nb_data_batch, ibatch, labels_batch) : 0;
    if (count) copy_shards(dataset, dataset->data, count, ibatch, NULL, data_batch);
    if (count && labels_batch) copy_shards(dataset, dataset->labels, count, ibatch, NULL, labels_batch);
}
