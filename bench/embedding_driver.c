/* Times tokenizing and embedding lines of text. The same source is linked against Cria and against llama.cpp.
 *
 *     embedding_driver MODEL THREADS FLASH BATCH < TEXTS
 *
 * It prints the seconds, the number of tokens, and the first value of the last embedding. */
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_SEQUENCES = 64, MAX_LINE = 4096 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void log_errors(enum ggml_log_level level, const char *text, void *data) {
    (void)data;
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static int number(const char *text) { return (int)strtol(text, NULL, 10); }

static float embed(struct llama_context *context, struct llama_batch *batch, int *n_sequences) {
    const float *row = llama_encode(context, *batch) == 0 ? llama_get_embeddings_seq(context, *n_sequences - 1) : NULL;
    if (!row) {
        fprintf(stderr, "error: embedding failed\n");
        exit(1);
    }
    batch->n_tokens = *n_sequences = 0;
    return row[0];
}

static void add_text(struct llama_batch *batch, const llama_token *tokens, int count, int sequence) {
    for (int position = 0; position < count; position++) {
        const int i = batch->n_tokens++;
        batch->token[i] = tokens[position];
        batch->pos[i] = position;
        batch->n_seq_id[i] = 1;
        batch->logits[i] = 1;
        batch->seq_id[i][0] = sequence;
    }
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    llama_log_set(log_errors, NULL);
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    if (!model) return 1;
    const int capacity = number(argv[4]);
    struct llama_context_params params = llama_context_default_params();
    params.n_threads = params.n_threads_batch = number(argv[2]);
    params.flash_attn_type = number(argv[3]) ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    params.n_ctx = params.n_batch = params.n_ubatch = capacity;
    params.n_seq_max = MAX_SEQUENCES;
    params.embeddings = params.kv_unified = true;
    struct llama_context *context = llama_init_from_model(model, params);
    if (!context) return 1;

    struct llama_batch batch = llama_batch_init(capacity, 0, 1);
    const double start = now();
    int n_sequences = 0, total = 0;
    for (char line[MAX_LINE]; fgets(line, sizeof line, stdin);) {
        llama_token tokens[MAX_LINE];
        const int count =
            llama_tokenize(llama_model_get_vocab(model), line, (int)strcspn(line, "\n"), tokens, capacity, true, false);
        if (count < 1) return 1;
        if (batch.n_tokens + count > capacity || n_sequences == MAX_SEQUENCES) embed(context, &batch, &n_sequences);
        add_text(&batch, tokens, count, n_sequences++);
        total += count;
    }
    const float value = embed(context, &batch, &n_sequences);
    printf("%g %d %g\n", now() - start, total, value);
    llama_batch_free(batch);
    llama_free(context);
    llama_model_free(model);
    return 0;
}
