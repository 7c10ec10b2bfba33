/* Copying a graph to a device whose memory cannot be touched, and comparing the two. */
#include "support/stand_in.h"

struct scene {
    struct ggml_context *ctx;
    struct ggml_cgraph *graph;
    struct ggml_tensor *result;
    struct stand_in *stand_in;
    ggml_backend_t cpu, device;
};

static struct scene new_scene(void) {
    struct scene scene = {.ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20})};
    scene.stand_in = stand_in_reset(0, 0);
    scene.cpu = ggml_backend_cpu_init();
    scene.device = ggml_backend_dev_init(scene.stand_in->device, NULL);
    struct ggml_tensor *x = ggml_new_tensor_1d(scene.ctx, GGML_TYPE_F32, 4);
    for (int i = 0; i < 4; i++) ggml_set_f32_1d(x, i, (float)i);
    struct ggml_tensor *end = ggml_view_1d(scene.ctx, ggml_sqr(scene.ctx, x), 2, 2 * sizeof(float));
    scene.result = ggml_sum(scene.ctx, ggml_scale_inplace(scene.ctx, end, 2));
    scene.graph = ggml_new_graph(scene.ctx);
    ggml_build_forward_expand(scene.graph, scene.result);
    return scene;
}

static void free_scene(struct scene scene) {
    assert_int_equal(scene.stand_in->memory_used, 0);
    ggml_backend_free(scene.device);
    ggml_backend_free(scene.cpu);
    ggml_free(scene.ctx);
}

static bool note_first_value(int index, struct ggml_tensor *here, struct ggml_tensor *there, void *values) {
    ggml_backend_tensor_get(there, (float *)values + index, 0, sizeof(float));
    assert_true(((float *)values)[index] == ggml_get_f32_1d(here, 0));
    return true;
}

static void each_node_is_compared(void **state) {
    (void)state;
    const struct scene scene = new_scene();
    float values[] = {-1, -1, -1, -1};
    assert_ok(
        ggml_backend_compare_graph_backend(scene.cpu, scene.device, scene.graph, note_first_value, values, NULL, 0));
    assert_memory_equal(values, ((float[]){0, -1, 8, 26}), sizeof values);
    assert_int_equal(scene.stand_in->n_ops[GGML_OP_SUM], 1);
    free_scene(scene);
}

static void a_failed_copy_holds_nothing(void **state) {
    (void)state;
    const struct scene scene = new_scene();
    scene.stand_in->memory_size = 8;
    const struct ggml_backend_graph_copy copy = ggml_backend_graph_copy(scene.device, scene.graph);
    assert_true(!copy.graph && !copy.buffer && !copy.ctx_allocated);
    assert_error(GGML_ERROR_NO_MEMORY, "StandIn0");

    ggml_graph_clear(scene.graph);
    ggml_graph_add_node(scene.graph, scene.result);
    assert_false(
        ggml_backend_compare_graph_backend(scene.cpu, scene.cpu, scene.graph, note_first_value, NULL, NULL, 0));
    assert_error(GGML_ERROR_INVALID, "is not in the graph");
    free_scene(scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_node_is_compared),
                                       cmocka_unit_test(a_failed_copy_holds_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
