#include "convert/layouts.h"

#include <fnmatch.h>
#include <string.h>

static int64_t size_at(const struct plan *plan, const struct site *site, enum model_dim dim) {
    return config_size(plan->config, site->block, dim);
}

static enum value_change change_for(const struct plan *plan, const struct site *site) {
    if (site->rule.traits & TENSOR_NEGATIVE_EXP) return VALUES_NEGATIVE_EXP;
    if (plan->config->has_unit_head && strcmp(site->rule.name, output_head->name) == 0) return VALUES_UNIT_ROWS;
    const bool is_offset = plan->config->arch->offset_norms && !(site->rule.traits & TENSOR_NO_OFFSET);
    return is_offset && fnmatch("*_norm", site->rule.name, 0) == 0 ? VALUES_PLUS_ONE : VALUES_KEPT;
}

static struct matrix matrix_for(const struct plan *plan, const struct site *site, const struct stored_tensor *source) {
    const bool is_permuted = site->rule.traits & TENSOR_ROTARY && plan->config->arch->rotary == ROTARY_PERMUTED;
    return (struct matrix){
        .tensor_id = gguf_get_n_tensors(plan->out),
        .source = source,
        .rows = site->rows,
        .columns = site->columns,
        .interleaved_head = is_permuted ? size_at(plan, site, DIM_HEAD) : 0,
        .change = change_for(plan, site),
    };
}

static bool push(struct plan *plan, struct matrix matrix) {
    if (!matrix.source || !GGML_RESERVE(plan->matrices, plan->capacity, plan->n_matrices + 1)) return false;
    plan->matrices[plan->n_matrices++] = matrix;
    return true;
}

static bool push_rows(struct plan *plan, struct matrix matrix, int64_t first_row, int64_t n_rows) {
    matrix.first = first_row * matrix.columns;
    matrix.rows = n_rows;
    return push(plan, matrix);
}

static struct matrix take_rows(const struct plan *plan, const struct site *site, int number, int64_t n_rows) {
    return matrix_for(plan, site, site_take(plan, site, number, (int64_t[]){1, n_rows, site->columns}));
}

static bool gather_stack(struct plan *plan, const struct site *site) {
    const unsigned traits = site->rule.traits;
    const int64_t n_parts = traits & (TENSOR_FIRST_HALF | TENSOR_SECOND_HALF) ? 2 : 1,
                  part = (traits & TENSOR_SECOND_HALF) != 0;
    const int64_t height = n_parts * site->rows;
    const struct stored_tensor *source = site_find(plan, site, 0, NULL);
    /* Quantized blocks run along the rows, however the floats would lie. */
    const bool transposed = traits & TENSOR_TRANSPOSED && !(source && source->type == GGML_TYPE_MXFP4);
    const bool alternates = traits & TENSOR_ALTERNATING;

    int64_t shape[] = {site->count, transposed ? site->columns : height, transposed ? height : site->columns};
    if (traits & TENSOR_FLAT) shape[1] *= site->count, shape[0] = 1;
    struct matrix matrix = matrix_for(plan, site, site_take(plan, site, 0, shape));
    if (transposed) matrix.row_step = alternates ? 2 : 1, matrix.column_step = height;
    if (alternates && !transposed) matrix.row_step = 2 * site->columns, matrix.column_step = 1;

    const int64_t part_size = (alternates ? 1 : site->rows) * (transposed ? 1 : site->columns);
    for (int64_t member = 0; member < site->count; member++) {
        matrix.first = member * height * site->columns + part * part_size;
        if (!push(plan, matrix)) return false;
    }
    return true;
}

static bool gather_plain(struct plan *plan, const struct site *site) {
    bool is_numbered = false;
    site_find(plan, site, 0, &is_numbered);
    if (!is_numbered) return gather_stack(plan, site);
    for (int number = 0; number < site->count; number++) {
        if (!push(plan, take_rows(plan, site, number, site->rows))) return false;
    }
    return true;
}

/* The source is `n_groups` runs of rows, each of the same parts. */
struct grouping {
    int64_t n_groups;
    int64_t heights[4];
    int first_part, end_part; /* those to gather, each from all groups */
    bool transposes;
};

static bool gather_groups(struct plan *plan, const struct site *site, struct grouping grouping) {
    const int64_t *heights = grouping.heights, stride = heights[0] + heights[1] + heights[2] + heights[3];
    const int64_t width = grouping.transposes ? site->rows : site->columns;
    struct matrix matrix =
        matrix_for(plan, site, site_take(plan, site, 0, (int64_t[]){1, grouping.n_groups * stride, width}));
    if (grouping.transposes) matrix.row_step = 1, matrix.column_step = width;

    for (int64_t part = 0, offset = 0; part < grouping.end_part; offset += heights[part++]) {
        for (int64_t group = 0; part >= grouping.first_part && group < grouping.n_groups; group++) {
            matrix.first = (group * stride + offset) * width;
            matrix.rows = grouping.transposes ? width : heights[part];
            if (!push(plan, matrix)) return false;
        }
    }
    return true;
}

static bool gather_qkv(struct plan *plan, const struct site *site, int64_t n_groups) {
    const int64_t n_queries = size_at(plan, site, DIM_QUERY) / n_groups,
                  n_keys = size_at(plan, site, DIM_KV) / n_groups;
    const int part = site->rule.part, first = part == PART_ALL ? 0 : part - PART_QUERIES;
    return gather_groups(
        plan, site,
        (struct grouping){n_groups, {n_queries, n_keys, n_keys}, first, part == PART_ALL ? 3 : first + 1, false});
}

/* Rows before the value heads, the queries and keys of a convolution, stay in place. */
static bool gather_value_rows(struct plan *plan, const struct site *site) {
    const int64_t n_groups = size_at(plan, site, DIM_GROUPS), n_heads = size_at(plan, site, DIM_INNER_HEADS);
    const int64_t n_leading = site->rule.rows == DIM_CHANNELS ? 2 * n_groups * size_at(plan, site, DIM_STATE) : 0;
    const int64_t height = (site->rows - n_leading) / n_heads;
    const struct matrix matrix = take_rows(plan, site, 0, site->rows);
    bool ok = n_leading == 0 || push_rows(plan, matrix, 0, n_leading);
    for (int64_t head = 0; ok && head < n_heads; head++) {
        ok = push_rows(plan, matrix, n_leading + dealt_from(head, n_heads, n_groups) * height, height);
    }
    return ok;
}

static bool gather_value_columns(struct plan *plan, const struct site *site) {
    struct matrix matrix = take_rows(plan, site, 0, site->rows);
    if (!site->is_vector) {
        matrix.n_dealt_runs = size_at(plan, site, DIM_INNER_HEADS);
        matrix.n_dealt_groups = size_at(plan, site, DIM_GROUPS);
    }
    return push(plan, matrix);
}

bool layout_gather(struct plan *plan, const struct site *site) {
    const int64_t head = size_at(plan, site, DIM_HEAD), n_heads = size_at(plan, site, DIM_HEADS);
    const int64_t n_kv_heads = size_at(plan, site, DIM_KV_HEADS), n_groups = size_at(plan, site, DIM_GROUPS);
    const int64_t key = size_at(plan, site, DIM_UNROTATED), value = size_at(plan, site, DIM_VALUE_HEAD);
    const int64_t state = size_at(plan, site, DIM_STATE), values = size_at(plan, site, DIM_GROUP);
    const int64_t n_skipped = plan->config->n_skipped_positions;

    /* An adapter's factors bring their own sizes. */
    const bool is_permuted = matrix_for(plan, site, NULL).interleaved_head > 0;
    const int64_t n_value_heads = size_at(plan, site, DIM_INNER_HEADS);
    if ((is_permuted && (site->rows % head != 0 || head % 2 != 0)) ||
        (site->rule.layout == LAYOUT_VALUE_COLUMNS && !site->is_vector &&
         (site->columns % n_value_heads != 0 || n_value_heads % n_groups != 0))) {
        return ggml_set_error(GGML_ERROR_INVALID, "the tensor for %s is not made of this model's heads",
                              site->rule.name);
    }
    switch (site->rule.layout) {
    case LAYOUT_PLAIN: break;
    case LAYOUT_GROUPED_QKV: return gather_qkv(plan, site, n_kv_heads);
    case LAYOUT_FUSED_QKV: return gather_qkv(plan, site, 1);
    case LAYOUT_LATENT_KEYS: return gather_groups(plan, site, (struct grouping){n_heads, {key, value}, 0, 1, true});
    case LAYOUT_LATENT_VALUES: return gather_groups(plan, site, (struct grouping){n_heads, {key, value}, 1, 2, false});
    case LAYOUT_DELTA_QKV:
        return gather_groups(plan, site, (struct grouping){n_groups, {state, state, values, values}, 0, 3, false});
    case LAYOUT_DELTA_GATES:
        return gather_groups(plan, site, (struct grouping){n_groups, {state, state, values, values}, 3, 4, false});
    case LAYOUT_VALUE_ROWS: return gather_value_rows(plan, site);
    case LAYOUT_VALUE_COLUMNS: return gather_value_columns(plan, site);
    case LAYOUT_POSITIONS:
        return push_rows(plan, take_rows(plan, site, 0, n_skipped + site->rows), n_skipped, site->rows);
    }
    return gather_plain(plan, site);
}
