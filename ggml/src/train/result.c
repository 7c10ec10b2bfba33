#include "train/trainer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct ggml_opt_result {
    int64_t n_points, n_batches, n_correct;
    double loss_sum, loss_square_sum;
    bool loss_is_total; /* and not a mean */
    int32_t *predictions;
    size_t n_predictions, capacity;
};

static struct ggml_opt_result no_result;

ggml_opt_result_t ggml_opt_result_init(void) { return ggml_heap_alloc(1, sizeof(struct ggml_opt_result)); }

void ggml_opt_result_free(ggml_opt_result_t result) {
    if (result) free(result->predictions);
    free(result);
}

void ggml_opt_result_reset(ggml_opt_result_t result) {
    if (result) *result = (struct ggml_opt_result){.predictions = result->predictions, .capacity = result->capacity};
}

bool result_add_batch(ggml_opt_result_t result, ggml_opt_context_t opt) {
    if (opt->predictions) {
        const size_t count = ggml_nelements(opt->predictions);
        if (!GGML_RESERVE(result->predictions, result->capacity, result->n_predictions + count)) return false;
        ggml_backend_tensor_get(opt->predictions, result->predictions + result->n_predictions, 0,
                                count * sizeof(int32_t));
        result->n_predictions += count;
        int64_t n_correct = 0;
        ggml_backend_tensor_get(opt->n_correct, &n_correct, 0, sizeof n_correct);
        result->n_correct += n_correct;
    }
    float share = 0;
    ggml_backend_tensor_get(opt->loss, &share, 0, sizeof share);
    result->loss_is_total = opt->params.loss_type == GGML_OPT_LOSS_TYPE_SUM;
    const double loss = (double)share * (result->loss_is_total ? 1 : opt->params.opt_period);
    result->loss_sum += loss;
    result->loss_square_sum += loss * loss;
    result->n_batches++;
    result->n_points += trainer_batch_size(opt);
    return true;
}

void ggml_opt_result_ndata(ggml_opt_result_t result, int64_t *ndata) {
    if (ndata) *ndata = result ? result->n_points : 0;
}

void ggml_opt_result_loss(ggml_opt_result_t result, double *loss, double *unc) {
    if (!result) result = &no_result;
    const double n = (double)result->n_batches, mean = n > 0 ? result->loss_sum / n : 0;
    const double scale = n > 0 && result->loss_is_total ? n : 1;
    if (loss) *loss = mean * scale;
    if (unc) *unc = n < 2 ? NAN : sqrt(fmax(result->loss_square_sum / n - mean * mean, 0) / (n - 1)) * scale;
}

void ggml_opt_result_pred(ggml_opt_result_t result, int32_t *pred) {
    if (result && pred && result->n_predictions)
        memcpy(pred, result->predictions, result->n_predictions * sizeof *pred);
}

void ggml_opt_result_accuracy(ggml_opt_result_t result, double *accuracy, double *unc) {
    if (!result) result = &no_result;
    const double n = (double)result->n_predictions, share = n > 0 ? (double)result->n_correct / n : NAN;
    if (accuracy) *accuracy = share;
    if (unc) *unc = n < 2 ? NAN : sqrt(share * (1 - share) / (n - 1));
}
