/* What the host asks of CUDA, which only the shim can count: devices, graphs, cuBLAS, and memory that runs out. */
#include <stdlib.h>

#include "backend/queue.h"
#include "cuda/backend.h"
#include "ggml-cuda.h"
#include "ggml/gpu/comparison.h"
#include "shim/shim.h"
#include "support/decoding.h"
#include "support/gpus.h"

/* The second is too old, and the third is small. */
static const char DEVICES[] = "90,70,75:8";
enum { HOPPER, TURING };

static char warnings[1024];

static void keep_warnings(enum ggml_log_level level, const char *text, void *data) {
    (void)data;
    const size_t length = strlen(warnings);
    if (level == GGML_LOG_LEVEL_WARN) snprintf(warnings + length, sizeof warnings - length, "%s", text);
}

static ggml_backend_dev_t device(int index) { return ggml_backend_reg_dev_get(ggml_backend_cuda_reg(), index); }

static void an_old_device_is_left_out(void **state) {
    (void)state;
    char description[32];
    assert_int_equal(ggml_backend_cuda_get_device_count(), 2);
    assert_non_null(strstr(warnings, "has compute capability 7.0, but 7.5 is needed"));
    ggml_backend_cuda_get_device_description(TURING, description, sizeof description);
    assert_string_equal(description, "Shim of sm_75");
    assert_null(ggml_backend_cuda_init(2));
    assert_error(GGML_ERROR_INVALID, "no CUDA device number 2");

    ggml_backend_t backend = ggml_backend_cuda_init(TURING);
    assert_true(ggml_backend_is_cuda(backend));
    assert_string_equal(ggml_backend_name(backend), "CUDA1");
    assert_ptr_equal(ggml_backend_get_default_buffer_type(backend), ggml_backend_cuda_buffer_type(TURING));
    assert_true(ggml_backend_buft_is_host(ggml_backend_cuda_host_buffer_type()));
    ggml_backend_free(backend);
}

static struct llama_model *load(const char *path, ggml_backend_dev_t *devices) {
    struct llama_model_params params = llama_model_default_params();
    params.devices = devices;
    params.n_gpu_layers = *devices ? 99 : 0;
    params.tensor_split = (float[16]){1, 1};
    struct llama_model *model = llama_model_load_from_file(path, params);
    assert_ok(model);
    return model;
}

static struct shim_counts counts_of_step(struct llama_context *ctx) {
    shim_counts = (struct shim_counts){0};
    tiny_logits logits;
    decode_tokens(ctx, 0, (llama_token[]){TINY_BOS}, 1, &logits);
    return shim_counts;
}

/* A block is a norm, q with k and v, both rotations, both stores, attention, its merge, its output, a norm, gate with
 * up, and down. */
static void a_decode_step_is_one_graph_of_few_kernels(void **state) {
    (void)state;
    enum { N_BLOCKS = 4, BLOCK_KERNELS = 10, HEAD_KERNELS = 2 };
    const char *path =
        tiny_model_write(&(struct tiny_model){.type = GGML_TYPE_Q8_0, .n_blocks = N_BLOCKS}, "q8_0.gguf");
    for (int index = HOPPER; index <= TURING; index++) {
        struct llama_model *model = load(path, (ggml_backend_dev_t[]){device(index), NULL});
        struct llama_context *ctx = context_new(model, tiny_context_params());
        const struct shim_counts first = counts_of_step(ctx);
        assert_int_equal(first.kernels, N_BLOCKS * BLOCK_KERNELS + HEAD_KERNELS);
        assert_int_equal(first.overlapping_kernels, index == HOPPER ? first.kernels - 1 : 0);
        for (int step = 0; step < 2; step++) {
            const struct shim_counts later = counts_of_step(ctx);
            assert_true(later.graphs == 1 && later.kernels == 0 && later.blas_products == 0);
        }
        llama_free(ctx);
        llama_model_free(model);
    }
}

static void two_devices_share_a_model(void **state) {
    (void)state;
    enum { N_TOKENS = 260 }; /* several micro-batches */
    const char *path = tiny_model_write(&(struct tiny_model){.type = GGML_TYPE_F16, .n_blocks = 3}, "f16.gguf");
    struct llama_model *models[] = {load(path, (ggml_backend_dev_t[]){device(HOPPER), device(TURING), NULL}),
                                    load(path, (ggml_backend_dev_t[]){NULL})};
    struct llama_context_params params = tiny_context_params();
    params.n_ubatch = 128;
    llama_token tokens[N_TOKENS];
    random_tokens(2, tokens, N_TOKENS);
    shim_counts = (struct shim_counts){0};
    tiny_logits *got = logits_of(models[0], params, tokens, N_TOKENS),
                *want = logits_of(models[1], params, tokens, N_TOKENS);
    assert_in_range(shim_counts.overlapping_kernels, 1, shim_counts.kernels - 1);
    const double error = relative_error(*got, *want, (size_t)N_TOKENS * TINY_N_VOCAB);
    if (!(error < 2 * F16_TOLERANCE)) test_fail("it is off by %g", error);
    free(want);
    free(got);
    for (size_t i = 0; i < GGML_COUNTOF(models); i++) llama_model_free(models[i]);
}

struct product {
    enum ggml_type type;
    int64_t length, n_rows, n_tokens;
};

static struct ggml_tensor *product(struct ggml_context *ctx, const void *data) {
    const struct product *spec = data;
    struct ggml_tensor *weights = ggml_new_tensor_2d(ctx, spec->type, spec->length, spec->n_rows);
    struct ggml_tensor *y =
        ggml_mul_mat(ctx, weights, ggml_new_tensor_2d(ctx, GGML_TYPE_F32, spec->length, spec->n_tokens));
    return ggml_add(ctx, y, ggml_new_tensor_1d(ctx, GGML_TYPE_F32, spec->n_rows));
}

static size_t count_blas_products(int index, struct product spec) {
    shim_counts = (struct shim_counts){0};
    assert_agrees_with_cpu(device(index), product, &spec, F16_TOLERANCE, ggml_type_name(spec.type));
    return shim_counts.blas_products;
}

/* The small device has 64 KiB for decoded weights, which is 128 rows here. */
static void a_small_device_takes_a_prompts_weights_in_parts(void **state) {
    (void)state;
    assert_int_equal(count_blas_products(HOPPER, (struct product){GGML_TYPE_Q4_K, 256, 300, 20}), 1);
    assert_int_equal(count_blas_products(TURING, (struct product){GGML_TYPE_Q4_K, 256, 300, 20}), 3);
    assert_int_equal(count_blas_products(TURING, (struct product){GGML_TYPE_F16, 32, 301, 100}), 3);
}

/* Turing has 64 KiB, and an input takes a byte and a half. */
static void rows_too_long_for_shared_memory_take_other_kernels(void **state) {
    (void)state;
    assert_int_equal(count_blas_products(HOPPER, (struct product){GGML_TYPE_Q4_K, 14336, 5, 3}), 0);
    assert_int_equal(count_blas_products(TURING, (struct product){GGML_TYPE_Q4_K, 14336, 5, 3}), 0);
    assert_int_equal(count_blas_products(HOPPER, (struct product){GGML_TYPE_Q4_K, 53248, 5, 1}), 0);
    assert_int_equal(count_blas_products(TURING, (struct product){GGML_TYPE_Q4_K, 53248, 5, 1}), 1);
}

static void prompts_work_without_cublas(void **state) {
    (void)state;
    shim_refuses_blas = true;
    const size_t count = count_blas_products(HOPPER, (struct product){GGML_TYPE_Q6_K, 256, 70, 70}) +
                         count_blas_products(HOPPER, (struct product){GGML_TYPE_F32, 40, 70, 70});
    shim_refuses_blas = false;
    assert_int_equal(count, 0);
    assert_non_null(strstr(warnings, "prompts will be slower, without cuBLAS"));
}

static void memory_that_runs_out_is_an_error_with_its_size(void **state) {
    (void)state;
    size_t free_before, free_after, total;
    ggml_backend_t backend = ggml_backend_cuda_init(TURING);
    ggml_backend_cuda_get_device_memory(TURING, &free_before, &total);
    assert_null(ggml_backend_alloc_buffer(backend, total));
    assert_error(GGML_ERROR_NO_MEMORY, "CUDA1 is out of memory: 8.0 MiB are needed, and 8.0 MiB are free");

    /* The inputs fit, but not their copy as F16. */
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, product(ctx, &(struct product){GGML_TYPE_F16, 1024, 1, 1536}));
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(ctx, backend);
    assert_ok(buffer);
    assert_int_equal(ggml_backend_graph_compute(backend, graph), GGML_STATUS_ALLOC_FAILED);
    assert_error(GGML_ERROR_NO_MEMORY, "no room for work memory: CUDA1 is out of memory: 4.0 MiB are needed");
    ggml_backend_buffer_free(buffer);
    ggml_free(ctx);
    ggml_backend_free(backend);
    ggml_backend_cuda_get_device_memory(TURING, &free_after, &total);
    assert_int_equal(free_after, free_before);
}

/* The shim does only the work that is waited for. */
static void a_wait_covers_its_mark_and_no_more(void **state) {
    (void)state;
    enum { N_MARKS = 3 * CUDA_MOST_MARKS, AWAITED = N_MARKS - 5 };
    static int32_t copies[N_MARKS];
    ggml_backend_t backend = ggml_backend_cuda_init(HOPPER);
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    struct ggml_tensor *number = ggml_new_tensor_1d(ctx, GGML_TYPE_I32, 1);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(ctx, backend);
    assert_ok(buffer && ggml_backend_cuda_register_host_buffer(copies, sizeof copies));
    uint64_t marks[N_MARKS];
    for (int32_t i = 0; i < N_MARKS; i++) {
        assert_ok(queue_write(backend, number, &(int32_t){1 + i}, 0, sizeof i));
        assert_ok(queue_read(backend, number, &copies[i], 0, sizeof i));
        marks[i] = queue_mark(backend);
    }
    assert_ok(queue_wait(backend, marks[3]) && queue_wait(backend, marks[AWAITED]));
    for (int32_t i = 0; i < N_MARKS; i++) assert_int_equal(copies[i], i <= AWAITED ? 1 + i : 0);
    ggml_backend_free(backend);
    ggml_backend_cuda_unregister_host_buffer(copies);
    ggml_backend_buffer_free(buffer);
    ggml_free(ctx);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_old_device_is_left_out),
        cmocka_unit_test(a_decode_step_is_one_graph_of_few_kernels),
        cmocka_unit_test(two_devices_share_a_model),
        cmocka_unit_test(a_small_device_takes_a_prompts_weights_in_parts),
        cmocka_unit_test(rows_too_long_for_shared_memory_take_other_kernels),
        cmocka_unit_test(prompts_work_without_cublas),
        cmocka_unit_test(memory_that_runs_out_is_an_error_with_its_size),
        cmocka_unit_test(a_wait_covers_its_mark_and_no_more),
    };
    setenv("CUDA_SHIM_DEVICES", DEVICES, true);
    ggml_log_set(keep_warnings, NULL);
    return test_register_gpu("CUDA") ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_FAILURE;
}
