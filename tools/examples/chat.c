/* Answers each line of standard input. Only the part of the conversation that the context lacks is decoded. */
#include "llama.h"

#include <string.h>

enum { CONTEXT_SIZE = 4096, MAX_MESSAGES = 256, MAX_TEXT = 1 << 16 };

static struct llama_chat_message messages[MAX_MESSAGES];
static size_t n_messages;
static char texts[MAX_TEXT], *next_text = texts; /* the messages' contents, one after another */
static llama_token cached[CONTEXT_SIZE];
static int32_t n_cached;

static int32_t room(void) { return (int32_t)(texts + MAX_TEXT - next_text) - 1; }

static bool too_long(void) { return ggml_set_error(GGML_ERROR_LIMIT, "the conversation is too long"); }

static bool read_conversation(struct llama_context *ctx) {
    const struct llama_model *model = llama_get_model(ctx);
    static char prompt[2 * MAX_TEXT];
    static llama_token tokens[CONTEXT_SIZE];
    const char *format = llama_model_chat_template(model, NULL);
    const int32_t size = llama_chat_apply_template(format, messages, n_messages, true, prompt, sizeof prompt);
    if (size < 0) return false;
    if (size > (int32_t)sizeof prompt) return too_long();
    const int32_t n = llama_tokenize(llama_model_get_vocab(model), prompt, size, tokens, CONTEXT_SIZE, true, true);
    if (n < 0) return too_long();

    int32_t n_kept = 0;
    while (n_kept < n_cached && n_kept < n - 1 && cached[n_kept] == tokens[n_kept]) n_kept++;
    if (!llama_memory_seq_rm(llama_get_memory(ctx), 0, n_kept, -1)) {
        llama_memory_clear(llama_get_memory(ctx), false); /* a recurrent model cannot go back */
        n_kept = 0;
    }
    memcpy(cached, tokens, sizeof cached);
    n_cached = n;
    return llama_decode(ctx, llama_batch_get_one(cached + n_kept, n - n_kept)) == 0;
}

static bool answer(struct llama_context *ctx, struct llama_sampler *sampler) {
    const struct llama_vocab *vocab = llama_model_get_vocab(llama_get_model(ctx));
    messages[n_messages++] = (struct llama_chat_message){"assistant", next_text};
    for (llama_token token; !llama_vocab_is_eog(vocab, token = llama_sampler_sample(sampler, ctx, -1));) {
        const int32_t size = llama_token_to_piece(vocab, token, next_text, room(), 0, false);
        if (size < 0 || n_cached == CONTEXT_SIZE) return too_long();
        fwrite(next_text, 1, size, stdout);
        fflush(stdout);
        next_text += size;
        cached[n_cached++] = token;
        if (llama_decode(ctx, llama_batch_get_one(&token, 1)) != 0) return false;
    }
    *next_text++ = '\0';
    putchar('\n');
    return true;
}

static bool converse(struct llama_context *ctx, struct llama_sampler *sampler) {
    while (room() > 1 && n_messages < MAX_MESSAGES) {
        if (!fgets(next_text, room(), stdin)) return true;
        if (strncmp(next_text, "\xEF\xBB\xBF", 3) == 0) next_text += 3;
        next_text[strcspn(next_text, "\r\n")] = '\0';
        if (!*next_text) continue;
        messages[n_messages++] = (struct llama_chat_message){"user", next_text};
        next_text += strlen(next_text) + 1;
        if (!read_conversation(ctx) || !answer(ctx, sampler)) return false;
    }
    return too_long();
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s MODEL.gguf\n", argv[0]);
        return 2;
    }
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = params.n_batch = CONTEXT_SIZE;
    struct llama_context *ctx = model ? llama_init_from_model(model, params) : NULL;
    struct llama_sampler *sampler = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(sampler, llama_sampler_init_min_p(0.1F, 1));
    llama_sampler_chain_add(sampler, llama_sampler_init_temp(0.7F));
    llama_sampler_chain_add(sampler, llama_sampler_init_dist(LLAMA_DEFAULT_SEED));

    const bool ok = ctx && sampler && converse(ctx, sampler);
    if (!ok) fprintf(stderr, "error: %s\n", ggml_last_error()->message);
    llama_sampler_free(sampler);
    llama_free(ctx);
    llama_model_free(model);
    return !ok;
}
