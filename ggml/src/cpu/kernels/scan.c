/* The linear recurrence of delta nets, state-space models and RWKV. Lanes are columns of the state. */
#include "cpu/kernels/vector.h"

/* Each column needs a sum and one or two factors, which must all stay in registers. */
enum { SCAN_VECTORS = GGML_MIN(TILE_VECTORS, 4) };

/* `n_vectors` vectors of `count` columns each, from column `first` on. */
struct columns {
    size_t first;
    int n_vectors;
    size_t count;
};

#define EACH_VECTOR(columns) UNROLLED for (int i = 0; i < (columns).n_vectors; i++)

INLINE vfloat load_vector(const float *row, struct columns columns, int i) {
    return load_some(row + columns.first + i * LANES, columns.count, 0);
}

INLINE void store_vector(float *row, struct columns columns, int i, vfloat values) {
    if (columns.count >= LANES) {
        store(row + columns.first + i * LANES, values);
    } else {
        memcpy(row + columns.first + i * LANES, &values, columns.count * sizeof(float));
    }
}

/* sums = weights times the state */
INLINE void recall(const struct scan_step *step, struct columns columns, const float *weights, vfloat *sums) {
    EACH_VECTOR(columns) sums[i] = splat(0);
    for (size_t row = 0; row < step->n_rows; row++) {
        const float *state = step->state + row * step->n_columns;
        EACH_VECTOR(columns) sums[i] = fused(load_vector(state, columns, i), splat(weights[row]), sums[i]);
    }
}

INLINE void scan_by_head_or_value(const struct scan_step *step, struct columns columns, bool by_value) {
    const size_t n_rows = step->n_rows, stride = step->n_columns;
    const float *k = step->k, *q = step->q, *decays = step->decays;
    const vfloat decay = splat(step->decay);
    float *state = step->state;
    vfloat updates[SCAN_VECTORS], sums[SCAN_VECTORS];
    EACH_VECTOR(columns) updates[i] = load_vector(step->v, columns, i);
    if (step->corrects) {
        recall(step, columns, k, sums);
        EACH_VECTOR(columns) updates[i] = (updates[i] - sums[i] * decay) * step->strength;
    }
    EACH_VECTOR(columns) sums[i] = splat(0);
    for (size_t row = 0; row < n_rows; row++, state += stride) {
        const vfloat key = splat(k[row]), query = splat(q[row]);
        EACH_VECTOR(columns) {
            const vfloat factor = by_value ? load_vector(decays + row * stride, columns, i) : decay;
            const vfloat value = fused(updates[i], key, load_vector(state, columns, i) * factor);
            store_vector(state, columns, i, value);
            sums[i] = fused(value, query, sums[i]);
        }
    }
    EACH_VECTOR(columns) store_vector(step->out, columns, i, sums[i]);
}

INLINE void scan_by_row(const struct scan_step *step, struct columns columns, bool has_probes) {
    const size_t n_rows = step->n_rows, stride = step->n_columns;
    const float *k = step->k, *q = step->q, *v = step->v, *decays = step->row_decays, *imprints = step->imprints;
    const bool reads_first = step->reads_first;
    float *state = step->state;
    vfloat recalled[SCAN_VECTORS], sums[SCAN_VECTORS];
    if (has_probes) recall(step, columns, step->probes, recalled);
    EACH_VECTOR(columns) sums[i] = splat(0);
    for (size_t row = 0; row < n_rows; row++, state += stride) {
        const vfloat key = splat(k[row]), query = splat(q[row]), decay = splat(decays[row]);
        const vfloat imprint = splat(has_probes ? imprints[row] : 0);
        EACH_VECTOR(columns) {
            const vfloat before = load_vector(state, columns, i);
            vfloat value = fused(load_vector(v, columns, i), key, before * decay);
            if (has_probes) value = fused(recalled[i], imprint, value);
            store_vector(state, columns, i, value);
            sums[i] = fused(reads_first ? before : value, query, sums[i]);
        }
    }
    EACH_VECTOR(columns) store_vector(step->out, columns, i, sums[i]);
}

/* The constants give each form a loop of its own. */
INLINE void scan_columns(const struct scan_step *step, struct columns columns) {
    if (step->probes) {
        scan_by_row(step, columns, true);
    } else if (step->row_decays) {
        scan_by_row(step, columns, false);
    } else if (step->decays) {
        scan_by_head_or_value(step, columns, true);
    } else {
        scan_by_head_or_value(step, columns, false);
    }
}

static void scan(const struct scan_step *step) {
    size_t first = 0;
    for (; first + SCAN_VECTORS * LANES <= step->n_columns; first += SCAN_VECTORS * LANES)
        scan_columns(step, (struct columns){first, SCAN_VECTORS, LANES});
    for (; first < step->n_columns; first += LANES)
        scan_columns(step, (struct columns){first, 1, step->n_columns - first});
}

void FOR_ISA(fill_scan)(struct cpu_kernels *kernels) { kernels->scan = scan; }
