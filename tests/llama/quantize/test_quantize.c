/* llama_model_quantize: the types that it chooses, and the files that it leaves. */
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/tiny_model.h"
#include "util/file.h"

static struct llama_model_quantize_params params_for(enum llama_ftype mix) {
    struct llama_model_quantize_params params = llama_model_quantize_default_params();
    params.ftype = mix;
    return params;
}

static size_t count_files(const char *pattern) {
    glob_t found;
    const size_t count = glob(test_scratch_path(pattern), 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

/* ---- The mixes, against llama.cpp's (tests/reference/make_mix_fixture.py) ---- */

struct outline {
    char arch[16];
    int n_blocks, width, group, n_experts, is_tied;
};

static bool append_zeros(struct gguf_output *output, int64_t id, void *gguf) {
    static const float zeros[384 * 2 * 8];
    return gguf_output_append(output, zeros, gguf_get_tensor_size(gguf, id));
}

static void set_count(struct gguf_context *gguf, const char *arch, const char *name, int count) {
    char key[64];
    snprintf(key, sizeof key, "%s.%s", arch, name);
    gguf_set_val_u32(gguf, key, count);
}

/* Has a tensor for each kind that a "mix" line lists. */
static const char *write_outline(const struct outline *model, const char *kinds) {
    struct gguf_context *gguf = gguf_init_empty();
    gguf_set_val_str(gguf, "general.architecture", model->arch);
    set_count(gguf, model->arch, "block_count", model->n_blocks);
    set_count(gguf, model->arch, "expert_count", model->n_experts);
    set_count(gguf, model->arch, "attention.head_count", 4);
    set_count(gguf, model->arch, "attention.head_count_kv", 4 / model->group);
    char kind[32], name[GGML_MAX_NAME];
    for (int size; sscanf(kinds, " %31[^=]%*s%n", kind, &size) == 1; kinds += size) {
        const bool is_in_blocks = strstr(kind, "attn") || strstr(kind, "ffn");
        for (int block = 0; block < (is_in_blocks ? model->n_blocks : 1); block++) {
            snprintf(name, sizeof name, "%s.weight", kind);
            if (is_in_blocks) snprintf(name, sizeof name, "blk.%d.%s.weight", block, kind);
            const int64_t shape[] = {model->width, 2, strstr(kind, "_exps") ? model->n_experts : 1};
            gguf_declare_tensor(gguf, name, GGML_TYPE_F32, 3, shape);
        }
    }
    const char *path = test_scratch_path("outline.gguf");
    assert_ok(gguf_write_from_source(gguf, path, append_zeros, gguf));
    gguf_free(gguf);
    return path;
}

struct expectation {
    const char *line, *rest;
    char type[16];
    int n_left;
    bool has_short_rows;
};

static void expect_type(const struct llama_quantized_tensor *tensor, void *user_data) {
    struct expectation *e = user_data;
    if (e->n_left == 0) {
        e->rest += strcspn(e->rest, "=,") + 1;
        assert_int_equal(sscanf(e->rest, "%15[^*]*%d", e->type, &e->n_left), 2);
    }
    e->n_left--;
    /* Where Q2_K and Q3_K do not fit, we take IQ4_NL, which has the size of Q4_0 and less error. */
    if (e->has_short_rows && tensor->new_type == GGML_TYPE_IQ4_NL && strcmp(e->type, "q4_0") == 0) return;
    if (strcmp(e->type, ggml_type_name(tensor->new_type)) == 0) return;
    test_fail("%s is %s in %s", tensor->name, ggml_type_name(tensor->new_type), e->line);
}

static void mixes_choose_llama_cpps_types(void **state) {
    (void)state;
    FILE *file = fopen(TEST_FIXTURE_DIR "/formats/mixes.txt", "re");
    assert_non_null(file);
    struct outline m = {0};
    const char *path = NULL;
    int n_cases = 0, is_weighted, size;
    for (char line[4096], mix[16]; fgets(line, sizeof line, file);) {
        if (sscanf(line, "model %15s %d %d %d %d %d", m.arch, &m.n_blocks, &m.width, &m.group, &m.n_experts,
                   &m.is_tied) == 6) {
            path = NULL;
            continue;
        }
        assert_int_equal(sscanf(line, "mix %15s %d%n", mix, &is_weighted, &size), 2);
        if (!path) path = write_outline(&m, line + size);
        struct llama_model_quantize_params params = llama_model_quantize_default_params();
        const struct llama_model_imatrix_data imatrix[] = {{"other", &(float){1}, 1}, {0}};
        assert_ok(llama_ftype_from_name(mix, &params.ftype));
        params.dry_run = true;
        params.imatrix = is_weighted ? imatrix : NULL;
        struct expectation e = {line, line, .has_short_rows = m.width % 256 != 0};
        assert_ok(llama_model_quantize_with(
            path, NULL, &params, &(struct llama_quantize_extras){.on_tensor = expect_type, .user_data = &e}));
        assert_true(e.n_left == 0 && !strpbrk(e.rest, "=,"));
        n_cases++;
    }
    fclose(file);
    assert_true(n_cases > 300);
}

/* ---- Files ---- */

static const char *source(void) {
    static const char *path;
    if (!path) path = tiny_model_write(&(struct tiny_model){.n_embd = 256, .n_blocks = 1}, "source.gguf");
    return path;
}

static void the_file_is_the_same_with_any_threads(void **state) {
    (void)state;
    struct text files[2] = {0};
    const char *path = test_scratch_path("threads.gguf");
    for (int i = 0; i < 2; i++) {
        struct llama_model_quantize_params params = params_for(LLAMA_FTYPE_MOSTLY_Q4_K_M);
        params.nthread = 1 + 2 * i;
        assert_ok(llama_model_quantize(source(), path, &params) == 0 && file_read(path, SIZE_MAX / 2, &files[i]));
    }
    assert_int_equal(files[0].size, files[1].size);
    assert_memory_equal(files[0].data, files[1].data, files[0].size);
    struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
    char description[64];
    assert_ok(model && llama_model_desc(model, description, sizeof description) > 0);
    assert_non_null(strstr(description, "Q4_K_M"));
    llama_model_free(model);
    text_free(&files[0]);
    text_free(&files[1]);

    struct llama_model_quantize_params again = params_for(LLAMA_FTYPE_MOSTLY_Q8_0);
    assert_int_equal(llama_model_quantize(path, path, &again), 1);
    assert_error(GGML_ERROR_INVALID, "requantizing");
    again.allow_requantize = true;
    assert_ok(llama_model_quantize(path, path, &again) == 0);
}

static struct ggml_context *read_tensors(const char *path) {
    struct ggml_context *tensors;
    gguf_free(gguf_init_from_file(path, (struct gguf_init_params){.ctx = &tensors}));
    assert_ok(tensors);
    return tensors;
}

/* Each expert cares for one column of each block, which Q4_0 can then hit almost exactly. */
static void each_expert_has_its_own_importances(void **state) {
    (void)state;
    enum { WIDTH = 64, N_EXPERTS = 8 };
    const char *name = "blk.0.ffn_up_exps.weight", *output = test_scratch_path("experts-q4.gguf");
    const char *input = tiny_model_write(&(struct tiny_model){.arch = "qwen3moe", .n_blocks = 1}, "experts.gguf");
    float importance[WIDTH * N_EXPERTS], row[WIDTH];
    for (int i = 0; i < WIDTH * N_EXPERTS; i++) importance[i] = (float)(i % 32 == i / WIDTH);
    struct llama_model_imatrix_data imatrix[] = {{name, importance, WIDTH}, {0}};
    struct llama_model_quantize_params params = params_for(LLAMA_FTYPE_MOSTLY_Q4_0);
    params.imatrix = imatrix;
    assert_int_equal(llama_model_quantize(input, output, &params), 1);
    assert_error(GGML_ERROR_INVALID, "needs 512 measured values, not 64");
    imatrix[0].size = GGML_COUNTOF(importance);
    assert_ok(llama_model_quantize(input, output, &params) == 0);

    struct ggml_context *before = read_tensors(input), *after = read_tensors(output);
    const struct ggml_tensor *old = ggml_get_tensor(before, name), *new = ggml_get_tensor(after, name);
    double errors[2] = {0};
    for (int64_t r = 0; r < ggml_nrows(old); r++) {
        ggml_get_type_traits(GGML_TYPE_Q4_0)->to_float((char *)new->data + r *new->nb[1], row, WIDTH);
        for (int k = 0; k < 2; k++) {
            const int64_t column = (r / old->ne[1] + k) % N_EXPERTS;
            errors[k] += fabsf(row[column] - ((float *)old->data)[r * WIDTH + column]);
        }
    }
    assert_true(errors[0] < errors[1] / 4);
    ggml_free(before);
    ggml_free(after);
}

static void overrides_come_before_the_mix(void **state) {
    (void)state;
    const char *path = test_scratch_path("overridden.gguf");
    struct llama_model_tensor_override patterns[] = {{"\\d\\.attn_[qk]", GGML_TYPE_F16}, {"attn", GGML_TYPE_Q5_1}, {0}};
    struct llama_model_quantize_params params = params_for(LLAMA_FTYPE_MOSTLY_Q4_K_M);
    params.pure = true;
    params.token_embedding_type = GGML_TYPE_BF16;
    params.tt_overrides = patterns;
    assert_ok(llama_model_quantize(source(), path, &params) == 0);
    struct ggml_context *tensors = read_tensors(path);
    assert_int_equal(ggml_get_tensor(tensors, "blk.0.attn_k.weight")->type, GGML_TYPE_F16);
    assert_int_equal(ggml_get_tensor(tensors, "blk.0.attn_v.weight")->type, GGML_TYPE_Q5_1);
    assert_int_equal(ggml_get_tensor(tensors, "blk.0.attn_norm.weight")->type, GGML_TYPE_F32);
    assert_int_equal(ggml_get_tensor(tensors, "token_embd.weight")->type, GGML_TYPE_BF16);
    assert_int_equal(ggml_get_tensor(tensors, "output.weight")->type, GGML_TYPE_Q4_K);
    ggml_free(tensors);
    patterns[0].pattern = "(";
    assert_int_equal(llama_model_quantize(source(), path, &params), 1);
    assert_error(GGML_ERROR_INVALID, "pattern '('");
}

static bool stop_halfway(uint64_t done, uint64_t total, void *unused) { return (void)unused, 2 * done < total; }

static void a_failure_leaves_no_file(void **state) {
    (void)state;
    struct tiny_gguf built = tiny_model_build(&(struct tiny_model){0});
    ((float *)ggml_get_tensor(built.tensors, "blk.1.ffn_up.weight")->data)[3 * 64 + 5] = NAN;
    const struct llama_model_quantize_params params = params_for(LLAMA_FTYPE_MOSTLY_Q4_0);
    assert_int_equal(llama_model_quantize(tiny_gguf_write(built, "nan.gguf"), test_scratch_path("failed"), &params), 1);
    assert_error(GGML_ERROR_INVALID, "'blk.1.ffn_up.weight': row 3, column 5 is NaN");
    assert_false(llama_model_quantize_with(source(), test_scratch_path("failed"), &params,
                                           &(struct llama_quantize_extras){.on_progress = stop_halfway}));
    assert_error(GGML_ERROR_CANCELLED, "cancelled");
    assert_int_equal(count_files("failed*"), 0);
}

static void a_budget_goes_to_the_sensitive_matrix(void **state) {
    (void)state;
    const char *path = test_scratch_path("budget.gguf");
    const struct llama_model_quantize_params params = params_for(LLAMA_FTYPE_MOSTLY_Q4_0);
    struct text plain = {0}, fitted = {0};
    assert_ok(llama_model_quantize(source(), path, &params) == 0 && file_read(path, SIZE_MAX / 2, &plain));
    const struct llama_model_imatrix_data sensitivities[] = {
        {"blk.0.ffn_up.weight", &(float){1000}, 1}, {"blk.0.ffn_gate.weight", &(float){1}, 1}, {0}};
    struct llama_quantize_extras extras = {.target_size = plain.size, .sensitivities = sensitivities};
    assert_ok(llama_model_quantize_with(source(), path, &params, &extras) && file_read(path, SIZE_MAX / 2, &fitted));
    assert_true(fitted.size <= plain.size);
    struct ggml_context *tensors = read_tensors(path);
    assert_true(ggml_nbytes(ggml_get_tensor(tensors, "blk.0.ffn_up.weight")) >
                2 * ggml_nbytes(ggml_get_tensor(tensors, "blk.0.ffn_gate.weight")));
    extras.target_size = 1000;
    assert_false(llama_model_quantize_with(source(), path, &params, &extras));
    assert_error(GGML_ERROR_INVALID, "needs at least");
    ggml_free(tensors);
    text_free(&plain);
    text_free(&fitted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mixes_choose_llama_cpps_types),
        cmocka_unit_test(the_file_is_the_same_with_any_threads),
        cmocka_unit_test(each_expert_has_its_own_importances),
        cmocka_unit_test(overrides_come_before_the_mix),
        cmocka_unit_test(a_failure_leaves_no_file),
        cmocka_unit_test(a_budget_goes_to_the_sensitive_matrix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
