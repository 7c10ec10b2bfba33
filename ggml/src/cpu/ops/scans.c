/* Recurrences that return their states. A task copies a tile of one state into the scan kernel's order, takes it
 * through its sequence, and copies it out. */
#include <math.h>

#include "cpu/ops/each_row.h"
#include "ops/table.h"

struct tile;

/* What differs between the ops. */
struct recurrence {
    const struct step *step;
    size_t n_rows, head_size, n_heads, n_tokens, n_sequences, n_snapshots;
    bool keys_are_inner; /* in the states of the operand and the result */
    const float *(*first_state)(const struct recurrence *form, size_t sequence);
    void (*advance)(struct tile *tile, struct scan_step scan);
};

struct tile {
    const struct recurrence *form;
    const struct cpu_kernels *kernels;
    struct ggml_tensor *const *src;
    size_t sequence, head, first, token;
    float values[SCAN_TILE], steps[SCAN_TILE];
    float *spare; /* as large as the tile's state */
};

static size_t state_size(const struct recurrence *form) { return form->n_rows * form->head_size * form->n_heads; }

static size_t place_in_state(const struct tile *tile, size_t row, size_t column) {
    const struct recurrence *form = tile->form;
    const size_t channel = tile->first + column;
    return tile->head * form->n_rows * form->head_size +
           (form->keys_are_inner ? channel * form->n_rows + row : row * form->head_size + channel);
}

static void load_state(const struct tile *tile, const struct scan_step *scan) {
    const float *state = tile->form->first_state(tile->form, tile->sequence);
    for (size_t row = 0; row < scan->n_rows; row++) {
        for (size_t i = 0; i < scan->n_columns; i++)
            scan->state[row * scan->n_columns + i] = state[place_in_state(tile, row, i)];
    }
}

static void store_state(const struct tile *tile, const struct scan_step *scan, size_t snapshot, bool is_blank) {
    const struct recurrence *form = tile->form;
    float *state = (float *)form->step->out->data +
                   form->n_sequences * form->n_tokens * form->n_heads * form->head_size +
                   (snapshot * form->n_sequences + tile->sequence) * state_size(form);
    for (size_t row = 0; row < scan->n_rows; row++) {
        for (size_t i = 0; i < scan->n_columns; i++)
            state[place_in_state(tile, row, i)] = is_blank ? 0 : scan->state[row * scan->n_columns + i];
    }
}

static void scan_tile(void *context, size_t task, void *memory) {
    const struct recurrence *form = context;
    const size_t n_tiles = GGML_CEIL_DIV(form->head_size, SCAN_TILE);
    struct tile tile = {.form = form,
                        .kernels = form->step->kernels,
                        .src = form->step->node->src,
                        .sequence = task / n_tiles / form->n_heads,
                        .head = task / n_tiles % form->n_heads,
                        .first = task % n_tiles * SCAN_TILE,
                        .spare = (float *)memory + form->n_rows * SCAN_TILE};
    struct scan_step scan = {memory, form->n_rows, .n_columns = GGML_MIN(SCAN_TILE, form->head_size - tile.first)};
    load_state(&tile, &scan);
    for (size_t i = 0; i + form->n_tokens < form->n_snapshots; i++) store_state(&tile, &scan, i, true);
    for (; tile.token < form->n_tokens; tile.token++) {
        const size_t row = (tile.sequence * form->n_tokens + tile.token) * form->n_heads + tile.head;
        scan.out = (float *)form->step->out->data + row * form->head_size + tile.first;
        form->advance(&tile, scan);
        const size_t n_left = form->n_tokens - tile.token;
        if (n_left <= form->n_snapshots) store_state(&tile, &scan, form->n_snapshots - n_left, false);
    }
}

static bool run_recurrence(struct recurrence form, struct ggml_threadpool *pool) {
    if (!pool_reserve_thread_memory(pool, 2 * form.n_rows * SCAN_TILE * sizeof(float))) return false;
    pool_run(pool, form.n_sequences * form.n_heads * GGML_CEIL_DIV(form.head_size, SCAN_TILE), scan_tile, &form);
    return true;
}

/* The tile's row of an operand {size, heads, tokens, sequences}, which may have fewer heads and sequences. */
static const float *row_of(const struct tile *tile, int operand) {
    const struct ggml_tensor *tensor = tile->src[operand];
    const size_t sequence = tile->sequence / (tile->form->n_sequences / tensor->ne[3]);
    return row_at(tensor, (struct row_index){tile->head % tensor->ne[1], tile->token, sequence});
}

/* State-space models. A group's heads count as one wide head, since Mamba's have a single channel. */

static const float *picked_state(const struct recurrence *form, size_t sequence) {
    struct ggml_tensor *const *src = form->step->node->src;
    return row_at(src[SSM_SRC_STATES], (struct row_index){0, 0, ((const int32_t *)src[SSM_SRC_IDS]->data)[sequence]});
}

static void advance_state_space(struct tile *tile, struct scan_step scan) {
    const struct ggml_tensor *x = tile->src[SSM_SRC_X], *rates = tile->src[SSM_SRC_RATES];
    const float *steps = row_at(tile->src[SSM_SRC_STEPS], (struct row_index){tile->token, tile->sequence, 0});
    const size_t n = scan.n_columns, n_rates = rates->ne[0], first = tile->head * tile->form->head_size + tile->first;
    for (size_t i = 0; i < n; i++) tile->steps[i] = steps[(first + i) / x->ne[0]];
    tile->kernels->unary[GGML_UNARY_OP_SOFTPLUS](tile->steps, tile->steps, n);
    for (size_t i = 0; i < n; i++) {
        const size_t head = (first + i) / x->ne[0];
        const float *inputs = row_at(x, (struct row_index){head, tile->token, tile->sequence});
        const float *own_rates = row_at(rates, (struct row_index){head, 0, 0});
        tile->values[i] = inputs[(first + i) % x->ne[0]] * tile->steps[i];
        for (size_t row = 0; row < n_rates; row++) tile->spare[row * n + i] = own_rates[row] * tile->steps[i];
    }
    tile->kernels->unary[GGML_UNARY_OP_EXP](tile->spare, tile->spare, n_rates * n);
    for (size_t row = n_rates; row < scan.n_rows; row++) memcpy(tile->spare + row * n, tile->spare, n * sizeof(float));
    scan.q = row_of(tile, SSM_SRC_C);
    scan.k = row_of(tile, SSM_SRC_B);
    scan.v = tile->values;
    scan.decays = tile->spare;
    tile->kernels->scan(&scan);
}

bool run_ssm_scan(const struct step *step, struct ggml_threadpool *pool) {
    struct ggml_tensor *const *src = step->node->src;
    const int64_t *x = src[SSM_SRC_X]->ne, *b = src[SSM_SRC_B]->ne;
    return check_indices(step->node, src[SSM_SRC_IDS], src[SSM_SRC_STATES]->ne[3], "state") &&
           run_recurrence((struct recurrence){step, b[0], x[0] * x[1] / b[1], b[1], x[2], x[3], 1, true, picked_state,
                                              advance_state_space},
                          pool);
}

/* Linear attention, whose operands hold one sequence after another. */

static const struct ggml_tensor *states_of(const struct ggml_tensor *node) {
    return node->src[op_info_of(node->op)->n_required - 1];
}

static const float *flat_state(const struct recurrence *form, size_t sequence) {
    return (const float *)states_of(form->step->node)->data + sequence * state_size(form);
}

static const float *token_row(const struct tile *tile, int operand) {
    const size_t token = tile->sequence * tile->form->n_tokens + tile->token;
    return row_at(tile->src[operand], (struct row_index){tile->head, token, 0});
}

static void advance_rwkv6(struct tile *tile, struct scan_step scan) {
    const struct cpu_kernels *kernels = tile->kernels;
    scan.q = token_row(tile, WKV6_SRC_R);
    scan.k = token_row(tile, WKV6_SRC_K);
    scan.v = token_row(tile, WKV6_SRC_V) + tile->first;
    scan.row_decays = token_row(tile, WKV6_SRC_DECAYS);
    scan.reads_first = true;
    kernels->scan(&scan);
    const float *bonuses = (const float *)tile->src[WKV6_SRC_BONUSES]->data + tile->head * scan.n_rows;
    kernels->multiply(tile->spare, scan.q, scan.k, scan.n_rows);
    kernels->multiply(tile->spare, tile->spare, bonuses, scan.n_rows);
    kernels->blend(scan.out, scan.v, scan.n_columns, 1, kernels->sum(tile->spare, scan.n_rows));
}

static void advance_gated(struct tile *tile, struct scan_step scan) {
    scan.q = token_row(tile, GATED_SRC_Q);
    scan.k = token_row(tile, GATED_SRC_K);
    scan.v = token_row(tile, GATED_SRC_V) + tile->first;
    scan.row_decays = token_row(tile, GATED_SRC_DECAYS);
    tile->kernels->scan(&scan);
    tile->kernels->affine(scan.out, scan.out, scan.n_columns, constant_params_of(tile->form->step->node).value, 0);
}

static void advance_rwkv7(struct tile *tile, struct scan_step scan) {
    scan.q = token_row(tile, WKV7_SRC_R);
    scan.k = token_row(tile, WKV7_SRC_K);
    scan.v = token_row(tile, WKV7_SRC_V) + tile->first;
    scan.row_decays = token_row(tile, WKV7_SRC_DECAYS);
    scan.probes = token_row(tile, WKV7_SRC_PROBES);
    scan.imprints = token_row(tile, WKV7_SRC_IMPRINTS);
    tile->kernels->scan(&scan);
}

bool run_linear_attention(const struct step *step, struct ggml_threadpool *pool) {
    const enum ggml_op op = step->node->op;
    const int64_t *ne = step->node->src[0]->ne, n_sequences = states_of(step->node)->ne[1];
    struct recurrence form = {
        step,       ne[0],        ne[0], ne[1], ne[2] / n_sequences, n_sequences, 1, op == GGML_OP_RWKV_WKV7,
        flat_state, advance_gated};
    if (op != GGML_OP_GATED_LINEAR_ATTN) form.advance = op == GGML_OP_RWKV_WKV6 ? advance_rwkv6 : advance_rwkv7;
    return run_recurrence(form, pool);
}

/* Delta nets */

static const float *first_snapshot(const struct recurrence *form, size_t sequence) {
    return row_at(form->step->node->src[DELTA_SRC_STATES], (struct row_index){0, sequence, 0});
}

/* With a gate for each row, the correction is a probe of the state before its decay. */
static void advance_delta_net(struct tile *tile, struct scan_step scan) {
    const struct cpu_kernels *kernels = tile->kernels;
    const size_t n_gates = tile->src[DELTA_SRC_GATES]->ne[0];
    float *decays = tile->spare, *probes = decays + scan.n_rows;
    kernels->unary[GGML_UNARY_OP_EXP](decays, row_of(tile, DELTA_SRC_GATES), n_gates);
    scan.q = row_of(tile, DELTA_SRC_Q);
    scan.k = row_of(tile, DELTA_SRC_K);
    scan.v = row_of(tile, DELTA_SRC_V) + tile->first;
    scan.strength = *row_of(tile, DELTA_SRC_STRENGTHS);
    scan.decay = decays[0];
    scan.corrects = true;
    if (n_gates > 1) {
        kernels->multiply(probes, scan.k, decays, scan.n_rows);
        kernels->affine(probes, probes, scan.n_rows, -scan.strength, 0);
        kernels->affine(tile->values, scan.v, scan.n_columns, scan.strength, 0);
        scan.v = tile->values;
        scan.row_decays = decays;
        scan.probes = probes;
        scan.imprints = scan.k;
    }
    kernels->scan(&scan);
    kernels->affine(scan.out, scan.out, scan.n_columns, 1 / sqrtf((float)scan.n_rows), 0);
}

bool run_delta_net(const struct step *step, struct ggml_threadpool *pool) {
    const int64_t *v = step->node->src[DELTA_SRC_V]->ne, n_snapshots = step->node->src[DELTA_SRC_STATES]->ne[1];
    return run_recurrence(
        (struct recurrence){step, v[0], v[0], v[1], v[2], v[3], n_snapshots, true, first_snapshot, advance_delta_net},
        pool);
}
