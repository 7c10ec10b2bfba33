/* Evaluates token ids. The same source is linked against Cria and against llama.cpp.
 *
 *     evaluate MODEL OUT logits|tokens|pooled N_GREEDY [ADAPTER]
 *
 * Each input line is a sequence of ids. Its rows go to OUT as floats: every token's logits, every token's final hidden
 * state, or the pooled embedding. Then N_GREEDY further ids are printed on one line. For an
 * encoder-decoder the first line is the source. */
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From 32 tokens on, llama.cpp may hand quantized products to BLAS, which does not round the activations. */
enum { MAX_TOKENS = 512, BELOW_BLAS = 16 };

static void require(bool ok, const char *step) {
    if (ok) return;
    fprintf(stderr, "error: %s failed\n", step);
    exit(1);
}

static void read_ids(char *line, struct llama_batch *batch) {
    batch->n_tokens = 0;
    for (char *word = strtok(line, " \n"); word && batch->n_tokens < MAX_TOKENS; word = strtok(NULL, " \n")) {
        const int i = batch->n_tokens++;
        batch->token[i] = (llama_token)strtol(word, NULL, 10);
        batch->pos[i] = i;
        batch->n_seq_id[i] = 1;
        batch->logits[i] = 1;
        batch->seq_id[i][0] = 0;
    }
}

static void write_rows(struct llama_context *ctx, const char *kind, int n_tokens, FILE *out) {
    const struct llama_model *model = llama_get_model(ctx);
    if (strcmp(kind, "pooled") == 0) {
        const bool ranks = llama_pooling_type(ctx) == LLAMA_POOLING_TYPE_RANK;
        const size_t count = ranks ? llama_model_n_cls_out(model) : (size_t)llama_model_n_embd(model);
        const float *row = llama_get_embeddings_seq(ctx, 0);
        require(row && fwrite(row, sizeof *row, count, out) == count, "writing");
        return;
    }
    const bool logits = strcmp(kind, "logits") == 0;
    const size_t size = logits ? llama_vocab_n_tokens(llama_model_get_vocab(model)) : llama_model_n_embd(model);
    for (int i = 0; i < n_tokens; i++) {
        const float *row = logits ? llama_get_logits_ith(ctx, i) : llama_get_embeddings_ith(ctx, i);
        require(row && fwrite(row, sizeof *row, size, out) == size, "writing");
    }
}

static void continue_greedily(struct llama_context *ctx, long count) {
    struct llama_sampler *greedy = llama_sampler_init_greedy();
    for (long i = 0; i < count; i++) {
        llama_token token = llama_sampler_sample(greedy, ctx, -1);
        printf("%d ", token);
        require(llama_decode(ctx, llama_batch_get_one(&token, 1)) == 0, "generating");
    }
    printf("\n");
    llama_sampler_free(greedy);
}

static void log_errors(enum ggml_log_level level, const char *text, void *data) {
    (void)data;
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

int main(int argc, char **argv) {
    require(argc >= 5, "reading the arguments");
    llama_log_set(log_errors, NULL);
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    require(model, "loading");

    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = params.n_batch = params.n_ubatch = MAX_TOKENS;
    params.n_threads = params.n_threads_batch = 1;
    params.type_k = params.type_v = GGML_TYPE_F32;
    params.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
    params.embeddings = strcmp(argv[3], "logits") != 0;
    bool needs_source = llama_model_has_encoder(model) && llama_model_has_decoder(model);
    if (!params.embeddings && !needs_source) params.n_ubatch = BELOW_BLAS;
    if (strcmp(argv[3], "pooled") != 0) params.pooling_type = LLAMA_POOLING_TYPE_NONE;
    struct llama_context *ctx = llama_init_from_model(model, params);
    FILE *out = fopen(argv[2], "wb");
    require(ctx && out, "starting");
    struct llama_adapter_lora *adapter = argc > 5 ? llama_adapter_lora_init(model, argv[5]) : NULL;
    require(argc == 5 || (adapter && llama_set_adapters_lora(ctx, &adapter, 1, &(float){1}) == 0), "adapting");

    struct llama_batch batch = llama_batch_init(MAX_TOKENS, 0, 1);
    for (char line[16 * MAX_TOKENS]; fgets(line, sizeof line, stdin);) {
        read_ids(line, &batch);
        if (needs_source) {
            needs_source = false;
            require(llama_encode(ctx, batch) == 0, "encoding");
            continue;
        }
        llama_memory_clear(llama_get_memory(ctx), false);
        require(llama_decode(ctx, batch) == 0, "decoding");
        write_rows(ctx, argv[3], batch.n_tokens, out);
        continue_greedily(ctx, strtol(argv[4], NULL, 10));
    }
    llama_batch_free(batch);
    llama_free(ctx);
    llama_model_free(model);
    return fclose(out) != 0;
}
