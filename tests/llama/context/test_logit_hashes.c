/* The logits of each weight type hash to one value on every instruction set. GGML_CPU_ISA is read once, so each level
 * runs in a child process. A hash only shows agreement; that the logits are right shows against the same weights
 * widened to F32, whose path the checkpoint fixtures compare with transformers. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/decoding.h"

enum { N_TOKENS = 12, MICRO_BATCH = 11 /* a prompt, then a single token */ };

/* BF16 may use a CPU's own dot instruction, so it has no hash. */
static const struct {
    enum ggml_type type;
    uint64_t hash;
} rows[] = {
#define ROW(type, hash)                                                                                                \
    { GGML_TYPE_##type, hash##U }
    /* clang-format off */
    ROW(F32, 0xd9b12f951e8cce9a), ROW(F16, 0x86b41b8ee2c6cfd2), ROW(BF16, 0),
    ROW(Q4_0, 0x529cb7960b293957), ROW(Q4_1, 0x404c4da63fae7b98), ROW(Q5_0, 0x08f87a50770a7c68),
    ROW(Q5_1, 0x620848b6124b2db4), ROW(Q8_0, 0x9fb9cb3a7f5fac7f), ROW(Q2_K, 0x0630a60125cb6b9f),
    ROW(Q3_K, 0x0efd3b5c555af7f9), ROW(Q4_K, 0xd19a0a33744cc22b), ROW(Q5_K, 0x208a301121cbde77),
    ROW(Q6_K, 0x8d24a49d32f0bd09), ROW(IQ4_NL, 0x7ad3c6bcee86baac), ROW(IQ4_XS, 0xb9ad8d9938f8a478),
    ROW(IQ3_XXS, 0x18e277ad138b1d66), ROW(IQ3_S, 0xe0644bd8422a44e1), ROW(IQ2_XXS, 0xfcc82264dc8184ef),
    ROW(IQ2_XS, 0x4e98123aded903e6), ROW(IQ2_S, 0xc67e0cabfc508425), ROW(IQ1_S, 0x47c04f765853812d),
    ROW(IQ1_M, 0xc8f1d74ca2d16af9), ROW(TQ1_0, 0xbf318ed229f560f9), ROW(TQ2_0, 0x395f3af04d3b1b4f),
    ROW(MXFP4, 0x1da79df9fc37d4a3), ROW(NVFP4, 0xc010e10dd23cd4f4), ROW(Q1_0, 0x716acb9cce4c904a),
    /* clang-format on */
};

static tiny_logits *logits_of_file(const char *path) {
    struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
    assert_ok(model);
    llama_token tokens[N_TOKENS];
    random_tokens(4, tokens, N_TOKENS);
    struct llama_context_params params = tiny_context_params();
    params.n_ubatch = MICRO_BATCH;
    tiny_logits *logits = logits_of(model, params, tokens, N_TOKENS);
    llama_model_free(model);
    return logits;
}

static struct tiny_gguf build(enum ggml_type type) {
    return tiny_model_build(&(struct tiny_model){.type = type, .n_blocks = 1, .tied = true});
}

static const char *write_widened(enum ggml_type type) {
    const struct tiny_gguf built = build(type);
    for (int64_t id = 0; id < gguf_get_n_tensors(built.gguf); id++) {
        const struct ggml_tensor *stored = ggml_get_tensor(built.tensors, gguf_get_tensor_name(built.gguf, id));
        struct ggml_tensor *wide = ggml_new_tensor(built.tensors, GGML_TYPE_F32, GGML_MAX_DIMS, stored->ne);
        assert_ok(wide);
        ggml_get_type_traits(stored->type)->to_float(stored->data, wide->data, ggml_nelements(stored));
        gguf_set_tensor_type(built.gguf, stored->name, GGML_TYPE_F32);
        gguf_set_tensor_data(built.gguf, stored->name, wide->data);
    }
    return tiny_gguf_write(built, "widened.gguf");
}

static uint64_t hash_of(const void *data, size_t size) {
    uint64_t hash = 0xCBF29CE484222325U; /* FNV-1a */
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001B3U;
    return hash;
}

static const char *paths[GGML_COUNTOF(rows)];

static int count_wrong_hashes(void) {
    int count = 0;
    for (size_t i = 0; i < GGML_COUNTOF(rows); i++) {
        tiny_logits *logits = logits_of_file(paths[i]);
        const uint64_t hash = hash_of(logits, N_TOKENS * sizeof *logits);
        free(logits);
        if (hash == rows[i].hash || rows[i].type == GGML_TYPE_BF16) continue;
        print_error("%s on %s: 0x%016" PRIx64 "\n", ggml_type_name(rows[i].type), ggml_cpu_isa_name(), hash);
        count++;
    }
    return count;
}

static void hashes_hold_on_every_level(void **state) {
    (void)state;
    static const char *const levels[] = {
        "portable",
#if defined(__x86_64__)
        "avx2",
        "avx_vnni",
        "avx512",
#elif defined(__aarch64__)
        "neon",
        "i8mm",
#endif
    };
    for (size_t i = 0; i < GGML_COUNTOF(levels); i++) {
        const pid_t child = fork();
        if (child == 0) {
            setenv("GGML_CPU_ISA", levels[i], 1);
            _exit(strcmp(ggml_cpu_isa_name(), levels[i]) == 0 ? count_wrong_hashes() : 0);
        }
        int status = -1;
        waitpid(child, &status, 0);
        if (status != 0) test_fail("the logits differ on %s", levels[i]);
    }
}

static void each_type_computes_what_its_widened_weights_do(void **state) {
    (void)state;
    for (size_t i = 0; i < GGML_COUNTOF(rows); i++) {
        tiny_logits *got = logits_of_file(paths[i]), *want = logits_of_file(write_widened(rows[i].type));
        const double error = relative_error(got[0], want[0], (size_t)N_TOKENS * TINY_N_VOCAB);
        /* Inputs rounded to 8 bits are off by up to 1% in each product, and sharp attention amplifies that. */
        if (!(error < 0.1)) test_fail("%s is off by %g", ggml_type_name(rows[i].type), error);
        free(got);
        free(want);
    }
}

static int write_models(void **state) {
    (void)state;
    for (size_t i = 0; i < GGML_COUNTOF(rows); i++) {
        paths[i] = tiny_gguf_write(build(rows[i].type), ggml_type_name(rows[i].type));
    }
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_hold_on_every_level), /* first: this process must not have chosen its kernels yet */
        cmocka_unit_test(each_type_computes_what_its_widened_weights_do),
    };
    return cmocka_run_group_tests(tests, write_models, NULL);
}
