/* Continues a prompt with the likeliest tokens. */
#include "llama.h"

#include <string.h>

enum { CONTEXT_SIZE = 1024, N_NEW_TOKENS = 32 };

static bool generate(struct llama_context *ctx, struct llama_sampler *sampler, const char *prompt) {
    const struct llama_vocab *vocab = llama_model_get_vocab(llama_get_model(ctx));
    llama_token tokens[CONTEXT_SIZE - N_NEW_TOKENS];
    int32_t n_tokens = llama_tokenize(vocab, prompt, (int32_t)strlen(prompt), tokens, GGML_COUNTOF(tokens), true, true);
    if (n_tokens < 0) return ggml_set_error(GGML_ERROR_LIMIT, "the prompt is too long");

    for (int i = 0; i < N_NEW_TOKENS; i++, n_tokens = 1) {
        if (llama_decode(ctx, llama_batch_get_one(tokens, n_tokens)) != 0) return false;
        tokens[0] = llama_sampler_sample(sampler, ctx, -1);
        if (llama_vocab_is_eog(vocab, tokens[0])) break;
        char piece[1024];
        const int32_t size = llama_token_to_piece(vocab, tokens[0], piece, sizeof piece, 0, false);
        if (size < 0) return false;
        fwrite(piece, 1, size, stdout);
        fflush(stdout);
    }
    putchar('\n');
    return true;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s MODEL.gguf PROMPT\n", argv[0]);
        return 2;
    }
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = CONTEXT_SIZE;
    struct llama_context *ctx = model ? llama_init_from_model(model, params) : NULL;
    struct llama_sampler *sampler = llama_sampler_init_greedy();

    const bool ok = ctx && sampler && generate(ctx, sampler, argv[2]);
    if (!ok) fprintf(stderr, "error: %s\n", ggml_last_error()->message);
    llama_sampler_free(sampler);
    llama_free(ctx);
    llama_model_free(model);
    return !ok;
}
