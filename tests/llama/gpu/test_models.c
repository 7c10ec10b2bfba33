/* Whole models on a GPU give what their references do (tests/reference/make_architectures.py), wherever their layers
 * are. With the arguments BACKEND FIXTURE it checks any other fixture. */
#include <stdlib.h>

#include "support/gpus.h"
#include "support/seeded_model.h"

/* The CPU looks up the tokens, and the device does all the rest. */
enum { SPLITS_WITHOUT_FALLBACK = 2, ALL_LAYERS = 99, PROMPT = SEEDED_N_TOKENS - 2 };

/* Attention may round its factors to F16. */
static const double TOLERANCE = 2e-3;

static ggml_backend_dev_t device;

static struct llama_model *load(const char *path, int32_t n_gpu_layers) {
    struct llama_model_params params = llama_model_default_params();
    params.devices = (ggml_backend_dev_t[]){device, NULL};
    params.n_gpu_layers = n_gpu_layers;
    struct llama_model *model = llama_model_load_from_file(path, params);
    assert_ok(model);
    assert_int_equal(llama_model_n_gpu_layers(model), GGML_MIN(n_gpu_layers, llama_model_n_layer(model) + 1));
    return model;
}

/* A decoder takes a prompt and then single tokens. */
static void check_placement(const json_t *fixture, const char *path, int32_t n_gpu_layers) {
    const char *kind = json_string_value(json_object_get(fixture, "kind"));
    const bool has_logits = strcmp(kind, "logits") == 0;
    struct llama_model *model = load(path, n_gpu_layers);
    struct llama_context *ctx = context_new(model, seeded_context_params());
    llama_token tokens[SEEDED_N_TOKENS];
    seeded_tokens(tokens);
    for (int32_t done = 0, count = has_logits ? PROMPT : SEEDED_N_TOKENS; done < SEEDED_N_TOKENS;
         done += count, count = 1) {
        assert_ok(llama_decode(ctx, llama_batch_get_one(tokens + done, count)) == 0);
        if (n_gpu_layers == ALL_LAYERS) assert_int_equal(llama_n_splits(ctx), SPLITS_WITHOUT_FALLBACK);
    }
    const float *row = has_logits                    ? llama_get_logits_ith(ctx, -1)
                       : strcmp(kind, "pooled") == 0 ? llama_get_embeddings_seq(ctx, 0)
                                                     : llama_get_embeddings_ith(ctx, -1);
    const double error = seeded_error(fixture, row);
    if (!(error < TOLERANCE)) test_fail("with %d layers on the device it is off by %g", n_gpu_layers, error);
    llama_free(ctx);
    llama_model_free(model);
}

static void check_fixture(void **state) {
    json_t *fixture = seeded_fixture(*state);
    const char *path = seeded_gguf(fixture);
    check_placement(fixture, path, ALL_LAYERS);
    check_placement(fixture, path, 2);
    json_decref(fixture);
}

/* Sequence 1 shares a prefix with sequence 0, which then drops its start. Both go on in one batch. */
static void edit_and_continue(struct llama_model *model, tiny_logits logits[2]) {
    enum { PREFIX = 70, DROPPED = 9 };
    struct llama_context_params params = tiny_context_params();
    params.type_k = params.type_v = GGML_TYPE_Q8_0;
    struct llama_context *ctx = context_new(model, params);
    llama_token tokens[PREFIX + 2];
    random_tokens(1, tokens, GGML_COUNTOF(tokens));
    assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, PREFIX)) == 0);
    llama_memory_seq_cp(llama_get_memory(ctx), 0, 1, -1, -1);
    assert_ok(llama_memory_seq_rm(llama_get_memory(ctx), 0, 0, DROPPED));
    llama_memory_seq_add(llama_get_memory(ctx), 0, -1, -1, -DROPPED);

    struct llama_batch batch = llama_batch_init(2, 0, 1);
    batch_add(&batch, tokens[PREFIX], PREFIX - DROPPED, 0, true);
    batch_add(&batch, tokens[PREFIX + 1], PREFIX, 1, true);
    assert_ok(llama_decode(ctx, batch) == 0);
    memcpy(logits, llama_get_logits(ctx), 2 * sizeof *logits);
    llama_batch_free(batch);
    llama_free(ctx);
    llama_model_free(model);
}

/* The CPU rounds a product's inputs to bytes, and a device may not. So both are held against the same weights as F32.
 */
static void a_quantized_cache_is_edited_as_on_the_cpu(void **state) {
    (void)state;
    const char *path = tiny_model_write(&(struct tiny_model){.type = GGML_TYPE_Q8_0}, "q8_0.gguf");
    const char *widened = test_scratch_path("f32.gguf");
    llama_model_quantize_params params = llama_model_quantize_default_params();
    params.ftype = LLAMA_FTYPE_ALL_F32;
    params.allow_requantize = true;
    assert_ok(llama_model_quantize(path, widened, &params) == 0);
    tiny_logits on_device[2], on_cpu[2], exact[2];
    edit_and_continue(load(path, ALL_LAYERS), on_device);
    edit_and_continue(load(path, 0), on_cpu);
    edit_and_continue(load(widened, 0), exact);
    for (int i = 0; i < 2; i++) {
        const double error = relative_error(on_device[i], exact[i], TINY_N_VOCAB);
        const double cpu_error = relative_error(on_cpu[i], exact[i], TINY_N_VOCAB);
        if (!(error < 1.25 * cpu_error))
            test_fail("sequence %d is off by %g, and on the CPU by %g", i, error, cpu_error);
    }
}

int main(int argc, char **argv) {
#define FIXTURE(name)                                                                                                  \
    { name, check_fixture, .initial_state = (name) }
    const struct CMUnitTest usual[] = {
        FIXTURE("llama"),
        FIXTURE("qwen3"),
        FIXTURE("qwen3moe"),
        FIXTURE("qwen35"),
        FIXTURE("gemma3"),
        FIXTURE("bert"),
        cmocka_unit_test(a_quantized_cache_is_edited_as_on_the_cpu),
    };
    if (argc <= 2) return test_on_gpus(argc, argv, usual, GGML_COUNTOF(usual), &device);
    return test_on_gpus(2, argv, &(struct CMUnitTest)FIXTURE(argv[2]), 1, &device);
}
