/* Converted checkpoints compute what transformers does (tests/reference/make_checkpoints.py). */

#include "convert/convert.h"
#include "support/decoding.h"
#include "util/file.h"

enum { N_VOCAB = 64, N_TOKENS = 24 };

static const char *convert_fixture(const char *name, enum ggml_type type) {
    char folder[512];
    snprintf(folder, sizeof folder, TEST_FIXTURE_DIR "/checkpoints/%s/", name);
    const char *path = test_scratch_path("model.gguf");
    assert_ok(convert_checkpoint(folder, path, &(struct convert_options){.type = type}));
    return path;
}

static double error_against_transformers(const char *name, enum ggml_type type) {
    struct llama_model *model = llama_model_load_from_file(convert_fixture(name, type), llama_model_default_params());
    assert_ok(model);
    struct llama_context_params params = tiny_context_params();
    params.n_ctx = 64;
    params.n_seq_max = 1;
    params.type_k = params.type_v = GGML_TYPE_F32;
    struct llama_context *ctx = context_new(model, params);

    llama_token tokens[N_TOKENS];
    for (int i = 0; i < N_TOKENS; i++) tokens[i] = (7 * i + 3) % N_VOCAB;
    assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, N_TOKENS)) == 0);

    char path[512];
    struct text want = {0};
    snprintf(path, sizeof path, TEST_FIXTURE_DIR "/checkpoints/%s/logits.f32", name);
    assert_ok(file_read(path, N_VOCAB * sizeof(float), &want));
    const double error = relative_error(llama_get_logits_ith(ctx, -1), (const float *)want.data, N_VOCAB);
    text_free(&want);
    llama_free(ctx);
    llama_model_free(model);
    return error;
}

static void logits_match_in_every_type(void **state) {
    (void)state;
    static const char *const names[] = {"llama",    "llama3-sharded",   "llama-linear", "mistral",
                                        "mixtral",  "mixtral-stacked",  "qwen2-yarn",   "qwen3-yarn",
                                        "qwen3moe", "qwen3moe-stacked", "qwen3-fp8",    "gpt2"};
    /* About twice the worst error of llama.cpp on the same files; for F32, room for another order of summation. */
    static const struct {
        enum ggml_type type;
        double tolerance;
    } types[] = {{GGML_TYPE_F32, 2e-5}, {GGML_TYPE_F16, 3e-3}, {GGML_TYPE_BF16, 2e-2}, {GGML_TYPE_Q8_0, 1e-1}};
    for (size_t i = 0; i < GGML_COUNTOF(names); i++) {
        for (size_t t = 0; t < GGML_COUNTOF(types); t++) {
            const double error = error_against_transformers(names[i], types[t].type);
            if (!(error < types[t].tolerance))
                test_fail("%s as %s: off by %g", names[i], ggml_type_name(types[t].type), error);
        }
    }
}

static struct gguf_context *open_as_q8_0(const char *name) {
    struct gguf_context *file =
        gguf_init_from_file(convert_fixture(name, GGML_TYPE_Q8_0), (struct gguf_init_params){0});
    assert_ok(file);
    return file;
}

static enum ggml_type type_of(const struct gguf_context *file, const char *name) {
    return gguf_get_tensor_type(file, gguf_find_tensor(file, name));
}

static void keys_and_types_follow_the_conventions(void **state) {
    (void)state;
    struct gguf_context *file = open_as_q8_0("mistral");
    assert_string_equal(gguf_get_val_str(file, gguf_find_key(file, "general.name")), "mistral");
    assert_int_equal(gguf_get_val_u32(file, gguf_find_key(file, "general.file_type")), LLAMA_FTYPE_MOSTLY_Q8_0);
    assert_int_equal(gguf_get_val_u32(file, gguf_find_key(file, "llama.attention.sliding_window")), 32);
    assert_int_equal(type_of(file, "blk.0.ffn_up.weight"), GGML_TYPE_Q8_0);
    assert_int_equal(type_of(file, "blk.0.ffn_down.weight"), GGML_TYPE_F16); /* rows of 48 */
    assert_int_equal(type_of(file, "blk.0.ffn_norm.weight"), GGML_TYPE_F32);
    gguf_free(file);

    file = open_as_q8_0("mixtral");
    assert_int_equal(type_of(file, "blk.0.ffn_gate_inp.weight"), GGML_TYPE_F32);
    gguf_free(file);

    file = open_as_q8_0("gpt2");
    assert_int_equal(type_of(file, "position_embd.weight"), GGML_TYPE_F32);
    assert_int_equal(gguf_find_tensor(file, "output.weight"), -1);
    gguf_free(file);
}

static struct ggml_context *read_tensors(const char *name, enum ggml_type type) {
    struct ggml_context *tensors = NULL;
    gguf_free(gguf_init_from_file(convert_fixture(name, type), (struct gguf_init_params){.ctx = &tensors}));
    assert_ok(tensors);
    return tensors;
}

static void mxfp4_experts_lose_nothing(void **state) {
    (void)state;
    static const char *const names[] = {"blk.0.ffn_gate_exps.weight", "blk.0.ffn_up_exps.weight",
                                        "blk.0.ffn_down_exps.weight"};
    enum { N_VALUES = 3 * 64 * 32 };
    assert_true(error_against_transformers("gpt-oss-mxfp4", GGML_TYPE_F32) < 2e-5);
    struct ggml_context *floats = read_tensors("gpt-oss-mxfp4", GGML_TYPE_F32);
    struct ggml_context *packed = read_tensors("gpt-oss-mxfp4", GGML_TYPE_Q8_0);
    for (size_t i = 0; i < GGML_COUNTOF(names); i++) {
        const struct ggml_tensor *experts = ggml_get_tensor(packed, names[i]);
        assert_true(experts->type == GGML_TYPE_MXFP4 && ggml_nelements(experts) == N_VALUES);
        float values[N_VALUES];
        ggml_get_type_traits(GGML_TYPE_MXFP4)->to_float(experts->data, values, N_VALUES);
        assert_true(relative_error(values, ggml_get_tensor(floats, names[i])->data, N_VALUES) == 0);
    }
    ggml_free(floats);
    ggml_free(packed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logits_match_in_every_type),
        cmocka_unit_test(mxfp4_experts_lose_nothing),
        cmocka_unit_test(keys_and_types_follow_the_conventions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
