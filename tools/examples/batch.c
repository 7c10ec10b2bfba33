/* Continues several prompts at once. Each is a sequence, and each decode takes a token of every unfinished one. */
#include "llama.h"

#include <string.h>

enum { MAX_PROMPTS = 16, MAX_PROMPT_TOKENS = 96, N_NEW_TOKENS = 32 };

static struct sequence {
    llama_token tokens[MAX_PROMPT_TOKENS + N_NEW_TOKENS];
    int32_t n_prompt, n_tokens, n_decoded;
    int32_t output; /* the place of its last token in the batch, or -1 */
} sequences[MAX_PROMPTS];

static void add_new_tokens(struct llama_batch *batch, llama_seq_id id) {
    struct sequence *s = &sequences[id];
    for (s->output = -1; s->n_decoded < s->n_tokens; s->n_decoded++) {
        const int32_t i = s->output = batch->n_tokens++;
        batch->token[i] = s->tokens[s->n_decoded];
        batch->pos[i] = s->n_decoded;
        batch->n_seq_id[i] = 1;
        batch->seq_id[i][0] = id;
        batch->logits[i] = (int8_t)(s->n_decoded + 1 == s->n_tokens);
    }
}

static bool generate(struct llama_context *ctx, struct llama_sampler *sampler, struct llama_batch batch, char **prompts,
                     int n) {
    const struct llama_vocab *vocab = llama_model_get_vocab(llama_get_model(ctx));
    for (struct sequence *s = sequences; s < sequences + n; s++, prompts++) {
        s->n_prompt = s->n_tokens =
            llama_tokenize(vocab, *prompts, (int32_t)strlen(*prompts), s->tokens, MAX_PROMPT_TOKENS, true, true);
        if (s->n_tokens < 1)
            return ggml_set_error(GGML_ERROR_LIMIT, "a prompt must have 1 to %d tokens", MAX_PROMPT_TOKENS);
    }
    for (int step = 0; step < N_NEW_TOKENS; step++) {
        batch.n_tokens = 0;
        for (int id = 0; id < n; id++) add_new_tokens(&batch, id);
        if (batch.n_tokens == 0) break;
        if (llama_decode(ctx, batch) != 0) return false;
        for (struct sequence *s = sequences; s < sequences + n; s++) {
            if (s->output < 0) continue;
            const llama_token token = llama_sampler_sample(sampler, ctx, s->output);
            if (!llama_vocab_is_eog(vocab, token)) s->tokens[s->n_tokens++] = token;
        }
    }
    for (const struct sequence *s = sequences; s < sequences + n; s++) {
        for (int i = s->n_prompt; i < s->n_tokens; i++) {
            char piece[1024];
            const int32_t size = llama_token_to_piece(vocab, s->tokens[i], piece, sizeof piece, 0, false);
            if (size < 0) return false;
            fwrite(piece, 1, size, stdout);
        }
        putchar('\n');
    }
    return true;
}

int main(int argc, char **argv) {
    const int n = argc - 2;
    if (n < 1 || n > MAX_PROMPTS) {
        fprintf(stderr, "usage: %s MODEL.gguf PROMPT... (at most %d)\n", argv[0], MAX_PROMPTS);
        return 2;
    }
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    struct llama_context_params params = llama_context_default_params();
    params.n_seq_max = n;
    params.n_ctx = params.n_batch = n * (MAX_PROMPT_TOKENS + N_NEW_TOKENS);
    struct llama_context *ctx = model ? llama_init_from_model(model, params) : NULL;
    struct llama_sampler *sampler = llama_sampler_init_greedy();
    const struct llama_batch batch = llama_batch_init(n * MAX_PROMPT_TOKENS, 0, 1);

    const bool ok = ctx && sampler && batch.token && generate(ctx, sampler, batch, argv + 2, n);
    if (!ok) fprintf(stderr, "error: %s\n", ggml_last_error()->message);
    llama_batch_free(batch);
    llama_sampler_free(sampler);
    llama_free(ctx);
    llama_model_free(model);
    return !ok;
}
