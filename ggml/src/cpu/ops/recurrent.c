/* Ops with a state. A task is a tile of channels, for which it takes all tokens in order. */
#include "cpu/ops/each_row.h"

enum { CONV_TILE = 256 };

static float *values_at(const struct ggml_tensor *tensor, size_t i0, size_t i1, size_t i2) {
    return (float *)row_at(tensor, (struct row_index){i1, i2, 0}) + i0;
}

static float *state_of(const struct ggml_tensor *states, const struct ggml_tensor *slots, size_t token) {
    return values_at(states, 0, ((const int32_t *)slots->data)[token], 0);
}

static void convolve_tile(void *context, size_t task, void *memory) {
    const struct step *step = context;
    struct ggml_tensor *const *src = step->node->src;
    const size_t depth = src[CONV_SRC_TAPS]->ne[0] - 1, first = task * CONV_TILE;
    const size_t count = GGML_MIN(CONV_TILE, step->out->ne[0] - first);
    float *term = memory, *taps = term + CONV_TILE;
    for (size_t channel = 0; channel < count; channel++) {
        const float *own = values_at(src[CONV_SRC_TAPS], 0, first + channel, 0);
        for (size_t tap = 0; tap <= depth; tap++) taps[tap * count + channel] = own[tap];
    }
    for (size_t token = 0; token < (size_t)step->out->ne[1]; token++) {
        const float *x = values_at(src[CONV_SRC_X], first, token, 0);
        float *past = state_of(src[CONV_SRC_STATES], src[CONV_SRC_SLOTS], token) + first * depth;
        float *out = values_at(step->out, first, token, 0);
        step->kernels->multiply(out, x, taps + depth * count, count);
        for (size_t tap = 0; tap < depth; tap++) {
            step->kernels->multiply(term, past + tap * count, taps + tap * count, count);
            step->kernels->add(out, out, term, count);
        }
        memmove(past, past + count, (depth - 1) * count * sizeof *past);
        memcpy(past + (depth - 1) * count, x, count * sizeof *past);
    }
}

bool run_state_conv(const struct step *step, struct ggml_threadpool *pool) {
    struct ggml_tensor *const *src = step->node->src;
    if (!check_indices(step->node, src[CONV_SRC_SLOTS], src[CONV_SRC_STATES]->ne[1], "state") ||
        !pool_reserve_thread_memory(pool, (src[CONV_SRC_TAPS]->ne[0] + 1) * CONV_TILE * sizeof(float))) {
        return false;
    }
    pool_run(pool, GGML_CEIL_DIV(step->out->ne[0], CONV_TILE), convolve_tile, (void *)step);
    return true;
}

static void set_decays(const struct step *step, struct scan_step *scan, size_t head, size_t channel, size_t token,
                       float *decays) {
    const struct ggml_tensor *logs = step->node->src[SCAN_SRC_LOG_DECAYS], *rates = step->node->src[SCAN_SRC_RATES];
    map_kernel *exponential = step->kernels->unary[GGML_UNARY_OP_EXP];
    if (scan_params_of(step->node).decays_by_row) {
        exponential(decays, values_at(logs, head * scan->n_rows, token, 0), scan->n_rows);
        scan->row_decays = decays;
        return;
    }
    if (!rates) {
        exponential(&scan->decay, values_at(logs, head, token, 0), 1);
        return;
    }
    for (size_t row = 0; row < scan->n_rows; row++) {
        step->kernels->multiply(decays + row * scan->n_columns, values_at(rates, channel, row, 0),
                                values_at(logs, channel, token, 0), scan->n_columns);
    }
    exponential(decays, decays, scan->n_rows * scan->n_columns);
    scan->decays = decays;
}

static void scan_tile(void *context, size_t task, void *memory) {
    const struct step *step = context;
    struct ggml_tensor *const *src = step->node->src;
    const size_t size = step->out->ne[0], n_tiles = GGML_CEIL_DIV(size, SCAN_TILE),
                 n_key_heads = src[SCAN_SRC_K]->ne[1];
    const size_t head = task / n_tiles, first = task % n_tiles * SCAN_TILE, channel = head * size + first;
    const size_t key_head =
        scan_params_of(step->node).interleaved ? head % n_key_heads : head / (step->out->ne[1] / n_key_heads);
    struct scan_step scan = {.n_rows = src[SCAN_SRC_K]->ne[0],
                             .n_columns = GGML_MIN(SCAN_TILE, size - first),
                             .corrects = src[SCAN_SRC_STRENGTHS] != NULL,
                             .reads_first = scan_params_of(step->node).reads_first};

    for (size_t token = 0; token < (size_t)step->out->ne[2]; token++) {
        scan.state = state_of(src[SCAN_SRC_STATES], src[SCAN_SRC_SLOTS], token) + channel * scan.n_rows;
        scan.q = values_at(src[SCAN_SRC_Q], 0, key_head, token);
        scan.k = values_at(src[SCAN_SRC_K], 0, key_head, token);
        scan.v = values_at(src[SCAN_SRC_V], first, head, token);
        scan.out = values_at(step->out, first, head, token);
        if (src[SCAN_SRC_STRENGTHS]) scan.strength = *values_at(src[SCAN_SRC_STRENGTHS], head, token, 0);
        if (src[SCAN_SRC_PROBES]) {
            scan.probes = values_at(src[SCAN_SRC_PROBES], 0, key_head, token);
            scan.imprints = values_at(src[SCAN_SRC_IMPRINTS], 0, key_head, token);
        }
        set_decays(step, &scan, head, channel, token, memory);
        step->kernels->scan(&scan);
    }
}

bool run_state_scan(const struct step *step, struct ggml_threadpool *pool) {
    struct ggml_tensor *const *src = step->node->src;
    if (!check_indices(step->node, src[SCAN_SRC_SLOTS], src[SCAN_SRC_STATES]->ne[1], "state") ||
        !pool_reserve_thread_memory(pool, src[SCAN_SRC_K]->ne[0] * SCAN_TILE * sizeof(float))) {
        return false;
    }
    pool_run(pool, step->out->ne[1] * GGML_CEIL_DIV(step->out->ne[0], SCAN_TILE), scan_tile, (void *)step);
    return true;
}
