/* Checkpoints that are damaged, unsupported or merely unusual. Each test edits a copy of a fixture. */
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "convert/convert.h"
#include "convert/json_file.h"
#include "convert/safetensors.h"
#include "support/test.h"
#include "util/file.h"

static const char weights_file[] = "model.safetensors";

static struct text read_whole(const char *path) {
    struct text text = {0};
    assert_ok(file_read(path, 1 << 20, &text));
    return text;
}

static void write_and_free(const char *name, struct text *text) {
    test_write_file(name, text->data, text->size);
    text_free(text);
}

/* Makes the scratch folder a fresh copy of the fixture. */
static void start_from(const char *fixture) {
    char pattern[512];
    glob_t files;
    unlink(test_scratch_path(weights_file));
    snprintf(pattern, sizeof pattern, TEST_FIXTURE_DIR "/checkpoints/%s/*", fixture);
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct text text = read_whole(files.gl_pathv[i]);
        write_and_free(basename(files.gl_pathv[i]), &text);
    }
    globfree(&files);
}

static void edit_config(const char *changes) {
    json_t *config = json_load_file(test_scratch_path("config.json"), 0, NULL);
    assert_int_equal(json_object_update_new(config, json_loads(changes, 0, NULL)), 0);
    assert_int_equal(json_dump_file(config, test_scratch_path("config.json"), 0), 0);
    json_decref(config);
}

/* Overwrites the first occurrence of `old`, which keeps every offset. */
static void overwrite(const char *name, const char *old, const char *new) {
    struct text text = read_whole(test_scratch_path(name));
    char *place = memmem(text.data, text.size, old, strlen(old));
    if (!place) test_fail("%s lacks %s", name, old);
    for (size_t i = 0; new[i]; i++) place[i] = new[i];
    write_and_free(name, &text);
}

static int64_t offset_of(const char *tensor) {
    struct safetensors weights = {0};
    assert_ok(safetensors_open(&weights, test_scratch_path(".")));
    const int64_t offset = safetensors_find(&weights, tensor)->offset;
    safetensors_close(&weights);
    return offset;
}

static bool convert_with(struct convert_options options) {
    return convert_checkpoint(test_scratch_path("."), test_scratch_path("out.gguf"), &options);
}

static bool convert(void) { return convert_with((struct convert_options){.type = GGML_TYPE_F16}); }

static bool converts_with_tensor(const char *name) {
    assert_ok(convert());
    struct gguf_context *file = gguf_init_from_file(test_scratch_path("out.gguf"), (struct gguf_init_params){0});
    assert_ok(file);
    const bool found = gguf_find_tensor(file, name) >= 0;
    gguf_free(file);
    return found;
}

static void each_wrong_setting_is_named(void **state) {
    (void)state;
    static const struct {
        const char *fixture, *changes;
        enum ggml_error_kind kind;
        const char *message;
    } cases[] = {
#define CASE(fixture, kind, message, ...) {fixture, #__VA_ARGS__, GGML_ERROR_##kind, message}
        /* clang-format off */
        CASE("llama", UNSUPPORTED, "unknown architecture 'ernie'; --list-architectures", {"model_type": "ernie"}),
        CASE("llama", INVALID, "model_type is missing", {"model_type": null}),
        CASE("llama", INVALID, "config.json: hidden_size is missing", {"hidden_size": null}),
        CASE("llama", INVALID, "hidden_size must be a positive number", {"hidden_size": "32"}),
        CASE("llama", INVALID, "num_attention_heads must be a positive", {"num_attention_heads": 0}),
        CASE("llama", INVALID, "not a multiple of num_key_value_heads", {"num_key_value_heads": 3}),
        CASE("llama", INVALID, "head_dim must be even", {"head_dim": 15}),
        CASE("llama", LIMIT, "over the limit of 4096", {"num_hidden_layers": 1e12}),
        CASE("llama", UNSUPPORTED, "hidden_act = \"relu\"", {"hidden_act": "relu"}),
        CASE("llama", UNSUPPORTED, "already quantized", {"quantization_config": {"bits": 4}}),
        CASE("llama", UNSUPPORTED, "partial_rotary_factor = 0.5", {"partial_rotary_factor": 0.5}),
        CASE("llama", UNSUPPORTED, "rope scaling 'dynamic'", {"rope_scaling": {"type": "dynamic", "factor": 2}}),
        CASE("llama", INVALID, "factor is missing", {"rope_scaling": {"type": "linear"}}),
        CASE("llama", UNSUPPORTED, "beta_fast = 8", {"rope_scaling": {"type": "yarn", "factor": 2, "beta_fast": 8}}),
        CASE("qwen2-yarn", UNSUPPORTED, "'llama3' is not supported for qwen2", {"rope_scaling": {"type": "llama3"}}),
        CASE("qwen2-yarn", UNSUPPORTED, "use_sliding_window = true", {"use_sliding_window": true}),
        CASE("qwen3moe", UNSUPPORTED, "norm_topk_prob = false", {"norm_topk_prob": false}),
        CASE("qwen3-fp8", INVALID, "do not fit it", {"quantization_config": {"quant_method": "fp8"}}),
        CASE("qwen3-fp8", INVALID, "two positive", {"quantization_config": {"quant_method": "fp8", "weight_block_size": [4]}}),
        CASE("qwen3-fp8", UNSUPPORTED, "is F8_E4M3", {"quantization_config": null}),
        CASE("gpt2", UNSUPPORTED, "scale_attn_weights = false", {"scale_attn_weights": false}),
        CASE("llama", INVALID, "'layers.1.input_layernorm.weight' is missing", {"num_hidden_layers": 2}),
        CASE("llama", INVALID, "has shape [64, 32], but config.json implies [65, 32]", {"vocab_size": 65}),
        CASE("llama3-sharded", UNSUPPORTED, "has no place in the llama model", {"num_hidden_layers": 1}),
        CASE("llama-linear", INVALID, "'lm_head.weight' is missing", {"tie_word_embeddings": false}),
        CASE("mixtral", INVALID, "implies [4, 32]", {"num_local_experts": 4}),
        /* clang-format on */
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        start_from(cases[i].fixture);
        edit_config(cases[i].changes);
        assert_false(convert());
        assert_error(cases[i].kind, cases[i].message);
    }
}

static void each_wrong_file_is_named(void **state) {
    (void)state;
    static const char index[] = "model.safetensors.index.json";
    static const struct {
        const char *fixture, *file, *old, *new;
        enum ggml_error_kind kind;
        const char *message;
    } cases[] = {
        {"llama", "config.json", "{", "?", GGML_ERROR_INVALID, "config.json: line 1"},
        {"llama", weights_file, "", "version https", GGML_ERROR_INVALID, "Git LFS pointer"},
        {"llama", weights_file, "", "<!DOCTYPE html>", GGML_ERROR_INVALID, "not a safetensors file"},
        {"llama", weights_file, "\"BF16\"", "\"I16\" ", GGML_ERROR_UNSUPPORTED, "is I16; only F32, F16 and BF16"},
        {"llama", weights_file, "[64,32]", "[64,33]", GGML_ERROR_INVALID, "4096 bytes, but its shape needs 4224"},
        {"llama", weights_file, "[64,32]", "[64,-1]", GGML_ERROR_INVALID, "shape is impossible"},
        {"llama", weights_file, "[0,4096]", "[4096,0]", GGML_ERROR_INVALID, "two rising data_offsets"},
        {"gpt-oss-mxfp4", weights_file, "proj_scales", "proj_x", GGML_ERROR_INVALID, "_blocks' are missing"},
        {"llama3-sharded", index, "model-0000", "other", GGML_ERROR_IO, "safetensors: No such file"},
        {"llama3-sharded", index, "model-0000", "../", GGML_ERROR_INVALID, "in a file beside it"},
        {"llama3-sharded", index, "lm_head", "my", GGML_ERROR_INVALID, "lacks 'my_head.weight'"},
        {"llama3-sharded", index, "weight_map", "_", GGML_ERROR_INVALID, "has no weight_map"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        start_from(cases[i].fixture);
        overwrite(cases[i].file, cases[i].old, cases[i].new);
        assert_false(convert());
        assert_error(cases[i].kind, cases[i].message);
    }
    unlink(test_scratch_path(index));
    assert_true(convert_check_config(test_scratch_path(".")));
    assert_false(convert());
    assert_error(GGML_ERROR_IO, "there is no model.safetensors");
    assert_false(convert_check_config(test_scratch_path("absent")));
    assert_error(GGML_ERROR_IO, "absent/config.json");
}

static void weights_cut_anywhere_are_incomplete(void **state) {
    (void)state;
    start_from("llama");
    struct text whole = read_whole(test_scratch_path(weights_file));
    for (size_t missing = 1; missing <= whole.size; missing += whole.size - missing > 300 ? 211 : 7) {
        test_write_file(weights_file, whole.data, whole.size - missing);
        assert_false(convert());
        assert_error(GGML_ERROR_INVALID, "the file is incomplete");
    }
    text_free(&whole);
}

static void a_mutated_header_converts_or_explains(void **state) {
    (void)state;
    static const char alphabet[] = "0123456789-,:[]{}\"F.";
    struct test_rng rng = {5};
    start_from("mixtral-stacked");
    struct text whole = read_whole(test_scratch_path(weights_file));
    const size_t header_size = (size_t)offset_of("lm_head.weight");
    for (int trial = 0; trial < 400; trial++) {
        char *place = whole.data + test_random_below(&rng, header_size);
        const char original = *place;
        *place = alphabet[test_random_below(&rng, strlen(alphabet))];
        test_write_file(weights_file, whole.data, whole.size);
        *place = original;
        ggml_clear_error();
        if (convert()) continue;
        assert_in_range(ggml_last_error()->kind, GGML_ERROR_INVALID, GGML_ERROR_UNSUPPORTED);
    }
    text_free(&whole);
}

static void set_first_value(const char *tensor, float value) {
    const ggml_bf16_t half = ggml_fp32_to_bf16(value);
    struct text text = read_whole(test_scratch_path(weights_file));
    memcpy(text.data + offset_of(tensor), &half, sizeof half);
    write_and_free(weights_file, &text);
}

static void values_that_the_type_cannot_hold_are_refused(void **state) {
    (void)state;
    start_from("llama");
    set_first_value("lm_head.weight", 0x1p17F);
    assert_false(convert());
    assert_error(GGML_ERROR_INVALID, "from 'lm_head.weight': it holds 131072, too large for f16");
    assert_ok(convert_with((struct convert_options){.type = GGML_TYPE_BF16}));
    set_first_value("lm_head.weight", __builtin_nanf(""));
    assert_false(convert_with((struct convert_options){.type = GGML_TYPE_F32}));
    assert_error(GGML_ERROR_INVALID, "NaN");
    assert_false(convert_with((struct convert_options){.type = GGML_TYPE_Q4_0}));
    assert_error(GGML_ERROR_UNSUPPORTED, "cannot convert to q4_0");
}

static void a_tied_head_is_kept_only_if_it_differs(void **state) {
    (void)state;
    start_from("llama");
    edit_config("{\"tie_word_embeddings\": true}");
    assert_true(converts_with_tensor("output.weight"));

    struct text text = read_whole(test_scratch_path(weights_file));
    memcpy(text.data + offset_of("lm_head.weight"), text.data + offset_of("model.embed_tokens.weight"), 64 * 32 * 2);
    write_and_free(weights_file, &text);
    assert_false(converts_with_tensor("output.weight"));

    start_from("llama-linear");
    overwrite(weights_file, "\"model.embed_tokens.weight\"", "\"lm_head.weight\"           ");
    assert_false(converts_with_tensor("output.weight"));
}

static void a_config_saved_on_windows_gives_the_same_file(void **state) {
    (void)state;
    start_from("gpt2");
    assert_ok(convert());
    struct text want = read_whole(test_scratch_path("out.gguf")), config = read_whole(test_scratch_path("config.json"));
    struct text saved = {0};
    text_append_string(&saved, "\xef\xbb\xbf\r\n");
    for (const char *c = config.data; *c; c++) text_printf(&saved, "%s%c", *c == '\n' ? "\r" : "", *c);
    write_and_free("config.json", &saved);
    assert_ok(convert());
    struct text got = read_whole(test_scratch_path("out.gguf"));
    assert_int_equal(got.size, want.size);
    assert_memory_equal(got.data, want.data, want.size);
    text_free(&got);
    text_free(&want);
    text_free(&config);
}

static void numbers_are_read_as_python_writes_them(void **state) {
    (void)state;
    static const char text[] =
        "{\"limit\": [-Infinity,Infinity], \"x\": NaN, \"a \\\" NaN\": \"\\\\\", \"n\": [12.0, 12.5]}";
    test_write_file("config.json", text, strlen(text));
    json_t *got = json_read_object(test_scratch_path("."), "config.json");
    json_t *want = json_pack("{s[{ss}{ss}] s{ss} ss s[ff]}", "limit", "__float__", "-Infinity", "__float__", "Infinity",
                             "x", "__float__", "NaN", "a \" NaN", "\\", "n", 12.0, 12.5);
    assert_true(json_equal(got, want));
    assert_int_equal(json_whole_or(json_array_get(json_object_get(got, "n"), 0), -1), 12);
    assert_int_equal(json_whole_or(json_array_get(json_object_get(got, "n"), 1), -1), -1);
    json_decref(got);
    json_decref(want);
}

struct watcher {
    uint64_t done, total, stop_at;
};

static bool watch(uint64_t done, uint64_t total, void *user_data) {
    struct watcher *watcher = user_data;
    assert_in_range(done, watcher->done + 1, total);
    watcher->done = done;
    watcher->total = total;
    return done < watcher->stop_at;
}

static void progress_completes_and_cancelling_loses_nothing(void **state) {
    (void)state;
    start_from("llama3-sharded");
    struct watcher watcher = {.stop_at = UINT64_MAX};
    const struct convert_options options = {.type = GGML_TYPE_Q8_0, .progress = watch, .user_data = &watcher};
    assert_ok(convert_with(options));
    assert_true(watcher.done > 0 && watcher.done == watcher.total);

    const char *path = test_write_file("out.gguf", "earlier", 7);
    watcher = (struct watcher){.stop_at = watcher.total / 2};
    assert_false(convert_with(options));
    assert_error(GGML_ERROR_CANCELLED, "cancelled");
    struct text kept = read_whole(path);
    assert_string_equal(kept.data, "earlier");
    text_free(&kept);
    glob_t leftovers;
    assert_int_equal(glob(test_scratch_path("*.part"), 0, NULL, &leftovers), GLOB_NOMATCH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_wrong_setting_is_named),
        cmocka_unit_test(each_wrong_file_is_named),
        cmocka_unit_test(weights_cut_anywhere_are_incomplete),
        cmocka_unit_test(a_mutated_header_converts_or_explains),
        cmocka_unit_test(values_that_the_type_cannot_hold_are_refused),
        cmocka_unit_test(a_tied_head_is_kept_only_if_it_differs),
        cmocka_unit_test(a_config_saved_on_windows_gives_the_same_file),
        cmocka_unit_test(numbers_are_read_as_python_writes_them),
        cmocka_unit_test(progress_completes_and_cancelling_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
