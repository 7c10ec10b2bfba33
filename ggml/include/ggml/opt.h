/* Training: datasets, losses and optimizers. One thread at a time may use each object. */
#ifndef GGML_OPT_H
#define GGML_OPT_H

#include "sched.h"

GGML_BEGIN_DECLS

typedef struct ggml_opt_dataset *ggml_opt_dataset_t;
typedef struct ggml_opt_context *ggml_opt_context_t;
typedef struct ggml_opt_result *ggml_opt_result_t;

/* Datasets */

/* `ndata` points, each of `ne_datapoint` values and `ne_label` of a label, which may be 0. Shuffling moves shards of
 * `ndata_shard` points, which must divide `ndata` and every batch. */
GGML_API ggml_opt_dataset_t ggml_opt_dataset_init(enum ggml_type type_data, enum ggml_type type_label,
                                                  int64_t ne_datapoint, int64_t ne_label, int64_t ndata,
                                                  int64_t ndata_shard);
GGML_API void ggml_opt_dataset_free(ggml_opt_dataset_t dataset);
GGML_API int64_t ggml_opt_dataset_ndata(ggml_opt_dataset_t dataset);

/* Matrices in host memory, a row for each point, for the caller to fill. The labels may be NULL. */
GGML_API struct ggml_tensor *ggml_opt_dataset_data(ggml_opt_dataset_t dataset);
GGML_API struct ggml_tensor *ggml_opt_dataset_labels(ggml_opt_dataset_t dataset);

/* Shuffles the first `idata` points, or all if it is negative. Every context draws the same orders. */
GGML_API void ggml_opt_dataset_shuffle(ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset, int64_t idata);

/* Copies batch number `ibatch`, whose size is that of `data_batch`. `labels_batch` may be NULL. A failure sets the
 * error, and marks `data_batch` as a failed write does. */
GGML_API void ggml_opt_dataset_get_batch(ggml_opt_dataset_t dataset, struct ggml_tensor *data_batch,
                                         struct ggml_tensor *labels_batch, int64_t ibatch);
GGML_API void ggml_opt_dataset_get_batch_host(ggml_opt_dataset_t dataset, void *data_batch, size_t nb_data_batch,
                                              void *labels_batch, int64_t ibatch);

/* Optimizers */

enum ggml_opt_loss_type {
    GGML_OPT_LOSS_TYPE_MEAN, /* of the outputs; this and the next need no labels */
    GGML_OPT_LOSS_TYPE_SUM,
    GGML_OPT_LOSS_TYPE_CROSS_ENTROPY,
    GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR,
};

/* How far a backward evaluation goes: to the loss, the gradients, or the optimizer's step. */
enum ggml_opt_build_type {
    GGML_OPT_BUILD_TYPE_FORWARD = 10,
    GGML_OPT_BUILD_TYPE_GRAD = 20,
    GGML_OPT_BUILD_TYPE_OPT = 30
};

enum ggml_opt_optimizer_type {
    GGML_OPT_OPTIMIZER_TYPE_ADAMW,
    GGML_OPT_OPTIMIZER_TYPE_SGD,
    GGML_OPT_OPTIMIZER_TYPE_COUNT
};

/* alpha is the learning rate, and wd the weight decay. */
struct ggml_opt_optimizer_params {
    struct {
        float alpha, beta1, beta2, eps, wd;
    } adamw;
    struct {
        float alpha, wd;
    } sgd;
};

/* Called before each step. */
typedef struct ggml_opt_optimizer_params (*ggml_opt_get_optimizer_params)(void *userdata);

/* A rate of 0.001, betas of 0.9 and 0.999, an eps of 1e-8 and no decay. */
GGML_API struct ggml_opt_optimizer_params ggml_opt_get_default_optimizer_params(void *userdata);
/* Returns the struct that `userdata` points to. */
GGML_API struct ggml_opt_optimizer_params ggml_opt_get_constant_optimizer_params(void *userdata);

struct ggml_opt_params {
    ggml_backend_sched_t backend_sched;

    /* With these three the graphs are static; without, call ggml_opt_prepare_alloc before each ggml_opt_alloc. The
     * context holds the ops from the inputs to the outputs, whose last dimensions count the points. */
    struct ggml_context *ctx_compute;
    struct ggml_tensor *inputs;
    struct ggml_tensor *outputs;

    enum ggml_opt_loss_type loss_type;
    enum ggml_opt_build_type build_type;
    int32_t opt_period; /* batches whose gradients add up to one step */
    ggml_opt_get_optimizer_params get_opt_pars;
    void *get_opt_pars_ud;
    enum ggml_opt_optimizer_type optimizer;
};

/* AdamW with its defaults, and a step for each batch. */
GGML_API struct ggml_opt_params ggml_opt_default_params(ggml_backend_sched_t backend_sched,
                                                        enum ggml_opt_loss_type loss_type);

/* Trains the tensors marked by ggml_set_param, which must have memory of their own. */
GGML_API ggml_opt_context_t ggml_opt_init(struct ggml_opt_params params);
GGML_API void ggml_opt_free(ggml_opt_context_t opt_ctx);

/* The first failure of a function that returns nothing, or NULL. After one, nothing more is computed. */
GGML_API const struct ggml_error *ggml_opt_error(ggml_opt_context_t opt_ctx);

/* Clears the summed gradients, and with `optimizer` also its moments and its count of steps. */
GGML_API void ggml_opt_reset(ggml_opt_context_t opt_ctx, bool optimizer);

GGML_API bool ggml_opt_static_graphs(ggml_opt_context_t opt_ctx);
GGML_API enum ggml_opt_optimizer_type ggml_opt_context_optimizer_type(ggml_opt_context_t opt_ctx);
GGML_API const char *ggml_opt_optimizer_name(enum ggml_opt_optimizer_type type);

/* The tensors of the latest graph. Only cross entropy has predictions and a count of the correct ones. */
GGML_API struct ggml_tensor *ggml_opt_inputs(ggml_opt_context_t opt_ctx);
GGML_API struct ggml_tensor *ggml_opt_outputs(ggml_opt_context_t opt_ctx);
GGML_API struct ggml_tensor *ggml_opt_labels(ggml_opt_context_t opt_ctx);
GGML_API struct ggml_tensor *ggml_opt_loss(ggml_opt_context_t opt_ctx);
GGML_API struct ggml_tensor *ggml_opt_pred(ggml_opt_context_t opt_ctx);
GGML_API struct ggml_tensor *ggml_opt_ncorrect(ggml_opt_context_t opt_ctx);
/* The summed gradient of a parameter. */
GGML_API struct ggml_tensor *ggml_opt_grad_acc(ggml_opt_context_t opt_ctx, struct ggml_tensor *node);

/* Results, which add up over batches. `unc` gets the standard error, and may be NULL. What is unknown is NaN. */

GGML_API ggml_opt_result_t ggml_opt_result_init(void);
GGML_API void ggml_opt_result_free(ggml_opt_result_t result);
GGML_API void ggml_opt_result_reset(ggml_opt_result_t result);
GGML_API void ggml_opt_result_ndata(ggml_opt_result_t result, int64_t *ndata);
GGML_API void ggml_opt_result_loss(ggml_opt_result_t result, double *loss, double *unc);
/* Writes a class for each point. */
GGML_API void ggml_opt_result_pred(ggml_opt_result_t result, int32_t *pred);
GGML_API void ggml_opt_result_accuracy(ggml_opt_result_t result, double *accuracy, double *unc);

/* One batch: allocate, set the inputs and labels, evaluate. `result` may be NULL. */

/* `gf` computes `outputs`. Every such graph must have the same parameters in the same order. */
GGML_API void ggml_opt_prepare_alloc(ggml_opt_context_t opt_ctx, struct ggml_context *ctx_compute,
                                     struct ggml_cgraph *gf, struct ggml_tensor *inputs, struct ggml_tensor *outputs);
GGML_API void ggml_opt_alloc(ggml_opt_context_t opt_ctx, bool backward);
GGML_API void ggml_opt_eval(ggml_opt_context_t opt_ctx, ggml_opt_result_t result);

/* Whole datasets */

/* Called after each batch; `ibatch` counts from 1. */
typedef void (*ggml_opt_epoch_callback)(bool train, ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset,
                                        ggml_opt_result_t result, int64_t ibatch, int64_t ibatch_max,
                                        int64_t t_start_us);

/* Draws a line on stderr with the loss, the accuracy and the time. */
GGML_API void ggml_opt_epoch_callback_progress_bar(bool train, ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset,
                                                   ggml_opt_result_t result, int64_t ibatch, int64_t ibatch_max,
                                                   int64_t t_start_us);

/* With static graphs, trains on the points before `idata_split`, or on all if it is negative, and evaluates the rest.
 * Both must be whole batches. Results and callbacks may be NULL. */
GGML_API void ggml_opt_epoch(ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset, ggml_opt_result_t result_train,
                             ggml_opt_result_t result_eval, int64_t idata_split, ggml_opt_epoch_callback callback_train,
                             ggml_opt_epoch_callback callback_eval);

/* Trains for `nepoch` shuffled epochs with a step for each `nbatch_logical` points, and keeps the last `val_split` of
 * the dataset for validation. `get_opt_pars` gets a pointer to the epoch, an int64_t from 1. It clears the thread's
 * error first, so ggml_last_error() tells whether it failed. */
GGML_API void ggml_opt_fit(ggml_backend_sched_t backend_sched, struct ggml_context *ctx_compute,
                           struct ggml_tensor *inputs, struct ggml_tensor *outputs, ggml_opt_dataset_t dataset,
                           enum ggml_opt_loss_type loss_type, enum ggml_opt_optimizer_type optimizer,
                           ggml_opt_get_optimizer_params get_opt_pars, int64_t nepoch, int64_t nbatch_logical,
                           float val_split, bool silent);

GGML_END_DECLS

#endif
