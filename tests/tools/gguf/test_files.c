/* llama-gguf, llama-gguf-split and llama-export-lora. The `gguf` package wrote the fixtures, and peft the logits. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "convert/adapter.h"
#include "support/program.h"
#include "support/seeded_model.h"
#include "util/file.h"

#define SAMPLE TEST_FIXTURE_DIR "/formats/sample.gguf"
#define BIG_SAMPLE TEST_FIXTURE_DIR "/formats/sample-big-endian.gguf"
#define BLOCKS TEST_FIXTURE_DIR "/formats/blocks.gguf"

static struct text contents(const char *path) {
    struct text bytes = {0};
    assert_ok(file_read(path, 1 << 26, &bytes));
    return bytes;
}

static void assert_same_file(const char *path, const char *expected) {
    struct text got = contents(path), want = contents(expected);
    assert_int_equal(got.size, want.size);
    assert_memory_equal(got.data, want.data, want.size);
    text_free(&got);
    text_free(&want);
}

static void files_are_shown_and_edited(void **state) {
    (void)state;
    const char *json = output_of(RUN("llama-gguf", SAMPLE, "--json")), *path = test_scratch_path("edited.gguf");
    assert_contains(json, "\"i16\": {\"type\": \"i16\", \"value\": -30000}");
    assert_contains(json, "\"value\": \"9223372036854775809\"");
    assert_contains(json, "[\"one\", \"\", \"a\\u0000b\"]");
    assert_contains(json, "\"cube\": {\"type\": \"i16\", \"shape\": [2, 4, 4]");
    assert_contains(output_of(RUN("llama-gguf", SAMPLE)), "\"naïve\"");

    output_of(RUN("llama-gguf", SAMPLE, "-o", path, "--set", "u8=7", "--set", "new=str:a=b:c", "--remove", "bool"));
    assert_refused(RUN("llama-gguf", path, "--set", "u8=256"), "'256' is no u8");
    assert_refused(RUN("llama-gguf", path, "--set", "other=1"), "give a type");
    assert_refused(RUN("llama-gguf", path, "--remove", "bool"), "no key 'bool'");
    output_of(RUN("llama-gguf", path, "--set", "general.alignment=256"));
    struct ggml_context *tensors;
    struct gguf_context *gguf = gguf_init_from_file(path, (struct gguf_init_params){.ctx = &tensors});
    assert_ok(gguf);
    assert_int_equal(gguf_get_val_u8(gguf, gguf_find_key(gguf, "u8")), 7);
    assert_string_equal(gguf_get_val_str(gguf, gguf_find_key(gguf, "new")), "a=b:c");
    assert_int_equal(((const int16_t *)ggml_get_tensor(tensors, "cube")->data)[31], 31);
    gguf_free(gguf);
    ggml_free(tensors);
}

static void validation_names_the_fault(void **state) {
    (void)state;
    assert_contains(output_of(RUN("llama-gguf", SAMPLE, "--validate")), "is valid");
    struct tiny_gguf built = tiny_model_build(&(struct tiny_model){0});
    ((float *)ggml_get_tensor(built.tensors, "output.weight")->data)[20000] = INFINITY;
    const char *path = tiny_gguf_write(built, "infinite.gguf");
    assert_refused(RUN("llama-gguf", path, "--validate"), "'output.weight': value 20000 is infinite");
    output_of(RUN("llama-gguf", path, "--set", "name=str:\xff"));
    assert_refused(RUN("llama-gguf", path, "--validate"), "'name': string 0 is not UTF-8");
    assert_int_equal(truncate(path, 50000), 0);
    assert_refused(RUN("llama-gguf", path, "--validate"), "incomplete");
}

static void byte_order_converts_both_ways(void **state) {
    (void)state;
    const char *path = test_scratch_path("swapped.gguf");
    output_of(RUN("llama-gguf", SAMPLE, "--byte-order", "big", "-o", path));
    assert_same_file(path, BIG_SAMPLE);
    output_of(RUN("llama-gguf", path, "--byte-order", "big"));
    output_of(RUN("llama-gguf", path, "--byte-order", "little"));
    assert_same_file(path, SAMPLE);
    output_of(RUN("llama-gguf", BLOCKS, "--byte-order", "big", "-o", path));
    output_of(RUN("llama-gguf", path, "--byte-order", "little"));
    assert_same_file(path, BLOCKS);

    uint8_t block[210] = {1, 2, [208] = 3, 4};
    ggml_swap_byte_order(GGML_TYPE_Q6_K, block, sizeof block);
    assert_true(block[0] == 1 && block[208] == 4 && block[209] == 3);

    struct text big = contents(BIG_SAMPLE);
    for (size_t size = 9; size < big.size - 64; size += 67) {
        assert_refused(RUN("llama-gguf", test_write_file("cut.gguf", big.data, size), "--byte-order", "little"),
                       "incomplete");
    }
    text_free(&big);
}

static void parts_load_merge_and_quantize(void **state) {
    (void)state;
    const char *whole = tiny_model_write(&(struct tiny_model){0}, "whole.gguf"),
               *merged = test_scratch_path("merged.gguf");
    const char *prefix = test_scratch_path("part"), *first = test_scratch_path("part-00001-of-00004.gguf");
    assert_contains(output_of(RUN("llama-gguf-split", "--split-max-size", "1K", "--dry-run", whole, prefix)),
                    ": 1 tensors");
    output_of(RUN("llama-gguf-split", "--split-max-tensors", "8", "--no-tensor-first-split", whole, prefix));
    struct llama_model *model = llama_model_load_from_file(first, llama_model_default_params());
    assert_ok(model);
    llama_model_free(model);
    output_of(RUN("llama-gguf-split", "--merge", first, merged));
    assert_same_file(merged, whole);
    assert_refused(RUN("llama-gguf-split", first, prefix), "one part of a model");

    output_of(RUN("llama-quantize", "--keep-split", first, test_scratch_path("small.gguf"), "Q4_1"));
    output_of(RUN("llama-gguf-split", "--merge", test_scratch_path("small-00001-of-00004.gguf"), merged));
    output_of(RUN("llama-quantize", whole, whole, "Q4_1"));
    assert_same_file(merged, whole);
    assert_int_equal(unlink(test_scratch_path("part-00003-of-00004.gguf")), 0);
    assert_refused(RUN("llama-gguf-split", "--merge", first, merged), "part-00003-of-00004.gguf");
}

static void a_merged_adapter_gives_the_adapted_logits(void **state) {
    (void)state;
    json_t *fixture = seeded_fixture("lora-llama");
    const char *base = seeded_gguf(fixture), *adapter = test_scratch_path("lora.gguf"),
               *path = test_scratch_path("adapted.gguf");
    struct llama_model *model = llama_model_load_from_file(base, llama_model_default_params());
    assert_ok(model && convert_adapter(seeded_adapter(fixture), model, adapter,
                                       &(struct convert_options){.type = GGML_TYPE_F32}));
    llama_model_free(model);
    char scaled[1024];
    snprintf(scaled, sizeof scaled, "%s:1.5,%s:-0.5", adapter, adapter);
    output_of(RUN("llama-export-lora", "-m", base, "--lora-scaled", scaled, "-o", path));

    llama_token tokens[SEEDED_N_TOKENS];
    seeded_tokens(tokens);
    model = llama_model_load_from_file(path, llama_model_default_params());
    struct llama_context *ctx = context_new(model, seeded_context_params());
    assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, SEEDED_N_TOKENS)) == 0);
    assert_true(seeded_error(fixture, llama_get_logits_ith(ctx, -1)) < 2e-5);
    llama_free(ctx);
    llama_model_free(model);
    json_decref(fixture);

    assert_refused(RUN("llama-export-lora", "-m", base, "--lora", base, "-o", path), "not a LoRA adapter");
    const char *other = tiny_model_write(&(struct tiny_model){.n_embd = 128}, "other.gguf");
    assert_refused(RUN("llama-export-lora", "-m", other, "--lora", adapter, "-o", path), "another shape");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_shown_and_edited),
        cmocka_unit_test(validation_names_the_fault),
        cmocka_unit_test(byte_order_converts_both_ways),
        cmocka_unit_test(parts_load_merge_and_quantize),
        cmocka_unit_test(a_merged_adapter_gives_the_adapted_logits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
