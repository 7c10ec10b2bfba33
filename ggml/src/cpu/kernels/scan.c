/* The linear recurrence of delta nets and state-space models. Lanes are columns of the state. */
#include "cpu/kernels/vector.h"

INLINE void store_some(float *address, size_t count, vfloat values) {
    if (count >= LANES) {
        store(address, values);
    } else {
        memcpy(address, &values, count * sizeof(float));
    }
}

/* Takes `n_vectors` vectors of `count` columns each, from column `first` on. */
INLINE void scan_columns(const struct scan_step *step, size_t first, int n_vectors, size_t count) {
    const size_t n_rows = step->n_rows, stride = step->n_columns;
    const float *k = step->k, *q = step->q, *decays = step->decays;
    const vfloat decay = splat(step->decay);
    float *state = step->state + first;
    vfloat updates[MAX_VECTORS], sums[MAX_VECTORS];
    UNROLLED for (int i = 0; i < n_vectors; i++) {
        updates[i] = load_some(step->v + first + i * LANES, count, 0);
        sums[i] = splat(0);
    }
    if (step->corrects) {
        for (size_t row = 0; row < n_rows; row++) {
            UNROLLED for (int i = 0; i < n_vectors; i++) {
                sums[i] = fused(load_some(state + row * stride + i * LANES, count, 0), splat(k[row]), sums[i]);
            }
        }
        UNROLLED for (int i = 0; i < n_vectors; i++) {
            updates[i] = (updates[i] - sums[i] * decay) * step->strength;
            sums[i] = splat(0);
        }
    }
    for (size_t row = 0; row < n_rows; row++) {
        const vfloat key = splat(k[row]), query = splat(q[row]);
        UNROLLED for (int i = 0; i < n_vectors; i++) {
            const size_t at = row * stride + i * LANES;
            const vfloat kept =
                load_some(state + at, count, 0) * (decays ? load_some(decays + first + at, count, 0) : decay);
            const vfloat value = fused(updates[i], key, kept);
            store_some(state + at, count, value);
            sums[i] = fused(value, query, sums[i]);
        }
    }
    UNROLLED for (int i = 0; i < n_vectors; i++) store_some(step->out + first + i * LANES, count, sums[i]);
}

static void scan(const struct scan_step *step) {
    size_t first = 0;
    for (; first + MAX_VECTORS * LANES <= step->n_columns; first += MAX_VECTORS * LANES)
        scan_columns(step, first, MAX_VECTORS, LANES);
    for (; first < step->n_columns; first += LANES) scan_columns(step, first, 1, step->n_columns - first);
}

void FOR_ISA(fill_scan)(struct cpu_kernels *kernels) { kernels->scan = scan; }
