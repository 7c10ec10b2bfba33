/* Loading models: what is accepted, and what each kind of bad file is told. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/decoding.h"

enum { N_TOKENS = 12 };

static struct llama_model *load(const char *path) {
    return llama_model_load_from_file(path, llama_model_default_params());
}

static struct llama_model *load_built(struct tiny_gguf built) { return load(tiny_gguf_write(built, "edited.gguf")); }

/* Frees both models. */
static void assert_same_logits(struct llama_model *a, struct llama_model *b) {
    llama_token tokens[N_TOKENS];
    random_tokens(1, tokens, N_TOKENS);
    assert_ok(a && b);
    tiny_logits *from_a = logits_of(a, tiny_context_params(), tokens, N_TOKENS);
    tiny_logits *from_b = logits_of(b, tiny_context_params(), tokens, N_TOKENS);
    assert_memory_equal(from_a, from_b, N_TOKENS * sizeof *from_a);
    free(from_a);
    free(from_b);
    llama_model_free(a);
    llama_model_free(b);
}

static void what_is_no_model_is_refused(void **state) {
    (void)state;
    assert_null(load(NULL));
    assert_error(GGML_ERROR_INVALID, "no model file");
    assert_null(load(test_scratch_path("absent.gguf")));
    assert_error(GGML_ERROR_IO, "absent.gguf: No such file");
    assert_null(load(test_scratch_path(".")));
    assert_error(GGML_ERROR_INVALID, "not a regular file");
    assert_null(load(test_write_file("page.gguf", "<!DOCTYPE html><html></html>", 28)));
    assert_error(GGML_ERROR_INVALID, "not a GGUF file");
}

static void a_file_cut_anywhere_is_incomplete(void **state) {
    (void)state;
    const char *path = tiny_model_write(&(struct tiny_model){0}, "cut.gguf");
    struct gguf_context *gguf = gguf_init_from_file(path, (struct gguf_init_params){.no_alloc = true});
    struct stat status;
    assert_ok(gguf && stat(path, &status) == 0);
    const off_t data = (off_t)gguf_get_data_offset(gguf);
    gguf_free(gguf);

    /* The last tensor, the first, the tensor table, the metadata and the header. */
    const off_t sizes[] = {status.st_size - 1, data + 5, data - 100, 300, 10};
    for (size_t i = 0; i < 2 * GGML_COUNTOF(sizes); i++) {
        struct llama_model_params params = llama_model_default_params();
        params.use_mmap = i % 2;
        params.use_extra_bufts = false;
        assert_int_equal(truncate(path, sizes[i / 2]), 0);
        assert_null(llama_model_load_from_file(path, params));
        assert_error(GGML_ERROR_INVALID, "incomplete");
    }
}

static void wrong_metadata_is_named(void **state) {
    (void)state;
    static const struct {
        const char *key;
        int32_t value;
        const char *message;
    } cases[] = {
        {"general.architecture", 1, "general.architecture: expected a string"},
        {"llama.block_count", 0, "llama.block_count: expected an integer from 1 to 1024, found 0"},
        {"llama.block_count", 3, "tensor blk.2.attn_norm.weight of shape {64} is missing"},
        {"llama.block_count", 1, "blk.1.attn_norm.weight is repeated or is no part of this architecture"},
        {"llama.embedding_length", -64, "llama.embedding_length: expected an integer from 1"},
        {"llama.feed_forward_length", 96, "blk.0.ffn_gate.weight has the shape {64, 128} instead of {64, 96}"},
        {"llama.attention.head_count_kv", 3, "2 attention heads cannot share 3"},
        {"llama.attention.key_length", 2048, "key_length: expected an integer from 1 to 1024"},
        {"llama.rope.dimension_count", 7, "cannot cover 7 values"},
        {"llama.rope.freq_base", -1, "freq_base: expected a finite number that is not negative"},
        {"llama.expert_count", 4, "llama.expert_used_count is missing"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        const struct tiny_gguf built = tiny_model_build(&(struct tiny_model){0});
        gguf_set_val_i32(built.gguf, cases[i].key, cases[i].value);
        assert_null(load_built(built));
        assert_error(GGML_ERROR_INVALID, cases[i].message);
    }
    assert_null(load_built(tiny_model_build(&(struct tiny_model){.arch = "gpt2", .omit = "blk.1.ffn_up.bias"})));
    assert_error(GGML_ERROR_INVALID, "tensor blk.1.ffn_up.bias of shape {128} is missing");
}

static void an_unknown_architecture_still_gives_its_vocabulary(void **state) {
    (void)state;
    const char *path = tiny_model_write(&(struct tiny_model){.arch = "vicuna"}, "unknown.gguf");
    assert_null(load(path));
    assert_error(GGML_ERROR_UNSUPPORTED, "unknown architecture 'vicuna'");

    struct llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(path, params);
    assert_ok(model);
    assert_int_equal(llama_vocab_n_tokens(llama_model_get_vocab(model)), TINY_N_VOCAB);
    assert_null(llama_init_from_model(model, tiny_context_params()));
    assert_error(GGML_ERROR_INVALID, "needs a model with weights");
    llama_model_free(model);
}

static void a_model_describes_itself(void **state) {
    (void)state;
    struct llama_model *model = tiny_model_load(&(struct tiny_model){.arch = "qwen3", .chat_template = "{{ x }}"});
    assert_int_equal(llama_model_n_embd(model), 64);
    assert_int_equal(llama_model_n_layer(model), 2);
    assert_int_equal(llama_model_n_head(model), 4);
    assert_int_equal(llama_model_n_head_kv(model), 2);
    assert_int_equal(llama_model_n_ctx_train(model), 1024);
    assert_int_equal(llama_model_rope_type(model), LLAMA_ROPE_TYPE_NEOX);
    const uint64_t per_block = 2 * 64 + 2 * 32 + 64 * (128 + 64 + 64 + 128) + 3 * 64 * 128;
    assert_int_equal(llama_model_n_params(model), 2 * 64 * TINY_N_VOCAB + 64 + 2 * per_block);
    assert_int_equal(llama_model_size(model), llama_model_n_params(model) * sizeof(float));
    assert_string_equal(llama_model_chat_template(model, NULL), "{{ x }}");
    assert_null(llama_model_chat_template(model, "tool_use"));

    char text[32];
    llama_model_desc(model, text, sizeof text);
    assert_string_equal(text, "qwen3 0.1M f32");
    assert_int_equal(llama_model_meta_val_str(model, "general.name", text, 3), strlen("tiny"));
    assert_string_equal(text, "ti");
    assert_int_equal(llama_model_meta_val_str(model, "absent", text, sizeof text), -1);
    assert_int_equal(llama_model_meta_key_by_index(model, llama_model_meta_count(model), text, sizeof text), -1);
    llama_model_free(model);
}

static void an_override_acts_like_the_stored_value(void **state) {
    (void)state;
    const struct llama_model_kv_override overrides[] = {
        {.tag = LLAMA_KV_OVERRIDE_TYPE_FLOAT, .key = "llama.rope.freq_base", .val_f64 = 50}, {0}};
    struct llama_model_params params = llama_model_default_params();
    params.kv_overrides = overrides;
    const struct tiny_gguf built = tiny_model_build(&(struct tiny_model){0});
    gguf_set_val_f32(built.gguf, overrides[0].key, 50);
    assert_same_logits(llama_model_load_from_file(tiny_model_write(&(struct tiny_model){0}, "plain.gguf"), params),
                       load_built(built));
}

static void fused_and_scaled_weights_change_nothing(void **state) {
    (void)state;
    static const char *const archs[] = {"qwen2", "qwen3moe"};
    for (size_t i = 0; i < GGML_COUNTOF(archs); i++) {
        assert_same_logits(tiny_model_load(&(struct tiny_model){.arch = archs[i]}),
                           tiny_model_load(&(struct tiny_model){.arch = archs[i], .fused = true, .scaled = true}));
    }
}

static void check_tensors_finds_a_nan(void **state) {
    (void)state;
    const struct tiny_gguf built = tiny_model_build(&(struct tiny_model){0});
    ((float *)ggml_get_tensor(built.tensors, "blk.1.ffn_down.weight")->data)[5000] = NAN;
    const char *path = tiny_gguf_write(built, "nan.gguf");
    struct llama_model_params params = llama_model_default_params();
    params.check_tensors = true;
    for (int repack = 0; repack < 2; repack++) {
        params.use_extra_bufts = repack;
        assert_null(llama_model_load_from_file(path, params));
        assert_error(GGML_ERROR_INVALID, "blk.1.ffn_down.weight holds a value that is not finite");
    }
}

struct watcher {
    float latest, stop_at;
};

static bool watch(float progress, void *user_data) {
    struct watcher *watcher = user_data;
    assert_true(progress >= watcher->latest);
    watcher->latest = progress;
    return progress < watcher->stop_at;
}

static void progress_rises_to_one_and_can_cancel(void **state) {
    (void)state;
    const char *path = tiny_model_write(&(struct tiny_model){0}, "watched.gguf");
    struct watcher watcher = {.stop_at = 2};
    struct llama_model_params params = llama_model_default_params();
    params.progress_callback = watch;
    params.progress_callback_user_data = &watcher;
    params.use_mlock = true;
    assert_same_logits(llama_model_load_from_file(path, params), load(path));
    assert_true(watcher.latest == 1);

    watcher = (struct watcher){.stop_at = 0.5f};
    assert_null(llama_model_load_from_file(path, params));
    assert_error(GGML_ERROR_CANCELLED, "cancelled");
}

static void write_part(struct tiny_gguf built, int number, int count, const char *name) {
    struct gguf_context *part = gguf_init_empty();
    if (number == 0) gguf_set_kv(part, built.gguf);
    gguf_set_val_u16(part, "split.no", number);
    gguf_set_val_u16(part, "split.count", count);
    gguf_set_val_i32(part, "split.tensors.count", (int32_t)gguf_get_n_tensors(built.gguf));
    for (int64_t id = number; id < gguf_get_n_tensors(built.gguf); id += count) {
        gguf_add_tensor(part, ggml_get_tensor(built.tensors, gguf_get_tensor_name(built.gguf, id)));
    }
    assert_ok(gguf_write_to_file(part, test_scratch_path(name), false));
    gguf_free(part);
}

static void split_models_load_whole_or_name_the_missing_part(void **state) {
    (void)state;
    static const char *const names[] = {"m-00001-of-00002.gguf", "m-00002-of-00002.gguf"};
    const char *paths[] = {test_scratch_path(names[0]), test_scratch_path(names[1])};
    const struct tiny_gguf built = tiny_model_build(&(struct tiny_model){0});
    write_part(built, 0, 2, names[0]);
    assert_null(load(paths[0]));
    assert_error(GGML_ERROR_IO, names[1]);

    write_part(built, 1, 2, names[1]);
    assert_null(load(paths[1]));
    assert_error(GGML_ERROR_INVALID, "this is part 2 of 2, where part 1 of 2 is needed");
    const char *whole = tiny_gguf_write(built, "whole.gguf");
    assert_same_logits(load(paths[0]), load(whole));
    assert_same_logits(llama_model_load_from_splits(paths, 2, llama_model_default_params()), load(whole));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_no_model_is_refused),
        cmocka_unit_test(a_file_cut_anywhere_is_incomplete),
        cmocka_unit_test(wrong_metadata_is_named),
        cmocka_unit_test(an_unknown_architecture_still_gives_its_vocabulary),
        cmocka_unit_test(a_model_describes_itself),
        cmocka_unit_test(an_override_acts_like_the_stored_value),
        cmocka_unit_test(fused_and_scaled_weights_change_nothing),
        cmocka_unit_test(check_tensors_finds_a_nan),
        cmocka_unit_test(progress_rises_to_one_and_can_cancel),
        cmocka_unit_test(split_models_load_whole_or_name_the_missing_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
