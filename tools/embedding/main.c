/* llama-embedding: embeds texts, or scores pairs of them. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "console/input.h"
#include "embedding/flags.h"
#include "embedding/inputs.h"
#include "flags/tool.h"
#include "output.h"

enum { SEQUENCES_PER_BATCH = 64 };

struct options {
    struct model_options model;
    struct text_source prompt;
    const char *separator, *pair_separator;
    int32_t norm_order, format;
    bool escape;
};

static const struct flag_choice formats[] = {
    {"text", FORMAT_TEXT}, {"array", FORMAT_ARRAY},
    {"json", FORMAT_JSON}, {"json+", FORMAT_JSON_WITH_SIMILARITY},
    {"raw", FORMAT_RAW},   {0},
};

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {"-p --prompt", "TEXT", "the texts, one a line", FIELD(prompt.text)},
    {"-f --file", "FILE", "the same, from a file", FIELD(prompt.file)},
    {"-e --escape", NULL, "read \\n, \\t and their like in text on the command line", FIELD(escape),
     .negations = "--no-escape"},
    {"--embd-separator", "TEXT", "what separates the texts (default: a newline)", FIELD(separator)},
    {"--cls-separator", "TEXT", "what separates a query from its document in ranking (default: a tab)",
     FIELD(pair_separator)},
    {"--embd-normalize", "N", "divide by this norm; 0 scales to 16-bit integers, and -1 does nothing",
     FIELD(norm_order), FLAG_AT_LEAST(-1)},
    {"--embd-output-format", "FORMAT", "json+ adds the cosine similarities", FIELD(format), .choices = formats},
    {"--embedding --embeddings", NULL, "no effect", FLAG_IGNORED},
};

struct job {
    struct text text, separator, pair_separator;
    struct llama_model *model;
    struct llama_context *ctx;
    struct tokens *inputs;
    size_t n_inputs, capacity;
    struct embeddings embeddings;
};

static bool read_texts(const struct options *options, struct job *job) {
    if (!input_read((struct text_source){.text = options->separator}, options->escape, &job->separator) ||
        !input_read((struct text_source){.text = options->pair_separator}, options->escape, &job->pair_separator)) {
        return false;
    }
    if (!job->separator.size || !job->pair_separator.size)
        return ggml_set_error(GGML_ERROR_INVALID, "a separator is empty");
    if (input_is_given(options->prompt)) return input_read(options->prompt, options->escape, &job->text);
    if (!isatty(STDIN_FILENO)) return input_read_file(NULL, &job->text);
    return ggml_set_error(GGML_ERROR_INVALID, "give the texts with -p or -f, or on standard input");
}

/* Returns what precedes the first separator, or all of `rest`, and leaves what follows there. */
static struct text_view take_until(struct text_view *rest, const struct text *separator) {
    const char *found = memmem(rest->data, rest->size, separator->data, separator->size);
    const struct text_view taken = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    const size_t used = taken.size + (found ? separator->size : 0);
    *rest = (struct text_view){rest->data + used, rest->size - used};
    return taken;
}

static bool tokenize(struct job *job) {
    const bool ranks = llama_pooling_type(job->ctx) == LLAMA_POOLING_TYPE_RANK;
    for (struct text_view rest = {job->text.data, job->text.size}; rest.size > 0;) {
        struct text_view document = take_until(&rest, &job->separator);
        const struct text_view whole = document;
        if (whole.size == 0) continue;
        if (!GGML_RESERVE(job->inputs, job->capacity, job->n_inputs + 1)) return false;
        struct tokens *input = &job->inputs[job->n_inputs++];
        *input = (struct tokens){0};
        const struct text_view query = ranks ? take_until(&document, &job->pair_separator) : whole;
        const bool is_pair = query.size < whole.size;
        if (!(is_pair ? embedding_pair_tokens(job->model, query, document, input)
                      : embedding_text_tokens(job->model, whole, input)))
            return false;
    }
    return job->n_inputs > 0 || ggml_set_error(GGML_ERROR_INVALID, "there is no text to embed");
}

static bool run(struct options *options, struct job *job) {
    if (!machine_start(&options->model.machine) || !read_texts(options, job)) return false;
    job->model = model_options_load(&options->model);
    if (!job->model) return false;

    /* An input is one batch, so a batch may be as long as the context. */
    struct llama_context_params *params = &options->model.context;
    params->embeddings = true;
    params->n_seq_max = SEQUENCES_PER_BATCH;
    params->n_batch = UINT32_MAX;
    job->ctx = model_options_create_context(&options->model, job->model);
    if (!job->ctx || !tokenize(job) || !embed_all(job->ctx, job->inputs, job->n_inputs, &job->embeddings)) return false;

    const struct embeddings *embeddings = &job->embeddings;
    for (size_t row = 0; llama_pooling_type(job->ctx) != LLAMA_POOLING_TYPE_RANK && row < embeddings->n_rows; row++) {
        embedding_normalise(embeddings->values + row * embeddings->width, embeddings->width, options->norm_order);
    }
    print_embeddings(job->ctx, embeddings, options->format);
    machine_print_profile(&options->model.machine);
    return true;
}

static void release(struct job *job) {
    free(job->embeddings.values);
    for (size_t i = 0; i < job->n_inputs; i++) tokens_free(&job->inputs[i]);
    free(job->inputs);
    llama_free(job->ctx);
    llama_model_free(job->model);
    text_free(&job->text);
    text_free(&job->separator);
    text_free(&job->pair_separator);
}

int main(int argc, char **argv) {
    static struct options options;
    options = (struct options){model_options_default(), .separator = "\n", .pair_separator = "\t", .norm_order = 2,
                               .escape = true};
    const struct flag_group groups[] = {FLAG_GROUP("Embedding", flags, &options),
                                        embedding_flags(&options.model.context), MODEL_FLAG_GROUPS(&options.model)};
    const struct command command = {"llama-embedding", "-m MODEL [-p TEXT] [options]",
                                    "Embeds each line of -p, -f or standard input, or scores it with a ranking model.",
                                    groups, GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);
    struct job job = {0};
    const bool ok = run(&options, &job);
    release(&job);
    return tool_finish(ok);
}
