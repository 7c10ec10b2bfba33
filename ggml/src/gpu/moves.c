/* Lowers the ops that move and convert values. */
#include "gpu/table.h"

static void add_row_moves(struct gpu_lowering *lowering, struct gpu_rows_args args) {
    int kernel = GPU_MOVE_ROWS, task_size = 1;
    if (args.table.type == args.rows.type) {
        args.table = gpu_raw_view(args.table);
        args.rows = gpu_raw_view(args.rows);
    } else if (ggml_is_quantized(args.table.type)) {
        kernel = args.writes_table ? GPU_ENCODE_ROWS : GPU_DECODE_ROWS;
        task_size = args.writes_table ? 32 : 16;
    }
    gpu_add_launch(lowering, kernel, gpu_value_count(args.rows) / task_size)->args.rows = args;
}

static void add_copy(struct gpu_lowering *lowering, struct gpu_view from, struct gpu_view to) {
    if (from.type == to.type) {
        from = gpu_raw_view(from);
        to = gpu_raw_view(to);
    }
    gpu_add_launch(lowering, GPU_COPY, gpu_value_count(to))->args.copy = (struct gpu_copy_args){from, to};
}

/* Converts the rows of a quantized tensor, which may be stacked differently, by way of dense floats. */
static void add_coding(struct gpu_lowering *lowering, struct gpu_view table, struct gpu_view floats, bool encodes) {
    const bool is_direct = memcmp(table.ne, floats.ne, sizeof table.ne) == 0;
    const struct gpu_view rows =
        is_direct
            ? floats
            : gpu_dense_view(gpu_scratch(lowering, gpu_value_count(table) * sizeof(float)), GGML_TYPE_F32, table.ne);
    if (!is_direct && encodes) add_copy(lowering, floats, rows);
    add_row_moves(lowering, (struct gpu_rows_args){table, rows, .writes_table = encodes});
    if (!is_direct && !encodes) add_copy(lowering, rows, floats);
}

void gpu_lower_copy(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    const struct gpu_view from = gpu_view_of(node->src[0]), to = gpu_view_of(node);
    if (from.type != to.type && ggml_is_quantized(to.type)) {
        add_coding(lowering, to, from, true);
    } else if (from.type != to.type && ggml_is_quantized(from.type)) {
        add_coding(lowering, from, to, false);
    } else {
        add_copy(lowering, from, to);
    }
}

void gpu_lower_concat(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    const int dim = concat_params_of(node).dim;
    struct gpu_view part = gpu_view_of(node);
    for (int k = 0; k < 2; k++) {
        part.ne[dim] = node->src[k]->ne[dim];
        add_copy(lowering, gpu_view_of(node->src[k]), part);
        part.data += part.ne[dim] * node->nb[dim];
    }
}

void gpu_lower_region(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    const struct region_params params = region_params_of(node);
    const struct gpu_view values = gpu_view_of(node->src[1]);
    struct gpu_view region = {.data = gpu_address_of(node) + params.offset,
                              .nb = {sizeof(float), params.nb1, params.nb2, params.nb3},
                              .type = node->type};
    memcpy(region.ne, values.ne, sizeof region.ne);
    if (node->data != node->src[0]->data) add_copy(lowering, gpu_view_of(node->src[0]), gpu_view_of(node));
    if (node->op == GGML_OP_SET) {
        add_copy(lowering, values, region);
    } else {
        gpu_add_launch(lowering, GPU_MAP, gpu_value_count(region))->args.map =
            (struct gpu_map_args){region, {region, 1, {{values, .function = GPU_ADD}}}};
    }
}

void gpu_lower_shift(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    const struct shift_params params = shift_params_of(node);
    struct gpu_shift_args *args = &gpu_add_launch(lowering, GPU_SHIFT, ggml_nelements(node))->args.shift;
    *args = (struct gpu_shift_args){gpu_raw_view(gpu_view_of(node->src[0])), gpu_raw_view(gpu_view_of(node)),
                                    .edge = params.edge};
    memcpy(args->start, params.start, sizeof args->start);
}

void gpu_lower_get_rows(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    add_row_moves(lowering, (struct gpu_rows_args){gpu_view_of(node->src[0]), gpu_view_of(node),
                                                   .ids = gpu_view_of(node->src[1])});
}

void gpu_lower_set_rows(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    struct gpu_view ids = gpu_view_of(node->src[2]);
    ids.wraps = true;
    add_row_moves(lowering,
                  (struct gpu_rows_args){gpu_view_of(node), gpu_view_of(node->src[1]), ids, .writes_table = true});
}

void gpu_lower_paged_store(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    add_row_moves(lowering, (struct gpu_rows_args){gpu_view_of(node), gpu_view_of(node->src[1]),
                                                   gpu_view_of(node->src[2]), .is_pool = true, .writes_table = true});
}

void gpu_lower_paged_load(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    add_row_moves(lowering, (struct gpu_rows_args){gpu_view_of(node->src[0]), gpu_view_of(node),
                                                   gpu_view_of(node->src[1]), .is_pool = true});
}
