/* llama-perplexity: how well a model predicts a text, and how far its predictions are from another model's. */
#include <math.h>
#include <stdlib.h>

#include "base_file.h"
#include "comparison.h"
#include "flags/tool.h"
#include "util/interrupt.h"

struct options {
    struct model_options model;
    const char *text, *base;
    int32_t n_chunks;
    bool compare;
};

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {"-f --file", "FILE", "the text to score", FIELD(text)},
    {"--chunks", "N", "most chunks to score (default: all)", FIELD(n_chunks), FLAG_AT_LEAST(-1)},
    {"--kl-divergence-base --save-all-logits", "FILE", "save the predictions here, or with --kl-divergence, read them",
     FIELD(base)},
    {"--kl-divergence", NULL, "compare with the saved predictions, on their text and chunks", FIELD(compare)},
};

struct run {
    struct corpus corpus;
    const llama_token *chunk;
    int32_t n_vocab;
    struct average surprise;
    struct base_file file;
    float *base; /* log-probabilities, when comparing */
    struct comparison comparison;
};

static bool score(void *user_data, int32_t position, const float *logits) {
    struct run *run = user_data;
    const llama_token next = run->chunk[position + 1];
    double normalizer;
    if (!log_normalizer(logits, run->n_vocab, &normalizer)) return false;
    average_add(&run->surprise, normalizer - logits[next]);
    if (!run->base) return !run->file.path || base_file_append(&run->file, logits, normalizer);
    return base_file_next(&run->file, run->base) &&
           comparison_add(&run->comparison, run->base, logits, normalizer, run->n_vocab, next);
}

static bool prepare(struct run *run, const struct options *options, const struct llama_vocab *vocab) {
    run->n_vocab = llama_vocab_n_tokens(vocab);
    if (options->compare) {
        run->base = ggml_heap_alloc(run->n_vocab, sizeof(float));
        if (!run->base || !base_file_open(&run->file, options->base, &run->corpus, run->n_vocab)) return false;
        if (options->n_chunks > 0) run->corpus.n_chunks = GGML_MIN(run->corpus.n_chunks, options->n_chunks);
        return true;
    }
    return corpus_read(&run->corpus, vocab, options->text, (int32_t)options->model.context.n_ctx, options->n_chunks,
                       false) &&
           (!options->base || base_file_create(&run->file, options->base, &run->corpus, run->n_vocab));
}

static bool score_chunks(struct run *run, struct llama_context *context) {
    const int32_t size = run->corpus.chunk_size;
    for (int32_t chunk = 0; chunk < run->corpus.n_chunks; chunk++) {
        run->chunk = corpus_chunk(&run->corpus, chunk);
        if (!corpus_decode(context, run->chunk, size - 1, first_scored(size), score, run)) return false;
        tool_note("[%d/%d] %.4f", chunk + 1, run->corpus.n_chunks, exp(run->surprise.mean));
    }
    return true;
}

static bool evaluate(const struct options *options, struct llama_model *model) {
    struct run run = {0};
    struct llama_context *context = NULL;
    interrupt_catch_with_termination();
    if (prepare(&run, options, llama_model_get_vocab(model))) {
        context = corpus_create_context(&options->model, model, run.corpus.chunk_size);
    }
    const bool ok = base_file_close(&run.file, context && score_chunks(&run, context));
    const double perplexity = exp(run.surprise.mean);
    if (ok && options->compare) comparison_print(&run.comparison);
    if (ok && !options->compare) {
        printf("Final estimate: PPL = %.4f +/- %.5f\n", perplexity, perplexity * average_error(&run.surprise));
    }
    if (ok) machine_print_profile(&options->model.machine);
    comparison_free(&run.comparison);
    free(run.base);
    tokens_free(&run.corpus.tokens);
    llama_free(context);
    return ok;
}

int main(int argc, char **argv) {
    struct options options = {.model = model_options_default(), .n_chunks = -1};
    const struct flag_group groups[] = {FLAG_GROUP("Scoring", flags, &options), MODEL_FLAG_GROUPS(&options.model)};
    const struct command command = {"llama-perplexity", "-m MODEL -f TEXT [options]",
                                    "Scores the second half of each chunk of a text. A chunk has 512 or -c tokens.",
                                    groups, GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);
    if (!machine_start(&options.model.machine)) return tool_finish(false);
    if (!options.model.context.n_ctx) options.model.context.n_ctx = CORPUS_DEFAULT_CHUNK;
    if (options.model.context.n_ctx < MIN_CHUNK_SIZE) return tool_refuse("a chunk needs at least 4 tokens");
    if (options.compare && !options.base) return tool_refuse("--kl-divergence needs --kl-divergence-base");
    if (!options.compare && !options.text) return tool_refuse("name a text with -f");
    struct llama_model *model = model_options_load(&options.model);
    const bool ok = model && evaluate(&options, model);
    llama_model_free(model);
    return tool_finish(ok);
}
