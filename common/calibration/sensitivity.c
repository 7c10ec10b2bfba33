#include "calibration/sensitivity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "calibration/scores.h"
#include "util/progress.h"

#define EMBEDDING "token_embd.weight"

enum { PROBE_TOKENS = 128, MAX_TRIES = 4 };

/* Divergence grows with the square of the noise only while it is small. Past the limit, less noise is tried. */
#define FIRST_LEVEL 0.05
#define LEVEL_STEP 0.2
#define DIVERGENCE_LIMIT 0.05

struct probe {
    struct llama_context *context;
    const llama_token *tokens;
    int32_t n_tokens, n_vocab;
    float *base; /* the log-probabilities without noise */

    const char *target; /* NULL while the base is made */
    bool is_lookup;     /* disturb the rows that are taken from the target, not its products */
    double level;       /* of the noise, against the typical size of an output */
    unsigned short random_state[3];
    struct average noise_power, divergence;
};

static float *row_of(const struct ggml_tensor *tensor, int64_t i1, int64_t i2) {
    return (float *)((char *)tensor->data + i1 % tensor->ne[1] * tensor->nb[1] + i2 * tensor->nb[2]);
}

static double root_mean_square(const struct ggml_tensor *tensor, int64_t i1, int64_t i2) {
    const float *row = row_of(tensor, i1, i2);
    double sum = 1e-30;
    for (int64_t i = 0; i < tensor->ne[0]; i++) sum += (double)row[i] * row[i];
    return sqrt(sum / (double)tensor->ne[0]);
}

static double input_size(const struct ggml_tensor *node, int64_t i1, int64_t i2) {
    return node->op == GGML_OP_GET_ROWS ? 1 : root_mean_square(node->src[1], i1, i2);
}

/* Like the error of rounded weights, a token's noise follows the size of its input. */
static void disturb(struct probe *probe, const struct ggml_tensor *node) {
    const int64_t height = node->ne[1], n_rows = height * node->ne[2];
    struct average log_gain = {0};
    for (int64_t i = 0; i < n_rows; i++) {
        average_add(&log_gain,
                    log(root_mean_square(node, i % height, i / height) / input_size(node, i % height, i / height)));
    }
    for (int64_t i = 0; i < n_rows; i++) {
        const double size = probe->level * exp(log_gain.mean) * input_size(node, i % height, i / height);
        float *row = row_of(node, i % height, i / height);
        for (int64_t j = 0; j < node->ne[0]; j++) row[j] += (float)copysign(size, (double)jrand48(probe->random_state));
        average_add(&probe->noise_power, size * size);
    }
}

static bool observe(struct ggml_tensor *node, bool ask, void *user_data) {
    struct probe *probe = user_data;
    if (!ask) disturb(probe, node);
    const bool is_product = node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID;
    return probe->target && (probe->is_lookup ? node->op == GGML_OP_GET_ROWS : is_product) &&
           strcmp(node->src[0]->name, probe->target) == 0;
}

static bool score(void *user_data, int32_t position, const float *logits) {
    struct probe *probe = user_data;
    float *base = probe->base + (size_t)position * probe->n_vocab;
    double normalizer;
    if (!log_normalizer(logits, probe->n_vocab, &normalizer)) return false;
    for (int32_t i = 0; !probe->target && i < probe->n_vocab; i++) base[i] = (float)(logits[i] - normalizer);
    if (probe->target) average_add(&probe->divergence, divergence(base, logits, normalizer, probe->n_vocab));
    return true;
}

/* Adds the target's sensitivity, times `factor`, to `total`. */
static bool measure(struct probe *probe, const char *target, bool is_lookup, double factor, float *total) {
    probe->target = target;
    probe->is_lookup = is_lookup;
    for (int attempt = 0; attempt == 0 || (attempt < MAX_TRIES && probe->divergence.mean > DIVERGENCE_LIMIT);
         attempt++) {
        probe->level = FIRST_LEVEL * pow(LEVEL_STEP, attempt);
        probe->noise_power = probe->divergence = (struct average){0};
        if (!corpus_decode(probe->context, probe->tokens, probe->n_tokens, 0, score, probe)) return false;
    }
    /* The floor keeps a matrix that showed no effect from being denied bytes that nothing else wants. */
    if (probe->noise_power.mean > 0)
        *total += (float)(factor * fmax(probe->divergence.mean, 1e-6) / probe->noise_power.mean);
    return true;
}

static double input_power(const struct imatrix_entry *entry) {
    double sum = 1e-30;
    for (int64_t i = 0; i < entry->n_columns; i++) sum += imatrix_mean(entry, i);
    return sum;
}

static bool measure_all(struct probe *probe, const struct imatrix *imatrix, struct measurements *sensitivities) {
    struct progress progress = {.label = "Probing", .unit = "matrices"};
    bool ok = corpus_decode(probe->context, probe->tokens, probe->n_tokens, 0, score, probe), is_tied = false;
    for (size_t i = 0; ok && i < imatrix->n_entries; i++) {
        const struct imatrix_entry *entry = &imatrix->entries[i];
        progress_update(&progress, i, imatrix->n_entries);
        float *total = measurements_add(sensitivities, entry->name, 1);
        ok = total && measure(probe, entry->name, false, 1, total);
        if (!ok || strcmp(entry->name, EMBEDDING) != 0) continue;
        /* An error in a weight is one in a looked-up row, and input_power times as much in a product. */
        ok = measure(probe, EMBEDDING, true, 1 / input_power(entry), total);
        is_tied = true;
    }
    progress_end(&progress);
    if (!ok || is_tied) return ok;
    float *total = measurements_add(sensitivities, EMBEDDING, 1);
    return total && measure(probe, EMBEDDING, true, 1, total);
}

bool measure_sensitivities(const struct model_options *options, struct llama_model *model, const struct corpus *corpus,
                           const struct imatrix *imatrix, struct measurements *sensitivities) {
    struct probe probe = {
        .tokens = corpus_chunk(corpus, 0),
        .n_tokens = GGML_MIN(PROBE_TOKENS, corpus->chunk_size),
        .n_vocab = llama_vocab_n_tokens(llama_model_get_vocab(model)),
        .random_state = {1, 2, 3},
    };
    struct model_options observed = *options;
    observed.context.cb_eval = observe;
    observed.context.cb_eval_user_data = &probe;
    probe.context = corpus_create_context(&observed, model, probe.n_tokens);
    probe.base = ggml_heap_alloc(probe.n_tokens, probe.n_vocab * sizeof(float));
    const bool ok = probe.context && probe.base && measure_all(&probe, imatrix, sensitivities);
    free(probe.base);
    llama_free(probe.context);
    return ok;
}
