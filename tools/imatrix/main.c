/* llama-imatrix: measures the inputs of a model's matrices, for the quantizer. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "calibration/collector.h"
#include "calibration/corpus.h"
#include "calibration/scores.h"
#include "flags/tool.h"
#include "util/interrupt.h"
#include "util/progress.h"
#include "util/staged_file.h"

enum format { FORMAT_GGUF, FORMAT_LEGACY };

struct options {
    struct model_options model;
    const char *text, *output;
    struct flag_strings inputs;
    int32_t format, n_chunks, first_chunk, output_frequency, save_frequency;
    bool with_output, with_perplexity, parse_special, show_statistics;
};

static const struct flag_choice formats[] = {{"gguf", FORMAT_GGUF}, {"dat", FORMAT_LEGACY}, {0}};

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {"-f --file", "FILE", "the text to read", FIELD(text)},
    {"-o --output --output-file", "FILE", "where to write", FIELD(output)},
    {"--output-format", "FORMAT", "the file's format", FIELD(format), .choices = formats},
    {"--in-file", "FILE,...", "importance matrices to start from, or without -f, to merge", FIELD(inputs)},
    {"--chunks", "N", "most chunks to read (default: all)", FIELD(n_chunks), FLAG_AT_LEAST(-1)},
    {"--chunk --from-chunk", "N", "chunks to skip", FIELD(first_chunk), FLAG_AT_LEAST(0)},
    {"--process-output", NULL, "also measure the matrix that gives the logits", FIELD(with_output)},
    {"--parse-special", NULL, "read special tokens in the text as such", FIELD(parse_special)},
    {"--ppl", NULL, "print the perplexity too", FIELD(with_perplexity), .negations = "--no-ppl"},
    {"-ofreq --output-frequency", "N", "write the file after every N chunks; 0: only at the end",
     FIELD(output_frequency), FLAG_AT_LEAST(0)},
    {"--save-frequency", "N", "keep a copy, FILE.at_CHUNKS, after every N chunks", FIELD(save_frequency),
     FLAG_AT_LEAST(0)},
    {"--show-statistics", NULL, "describe the matrices of --in-file, and write nothing", FIELD(show_statistics)},
};

static bool read_inputs(const struct flag_strings *lists, struct imatrix *imatrix) {
    bool ok = true;
    for (size_t i = 0; ok && i < lists->count; i++) {
        char *list = ggml_heap_strdup(lists->values[i]), *rest = list;
        for (ok = list != NULL; ok && rest;) ok = imatrix_read(imatrix, strsep(&rest, ","));
        free(list);
    }
    return ok;
}

static bool save(const struct options *options, const struct imatrix *imatrix, const char *path) {
    return (options->format == FORMAT_LEGACY ? imatrix_write_legacy : imatrix_write_gguf)(imatrix, path);
}

static bool save_on_the_way(const struct options *options, const struct imatrix *imatrix) {
    const bool is_due = options->output_frequency && imatrix->n_chunks % options->output_frequency == 0;
    if (is_due && !save(options, imatrix, options->output)) return false;
    if (!options->save_frequency || imatrix->n_chunks % options->save_frequency != 0) return true;
    char *path = ggml_heap_printf("%s.at_%u", options->output, imatrix->n_chunks);
    const bool ok = path && save(options, imatrix, path);
    free(path);
    return ok;
}

struct scorer {
    const llama_token *tokens;
    int32_t size, n_vocab;
    struct average surprise;
};

static bool score(void *user_data, int32_t position, const float *logits) {
    struct scorer *scorer = user_data;
    double normalizer;
    if (position < scorer->size / 2 || position + 1 == scorer->size) return true;
    if (!log_normalizer(logits, scorer->n_vocab, &normalizer)) return false;
    average_add(&scorer->surprise, normalizer - logits[scorer->tokens[position + 1]]);
    return true;
}

static bool read_chunks(const struct options *options, struct llama_model *model, const struct corpus *corpus,
                        struct imatrix *imatrix) {
    struct collector collector = {.imatrix = imatrix, .with_output = options->with_output};
    struct model_options observed = options->model;
    observed.context.cb_eval = collector_observe;
    observed.context.cb_eval_user_data = &collector;
    struct llama_context *context = corpus_create_context(&observed, model, corpus->chunk_size);
    struct scorer scorer = {.size = corpus->chunk_size, .n_vocab = llama_vocab_n_tokens(llama_model_get_vocab(model))};
    struct progress progress = {.label = "Measuring", .unit = "chunks"};
    bool ok = context != NULL;
    for (int32_t chunk = options->first_chunk; ok && chunk < corpus->n_chunks; chunk++) {
        progress_update(&progress, chunk, corpus->n_chunks);
        scorer.tokens = corpus_chunk(corpus, chunk);
        ok = corpus_decode(context, scorer.tokens, scorer.size, 0, options->with_perplexity ? score : NULL, &scorer) ||
             collector_explain(&collector);
        imatrix->n_chunks++;
        ok = ok && save_on_the_way(options, imatrix);
    }
    progress_end(&progress);
    const double perplexity = exp(scorer.surprise.mean);
    if (ok && scorer.surprise.count > 0) {
        printf("Final estimate: PPL = %.4f +/- %.5f\n", perplexity, perplexity * average_error(&scorer.surprise));
    }
    llama_free(context);
    collector_free(&collector);
    return ok;
}

static bool measure(const struct options *options, struct imatrix *imatrix) {
    struct model_options sized = options->model;
    if (!sized.context.n_ctx) sized.context.n_ctx = CORPUS_DEFAULT_CHUNK;
    struct llama_model *model = machine_start(&sized.machine) ? model_options_load(&sized) : NULL;
    const int32_t size = (int32_t)sized.context.n_ctx;
    const int64_t end = options->n_chunks > 0 ? (int64_t)options->first_chunk + options->n_chunks : 0;
    struct corpus corpus = {0};
    bool ok = model && corpus_read(&corpus, llama_model_get_vocab(model), options->text, size,
                                   (int32_t)GGML_MIN(end, INT32_MAX), options->parse_special);
    if (ok && options->first_chunk >= corpus.n_chunks) {
        ok = ggml_set_error(GGML_ERROR_INVALID, "%s has only %d chunks", options->text, corpus.n_chunks);
    }
    imatrix->chunk_size = size;
    interrupt_catch_with_termination();
    ok = ok && imatrix_add_dataset(imatrix, options->text) && read_chunks(options, model, &corpus, imatrix);
    tokens_free(&corpus.tokens);
    llama_model_free(model);
    return ok;
}

static int64_t unused_experts(const struct imatrix_entry *entry) {
    int64_t count = 0;
    for (int64_t i = 0; i < entry->n_experts; i++) count += entry->counts[i] == 0;
    return count;
}

static void print_statistics(const struct imatrix *imatrix) {
    printf("%-36s %8s %8s %7s %12s %12s %12s\n", "matrix", "columns", "experts", "unused", "least", "mean", "most");
    for (const struct imatrix_entry *entry = imatrix->entries; entry < imatrix->entries + imatrix->n_entries; entry++) {
        struct average average = {0};
        double least = INFINITY, most = 0;
        for (int64_t i = 0; i < entry->n_columns * entry->n_experts; i++) {
            average_add(&average, imatrix_mean(entry, i));
            least = fmin(least, imatrix_mean(entry, i));
            most = fmax(most, imatrix_mean(entry, i));
        }
        printf("%-36s %8" PRId64 " %8" PRId64 " %7" PRId64 " %12.5g %12.5g %12.5g\n", entry->name, entry->n_columns,
               entry->n_experts, unused_experts(entry), least, average.mean, most);
    }
}

static bool make(const struct options *options, struct imatrix *imatrix) {
    if (!staged_file_check(options->output) || (options->text && !measure(options, imatrix)) ||
        !save(options, imatrix, options->output)) {
        return false;
    }
    size_t n_incomplete = 0;
    for (size_t i = 0; i < imatrix->n_entries; i++) n_incomplete += unused_experts(&imatrix->entries[i]) > 0;
    if (n_incomplete)
        tool_note("warning: %zu matrices have experts that saw no token; more text would help", n_incomplete);
    tool_note("Wrote %s: %zu matrices, over %u chunks", options->output, imatrix->n_entries, imatrix->n_chunks);
    return true;
}

int main(int argc, char **argv) {
    struct options options = {.model = model_options_default(),
                              .output = "imatrix.gguf",
                              .n_chunks = -1,
                              .output_frequency = 10,
                              .with_perplexity = true};
    options.model.source.convert_type = GGML_TYPE_F16;
    const struct flag_group groups[] = {FLAG_GROUP("Measuring", flags, &options), MODEL_FLAG_GROUPS(&options.model)};
    const struct command command = {"llama-imatrix", "-m MODEL -f TEXT [options]",
                                    "Makes an importance matrix for llama-quantize, from chunks of 512 or -c tokens.",
                                    groups, GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);
    if (!options.inputs.count && (!options.text || options.show_statistics)) {
        return tool_refuse(options.show_statistics ? "--show-statistics needs --in-file" : "name a text with -f");
    }
    struct imatrix imatrix = {0};
    const bool ok = read_inputs(&options.inputs, &imatrix) && (options.show_statistics || make(&options, &imatrix));
    if (ok && options.show_statistics) print_statistics(&imatrix);
    imatrix_free(&imatrix);
    return tool_finish(ok);
}
