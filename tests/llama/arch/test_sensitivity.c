/* The fixtures would notice a runtime that left out a norm's weights, a bias or the rotation. */
#include <fnmatch.h>
#include <glob.h>
#include <string.h>

#include "support/seeded_model.h"

enum { MAX_FIXTURES = 256 };

static double error_with(const json_t *fixture, const char *path, struct llama_context_params params) {
    const char *kind = json_string_value(json_object_get(fixture, "kind"));
    const bool pools = strcmp(kind, "pooled") == 0;
    if (strcmp(kind, "tokens") == 0) params.pooling_type = LLAMA_POOLING_TYPE_NONE;
    struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
    assert_ok(model);
    struct llama_context *ctx = context_new(model, params);
    llama_token tokens[SEEDED_N_TOKENS];
    seeded_tokens(tokens);
    assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, SEEDED_N_TOKENS)) == 0);
    const float *row = pools ? llama_get_embeddings_seq(ctx, 0) : llama_get_logits_ith(ctx, -1);
    const double error = seeded_error(fixture, row ? row : llama_get_embeddings_ith(ctx, -1));
    llama_free(ctx);
    llama_model_free(model);
    return error;
}

static bool rotates(const char *path) {
    struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
    const bool result = llama_model_rope_type(model) != LLAMA_ROPE_TYPE_NONE;
    llama_model_free(model);
    return result;
}

static bool is_like(const char *name, const char *pattern) { return fnmatch(pattern, name, 0) == 0; }

/* Softmax cancels the bias of keys that are not rotated, and a router's bias may leave a token's experts the same. */
static bool must_matter(const char *name, bool has_rope) {
    if (is_like(name, "*.exp_probs_b.bias") || (!has_rope && is_like(name, "*.attn_k*.bias"))) return false;
    return is_like(name, "*.bias") || is_like(name, "*norm*.weight");
}

static void overwrite(const char *path, size_t offset, const struct ggml_tensor *tensor) {
    FILE *stream = fopen(path, "r+b");
    assert_ok(stream);
    const bool written =
        fseek(stream, (long)offset, SEEK_SET) == 0 && fwrite(tensor->data, ggml_nbytes(tensor), 1, stream);
    assert_ok(fclose(stream) == 0 && written);
}

static void check_vectors(const json_t *fixture, const char *path, bool has_rope) {
    struct ggml_context *tensors, *spare = ggml_init((struct ggml_init_params){.mem_size = 1 << 20});
    struct gguf_context *file = gguf_init_from_file(path, (struct gguf_init_params){.ctx = &tensors});
    for (int64_t id = 0; id < gguf_get_n_tensors(file); id++) {
        const char *name = gguf_get_tensor_name(file, id);
        if (!must_matter(name, has_rope)) continue;
        const struct ggml_tensor *tensor = ggml_get_tensor(tensors, name);
        const size_t offset = gguf_get_data_offset(file) + gguf_get_tensor_offset(file, id);
        overwrite(path, offset, ggml_set_f32(ggml_dup_tensor(spare, tensor), is_like(name, "*.bias") ? 0 : 1));
        if (error_with(fixture, path, seeded_context_params()) < seeded_tolerance(fixture))
            test_fail("%s can be left out", name);
        overwrite(path, offset, tensor);
    }
    ggml_free(spare);
    ggml_free(tensors);
    gguf_free(file);
}

static void leave_out_each(void **state) {
    json_t *fixture = seeded_fixture(*state);
    const char *path = seeded_gguf(fixture);
    const bool has_rope = rotates(path);
    struct llama_context_params params = seeded_context_params();
    assert_true(error_with(fixture, path, params) < seeded_tolerance(fixture));
    check_vectors(fixture, path, has_rope);
    params.rope_scaling_type = LLAMA_ROPE_SCALING_TYPE_LINEAR;
    params.rope_freq_scale = 1e-9F;
    assert_int_equal(error_with(fixture, path, params) > seeded_tolerance(fixture), has_rope);
    json_decref(fixture);
}

int main(void) {
    static struct CMUnitTest tests[MAX_FIXTURES];
    glob_t files;
    if (glob(TEST_FIXTURE_DIR "/architectures/*.json", 0, NULL, &files) != 0 || files.gl_pathc > MAX_FIXTURES) return 1;
    size_t n_tests = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *name = basename(files.gl_pathv[i]);
        name[strlen(name) - strlen(".json")] = '\0';
        if (!is_like(name, "lora-*"))
            tests[n_tests++] = (struct CMUnitTest){name, leave_out_each, .initial_state = name};
    }
    const int n_failed = _cmocka_run_group_tests("sensitivity", tests, n_tests, NULL, NULL);
    globfree(&files);
    return n_failed != 0;
}
