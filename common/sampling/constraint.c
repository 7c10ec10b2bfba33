#include "sampling/constraint.h"

#include "schema/schema.h"
#include "util/file.h"

enum { MAX_CONSTRAINT_FILE = 32 << 20 };

static bool is_set(const char *option) { return option && *option; }

int constraint_count(const struct sampling_options *options) {
    return is_set(options->grammar) + is_set(options->grammar_file) + is_set(options->json_schema) +
           is_set(options->json_schema_file);
}

static bool replace_schema_by_grammar(struct text *text) {
    json_error_t error;
    json_t *schema = json_loadb(text_string(text), text->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    text_truncate(text, 0);
    const bool ok =
        schema ? schema_append_rules(text, schema, "root")
               : ggml_set_error(GGML_ERROR_INVALID, "line %d, column %d: %s", error.line, error.column, error.text);
    json_decref(schema);
    return ok || ggml_prefix_error("JSON schema");
}

static struct llama_sampler *create_from_text(const struct llama_vocab *vocab, const struct sampling_options *options,
                                              struct text *text) {
    if ((is_set(options->json_schema) || is_set(options->json_schema_file)) && !replace_schema_by_grammar(text))
        return NULL;
    /* An empty grammar would constrain nothing. */
    if (text->size == 0) {
        ggml_set_error(GGML_ERROR_INVALID, "the grammar is empty");
        return NULL;
    }
    if (!options->n_trigger_patterns && !options->n_trigger_tokens)
        return llama_sampler_init_grammar(vocab, text->data, "root");
    return llama_sampler_init_grammar_lazy_patterns(vocab, text->data, "root", options->trigger_patterns,
                                                    options->n_trigger_patterns, options->trigger_tokens,
                                                    options->n_trigger_tokens);
}

struct llama_sampler *constraint_create(const struct llama_vocab *vocab, const struct sampling_options *options) {
    if (constraint_count(options) != 1) {
        ggml_set_error(GGML_ERROR_INVALID, "give either one grammar or one JSON schema");
        return NULL;
    }
    const char *path = is_set(options->grammar_file) ? options->grammar_file : options->json_schema_file;
    const char *given = is_set(options->grammar) ? options->grammar : options->json_schema;
    struct text text = {0};
    struct llama_sampler *sampler = NULL;
    if (is_set(path) ? file_read_text(path, MAX_CONSTRAINT_FILE, &text) : text_append_string(&text, given)) {
        sampler = create_from_text(vocab, options, &text);
        if (!sampler && is_set(path)) ggml_prefix_error("%s", path);
    }
    text_free(&text);
    return sampler;
}
