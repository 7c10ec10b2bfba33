#include "options.h"

#include <stdlib.h>
#include <string.h>

#include "flags/size.h"
#include "flags/tool.h"
#include "util/file.h"
#include "util/folder.h"

enum { MAX_PATTERN_FILE = 1 << 24, DEFAULT_CHUNKS = 64 };

static bool parse_type(const char *name, enum ggml_type *type) {
    *type = ggml_type_from_name(name);
    return *type != GGML_TYPE_COUNT;
}

static bool set_output_type(void *options, const char *name) {
    return parse_type(name, &((struct options *)options)->params.output_tensor_type);
}

static bool set_embedding_type(void *options, const char *name) {
    return parse_type(name, &((struct options *)options)->params.token_embedding_type);
}

static bool add_pattern(void *user_options, const char *text) {
    struct options *options = user_options;
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text) return ggml_set_error(GGML_ERROR_INVALID, "expected PATTERN=TYPE, found '%s'", text);
    if (!GGML_RESERVE(options->patterns, options->patterns_capacity, options->n_patterns + 2)) return false;
    struct llama_model_tensor_override *added = &options->patterns[options->n_patterns++];
    added[1].pattern = NULL;
    added->pattern = ggml_heap_copy(text, equals - text);
    return added->pattern && parse_type(equals + 1, &added->type);
}

static bool add_pattern_file(void *options, const char *path) {
    struct text text = {0};
    bool ok = file_read_text(path, MAX_PATTERN_FILE, &text);
    for (char *rest = text.data; ok && rest;) {
        const char *word = strsep(&rest, " \t\n");
        ok = !*word || add_pattern(options, word);
    }
    text_free(&text);
    return ok;
}

static bool leave_output(void *options, const char *unused) {
    (void)unused;
    ((struct options *)options)->params.quantize_output_tensor = false;
    return true;
}

static bool set_target_size(void *options, const char *text) {
    return size_parse(text, &((struct options *)options)->target_size);
}

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {NULL, "IN [OUT] TYPE [THREADS]", "a GGUF file or a checkpoint folder, where to write, and a type from above",
     FIELD(arguments)},
    {"-t --threads", "N", "threads (default: the physical cores)", FIELD(params.nthread),
     FLAG_RANGE(-1, GGML_MAX_N_THREADS)},
    {"--dry-run", NULL, "print each tensor's type and the size, and write nothing", FIELD(params.dry_run)},
    {"--allow-requantize", NULL, "accept weights that are quantized already", FIELD(params.allow_requantize)},
    {"--keep-split", NULL, "write as many parts as the input has", FIELD(params.keep_split)},
    {"--override-kv", "KEY=TYPE:VALUE,...", "replace metadata; TYPE is int, float, bool or str", FIELD(metadata)},
};

static const struct flag type_flags[] = {
    {"--pure", NULL, "give every matrix the base type of the mix", FIELD(params.pure)},
    {"--output-tensor-type", "TYPE", "for the matrix that gives the logits", .apply = set_output_type},
    {"--token-embedding-type", "TYPE", "for the token embedding", .apply = set_embedding_type},
    {"--leave-output-tensor", NULL, "keep output.weight as it is", .apply = leave_output},
    {"--tensor-type", "PATTERN=TYPE", "for the matrices that a regular expression matches", .apply = add_pattern},
    {"--tensor-type-file", "FILE", "such patterns, separated by spaces or lines", .apply = add_pattern_file},
};

static const struct flag quality_flags[] = {
    {"--imatrix", "FILE", "an importance matrix from llama-imatrix", FIELD(imatrix)},
    {"--include-weights", "NAME", "use it only for tensors whose names contain this", FIELD(included)},
    {"--exclude-weights", "NAME", "use it for all but those", FIELD(excluded)},
    {"--calibrate", "TEXT", "run the model on this file, and make up for each rounding error", FIELD(calibration)},
    {"--chunks", "N", "most chunks of it to read, or -1 for all", FIELD(n_chunks), FLAG_AT_LEAST(-1)},
    {"-c --ctx-size", "N", "tokens in a chunk", FIELD(chunk_size), FLAG_AT_LEAST(2)},
    {"--target-size", "SIZE", "with --calibrate, choose the types that fit best in a size such as 4.2G",
     .apply = set_target_size},
};

static bool read_type(const char *name, struct llama_model_quantize_params *params) {
    params->only_copy = strcasecmp(name, "COPY") == 0;
    return params->only_copy || llama_ftype_from_name(name, &params->ftype);
}

static bool read_thread_count(const char *text, int32_t *count) {
    char *end;
    const long number = strtol(text, &end, 10);
    *count = (int32_t)number;
    return (!*end && number >= 0 && number <= GGML_MAX_N_THREADS) ||
           ggml_set_error(GGML_ERROR_INVALID, "expected a number of threads, found '%s'", text);
}

static char *name_output(const struct options *options, const char *given) {
    const char *type = options->params.only_copy ? "COPY" : llama_ftype_name(options->params.ftype);
    const int folder_size = (int)(path_base_name(options->input) - options->input);
    char *path =
        given ? ggml_heap_strdup(given) : ggml_heap_printf("%.*sggml-model-%s.gguf", folder_size, options->input, type);
    char *extension = path ? strrchr(path, '.') : NULL;
    if (options->params.keep_split && extension && strcmp(extension, ".gguf") == 0) *extension = '\0';
    return path;
}

static bool read_arguments(struct options *options) {
    const char *const *words = options->arguments.values;
    const size_t count = options->arguments.count;
    const size_t type_at = count == 2 || (count > 2 && read_type(words[1], &options->params)) ? 1 : 2;
    if (count <= type_at || count > type_at + 2) {
        return ggml_set_error(GGML_ERROR_INVALID, "expected IN [OUT] TYPE [THREADS]; see --help");
    }
    if (!read_type(words[type_at], &options->params)) return false;
    if (count > type_at + 1 && !read_thread_count(words[type_at + 1], &options->params.nthread)) return false;
    options->input = words[0];
    options->output = name_output(options, type_at == 2 ? words[1] : NULL);
    return options->output != NULL;
}

static const char *conflict_in(const struct options *options) {
    if (options->included.count && options->excluded.count)
        return "give --include-weights or --exclude-weights, not both";
    if (options->imatrix && options->calibration)
        return "--calibrate measures its own importances; leave out --imatrix";
    if (options->target_size && !options->calibration)
        return "--target-size needs --calibrate, for a text to measure on";
    return NULL;
}

static bool summarize(struct text *summary) {
    bool ok = text_append_string(summary, "Quantizes a model. TYPE is one of:\n  COPY");
    for (int ftype = 0, count = 1; ok && ftype < LLAMA_FTYPE_GUESSED; ftype++) {
        const char *name = llama_ftype_name(ftype);
        if (name) ok = text_printf(summary, "%s%s", count++ % 12 ? " " : "\n  ", name);
    }
    return ok;
}

void options_parse(struct options *options, int argc, char **argv) {
    *options = (struct options){
        .params = llama_model_quantize_default_params(), .n_chunks = DEFAULT_CHUNKS, .chunk_size = 512};
    const struct flag_group groups[] = {FLAG_GROUP("Options", flags, options), FLAG_GROUP("Types", type_flags, options),
                                        FLAG_GROUP("Quality", quality_flags, options)};
    struct text summary = {0};
    if (!summarize(&summary)) exit(tool_finish(false));
    tool_start(&(struct command){"llama-quantize", "[options] IN [OUT] TYPE [THREADS]", summary.data, groups,
                                 GGML_COUNTOF(groups)},
               argc, argv);
    text_free(&summary);
    if (!read_arguments(options)) exit(tool_refuse(ggml_last_error()->message));
    if (conflict_in(options)) exit(tool_refuse(conflict_in(options)));
    options->params.tt_overrides = options->patterns;
}

void options_free(struct options *options) {
    for (size_t i = 0; i < options->n_patterns; i++) free((void *)options->patterns[i].pattern);
    free(options->patterns);
    free(options->output);
}
