/* T5 through the programs that generate. Each must give the text of llama_encode and a greedy loop. */
#include <string.h>

#include "support/seeded_model.h"
#include "support/web.h"

enum { N_REPLY = 8, MAX_PROMPT = 32 };

#define PROMPT "a big cat"
#define GREEDY "--temp", "0", "-n", "8", "--ignore-eos", "--override-kv", "tokenizer.ggml.add_eos_token=bool:true"

static const char *path;
static char want[256];

static llama_token likeliest(const struct llama_vocab *vocab, const float *logits) {
    llama_token best = -1;
    for (llama_token token = 0; token < SEEDED_N_VOCAB; token++) {
        if (!llama_vocab_is_eog(vocab, token) && (best < 0 || logits[token] > logits[best])) best = token;
    }
    return best;
}

static int generate_by_hand(void **state) {
    (void)state;
    json_t *fixture = seeded_fixture("t5-gated");
    path = seeded_gguf(fixture);
    struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
    struct llama_context *ctx = llama_init_from_model(model, tiny_context_params());
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    llama_token prompt[MAX_PROMPT], reply[N_REPLY + 1] = {llama_model_decoder_start_token(model)};
    int32_t count = llama_tokenize(vocab, PROMPT, strlen(PROMPT), prompt, MAX_PROMPT, true, false);
    prompt[count++] = llama_vocab_eos(vocab);
    assert_ok(llama_encode(ctx, llama_batch_get_one(prompt, count)) == 0);
    for (int i = 0; i < N_REPLY; i++) {
        assert_ok(llama_decode(ctx, llama_batch_get_one(reply + i, 1)) == 0);
        reply[i + 1] = likeliest(vocab, llama_get_logits(ctx));
    }
    assert_true(llama_detokenize(vocab, reply + 1, N_REPLY, want, sizeof want - 1, false, false) >= N_REPLY);
    llama_free(ctx);
    llama_model_free(model);
    json_decref(fixture);
    return 0;
}

static void in_a_terminal(void **state) {
    (void)state;
    assert_string_equal(output_of(RUN("llama-completion", "-m", path, "-p", PROMPT, "--no-display-prompt", GREEDY)),
                        want);
    assert_contains(output_of(RUN_WITH_INPUT(PROMPT "\n", "llama-cli", "-m", path, GREEDY)), want);
}

static void on_a_server(void **state) {
    (void)state;
    struct web_server server = SERVE(path, GREEDY);
    assert_string_equal(string_at(web_post(&server, "/completion", "{'prompt': '" PROMPT "'}"), "content"), want);
    const json_t *chat =
        web_post(&server, "/v1/chat/completions", "{'messages': [{'role': 'user', 'content': '" PROMPT "'}]}");
    assert_string_equal(string_at(chat, "choices/0/message/content"), want);
    web_stop(&server);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(in_a_terminal), cmocka_unit_test(on_a_server)};
    return cmocka_run_group_tests(tests, generate_by_hand, NULL);
}
