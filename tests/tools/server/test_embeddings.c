/* llama-server's embeddings, ranks and adapters, against the fixtures that transformers and peft made. */
#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "support/seeded_model.h"
#include "support/web.h"

enum { WIDTH = 32, N_TEXTS = 16 };

static const char *model_of(const char *name) {
    json_t *fixture = seeded_fixture(name);
    const char *path = seeded_gguf(fixture);
    json_decref(fixture);
    return path;
}

/* Posts the fixtures' tokens under `key`, with further members. */
static json_t *post_tokens(const struct web_server *server, const char *path, const char *key, const char *more) {
    llama_token tokens[SEEDED_N_TOKENS];
    seeded_tokens(tokens);
    struct text body = {0};
    assert_ok(text_printf(&body, "{%s '%s': [", more, key));
    for (int i = 0; i < SEEDED_N_TOKENS; i++) assert_ok(text_printf(&body, "%s%d", i ? "," : "", tokens[i]));
    assert_ok(text_append_string(&body, "]}"));
    json_t *reply = web_post(server, path, body.data);
    text_free(&body);
    return reply;
}

static void without_pooling_each_token_has_its_vector(void **state) {
    (void)state;
    struct web_server server = SERVE(model_of("bert"), "--pooling", "none");
    const json_t *rows = json_at(post_tokens(&server, "/embedding", "content", ""), "0/embedding");
    assert_int_equal(json_array_size(rows), SEEDED_N_TOKENS);
    float last[WIDTH];
    for (int i = 0; i < WIDTH; i++) last[i] = (float)json_number_value(json_array_get(json_at(rows, "-1"), i));
    json_t *fixture = seeded_fixture("bert");
    assert_true(seeded_error(fixture, last) < 2e-3);
    json_decref(fixture);
    assert_contains(web_send(&server, "/v1/embeddings", "{'input': 'a'}", NULL).text, "--pooling");
    assert_contains(web_send(&server, "/completion", "{'prompt': 'a'}", NULL).text, "generates no text");
    web_stop(&server);
}

static json_t *embed(const struct web_server *server, json_t *input) {
    char *body = json_dumps(input, 0);
    char *request = ggml_heap_printf("{'input': %s}", body);
    json_t *reply = json_at(web_post(server, "/v1/embeddings", request), "data");
    free(request);
    free(body);
    return reply;
}

static void a_text_has_one_vector_alone_or_among_others(void **state) {
    (void)state;
    struct web_server server = SERVE(model_of("bert"), "--pooling", "mean", "-np", "4");
    json_t *texts = json_array(), *shuffled = json_array(), *alone = json_array();
    for (size_t i = 0; i < N_TEXTS; i++)
        json_push(texts, json_stringn(&"abcdefghijklmnopqrstuvwxyzabcdefghijklmno"[i], 1 + i * 7 % 20));
    for (size_t i = 0; i < N_TEXTS; i++) json_array_append(shuffled, json_array_get(texts, i * 5 % N_TEXTS));
    const json_t *together = embed(&server, texts), *reordered = embed(&server, shuffled);
    for (size_t i = 0; i < N_TEXTS; i++) {
        json_array_clear(alone);
        json_array_append(alone, json_array_get(shuffled, i));
        const json_t *want = json_at(embed(&server, alone), "0/embedding");
        assert_int_equal(json_array_size(want), WIDTH);
        assert_int_equal(integer_at(json_array_get(reordered, i), "index"), i);
        assert_true(json_equal(json_at(json_array_get(reordered, i), "embedding"), want));
        assert_true(json_equal(json_at(json_array_get(together, i * 5 % N_TEXTS), "embedding"), want));
    }
    json_decref(texts);
    json_decref(shuffled);
    json_decref(alone);

    const json_t *packed =
        web_post(&server, "/v1/embeddings", "{'input': 'a', 'encoding_format': 'base64', 'dimensions': 3}");
    float cut[3];
    assert_int_equal(EVP_DecodeBlock((uint8_t *)cut, (const uint8_t *)string_at(packed, "data/0/embedding"), 16),
                     sizeof cut);
    assert_float_equal(cut[0] * cut[0] + cut[1] * cut[1] + cut[2] * cut[2], 1, 1e-5);
    web_stop(&server);
}

static void documents_come_back_best_first(void **state) {
    (void)state;
    struct web_server server = SERVE(model_of("bert-classifier"), "--reranking");
    const json_t *all = web_post(&server, "/rerank", "{'query': 'cat', 'texts': ['dog', 'a bird', 'fish', 'cat']}");
    const json_t *best =
        web_post(&server, "/v1/rerank", "{'query': 'cat', 'documents': ['cat', 'fish', 'a bird', 'dog'], 'top_n': 1}");
    assert_int_equal(json_array_size(all), 4);
    assert_true(json_real_value(json_at(all, "0/score")) > json_real_value(json_at(all, "3/score")));
    assert_int_equal(json_array_size(json_at(best, "results")), 1);
    assert_int_equal(integer_at(best, "results/0/index"), 3 - integer_at(all, "0/index"));
    assert_int_equal(web_send(&server, "/rerank", "{'query': 'cat', 'documents': [1]}", NULL).status, 400);
    web_stop(&server);
    assert_refused(RUN("llama-server", "--port", "0", "-m", model_of("bert"), "--reranking"), "no scoring head");
}

/* Differences of log-probabilities are differences of logits. */
static double logit_gap(const struct web_server *server, const char *more) {
    char members[128];
    snprintf(members, sizeof members, "'n_predict': 1, 'n_probs': 64, 'ignore_eos': true, %s", more);
    const json_t *reply = post_tokens(server, "/completion", "prompt", members), *rival;
    double gap = 0;
    size_t i;
    json_array_foreach(json_at(reply, "completion_probabilities/0/top_logprobs"), i, rival) {
        const json_int_t id = integer_at(rival, "id");
        gap += json_number_value(json_at(rival, "logprob")) * ((id == 10) - (id == 11));
    }
    return gap;
}

static double reference_gap(const char *name) {
    json_t *fixture = seeded_fixture(name);
    const double gap =
        json_number_value(json_at(fixture, "expected/10")) - json_number_value(json_at(fixture, "expected/11"));
    json_decref(fixture);
    return gap;
}

static void adapters_follow_the_request_and_the_defaults(void **state) {
    (void)state;
    json_t *fixture = seeded_fixture("lora-llama");
    struct web_server server = SERVE(seeded_gguf(fixture), "--lora", seeded_adapter(fixture),
                                     "--lora-init-without-apply", "-ctk", "f32", "-ctv", "f32");
    json_decref(fixture);
    const double plain = reference_gap("llama-wide-heads"), adapted = reference_gap("lora-llama");
    assert_true(fabs(plain - adapted) > 0.01);
    assert_float_equal(logit_gap(&server, ""), plain, 1e-3);
    assert_float_equal(logit_gap(&server, "'lora': [{'id': 0, 'scale': 1}],"), adapted, 1e-3);
    web_post(&server, "/lora-adapters", "[{'id': 0, 'scale': 1}]");
    assert_float_equal(json_number_value(json_at(web_post(&server, "/lora-adapters", NULL), "0/scale")), 1, 0);
    assert_float_equal(logit_gap(&server, "'lora': [],"), plain, 1e-3);
    assert_float_equal(logit_gap(&server, ""), adapted, 1e-3);
    assert_int_equal(web_send(&server, "/lora-adapters", "[{'id': 1, 'scale': 1}]", NULL).status, 400);
    web_stop(&server);
}

static void a_generative_model_embeds_too_if_asked(void **state) {
    (void)state;
    struct web_server server = SERVE(model_of("qwen2"), "--embeddings", "--pooling", "last");
    assert_int_equal(json_array_size(json_at(post_tokens(&server, "/v1/embeddings", "input", ""), "data/0/embedding")),
                     WIDTH);
    assert_float_equal(logit_gap(&server, ""), reference_gap("qwen2"), 1e-2);
    web_stop(&server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_pooling_each_token_has_its_vector),
        cmocka_unit_test(a_text_has_one_vector_alone_or_among_others),
        cmocka_unit_test(documents_come_back_best_first),
        cmocka_unit_test(adapters_follow_the_request_and_the_defaults),
        cmocka_unit_test(a_generative_model_embeds_too_if_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
