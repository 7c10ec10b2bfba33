/* Every architecture gives the CPU's bits however it is spread over devices, through edits, states and adapters. */
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "support/seeded_model.h"
#include "support/stand_in.h"

enum { LONG_PROMPT = 300, MAX_STEPS = 32, ALL_LAYERS = 999 };

static const struct setup {
    const char *name;
    int32_t n_gpu_layers;
    float shares[2];
    bool cache_on_host, borrows_weights, maps_weights;
    enum ggml_op refused[3];
    const char *on_cpu; /* a pattern */
} setups[] = {
    {"the CPU alone", .n_gpu_layers = 0},
    {"all on two", ALL_LAYERS, .shares = {1, 2}},
    {"the last block and the output", 2, .shares = {1, 1}},
    {"the cache on the host", ALL_LAYERS, .shares = {1, 0}, .cache_on_host = true},
    {"borrowed weights", 1, .borrows_weights = true, .maps_weights = true},
    {"feed-forward weights on the CPU", ALL_LAYERS, .shares = {1, 2}, .on_cpu = "blk\\.\\d+\\.ffn_(up|down)"},
    {"plain ops refused", ALL_LAYERS, .shares = {1, 2}, .refused = {GGML_OP_ROPE, GGML_OP_ADD, GGML_OP_CLAMP}},
    {"ops on pools refused", ALL_LAYERS, .shares = {1, 2}, .refused = {GGML_OP_PAGED_ATTN, GGML_OP_STATE_SCAN}},
};

/* The status and a checksum of the result of each step. */
struct transcript {
    const char *steps[MAX_STEPS];
    uint64_t results[MAX_STEPS];
    size_t count;
};

static void record(struct transcript *transcript, const char *step, int32_t status, const void *bytes, size_t size) {
    assert_true(transcript->count < MAX_STEPS);
    transcript->steps[transcript->count] = step;
    transcript->results[transcript->count++] = (uint64_t)(uint32_t)status << 32 | (bytes ? crc32_z(0, bytes, size) : 0);
}

/* Gives `count` tokens to each of the sequences from `first` to `last`. */
static int32_t step(struct transcript *transcript, const char *name, struct llama_context *ctx, llama_seq_id first,
                    llama_seq_id last, int32_t count) {
    const struct llama_model *model = llama_get_model(ctx);
    const int32_t n_vocab = llama_vocab_n_tokens(llama_model_get_vocab(model));
    struct test_rng rng = {transcript->count + 1};
    struct llama_batch batch = llama_batch_init(count * (last - first + 1), 0, 1);
    for (llama_seq_id id = first; id <= last; id++) {
        const llama_pos start = llama_memory_seq_pos_max(llama_get_memory(ctx), id) + 1;
        for (int32_t i = 0; i < count; i++)
            batch_add(&batch, (llama_token)test_random_below(&rng, n_vocab), start + i, id, i + 1 == count);
    }
    const int32_t status = llama_decode(ctx, batch);
    const float *logits = llama_get_logits_ith(ctx, -1);
    record(transcript, name, status, logits ? logits : llama_get_embeddings_ith(ctx, -1),
           (logits ? n_vocab : llama_model_n_embd(model)) * sizeof(float));
    llama_batch_free(batch);
    return status;
}

static void save_and_restore(struct transcript *transcript, struct llama_context *ctx) {
    const char *path = test_scratch_path("state.bin");
    const size_t size = llama_state_seq_get_size(ctx, 0);
    uint8_t *bytes = malloc(size);
    assert_int_equal(llama_state_seq_get_data(ctx, bytes, size, 0), size);
    record(transcript, "saving", 0, bytes,
           size - sizeof(uint32_t)); /* with its own checksum, any state's is the same */
    free(bytes);
    assert_ok(llama_state_save_file(ctx, path, NULL, 0));
    llama_memory_clear(llama_get_memory(ctx), true);
    assert_ok(llama_state_load_file(ctx, path, NULL, 0, &(size_t){0}));
}

static void steer(struct llama_context *ctx) {
    const struct llama_model *model = llama_get_model(ctx);
    const size_t count = (size_t)llama_model_n_embd(model) * llama_model_n_layer(model);
    float *directions = malloc(count * sizeof *directions);
    struct test_rng rng = {3};
    for (size_t i = 0; i < count; i++) directions[i] = test_random_float(&rng);
    assert_ok(llama_set_adapter_cvec(ctx, directions, count, llama_model_n_embd(model), 1, ALL_LAYERS) == 0);
    free(directions);
}

static void play(struct transcript *transcript, struct llama_context *ctx) {
    llama_memory_t memory = llama_get_memory(ctx);
    const int32_t room = llama_model_n_ctx_train(llama_get_model(ctx));
    assert_ok(step(transcript, "a prompt", ctx, 0, 0, SEEDED_N_TOKENS) == 0);
    step(transcript, "a token", ctx, 0, 0, 1);
    llama_memory_seq_cp(memory, 0, 1, -1, -1);
    step(transcript, "a shared page", ctx, 0, 1, 1);
    llama_memory_seq_rm(memory, 1, 20, -1);
    step(transcript, "a cut", ctx, 1, 1, 2);
    if (llama_memory_can_shift(memory) && llama_memory_seq_rm(memory, 0, 3, 9))
        llama_memory_seq_add(memory, 0, 9, -1, -6);
    step(transcript, "a shift", ctx, 0, 0, 1);
    save_and_restore(transcript, ctx);
    step(transcript, "a restored state", ctx, 0, 1, 1);
    step(transcript, "a long prompt", ctx, 2, 2, GGML_MIN(LONG_PROMPT, room - 1));
    step(transcript, "a token after it", ctx, 2, 2, 1);
    steer(ctx);
    step(transcript, "a control vector", ctx, 3, 3, 3);
}

static struct transcript run(const json_t *fixture, const char *path, const struct setup *setup) {
    struct stand_in *stand_ins[] = {stand_in_reset(0, 0), stand_in_reset(1, 0)};
    for (size_t i = 0; i < GGML_COUNTOF(stand_ins); i++) {
        stand_ins[i]->borrows_weights = setup->borrows_weights;
        for (size_t k = 0; k < GGML_COUNTOF(setup->refused) && setup->refused[k]; k++)
            stand_ins[i]->refuses[setup->refused[k]] = true;
    }
    struct llama_model_params load = llama_model_default_params();
    load.devices = (ggml_backend_dev_t[]){stand_ins[0]->device, stand_ins[1]->device, NULL};
    load.tensor_buft_overrides =
        (struct llama_model_tensor_buft_override[]){{setup->on_cpu, ggml_backend_cpu_buffer_type()}, {0}};
    load.n_gpu_layers = setup->n_gpu_layers;
    load.tensor_split = setup->shares;
    load.use_extra_bufts = !setup->maps_weights;
    struct llama_model *model = llama_model_load_from_file(path, load);
    assert_ok(model);

    struct llama_context_params params = seeded_context_params();
    params.offload_kqv = !setup->cache_on_host;
    params.swa_full = false;
    params.pooling_type = LLAMA_POOLING_TYPE_NONE;
    struct llama_context *ctx = context_new(model, params);
    if (json_object_get(fixture, "adapter")) {
        struct llama_adapter_lora *lora = seeded_adapter_load(fixture, model);
        assert_ok(llama_set_adapters_lora(ctx, &lora, 1, (float[]){1}) == 0);
    }
    struct transcript transcript = {0};
    play(&transcript, ctx);
    llama_free(ctx);
    llama_model_free(model);
    assert_int_equal(stand_ins[0]->bytes_out + stand_ins[1]->bytes_out > 0, setup->n_gpu_layers > 0);
    assert_int_equal(stand_ins[0]->memory_used + stand_ins[1]->memory_used, 0);
    return transcript;
}

static void check_fixture(void **state) {
    json_t *fixture = seeded_fixture(*state);
    const char *path = seeded_gguf(fixture);
    const struct transcript want = run(fixture, path, &setups[0]);
    for (const struct setup *setup = setups + 1; setup < setups + GGML_COUNTOF(setups); setup++) {
        const struct transcript got = run(fixture, path, setup);
        for (size_t i = 0; i < want.count; i++) {
            if (got.results[i] != want.results[i]) test_fail("with %s, %s differs", setup->name, want.steps[i]);
        }
    }
    json_decref(fixture);
}

int main(void) {
    glob_t files;
    if (glob(TEST_FIXTURE_DIR "/architectures/*.json", 0, NULL, &files) != 0) return EXIT_FAILURE;
    struct CMUnitTest *tests = calloc(files.gl_pathc, sizeof *tests);
    size_t count = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *name = basename(files.gl_pathv[i]);
        *strrchr(name, '.') = '\0';
        if (!strstr(name, "-published"))
            tests[count++] = (struct CMUnitTest){.name = name, .test_func = check_fixture, .initial_state = name};
    }
    const int n_failed = _cmocka_run_group_tests("tests", tests, count, NULL, NULL);
    free(tests);
    globfree(&files);
    return n_failed > 0;
}
