/* Switching, combining and refusing adapters. Their results against peft are among the architectures' fixtures. */
#include <string.h>

#include "support/seeded_model.h"

enum { WIDTH = 32, RANK = 3 };

static const float *run(struct llama_context *ctx) {
    llama_token tokens[SEEDED_N_TOKENS];
    seeded_tokens(tokens);
    llama_memory_clear(llama_get_memory(ctx), false);
    assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, SEEDED_N_TOKENS)) == 0);
    const float *logits = llama_get_logits_ith(ctx, -1);
    return logits ? logits : llama_get_embeddings_ith(ctx, -1);
}

static void adapters_switch_and_add_up(void **state) {
    (void)state;
    json_t *adapted = seeded_fixture("lora-llama"), *plain = seeded_fixture("llama-wide-heads");
    struct llama_model *model = seeded_model_load("lora-llama");
    struct llama_adapter_lora *loras[] = {seeded_adapter_load(adapted, model), seeded_adapter_load(adapted, model)};
    struct llama_context *ctx = context_new(model, seeded_context_params());

    assert_true(seeded_error(plain, run(ctx)) < 2e-5);
    assert_ok(llama_set_adapters_lora(ctx, loras, 2, (float[]){1.5f, -0.5f}) == 0);
    assert_true(seeded_error(adapted, run(ctx)) < 2e-5);
    assert_ok(llama_set_adapters_lora(ctx, loras, 2, (float[]){0, 0}) == 0);
    llama_adapter_lora_free(loras[0]);
    assert_true(seeded_error(plain, run(ctx)) < 2e-5);

    char text[16];
    assert_int_equal(llama_adapter_meta_val_str(loras[1], "adapter.type", text, sizeof text), 4);
    assert_int_equal(llama_adapter_meta_key_by_index(loras[1], llama_adapter_meta_count(loras[1]), text, sizeof text),
                     -1);

    struct llama_model *other = seeded_model_load("qwen2");
    struct llama_context *other_ctx = context_new(other, seeded_context_params());
    assert_int_equal(llama_set_adapters_lora(other_ctx, loras + 1, 1, (float[]){1}), -1);
    assert_error(GGML_ERROR_INVALID, "not loaded for this model");
    assert_null(llama_adapter_lora_init(other, test_scratch_path("adapter.gguf")));
    assert_error(GGML_ERROR_INVALID, "the adapter is for 'llama', but the model is 'qwen2'");
    assert_null(llama_adapter_lora_init(other, test_scratch_path("seeded.gguf")));
    assert_error(GGML_ERROR_INVALID, "not a LoRA adapter");

    llama_free(other_ctx);
    llama_model_free(other);
    llama_free(ctx);
    llama_model_free(model);
    json_decref(plain);
    json_decref(adapted);
}

static struct ggml_tensor *add_factor(struct tiny_gguf file, const char *name, int64_t ne0, int64_t ne1, int64_t ne2) {
    struct ggml_tensor *factor = ggml_set_name(ggml_new_tensor_3d(file.tensors, GGML_TYPE_F32, ne0, ne1, ne2), name);
    struct test_rng rng = {ne0};
    for (int64_t i = 0; i < ggml_nelements(factor); i++) ((float *)factor->data)[i] = test_random_float(&rng) / 4;
    gguf_add_tensor(file.gguf, factor);
    return factor;
}

static struct tiny_gguf new_adapter(const char *arch) {
    const struct tiny_gguf file = {gguf_init_empty(), ggml_init((struct ggml_init_params){.mem_size = 1 << 16})};
    gguf_set_val_str(file.gguf, "general.architecture", arch);
    gguf_set_val_str(file.gguf, "adapter.type", "lora");
    return file;
}

static void an_adapter_of_experts_acts_like_merged_weights(void **state) {
    (void)state;
    const struct tiny_model settings = {.arch = "qwen3moe"};
    const struct tiny_gguf merged = tiny_model_build(&settings), adapter = new_adapter("qwen3moe");
    gguf_set_val_str(adapter.gguf, "adapter.lora.task_name", "retrieval");
    gguf_set_val_str(adapter.gguf, "adapter.lora.prompt_prefix", "query: ");
    struct ggml_tensor *base = ggml_get_tensor(merged.tensors, "blk.0.ffn_down_exps.weight");
    const int64_t *ne = base->ne;
    const float *a = add_factor(adapter, "blk.0.ffn_down_exps.weight.lora_a", ne[0], RANK, ne[2])->data;
    const float *b = add_factor(adapter, "blk.0.ffn_down_exps.weight.lora_b", RANK, ne[1], ne[2])->data;
    for (int64_t i = 0; i < ggml_nelements(base); i++) {
        const int64_t row = i / ne[0], expert = row / ne[1];
        for (int r = 0; r < RANK; r++)
            ((float *)base->data)[i] += b[row * RANK + r] * a[(expert * RANK + r) * ne[0] + i % ne[0]];
    }
    struct llama_model *models[] = {
        llama_model_load_from_file(tiny_gguf_write(merged, "merged.gguf"), llama_model_default_params()),
        tiny_model_load(&settings)};
    struct llama_context *want = context_new(models[0], seeded_context_params()),
                         *got = context_new(models[1], seeded_context_params());
    assert_true(relative_error(run(got), run(want), TINY_N_VOCAB) > 1e-2);
    struct llama_adapter_lora *lora = llama_adapter_lora_init(models[1], tiny_gguf_write(adapter, "experts.gguf"));
    assert_ok(llama_set_adapters_lora(got, &lora, 1, (float[]){1}) == 0);
    assert_true(relative_error(run(got), run(want), TINY_N_VOCAB) < 1e-5);
    char text[16];
    llama_adapter_meta_val_str(lora, "adapter.lora.task_name", text, sizeof text);
    assert_string_equal(text, "retrieval");
    llama_adapter_meta_val_str(lora, "adapter.lora.prompt_prefix", text, sizeof text);
    assert_string_equal(text, "query: ");
    llama_free(got);
    llama_free(want);
    llama_model_free(models[0]);
    llama_model_free(models[1]);
}

static void a_wrong_factor_is_named(void **state) {
    (void)state;
    static const struct {
        const char *a, *b, *message;
        int64_t n_in;
    } cases[] = {
        {"blk.0.ffn_up.weight.lora_a", "blk.0.ffn_up.weight.lora_b", "lora_a has the shape {31, 3} instead of {32, 3}",
         31},
        {"blk.0.ffn_up.weight.lora_a", "blk.1.ffn_up.weight.lora_b", "blk.0.ffn_up.weight.lora_a has the shape", 32},
        {"blk.9.ffn_up.weight.lora_a", "blk.9.ffn_up.weight.lora_b", "no part of this architecture", 32},
    };
    struct llama_model *model = seeded_model_load("llama");
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        const struct tiny_gguf adapter = new_adapter("llama");
        add_factor(adapter, cases[i].a, cases[i].n_in, RANK, 1);
        add_factor(adapter, cases[i].b, RANK, 48, 1);
        assert_null(llama_adapter_lora_init(model, tiny_gguf_write(adapter, "wrong.gguf")));
        assert_error(GGML_ERROR_INVALID, cases[i].message);
    }
    llama_model_free(model);
}

/* BERT's result is its last block's output, so the direction shows in it unchanged. */
static void a_control_vector_is_added_within_its_range(void **state) {
    (void)state;
    struct llama_model *model = seeded_model_load("bert");
    struct llama_context *ctx = context_new(model, seeded_context_params());
    float plain[WIDTH], direction[WIDTH], steered[WIDTH];
    memcpy(plain, run(ctx), sizeof plain);
    for (int i = 0; i < WIDTH; i++) steered[i] = plain[i] + (direction[i] = (float)i / 8);

    assert_ok(llama_set_adapter_cvec(ctx, direction, WIDTH, WIDTH, 1, 1) == 0);
    assert_memory_equal(run(ctx), steered, sizeof steered);
    assert_int_equal(llama_set_adapter_cvec(ctx, direction, WIDTH, WIDTH / 2, 1, 1), -1);
    assert_error(GGML_ERROR_INVALID, "16 wide, but the model 32");
    assert_ok(llama_set_adapter_cvec(ctx, NULL, 0, 0, 0, 0) == 0);
    assert_memory_equal(run(ctx), plain, sizeof plain);
    assert_ok(llama_set_adapter_cvec(ctx, direction, WIDTH, WIDTH, 2, 9) == 0);
    assert_memory_equal(run(ctx), plain, sizeof plain);
    llama_free(ctx);
    llama_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adapters_switch_and_add_up),
        cmocka_unit_test(an_adapter_of_experts_acts_like_merged_weights),
        cmocka_unit_test(a_wrong_factor_is_named),
        cmocka_unit_test(a_control_vector_is_added_within_its_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
