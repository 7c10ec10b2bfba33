/* Prints the dot product of (1, 2, 3) with itself. */
#include <ggml-cpu.h>
#include <ggml.h>

/* The engine has a private function of this name, which must not clash. */
int cpu_kernels(void);
int cpu_kernels(void) { return 0; }

int main(void) {
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 22});
    struct ggml_tensor *vector = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 3);
    for (int i = 0; i < 3; i++) ggml_set_f32_1d(vector, i, (float)i + 1);
    struct ggml_tensor *product = ggml_mul_mat(ctx, vector, vector);
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, product);
    if (ggml_graph_compute_with_ctx(ctx, graph, 2) != GGML_STATUS_SUCCESS) return 1;
    printf("%g\n", ggml_get_f32_1d(product, 0));
    ggml_free(ctx);
    return cpu_kernels();
}
