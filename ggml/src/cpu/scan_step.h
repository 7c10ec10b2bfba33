/* One token's update of a tile of a recurrent state: see ggml_state_scan. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The columns of a tile. With 128 rows it stays in the first cache. */
enum { SCAN_TILE = 64 };

struct scan_step {
    float *state; /* n_rows by n_columns */
    size_t n_rows, n_columns;
    const float *q, *k; /* a value for each row */
    const float *v;     /* a value for each column */
    float *out;
    float decay;
    const float *decays; /* if set, one for each value of the state, in place of `decay` */
    bool corrects;       /* by the delta rule */
    float strength;

    /* A value for each row. With `row_decays`, these and `reads_first` replace the decays and the delta rule above. */
    const float *row_decays;
    const float *probes, *imprints; /* optional */
    bool reads_first;
};
