/* Types for a size. Each matrix starts at its smallest type, and the step up that buys the most per byte is taken
 * until none fits. A type's harm is the matrix's sensitivity times the output error of some rows encoded with it. */
#include <inttypes.h>
#include <stdlib.h>

#include "quantize/job.h"

enum { SAMPLE_ROWS = 32 };

static const enum ggml_type ladder[] = {
    GGML_TYPE_IQ2_XXS, GGML_TYPE_IQ2_XS, GGML_TYPE_IQ2_S, GGML_TYPE_Q2_K, GGML_TYPE_IQ3_XXS, GGML_TYPE_IQ3_S,
    GGML_TYPE_IQ4_XS,  GGML_TYPE_Q4_K,   GGML_TYPE_Q5_K,  GGML_TYPE_Q6_K, GGML_TYPE_Q8_0,
};
enum { N_RUNGS = GGML_COUNTOF(ladder) };

struct climber {
    struct planned_tensor *tensor;
    double harms[N_RUNGS];
    int64_t sizes[N_RUNGS];
    int rung;
};

struct sample {
    float *values, *decoded;
    char *stored;
};

/* The mean, over the sample's rows, of the squared error in a row's output. */
static double output_error(const struct planned_tensor *tensor, const struct sample *sample) {
    const enum ggml_type type = tensor->info.new_type;
    const int64_t width = tensor->info.shape[0];
    ggml_quantize_rows(type, sample->values, sample->stored, SAMPLE_ROWS, width, tensor->importance, NULL);
    ggml_get_type_traits(type)->to_float(sample->stored, sample->decoded, SAMPLE_ROWS * width);
    double sum = 0;
    for (int64_t i = 0; i < SAMPLE_ROWS * width; i++) {
        const double error = sample->decoded[i] - sample->values[i];
        sum += error * error * (tensor->importance ? tensor->importance[i % width] : 1 / (double)width);
    }
    return sum / SAMPLE_ROWS;
}

/* Of experts, the first stands for all. */
static bool measure_rungs(struct climber *climber, float sensitivity, size_t alignment) {
    struct planned_tensor *tensor = climber->tensor;
    const int64_t width = tensor->info.shape[0];
    float *memory = ggml_heap_alloc(3 * SAMPLE_ROWS * width, sizeof(float));
    if (!memory) return false;
    const struct sample sample = {memory, memory + SAMPLE_ROWS * width, (char *)(memory + 2 * SAMPLE_ROWS * width)};
    bool ok = true;
    for (int64_t i = 0; ok && i < SAMPLE_ROWS; i++) {
        ok = read_rows(tensor, i * tensor->info.shape[1] / SAMPLE_ROWS, 1, sample.stored, sample.values + i * width);
    }
    for (int rung = 0; ok && rung < N_RUNGS; rung++) {
        const enum ggml_type below = tensor->info.new_type;
        plan_set_type(tensor, ladder[rung]);
        climber->sizes[rung] = (int64_t)GGML_PAD(tensor->info.new_size, alignment);
        const bool is_same = rung > 0 && tensor->info.new_type == below;
        climber->harms[rung] = is_same ? climber->harms[rung - 1] : sensitivity * output_error(tensor, &sample);
    }
    free(memory);
    return ok || ggml_prefix_error("tensor '%s'", tensor->info.name);
}

/* Returns the bytes that the best step took, or 0 if none is left. */
static int64_t take_best_step(struct climber *climbers, size_t count, int64_t spare) {
    struct climber *best = NULL;
    double best_rate = 0;
    int best_rung = 0;
    for (struct climber *climber = climbers; climber < climbers + count; climber++) {
        for (int rung = climber->rung + 1; rung < N_RUNGS; rung++) {
            const int64_t cost = climber->sizes[rung] - climber->sizes[climber->rung];
            if (cost <= 0 || cost > spare) continue;
            const double rate = (climber->harms[climber->rung] - climber->harms[rung]) / (double)cost;
            if (rate <= best_rate) continue;
            best = climber;
            best_rate = rate;
            best_rung = rung;
        }
    }
    if (!best) return 0;
    const int64_t cost = best->sizes[best_rung] - best->sizes[best->rung];
    best->rung = best_rung;
    return cost;
}

/* Lists the matrices that may change, and takes every tensor's least size from `spare`. */
static bool find_climbers(struct quantize_job *job, size_t alignment, struct climber *climbers, size_t *count,
                          int64_t *spare) {
    for (struct planned_tensor *tensor = job->tensors; tensor < job->tensors + job->n_tensors; tensor++) {
        const float *sensitivity;
        if (!find_measurement(job->extras->sensitivities, tensor->info.name, 1, &sensitivity)) return false;
        if (!sensitivity || tensor->is_pinned || tensor->role == ROLE_KEPT) {
            *spare -= (int64_t)GGML_PAD(tensor->info.new_size, alignment);
            continue;
        }
        struct climber *climber = &climbers[(*count)++];
        climber->tensor = tensor;
        if (!measure_rungs(climber, *sensitivity, alignment)) return false;
        *spare -= climber->sizes[0];
    }
    return true;
}

bool plan_fit_budget(struct quantize_job *job, int64_t budget, size_t alignment) {
    struct climber *climbers = ggml_heap_alloc(job->n_tensors, sizeof *climbers);
    size_t count = 0;
    bool ok = climbers && find_climbers(job, alignment, climbers, &count, &budget);
    if (ok && budget < 0) {
        ok = ggml_set_error(GGML_ERROR_INVALID,
                            "the target size is too small: this model needs at least %" PRIu64 " bytes",
                            job->extras->target_size - budget);
    }
    for (int64_t cost; ok && (cost = take_best_step(climbers, count, budget)) > 0;) budget -= cost;
    for (size_t i = 0; ok && i < count; i++) plan_set_type(climbers[i].tensor, ladder[climbers[i].rung]);
    free(climbers);
    return ok;
}
