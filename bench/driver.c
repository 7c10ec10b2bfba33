/* Times llama_decode. The same source is linked against Cria and against llama.cpp.
 *
 *     driver MODEL THREADS FLASH DEPTH SEQUENCES
 *
 * It prints a line once DEPTH tokens are cached. Each input line "TOKENS STEPS" then decodes STEPS batches, with TOKENS
 * for every sequence, and prints tokens a second and the peak resident MiB. */
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { MAX_BATCH = 512 };

struct run {
    struct llama_context *context;
    struct llama_batch batch;
    int n_vocab, n_sequences, depth;
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* A short batch stands for a draft, so all of its tokens want logits. */
static void decode(struct run *run, int position, int n_tokens) {
    static unsigned seed;
    struct llama_batch *batch = &run->batch;
    batch->n_tokens = n_tokens * run->n_sequences;
    for (int i = 0; i < batch->n_tokens; i++) {
        seed = seed * 1664525 + 1013904223;
        batch->token[i] = (int)(seed >> 8) % run->n_vocab;
        batch->pos[i] = position + i % n_tokens;
        batch->n_seq_id[i] = 1;
        batch->seq_id[i][0] = i / n_tokens;
        batch->logits[i] = (int8_t)(n_tokens <= 8 || i % n_tokens == n_tokens - 1);
    }
    if (llama_decode(run->context, *batch) != 0 || !llama_get_logits_ith(run->context, -1)) {
        fprintf(stderr, "error: decoding failed\n");
        exit(1);
    }
}

static void measure(struct run *run, int n_tokens, int n_steps) {
    const double start = now();
    for (int step = 0; step < n_steps; step++) decode(run, run->depth + step * n_tokens, n_tokens);
    const double seconds = now() - start;
    for (int i = 0; i < run->n_sequences; i++) llama_memory_seq_rm(llama_get_memory(run->context), i, run->depth, -1);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%g %ld\n", n_steps * n_tokens * run->n_sequences / seconds, usage.ru_maxrss / 1024);
}

static void log_errors(enum ggml_log_level level, const char *text, void *data) {
    (void)data;
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static int number(const char *text) { return (int)strtol(text, NULL, 10); }

int main(int argc, char **argv) {
    if (argc != 6) return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    llama_log_set(log_errors, NULL);
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    if (!model) return 1;

    struct run run = {.batch = llama_batch_init(MAX_BATCH, 0, 1),
                      .n_vocab = llama_vocab_n_tokens(llama_model_get_vocab(model)),
                      .depth = number(argv[4]),
                      .n_sequences = number(argv[5])};
    struct llama_context_params params = llama_context_default_params();
    params.n_threads = params.n_threads_batch = number(argv[2]);
    params.flash_attn_type = number(argv[3]) ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    params.n_ctx = (run.depth + MAX_BATCH) * run.n_sequences;
    params.n_batch = params.n_ubatch = MAX_BATCH;
    params.n_seq_max = run.n_sequences;
    run.context = llama_init_from_model(model, params);
    if (!run.context) return 1;

    for (int position = 0; position < run.depth; position += MAX_BATCH) decode(&run, position, MAX_BATCH);
    printf("%s\n", llama_print_system_info());
    for (char line[64], *rest; fgets(line, sizeof line, stdin);) {
        const int n_tokens = (int)strtol(line, &rest, 10);
        measure(&run, n_tokens, number(rest));
    }
    llama_batch_free(run.batch);
    llama_free(run.context);
    llama_model_free(model);
    return 0;
}
