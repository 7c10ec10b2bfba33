/* Lowers the ops on each value and on each row. */
#include "gpu/table.h"

void gpu_lower_map(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    const struct ggml_tensor *node = chain->node;
    gpu_add_launch(lowering, GPU_MAP, ggml_nelements(node))->args.map =
        (struct gpu_map_args){node->op == GGML_OP_GLU ? gpu_gate_view(node) : gpu_view_of(node->src[0]), chain->result};
}

void gpu_lower_norm(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    const struct ggml_tensor *node = chain->node;
    gpu_add_launch(lowering, GPU_NORM, ggml_nrows(node))->args.norm =
        (struct gpu_norm_args){gpu_view_of(node->src[0]), node->op, norm_params_of(node).eps, chain->result};
}

void gpu_lower_soft_max(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    const struct ggml_tensor *node = chain->node;
    const struct score_params params = score_params_of(node);
    gpu_add_launch(lowering, GPU_SOFT_MAX, ggml_nrows(node))->args.soft_max =
        (struct gpu_soft_max_args){gpu_view_of(node->src[0]),
                                   gpu_repeated_view(node->src[1], node),
                                   gpu_address_of(node->src[2]),
                                   params.scale,
                                   params.max_bias,
                                   chain->result};
}

static void add_row_sums(struct gpu_lowering *lowering, struct gpu_view x, const struct gpu_result *result) {
    gpu_add_launch(lowering, GPU_SUM_ROWS, gpu_row_count(x))->args.sum_rows = (struct gpu_sum_rows_args){x, *result};
}

void gpu_lower_sum_rows(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    add_row_sums(lowering, gpu_view_of(chain->node->src[0]), &chain->result);
}

void gpu_lower_sum(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    const struct gpu_view x = gpu_view_of(chain->node->src[0]);
    const uint64_t sums = gpu_scratch(lowering, gpu_row_count(x) * sizeof(float));
    const uint32_t as_column[] = {1, x.ne[1], x.ne[2], x.ne[3]}, as_row[] = {gpu_row_count(x), 1, 1, 1};
    add_row_sums(lowering, x, &(struct gpu_result){.to = gpu_dense_view(sums, GGML_TYPE_F32, as_column)});
    add_row_sums(lowering, gpu_dense_view(sums, GGML_TYPE_F32, as_row), &chain->result);
}

void gpu_lower_argmax(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    const uint32_t as_column[] = {1, node->ne[0], 1, 1};
    gpu_add_launch(lowering, GPU_ARGMAX, node->ne[0])->args.order = (struct gpu_order_args){
        gpu_view_of(node->src[0]), gpu_dense_view(gpu_address_of(node), GGML_TYPE_I32, as_column), false};
}

void gpu_lower_argsort(struct gpu_lowering *lowering) {
    const struct ggml_tensor *node = gpu_chain_of(lowering)->node;
    gpu_add_launch(lowering, GPU_ARGSORT, ggml_nelements(node))->args.order = (struct gpu_order_args){
        gpu_view_of(node->src[0]), gpu_view_of(node), argsort_params_of(node).order == GGML_SORT_ORDER_DESC};
}
