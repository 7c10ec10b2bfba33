/* Where the layers go, what a step then costs, and what a shortage or a failure of a device does. */
#include <stdlib.h>
#include <string.h>

#include "support/seeded_model.h"
#include "support/stand_in.h"

enum { N_BLOCKS = 8, ALL_LAYERS = 999, KIB = 1 << 10, MIB = 1 << 20 };

static struct stand_in *stand_ins[N_STAND_INS];
static ggml_backend_dev_t devices[N_STAND_INS + 1];

static struct llama_model_params with_devices(int count) {
    for (int i = 0; i < N_STAND_INS; i++) devices[i] = (stand_ins[i] = stand_in_reset(i, 0))->device;
    devices[count] = NULL;
    struct llama_model_params params = llama_model_default_params();
    params.devices = devices;
    return params;
}

static const char *write_model(struct tiny_model tiny) {
    tiny.n_blocks = N_BLOCKS;
    return tiny_model_write(&tiny, "model.gguf");
}

static struct llama_model *load(const char *path, struct llama_model_params params) {
    struct llama_model *model = llama_model_load_from_file(path, params);
    assert_ok(model);
    return model;
}

static void expect_blocks(const char *path, struct llama_model_params params, const int64_t expected[N_STAND_INS]) {
    struct llama_model *model = load(path, params);
    struct llama_context *ctx = context_new(model, tiny_context_params());
    decode_tokens(ctx, 0, (llama_token[]){5}, 1, &(tiny_logits){0});
    for (int i = 0; i < N_STAND_INS; i++) assert_int_equal(stand_ins[i]->n_ops[GGML_OP_PAGED_ATTN], expected[i]);
    llama_free(ctx);
    llama_model_free(model);
}

static void layers_follow_the_parameters(void **state) {
    (void)state;
    const char *path = write_model((struct tiny_model){0});
    expect_blocks(path, with_devices(2), (int64_t[]){4, 4, 0});

    struct llama_model_params params = with_devices(2);
    stand_ins[1]->memory_size /= 3;
    expect_blocks(path, params, (int64_t[]){6, 2, 0});

    params = with_devices(3);
    params.tensor_split = (float[]){1, 0, 2};
    expect_blocks(path, params, (int64_t[]){3, 0, 5});

    params = with_devices(3);
    params.split_mode = LLAMA_SPLIT_MODE_NONE;
    params.main_gpu = 1;
    params.n_gpu_layers = 4; /* the output is one of them */
    expect_blocks(path, params, (int64_t[]){0, 3, 0});

    params = with_devices(0);
    ggml_backend_register(stand_in_reg(1));
    expect_blocks(path, params, (int64_t[]){0, 0, 0});
    params.devices = NULL;
    assert_true(llama_supports_gpu_offload());
    expect_blocks(path, params, (int64_t[]){N_BLOCKS, 0, 0});
    ggml_backend_unload(stand_in_reg(1));
}

static void wrong_parameters_are_refused(void **state) {
    (void)state;
    const char *path = write_model((struct tiny_model){0});
    struct llama_model_params params = with_devices(2);
    params.split_mode = LLAMA_SPLIT_MODE_ROW;
    assert_null(llama_model_load_from_file(path, params));
    assert_error(GGML_ERROR_UNSUPPORTED, "not by row");
    params.split_mode = LLAMA_SPLIT_MODE_NONE;
    params.main_gpu = 2;
    assert_null(llama_model_load_from_file(path, params));
    assert_error(GGML_ERROR_INVALID, "from 0 to 1");

    params = with_devices(2);
    params.tensor_split = (float[]){1, -1};
    assert_null(llama_model_load_from_file(path, params));
    assert_error(GGML_ERROR_INVALID, "cannot be -1");

    params = with_devices(2);
    params.tensor_buft_overrides =
        (struct llama_model_tensor_buft_override[]){{"ffn_(", ggml_backend_cpu_buffer_type()}, {0}};
    assert_null(llama_model_load_from_file(path, params));
    assert_error(GGML_ERROR_INVALID, "'ffn_('");
}

/* Whatever was planned then runs, even with an output for every token. */
static void as_many_layers_as_fit(void **state) {
    (void)state;
    const char *path = write_model((struct tiny_model){.arch = "qwen3moe", .tied = true});
    struct llama_context_params context = tiny_context_params();
    context.n_ubatch = 64;
    llama_token tokens[64];
    random_tokens(1, tokens, 64);
    int32_t n_before = 0, n_counts = 0;
    for (size_t size = 64 * (size_t)KIB; size < 8 * (size_t)MIB; size += size / 4) {
        const struct llama_model_params params = with_devices(2);
        stand_ins[0]->memory_size = size;
        stand_ins[1]->memory_size = 2 * size;
        struct llama_model *model = llama_model_load_for_context(&path, 1, params, &context);
        assert_ok(model);
        free(logits_of(model, context, tokens, 64));
        assert_true(llama_model_n_gpu_layers(model) >= n_before);
        n_counts += llama_model_n_gpu_layers(model) > n_before;
        n_before = llama_model_n_gpu_layers(model);
        llama_model_free(model);
    }
    assert_int_equal(n_before, N_BLOCKS + 1);
    assert_true(n_counts >= 4);
}

/* A token takes 128 bytes in each block, so 16,384 take 16 MiB. */
static void the_context_gives_way_before_the_layers(void **state) {
    (void)state;
    const struct llama_model_params params = with_devices(1);
    stand_ins[0]->memory_size = 28 * (size_t)MIB;
    struct llama_model *model = load(write_model((struct tiny_model){.n_ctx_train = 65536}), params);
    assert_string_equal(llama_model_placement(model),
                        "CPU has 0 layers (1 MiB), StandIn0 has 8 layers and the output (2 MiB); "
                        "planned for a context of 16384 tokens");
    struct llama_context_params context = llama_context_default_params();
    context.n_ctx = 65536;
    assert_null(llama_init_from_model(model, context));
    assert_error(GGML_ERROR_NO_MEMORY, "memory for 65536 tokens: 64.0 MiB of StandIn0 memory are needed");
    context.n_ctx = 0;
    struct llama_context *ctx = context_new(model, context);
    assert_int_equal(llama_n_ctx(ctx), 16384);
    llama_free(ctx);
    llama_model_free(model);
}

static void too_many_layers_say_what_they_need(void **state) {
    (void)state;
    struct llama_model_params params = with_devices(1);
    params.n_gpu_layers = ALL_LAYERS;
    stand_ins[0]->memory_size = MIB;
    assert_null(llama_model_load_from_file(write_model((struct tiny_model){0}), params));
    assert_error(GGML_ERROR_NO_MEMORY, "MiB of StandIn0 memory are needed, and StandIn0 has 1.0 of 1.0 MiB free");
    assert_int_equal(stand_ins[0]->memory_used, 0);
}

static void weights_that_a_device_lacks_stay_on_the_cpu(void **state) {
    (void)state;
    const struct llama_model_params params = with_devices(1);
    stand_ins[0]->refused_weights = GGML_TYPE_Q4_0;
    struct llama_model *model = load(write_model((struct tiny_model){.type = GGML_TYPE_Q4_0}), params);
    assert_true(stand_ins[0]->memory_used < 8 * (size_t)KIB); /* the norms */
    free(logits_of(model, tiny_context_params(), (llama_token[]){5}, 1));
    llama_model_free(model);
}

static void buffers_respect_the_largest_size(void **state) {
    (void)state;
    const char *path = write_model((struct tiny_model){0});
    const struct llama_model_params params = with_devices(1);
    stand_in_reset(0, 512 * (size_t)KIB); /* under half of the weights, and of the cache */
    struct llama_context_params context = tiny_context_params();
    context.n_ubatch = 8;
    struct llama_model *model = load(path, params), *on_cpu = load(path, llama_model_default_params());
    const llama_token tokens[] = {5, 6, 7};
    tiny_logits *want = logits_of(on_cpu, context, tokens, 3);
    struct llama_context *ctx = context_new(model, context);
    assert_continues(ctx, 0, tokens, 3, want);
    assert_int_equal(llama_n_splits(ctx), 2);
    free(want);
    llama_free(ctx);
    llama_model_free(model);
    llama_model_free(on_cpu);
}

static void a_token_costs_each_device_one_round_trip(void **state) {
    (void)state;
    static const char *const names[] = {"llama", "qwen3", "qwen3moe", "qwen35", "gemma3", "bert"};
    for (size_t i = 0; i < GGML_COUNTOF(names); i++) {
        json_t *fixture = seeded_fixture(names[i]);
        struct llama_model *model = load(seeded_gguf(fixture), with_devices(2));
        struct llama_context *ctx = context_new(model, seeded_context_params());
        for (llama_token token = 1; token < 5; token++) {
            stand_ins[0]->n_round_trips = stand_ins[1]->n_round_trips = 0;
            assert_ok(llama_decode(ctx, llama_batch_get_one(&token, 1)) == 0);
        }
        assert_int_equal(llama_n_splits(ctx), 3);
        for (int k = 0; k < 2; k++) {
            assert_int_equal(stand_ins[k]->n_round_trips, 1);
            assert_int_equal(stand_ins[k]->n_unpinned, 0);
        }
        assert_int_equal(stand_ins[0]->bytes_out, 4 * sizeof(float) * llama_model_n_embd(model));
        llama_free(ctx);
        llama_model_free(model);
        json_decref(fixture);
    }
}

static int64_t ticks_for_prompt(struct llama_model *model, int32_t n_tokens) {
    struct llama_context *ctx = context_new(model, tiny_context_params());
    llama_token *tokens = calloc(n_tokens, sizeof *tokens);
    const int64_t start = stand_in_ticks();
    assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, n_tokens)) == 0);
    free(tokens);
    llama_free(ctx);
    llama_model_free(model);
    return stand_in_ticks() - start;
}

/* A full pipeline finishes m micro-batches on n devices in m + n - 1 ticks. */
static void devices_work_on_a_prompt_at_once(void **state) {
    (void)state;
    const char *path = write_model((struct tiny_model){0});
    assert_int_equal(ticks_for_prompt(load(path, with_devices(2)), 1024), 8 + 1);
    assert_int_equal(ticks_for_prompt(load(path, with_devices(3)), 1024), 8 + 2);

    /* A recurrent model's last 16 tokens wait for their checkpoint. */
    json_t *fixture = seeded_fixture("qwen35");
    assert_int_equal(ticks_for_prompt(load(seeded_gguf(fixture), with_devices(2)), 1024), 8 + 1 + 2);
    json_decref(fixture);
}

static void a_failed_batch_leaves_nothing_behind(void **state) {
    (void)state;
    enum { N_TOKENS = 600 };
    json_t *fixture = seeded_fixture("qwen35");
    struct llama_model *model = load(seeded_gguf(fixture), with_devices(2));
    llama_token tokens[N_TOKENS];
    for (int32_t i = 0; i < N_TOKENS; i++) tokens[i] = i * i % SEEDED_N_VOCAB;
    float want[SEEDED_N_VOCAB];
    for (int32_t countdown = 0; countdown <= 6; countdown++) {
        struct llama_context *ctx = context_new(model, tiny_context_params());
        assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, 10)) == 0);
        if (countdown > 0) {
            stand_ins[countdown % 2]->computes_until_failure = countdown;
            assert_int_equal(llama_decode(ctx, llama_batch_get_one(tokens, N_TOKENS)), -3);
            assert_error(GGML_ERROR_IO, "broke down");
            assert_int_equal(llama_memory_seq_pos_max(llama_get_memory(ctx), 0), 9);
        }
        assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, N_TOKENS)) == 0);
        if (countdown == 0) memcpy(want, llama_get_logits(ctx), sizeof want);
        assert_memory_equal(llama_get_logits(ctx), want, sizeof want);
        llama_free(ctx);
    }
    llama_model_free(model);
    json_decref(fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_follow_the_parameters),
        cmocka_unit_test(wrong_parameters_are_refused),
        cmocka_unit_test(as_many_layers_as_fit),
        cmocka_unit_test(the_context_gives_way_before_the_layers),
        cmocka_unit_test(too_many_layers_say_what_they_need),
        cmocka_unit_test(weights_that_a_device_lacks_stay_on_the_cpu),
        cmocka_unit_test(buffers_respect_the_largest_size),
        cmocka_unit_test(a_token_costs_each_device_one_round_trip),
        cmocka_unit_test(devices_work_on_a_prompt_at_once),
        cmocka_unit_test(a_failed_batch_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
