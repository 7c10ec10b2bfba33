/* Lowers convolution, pooling and resizing. */
#include "gpu/table.h"

struct gpu_window_args gpu_window_args_of(const struct gpu_chain *chain) {
    const struct ggml_tensor *node = chain->node;
    const bool is_back = node->op == GGML_OP_IM2COL_BACK;
    const struct ggml_tensor *kernel = node->src[is_back ? 1 : 0];
    const struct window_params params = window_params_of(node);
    const int filter_dim = params.is_2d ? 3 : 2;
    const int64_t n_filters = kernel->ne[filter_dim], filter_size = ggml_nelements(kernel) / n_filters;
    struct gpu_window_args args = {
        .weights = {gpu_address_of(kernel),
                    {filter_size, n_filters, 1, 1},
                    {kernel->nb[0], ggml_row_size(kernel->type, filter_size)},
                    .type = kernel->type},
        .image = gpu_view_of(node->src[is_back ? 0 : 1]),
        .size = {kernel->ne[0], params.is_2d ? kernel->ne[1] : 1},
        .stride = {params.stride[0], params.stride[1]},
        .padding = {params.padding[0], params.padding[1]},
        .dilation = {params.dilation[0], params.dilation[1]},
        .result = chain->result,
    };
    if (params.is_2d) return args;
    args.image = gpu_with_unit_dimension(args.image, is_back ? 2 : 1);
    gpu_insert_unit_dimension(&args.result, node->op == GGML_OP_IM2COL ? 2 : 1);
    return args;
}

void gpu_lower_im2col(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    gpu_add_launch(lowering, GPU_IM2COL, ggml_nelements(chain->node))->args.window = gpu_window_args_of(chain);
}

void gpu_lower_col2im(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    gpu_add_launch(lowering, GPU_COL2IM, ggml_nelements(chain->node))->args.window = gpu_window_args_of(chain);
}

void gpu_lower_depthwise(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    gpu_add_launch(lowering, GPU_DEPTHWISE, ggml_nelements(chain->node))->args.window = gpu_window_args_of(chain);
}

void gpu_lower_pooling(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    const struct pooling_params params = pooling_params_of(chain->node);
    gpu_add_launch(lowering, GPU_POOL, ggml_nelements(chain->node))->args.pool = (struct gpu_pool_args){
        .image = gpu_view_of(chain->node->src[0]),
        .size = {params.size[0], params.size[1]},
        .stride = {params.stride[0], params.stride[1]},
        .padding = {(int32_t)params.padding[0], (int32_t)params.padding[1]},
        .takes_max = params.kind == GGML_OP_POOL_MAX,
        .counts_padding = chain->node->op == GGML_OP_POOL_2D,
        .result = chain->result,
    };
}

void gpu_lower_resize(struct gpu_lowering *lowering) {
    const struct gpu_chain *chain = gpu_chain_of(lowering);
    const struct resize_params params = resize_params_of(chain->node);
    gpu_add_launch(lowering, GPU_RESIZE, ggml_nelements(chain->node))->args.resize = (struct gpu_resize_args){
        .image = gpu_view_of(chain->node->src[0]),
        .mode = params.mode,
        .aligns_corners = !!(params.flags & GGML_SCALE_FLAG_ALIGN_CORNERS),
        .antialiases = !!(params.flags & GGML_SCALE_FLAG_ANTIALIAS),
        .result = chain->result,
    };
}
