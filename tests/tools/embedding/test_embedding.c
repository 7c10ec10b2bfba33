/* llama-embedding, and the flags for adapters, as a user runs them. */
#include <stdlib.h>
#include <string.h>

#include "embedding/embed.h"
#include "support/program.h"
#include "support/seeded_model.h"
#include "util/folder.h"

enum { WIDTH = 32 };

#define EMBED(model, ...) RUN("llama-embedding", "-m", model, __VA_ARGS__)
#define AS_ARRAY "--embd-output-format", "array"

static const char *model_of(const char *name) {
    json_t *fixture = seeded_fixture(name);
    const char *path = seeded_gguf(fixture);
    json_decref(fixture);
    return path;
}

static void read_row(const char *output, size_t row, float values[WIDTH]) {
    json_t *rows = json_loads(output, 0, NULL);
    assert_int_equal(json_array_size(json_array_get(rows, row)), WIDTH);
    for (size_t i = 0; i < WIDTH; i++)
        values[i] = (float)json_number_value(json_array_get(json_array_get(rows, row), i));
    json_decref(rows);
}

static void lines_are_embedded_in_order(void **state) {
    (void)state;
    const char *model = model_of("bert");
    static const char saved[] = "\xEF\xBB\xBF"
                                "cat\r\n\r\nbig dog\r\n";
    const char *both = output_of(EMBED(model, "--pooling", "mean", AS_ARRAY, "-p", "cat\\nbig dog"));
    assert_string_equal(both, output_of(EMBED(model, "--pooling", "mean", AS_ARRAY, "-f",
                                              test_write_file("texts", saved, sizeof saved - 1))));
    assert_string_equal(
        both, output_of(EMBED(model, "--pooling", "mean", AS_ARRAY, "--embd-separator", "<>", "-p", "cat<>big dog")));

    float first[WIDTH], second[WIDTH], alone[WIDTH], square = 0;
    read_row(both, 0, first);
    read_row(both, 1, second);
    read_row(output_of(EMBED(model, "--pooling", "mean", AS_ARRAY, "-p", "big dog")), 0, alone);
    assert_memory_equal(second, alone, sizeof alone);
    float product = 0;
    for (int i = 0; i < WIDTH; i++) square += alone[i] * alone[i], product += first[i] * second[i];
    assert_float_equal(square, 1, 1e-5);

    json_t *reply = json_loads(
        output_of(EMBED(model, "--pooling", "mean", "--embd-output-format", "json+", "-p", "cat\\nbig dog")), 0, NULL);
    assert_int_equal(json_array_size(json_object_get(reply, "data")), 2);
    assert_float_equal(
        json_number_value(json_array_get(json_array_get(json_object_get(reply, "cosineSimilarity"), 0), 1)), product,
        0.006);
    json_decref(reply);
}

static void each_norm_divides_by_its_own_measure(void **state) {
    (void)state;
    static const struct {
        int order;
        float first;
    } cases[] = {{-1, 3}, {0, 24570}, {1, 3.0f / 7}, {2, 0.6f}, {3, 0.666972f}};
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        float row[] = {3, -4};
        embedding_normalise(row, 2, cases[i].order);
        assert_float_equal(row[0], cases[i].first, 1e-5);
    }
}

static void a_sentence_transformer_brings_its_pooling(void **state) {
    (void)state;
    static const char module[] = "{\"pooling_mode_cls_token\": true, \"pooling_mode_mean_tokens\": false}";
    const char *want = output_of(EMBED(model_of("bert"), "--pooling", "cls", "-p", "cat"));
    const char *folder = test_scratch_path("checkpoint"), *path = test_scratch_path("checkpoint/1_Pooling/config.json");
    assert_ok(folder_create_parents(path) && folder_replace_file(path, module, sizeof module - 1));
    assert_string_equal(output_of(EMBED(folder, "--convert-type", "f32", "-p", "cat")), want);
    assert_int_equal(remove(path), 0);
}

static void pairs_are_scored_and_mistakes_named(void **state) {
    (void)state;
    const char *model = model_of("bert-classifier");
    const char *scores = output_of(EMBED(model, "-p", "cat\\tdog\\ncat\\tbird"));
    assert_contains(scores, "rerank score 1:");
    assert_contains(scores, "[maybe]");

    char text[80] = "cat\n";
    memset(text + 4, 'z', 70);
    assert_refused(EMBED(model, "-p", text), "input 2 has 70 tokens, but at most 64 fit");
    assert_refused(EMBED(model, "-p", "\n"), "no text");
    assert_refused(EMBED(model_of("bert"), "--pooling", "rank", "-p", "cat"), "no scoring head");
}

static void a_peft_folder_acts_like_its_conversion(void **state) {
    (void)state;
    json_t *fixture = seeded_fixture("lora-llama");
    const char *model = seeded_gguf(fixture), *folder = seeded_adapter(fixture), *file = test_scratch_path("lora.gguf");
    json_decref(fixture);
    assert_refused(RUN("llama-convert", folder, "-o", file), "--base");
    output_of(RUN("llama-convert", folder, "--base", model, "--outtype", "f32", "-o", file));

    const char *plain = output_of(EMBED(model, "-p", "cat")),
               *adapted = output_of(EMBED(model, "-p", "cat", "--lora", folder));
    assert_string_not_equal(adapted, plain);
    char *scaled = ggml_heap_printf("%s:0,%s:1", folder, file);
    assert_string_equal(output_of(EMBED(model, "-p", "cat", "--lora-scaled", scaled)), adapted);
    free(scaled);
    assert_refused(EMBED(model, "-p", "cat", "--lora-scaled", file), "expected PATH:SCALE");
    assert_refused(EMBED(model_of("gpt2"), "-p", "cat", "--lora", folder),
                   "is no LoRA factor of a matrix of this gpt2 model");
}

static void control_vectors_add_up(void **state) {
    (void)state;
    const struct tiny_gguf built = {gguf_init_empty(), ggml_init((struct ggml_init_params){.mem_size = 1 << 12})};
    struct ggml_tensor *direction =
        ggml_set_name(ggml_new_tensor_1d(built.tensors, GGML_TYPE_F32, WIDTH), "direction.1");
    gguf_add_tensor(built.gguf, ggml_set_f32(direction, 1));
    const char *file = tiny_gguf_write(built, "vector.gguf"), *model = model_of("bert");
    char *scaled = ggml_heap_printf("%s:0.5", file);

#define RAW(...) output_of(EMBED(model, "-p", "c", AS_ARRAY, "--embd-normalize", "-1", __VA_ARGS__))
    float plain[WIDTH], steered[WIDTH];
    read_row(RAW("--control-vector", file, "--control-vector-layer-range", "0", "0"), 0, plain);
    read_row(RAW("--control-vector", file, "--control-vector-scaled", scaled), 0, steered);
    for (int i = 0; i < WIDTH; i++) assert_float_equal(steered[i], plain[i] + 1.5f, 1e-5);
    free(scaled);
    assert_refused(EMBED(model, "-p", "c", "--control-vector", model), "is not direction.N");
    assert_refused(EMBED(model, "-p", "c", "--control-vector-layer-range", "1"), "needs two values");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_embedded_in_order),
        cmocka_unit_test(each_norm_divides_by_its_own_measure),
        cmocka_unit_test(a_sentence_transformer_brings_its_pooling),
        cmocka_unit_test(pairs_are_scored_and_mistakes_named),
        cmocka_unit_test(a_peft_folder_acts_like_its_conversion),
        cmocka_unit_test(control_vectors_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
