/* A first program: relu(W x + b) for two inputs. */
#include "ggml.h"

int main(void) {
    static const float weights[3][2] = {{1, 2}, {3, -4}, {5, 6}}, bias[3] = {0.5F, 0, -1};
    static const float inputs[2][2] = {{1, 1}, {2, -1}};

    /* Describe the computation. A wrong shape gives NULL, which passes through to the check below. */
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    struct ggml_tensor *w = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 2, 3); /* the length of a row comes first */
    struct ggml_tensor *b = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 3);
    struct ggml_tensor *x = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 2, 2);
    struct ggml_tensor *y = ggml_relu(ctx, ggml_add(ctx, ggml_mul_mat(ctx, w, x), b));
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, y);

    /* Give the tensors memory, fill them, and compute. */
    ggml_backend_t backend = ggml_backend_init_best();
    ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    bool ok = ggml_gallocr_alloc_graph(allocator, graph);
    if (ok) {
        ggml_backend_tensor_set(w, weights, 0, sizeof weights);
        ggml_backend_tensor_set(b, bias, 0, sizeof bias);
        ggml_backend_tensor_set(x, inputs, 0, sizeof inputs);
        ok = ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS;
    }
    if (ok) {
        float outputs[2][3];
        ggml_backend_tensor_get(y, outputs, 0, sizeof outputs);
        for (int i = 0; i < 2; i++) printf("%g %g %g\n", outputs[i][0], outputs[i][1], outputs[i][2]);
    } else {
        fprintf(stderr, "error: %s\n", ggml_last_error()->message);
    }

    ggml_gallocr_free(allocator);
    ggml_backend_free(backend);
    ggml_free(ctx);
    return !ok;
}
