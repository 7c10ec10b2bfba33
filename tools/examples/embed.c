/* Prints how near each text is to the first: the cosine between the means of their tokens' embeddings. */
#include "llama.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CONTEXT_SIZE = 512 };

/* The result lasts until the next decode. */
static const float *embed(struct llama_context *ctx, const char *text) {
    const struct llama_vocab *vocab = llama_model_get_vocab(llama_get_model(ctx));
    llama_token tokens[CONTEXT_SIZE];
    const int32_t n = llama_tokenize(vocab, text, (int32_t)strlen(text), tokens, CONTEXT_SIZE, true, false);
    if (n < 0) ggml_set_error(GGML_ERROR_LIMIT, "a text has more than %d tokens", CONTEXT_SIZE);
    llama_memory_clear(llama_get_memory(ctx), false);
    return n >= 0 && llama_decode(ctx, llama_batch_get_one(tokens, n)) == 0 ? llama_get_embeddings_seq(ctx, 0) : NULL;
}

static double dot(const float *a, const float *b, int32_t n) {
    double sum = 0;
    for (int32_t i = 0; i < n; i++) sum += (double)a[i] * b[i];
    return sum;
}

static bool compare(struct llama_context *ctx, char **texts, int n_texts) {
    const int32_t width = llama_model_n_embd_out(llama_get_model(ctx));
    const float *vector = embed(ctx, texts[0]);
    float *first = vector ? ggml_heap_copy(vector, width * sizeof *vector) : NULL;
    int i = 1;
    for (; first && i < n_texts && (vector = embed(ctx, texts[i])); i++) {
        const double lengths = sqrt(dot(first, first, width) * dot(vector, vector, width));
        printf("%.4f %s\n", dot(first, vector, width) / lengths, texts[i]);
    }
    free(first);
    return i == n_texts;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fprintf(stderr, "usage: %s MODEL.gguf TEXT TEXT...\n", argv[0]);
        return 2;
    }
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = params.n_batch = params.n_ubatch = CONTEXT_SIZE;
    params.embeddings = true;
    params.pooling_type = LLAMA_POOLING_TYPE_MEAN;
    struct llama_context *ctx = model ? llama_init_from_model(model, params) : NULL;

    const bool ok = ctx && compare(ctx, argv + 2, argc - 2);
    if (!ok) fprintf(stderr, "error: %s\n", ggml_last_error()->message);
    llama_free(ctx);
    llama_model_free(model);
    return !ok;
}
