/* The engine without backends: tensors in a context's memory, plans and thread pools, custom ops, gradients. */
#include <ggml-cpu.h>
#include <ggml.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct ggml_tensor *wave(struct ggml_tensor *tensor, float step) {
    float *values = ggml_get_data_f32(tensor);
    for (int i = 0; i < ggml_nelements(tensor); i++) values[i] = sinf(step * (float)(i + 1));
    return tensor;
}

static void show(const char *label, const struct ggml_tensor *tensor) {
    printf("%s %s %s %d", label, ggml_op_desc(tensor), ggml_type_name(tensor->type), ggml_n_dims(tensor));
    for (int i = 0; i < ggml_nelements(tensor) && i < 6; i++) printf(" %.4f", ggml_get_f32_1d(tensor, i));
    puts("");
}

static void compute(struct ggml_cgraph *graph, struct ggml_threadpool *pool) {
    struct ggml_cplan plan = ggml_graph_plan(graph, 2, pool);
    plan.work_data = plan.work_size ? malloc(plan.work_size) : NULL;
    GGML_ASSERT(ggml_graph_compute(graph, &plan) == GGML_STATUS_SUCCESS);
    free(plan.work_data);
}

/* Every step keeps its values, also those that a backend could fuse. */
static void layers(struct ggml_context *ctx, struct ggml_threadpool *pool) {
    struct ggml_tensor *x = ggml_set_name(wave(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 4, 2), 1), "x");
    struct ggml_tensor *w = wave(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 4, 3), 2);
    struct ggml_tensor *product = ggml_mul_mat(ctx, w, x);
    struct ggml_tensor *biased = ggml_add(ctx, product, wave(ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 3), 3));
    struct ggml_tensor *gate = ggml_mul_mat(ctx, wave(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 3, 3), 4), biased);
    struct ggml_tensor *value = ggml_mul_mat(ctx, wave(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 3, 3), 5), biased);
    struct ggml_tensor *normed = ggml_norm(ctx, ggml_swiglu_split(ctx, gate, value), 1e-5F);
    struct ggml_tensor *result = ggml_mul(ctx, normed, wave(ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 3), 6));
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, result);
    compute(graph, pool);
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) show("step", ggml_graph_node(graph, i));
    printf("%d %d %s\n", ggml_get_tensor(ctx, "x") == x, ggml_graph_get_tensor(graph, "x") == x,
           ggml_op_symbol(biased->op));
}

static void scale_rows(struct ggml_tensor *dst, const struct ggml_tensor *src0, int ith, int nth, void *factor) {
    GGML_TENSOR_UNARY_OP_LOCALS
    GGML_UNUSED_VARS(ne2, nb2);
    for (int64_t row = ith; row < ne1; row += nth) {
        const float *in = (const float *)((const char *)src0->data + row * nb01);
        float *out = (float *)((char *)dst->data + row * nb1);
        for (int64_t i = 0; i < ne0; i++) out[i] = in[i] * *(const float *)factor;
    }
}

static void custom_op(struct ggml_context *ctx) {
    float factor = 3;
    struct ggml_tensor *x = wave(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 2, 3), 1);
    struct ggml_tensor *result = ggml_map_custom1(ctx, x, scale_rows, GGML_N_TASKS_MAX, &factor);
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, result);
    ggml_graph_compute_with_ctx(ctx, graph, 2);
    show("custom", result);
}

static void gradients(struct ggml_context *ctx) {
    struct ggml_tensor *w = wave(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 4, 3), 2);
    struct ggml_tensor *x = wave(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 4, 2), 1);
    ggml_set_param(w);
    struct ggml_tensor *loss = ggml_sum(ctx, ggml_sqr(ctx, ggml_silu(ctx, ggml_mul_mat(ctx, w, x))));
    ggml_set_loss(loss);
    struct ggml_cgraph *forward = ggml_new_graph_custom(ctx, GGML_DEFAULT_GRAPH_SIZE, true);
    ggml_build_forward_expand(forward, loss);
    struct ggml_cgraph *backward = ggml_graph_dup(ctx, forward, false);
    ggml_build_backward_expand(ctx, backward, NULL);
    for (int step = 0; step < 3; step++) {
        ggml_graph_reset(backward);
        compute(backward, NULL);
        const struct ggml_tensor *gradient = ggml_graph_get_grad(backward, w);
        printf("loss %.4f slope %.4f\n", ggml_get_f32_1d(loss, 0), ggml_get_f32_1d(gradient, 5));
        for (int i = 0; i < 12; i++) ggml_set_f32_1d(w, i, ggml_get_f32_1d(w, i) - 0.1F * ggml_get_f32_1d(gradient, i));
    }
}

/* A quantized cache, written through a flat view. */
static void cache(struct ggml_context *ctx) {
    struct ggml_tensor *keys = ggml_set_zero(ggml_new_tensor_1d(ctx, GGML_TYPE_Q8_0, 256));
    struct ggml_tensor *fresh = wave(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 32, 2), 0.3F);
    struct ggml_tensor *query = ggml_scale(ctx, wave(ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 32), 0.3F), 0.05F);
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    const size_t row = ggml_row_size(keys->type, 32);
    ggml_build_forward_expand(graph, ggml_cpy(ctx, fresh, ggml_view_1d(ctx, keys, 64, row)));
    struct ggml_tensor *chances = ggml_soft_max(ctx, ggml_mul_mat(ctx, ggml_view_2d(ctx, keys, 32, 3, row, 0), query));
    ggml_build_forward_expand(graph, chances);
    compute(graph, NULL);
    show("cache", chances);
}

/* A context of just the size that the overheads promise. */
static void tight(void) {
    const size_t size = 3 * (ggml_tensor_overhead() + 16 * sizeof(float)) + ggml_graph_overhead();
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){size, NULL, false});
    struct ggml_tensor *a = wave(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 4, 4), 1);
    struct ggml_tensor *result = ggml_mul_mat(ctx, a, wave(ggml_dup_tensor(ctx, a), 2));
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, result);
    compute(graph, NULL);
    show("tight", result);
    printf("%d %zu\n", ggml_used_mem(ctx) == size, ggml_get_max_tensor_size(ctx));
    ggml_free(ctx);
}

static void types(void) {
    for (int type = 0; type <= GGML_TYPE_MXFP4; type++) {
        if (ggml_blck_size(type) == 0) continue;
        printf("%s %d %zu %d %d\n", ggml_type_name(type), (int)ggml_blck_size(type), ggml_type_size(type),
               ggml_is_quantized(type), ggml_quantize_requires_imatrix(type));
    }
    printf("%x %x %s\n", ggml_fp32_to_fp16(0.1F), ggml_fp32_to_bf16(0.1F).bits,
           ggml_type_name(ggml_ftype_to_ggml_type(GGML_FTYPE_MOSTLY_Q4_K)));
}

int main(void) {
    ggml_time_init();
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){16 << 20, NULL, false});
    struct ggml_threadpool_params params = ggml_threadpool_params_default(2);
    params.prio = GGML_SCHED_PRIO_LOW;
    struct ggml_threadpool *pool = ggml_threadpool_new(&params);
    GGML_ASSERT(pool);
    layers(ctx, pool);
    custom_op(ctx);
    gradients(ctx);
    cache(ctx);
    tight();
    types();
    ggml_threadpool_free(pool);
    ggml_free(ctx);
    return 0;
}
