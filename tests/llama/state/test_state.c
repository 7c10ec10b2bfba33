/* A restored sequence continues with the very logits of one that was never saved. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "support/decoding.h"

enum { N_SAVED = 1000, N_SHORT = 150, N_MORE = 8 };

static struct llama_model *model;
static llama_token tokens[N_SAVED + N_MORE];
static tiny_logits *logits;

static int load(void **state) {
    (void)state;
    model = tiny_model_load(&(struct tiny_model){.type = GGML_TYPE_Q8_0});
    random_tokens(1, tokens, N_SAVED + N_MORE);
    logits = logits_of(model, tiny_context_params(), tokens, N_SAVED + N_MORE);
    return 0;
}

static int unload(void **state) {
    (void)state;
    free(logits);
    llama_model_free(model);
    return 0;
}

struct blob {
    uint8_t *bytes;
    size_t size;
};

static struct blob save_sequence(struct llama_context *ctx, llama_seq_id id) {
    const size_t size = llama_state_seq_get_size(ctx, id);
    struct blob blob = {malloc(size), size};
    assert_int_equal(llama_state_seq_get_data(ctx, blob.bytes, size, id), size);
    return blob;
}

static struct llama_context *context_holding(int32_t count) {
    struct llama_context *ctx = context_new(model, tiny_context_params());
    decode_tokens(ctx, 0, tokens, count, NULL);
    return ctx;
}

static void a_file_restores_into_another_load_of_the_model(void **state) {
    (void)state;
    struct llama_context *ctx = context_holding(N_SAVED);
    const char *path = test_scratch_path("sequence");
    const size_t size = llama_state_seq_save_file(ctx, path, 0, tokens, N_SAVED);
    assert_ok(size);
    llama_free(ctx);

    struct llama_model_params unpacked = llama_model_default_params();
    unpacked.use_extra_bufts = false;
    struct llama_model *again =
        llama_model_load_from_file(tiny_model_write(&(struct tiny_model){.type = GGML_TYPE_Q8_0}, "again"), unpacked);
    struct llama_context_params params = tiny_context_params();
    params.n_ctx = 2048;
    ctx = context_new(again, params);
    decode_tokens(ctx, 0, tokens + 5, 70, NULL); /* so that the pages lie elsewhere */
    llama_token read[N_SAVED];
    size_t count = 0;
    assert_int_equal(llama_state_seq_load_file(ctx, path, 2, read, N_SAVED - 1, &count), 0);
    assert_error(GGML_ERROR_INVALID, "1000 tokens, but there is room for 999");
    assert_int_equal(llama_state_seq_load_file(ctx, path, 2, read, N_SAVED, &count), size);
    assert_int_equal(count, N_SAVED);
    assert_memory_equal(read, tokens, sizeof read);
    assert_continues(ctx, 2, tokens + N_SAVED, N_MORE, logits + N_SAVED);
    llama_free(ctx);
    llama_model_free(again);
}

static void a_whole_context_keeps_its_shared_pages(void **state) {
    (void)state;
    static const int32_t lengths[] = {900, 650, 0, 800};
    struct llama_context *ctx = context_holding(lengths[0]), *other = context_holding(N_SHORT);
    llama_memory_seq_cp(llama_get_memory(ctx), 0, 1, 0, lengths[1]);
    llama_memory_seq_cp(llama_get_memory(ctx), 0, 3, 0, 700);
    decode_tokens(ctx, 3, tokens + 700, 100, NULL);
    decode_tokens(other, 2, tokens, 10, NULL);
    const char *path = test_scratch_path("context");
    assert_ok(llama_state_save_file(ctx, path, NULL, 0) && llama_state_load_file(other, path, NULL, 0, NULL));
    assert_int_equal(llama_memory_n_free_pages(llama_get_memory(other)),
                     llama_memory_n_free_pages(llama_get_memory(ctx)));
    for (int id = 0; id < 4; id++) assert_continues(other, id, tokens + lengths[id], N_MORE, logits + lengths[id]);
    llama_free(ctx);
    llama_free(other);
}

static void edited_positions_and_quantized_caches_survive(void **state) {
    (void)state;
    struct llama_context_params params = tiny_context_params();
    params.type_k = GGML_TYPE_Q8_0;
    params.type_v = GGML_TYPE_Q4_0;
    struct llama_context *ctx = context_new(model, params);
    decode_tokens(ctx, 0, tokens, N_SHORT, NULL);
    assert_ok(llama_memory_seq_rm(llama_get_memory(ctx), 0, 10, 50));
    llama_memory_seq_add(llama_get_memory(ctx), 0, 50, -1, -20);
    struct blob blob = save_sequence(ctx, 0);
    tiny_logits want[N_MORE];
    decode_tokens(ctx, 0, tokens, N_MORE, want);
    assert_ok(llama_state_seq_set_data(ctx, blob.bytes, blob.size, 0));
    assert_continues(ctx, 0, tokens, N_MORE, want);
    free(blob.bytes);
    llama_free(ctx);
}

static void a_sliding_window_continues_unchanged(void **state) {
    (void)state;
    struct tiny_gguf built = tiny_model_build(&(struct tiny_model){.type = GGML_TYPE_Q8_0});
    gguf_set_val_u32(built.gguf, "llama.attention.sliding_window", 100);
    struct llama_model *windowed =
        llama_model_load_from_file(tiny_gguf_write(built, "window"), llama_model_default_params());
    tiny_logits *want = logits_of(windowed, tiny_context_params(), tokens, N_SAVED + N_MORE);
    assert_memory_not_equal(want[N_SAVED], logits[N_SAVED], sizeof *want);
    struct llama_context *ctx = context_new(windowed, tiny_context_params());
    decode_tokens(ctx, 0, tokens, N_SAVED, NULL);
    struct blob blob = save_sequence(ctx, 0);
    llama_free(ctx);

    ctx = context_new(windowed, tiny_context_params());
    assert_ok(llama_state_seq_set_data(ctx, blob.bytes, blob.size, 1));
    assert_ok(llama_memory_seq_rm(llama_get_memory(ctx), 1, N_SAVED - 300, -1)); /* further back than the window */
    assert_continues(ctx, 1, tokens + N_SAVED - 300, 300 + N_MORE, want + N_SAVED - 300);
    free(blob.bytes);
    free(want);
    llama_free(ctx);
    llama_model_free(windowed);
}

static void damage_is_refused_and_changes_nothing(void **state) {
    (void)state;
    struct llama_context *ctx = context_holding(N_SHORT);
    decode_tokens(ctx, 1, tokens, 20, NULL);
    struct blob blob = save_sequence(ctx, 1);
    struct test_rng rng = {2};
    for (size_t round = 0; round < 400; round++) {
        const size_t at = round < 200 ? round : test_random_below(&rng, blob.size);
        uint8_t *cut = ggml_heap_copy(blob.bytes, at);
        assert_int_equal(llama_state_seq_set_data(ctx, cut, at, 0), 0);
        free(cut);
        blob.bytes[at] ^= 1 << round % 8;
        assert_int_equal(llama_state_seq_set_data(ctx, blob.bytes, blob.size, 0), 0);
        blob.bytes[at] ^= 1 << round % 8;
    }
    /* With a matching checksum: the two counts, then a record's length, shared tokens and first position. */
    static const size_t fields[] = {112, 116, 124, 132, 136};
    for (size_t i = 0; i < GGML_COUNTOF(fields); i++) {
        blob.bytes[fields[i] + 3] ^= 0x80;
        memcpy(blob.bytes + blob.size - 4, &(uint32_t){crc32_z(0, blob.bytes, blob.size - 4)}, 4);
        assert_int_equal(llama_state_seq_set_data(ctx, blob.bytes, blob.size, 0), 0);
        assert_error(GGML_ERROR_INVALID, "malformed");
        blob.bytes[fields[i] + 3] ^= 0x80;
    }
    blob.bytes[4] = 2;
    assert_int_equal(llama_state_set_data(ctx, blob.bytes, blob.size), 0);
    assert_error(GGML_ERROR_UNSUPPORTED, "format version 2");
    assert_false(llama_state_load_file(ctx, test_write_file("text", "hello", 5), NULL, 0, NULL));
    assert_error(GGML_ERROR_INVALID, "not a state");
    assert_continues(ctx, 0, tokens + N_SHORT, N_MORE, logits + N_SHORT);
    free(blob.bytes);
    llama_free(ctx);
}

static void expect_refusal(struct llama_model *target, struct llama_context_params params, enum ggml_error_kind kind,
                           const char *reason) {
    struct llama_context *source = context_holding(N_SHORT), *ctx = context_new(target, params);
    struct blob blob = save_sequence(source, 0);
    decode_tokens(ctx, 0, tokens, 3, NULL);
    assert_int_equal(llama_state_seq_set_data(ctx, blob.bytes, blob.size, 0), 0);
    assert_error(kind, reason);
    assert_int_equal(llama_memory_seq_pos_max(llama_get_memory(ctx), 0), 2);
    free(blob.bytes);
    llama_free(source);
    llama_free(ctx);
}

static void a_state_that_does_not_suit_the_context_says_why(void **state) {
    (void)state;
    struct llama_model *sibling = tiny_model_load(&(struct tiny_model){.type = GGML_TYPE_Q8_0, .seed = 9});
    const struct llama_context_params usual = tiny_context_params();
    struct llama_context_params quantized = usual, stretched = usual, small = usual;
    quantized.type_k = GGML_TYPE_Q8_0;
    stretched.rope_freq_scale = 0.5F;
    small.n_ctx = 128;
    expect_refusal(sibling, usual, GGML_ERROR_INVALID, "other weights, of a model called");
    expect_refusal(model, quantized, GGML_ERROR_INVALID, "keys as f16");
    expect_refusal(model, stretched, GGML_ERROR_INVALID, "RoPE");
    expect_refusal(model, small, GGML_ERROR_LIMIT, "150 tokens, but the context holds 128");
    llama_model_free(sibling);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_restores_into_another_load_of_the_model),
        cmocka_unit_test(a_whole_context_keeps_its_shared_pages),
        cmocka_unit_test(edited_positions_and_quantized_caches_survive),
        cmocka_unit_test(a_sliding_window_continues_unchanged),
        cmocka_unit_test(damage_is_refused_and_changes_nothing),
        cmocka_unit_test(a_state_that_does_not_suit_the_context_says_why),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
