/* An index out of range fails the compute with its value, and the device then goes on working. */
#include "support/gpus.h"

enum { N_IDS = 48, N_THINGS = 2, SIZE = 32 };

static ggml_backend_dev_t device;

/* `ids` holds N_IDS zeros, but for the one at `place`. */
struct index_case {
    const char *name;
    struct ggml_tensor *(*build)(struct ggml_context *ctx, struct ggml_tensor *ids);
    int place, first_bad;
};

static struct ggml_tensor *floats(struct ggml_context *ctx, int64_t ne0, int64_t ne1, int64_t ne2) {
    return ggml_new_tensor_3d(ctx, GGML_TYPE_F32, ne0, ne1, ne2);
}

static struct ggml_tensor *first_id(struct ggml_context *ctx, struct ggml_tensor *ids) {
    return ggml_view_1d(ctx, ids, 1, 0);
}

static struct ggml_tensor *pool(struct ggml_context *ctx, enum ggml_type type) {
    return ggml_new_tensor_4d(ctx, type, SIZE, GGML_PAGE_SLOTS, 1, N_THINGS);
}

static struct ggml_tensor *get_rows(struct ggml_context *ctx, struct ggml_tensor *ids) {
    return ggml_get_rows(ctx, floats(ctx, SIZE, N_THINGS, 1), ids);
}

static struct ggml_tensor *decode_rows(struct ggml_context *ctx, struct ggml_tensor *ids) {
    return ggml_get_rows(ctx, ggml_new_tensor_2d(ctx, GGML_TYPE_Q8_0, SIZE, N_THINGS), ids);
}

static struct ggml_tensor *set_rows(struct ggml_context *ctx, struct ggml_tensor *ids) {
    return ggml_set_rows(ctx, floats(ctx, SIZE, N_THINGS, 1), floats(ctx, SIZE, 1, 1), first_id(ctx, ids));
}

static struct ggml_tensor *experts_for(struct ggml_context *ctx, struct ggml_tensor *ids, int64_t n_tokens) {
    return ggml_mul_mat_id(ctx, ggml_new_tensor_3d(ctx, GGML_TYPE_F16, SIZE, SIZE, N_THINGS),
                           floats(ctx, SIZE, 1, n_tokens), ggml_view_2d(ctx, ids, 1, n_tokens, sizeof(int32_t), 0));
}

static struct ggml_tensor *experts_of_a_token(struct ggml_context *ctx, struct ggml_tensor *ids) {
    return experts_for(ctx, ids, 1);
}
static struct ggml_tensor *experts_of_a_prompt(struct ggml_context *ctx, struct ggml_tensor *ids) {
    return experts_for(ctx, ids, N_IDS);
}

static struct ggml_tensor *store(struct ggml_context *ctx, struct ggml_tensor *ids) {
    return ggml_paged_store(ctx, pool(ctx, GGML_TYPE_Q8_0), floats(ctx, SIZE, 1, 1), first_id(ctx, ids),
                            GGML_POOL_KEYS);
}

static struct ggml_tensor *load(struct ggml_context *ctx, struct ggml_tensor *ids) {
    return ggml_paged_load(ctx, pool(ctx, GGML_TYPE_F16), ids, GGML_POOL_VALUES);
}

/* The ids are a query and then a page table of one entry. */
enum { SEQUENCE, N_SLOTS, PAGE = 3 };

static struct ggml_tensor *attention(struct ggml_context *ctx, struct ggml_tensor *ids) {
    const struct ggml_paged_attn_inputs inputs = {
        floats(ctx, SIZE, 1, 1), pool(ctx, GGML_TYPE_F16), pool(ctx, GGML_TYPE_F16),
        ggml_view_1d(ctx, ids, 1, PAGE * sizeof(int32_t)), .queries = ggml_view_1d(ctx, ids, 3, 0)};
    return ggml_paged_attn(ctx, inputs, (struct ggml_paged_attn_params){.scale = 1});
}

static struct ggml_tensor *convolution(struct ggml_context *ctx, struct ggml_tensor *ids) {
    return ggml_state_conv(ctx, floats(ctx, SIZE, N_IDS, 1), floats(ctx, 2, SIZE, 1), floats(ctx, SIZE, N_THINGS, 1),
                           ids);
}

static struct ggml_tensor *scan(struct ggml_context *ctx, struct ggml_tensor *ids) {
    struct ggml_tensor *heads = floats(ctx, 2, 1, N_IDS);
    const struct ggml_state_scan_inputs inputs = {
        heads, heads, heads, floats(ctx, 1, N_IDS, 1), .states = floats(ctx, 4, N_THINGS, 1), .slots = ids};
    return ggml_state_scan(ctx, inputs, false);
}

static const struct index_case cases[] = {
    {"get rows", get_rows, N_IDS - 1, N_THINGS},
    {"decode rows", decode_rows, 5, N_THINGS},
    {"set rows", set_rows, 0, N_THINGS},
    {"experts of a token", experts_of_a_token, 0, N_THINGS},
    {"experts of a prompt", experts_of_a_prompt, 33, N_THINGS},
    {"store", store, 0, N_THINGS *GGML_PAGE_SLOTS},
    {"load", load, 9, N_THINGS *GGML_PAGE_SLOTS},
    {"sequence", attention, SEQUENCE, 1},
    {"count of slots", attention, N_SLOTS, GGML_PAGE_SLOTS + 1},
    {"page", attention, PAGE, N_THINGS},
    {"convolution", convolution, 7, N_THINGS},
    {"scan", scan, 7, N_THINGS},
};

static void run_case(void **state) {
    const struct index_case *spec = *state;
    ggml_backend_t backend = ggml_backend_dev_init(device, NULL);
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    struct ggml_tensor *ids = ggml_new_tensor_1d(ctx, GGML_TYPE_I32, N_IDS);
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 16, false);
    ggml_build_forward_expand(graph, spec->build(ctx, ids));
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(ctx, backend);
    assert_ok(buffer);
    ggml_backend_buffer_clear(buffer, 0);
    if (spec->build == attention)
        ggml_backend_tensor_set(ids, &(int32_t){1}, N_SLOTS * sizeof(int32_t), sizeof(int32_t));

    const int32_t bad[] = {spec->first_bad, -1, INT32_MAX, INT32_MIN}, good = spec->first_bad - 1;
    for (size_t i = 0; i < GGML_COUNTOF(bad); i++) {
        char message[64];
        snprintf(message, sizeof message, " %d is out of range", bad[i]);
        ggml_backend_tensor_set(ids, &bad[i], spec->place * sizeof(int32_t), sizeof(int32_t));
        assert_int_equal(ggml_backend_graph_compute(backend, graph), GGML_STATUS_FAILED);
        assert_error(GGML_ERROR_INVALID, message);
        ggml_backend_tensor_set(ids, &good, spec->place * sizeof(int32_t), sizeof(int32_t));
        assert_ok(ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS);
    }
    ggml_backend_buffer_free(buffer);
    ggml_free(ctx);
    ggml_backend_free(backend);
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[GGML_COUNTOF(cases)];
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, run_case, .initial_state = (void *)&cases[i]};
    return test_on_gpus(argc, argv, tests, GGML_COUNTOF(tests), &device);
}
