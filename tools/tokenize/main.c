/* llama-tokenize: prints the tokens of a text. */
#include <stdlib.h>

#include "console/input.h"
#include "console/print.h"
#include "flags/tool.h"
#include "model/source.h"
#include "util/file.h"
#include "util/tokens.h"

struct options {
    struct model_source source;
    const char *prompt, *file, *binary_file;
    bool from_stdin, escape, add_special, parse_special, only_ids, show_count;
};

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {"-p --prompt", "TEXT", "the text", FIELD(prompt)},
    {"-f --file", "FILE", "the text, from a file, without a byte-order mark and with CRLF as LF", FIELD(file)},
    {"-bf --binary-file", "FILE", "the text, from a file, byte for byte", FIELD(binary_file)},
    {"--stdin", NULL, "the text, from standard input, read as with -f", FIELD(from_stdin)},
    {"-e --escape", NULL, "read \\n, \\r, \\t, \\', \\\", \\\\ and \\xHH in -p", FIELD(escape),
     .negations = "--no-escape"},
    {"--bos", NULL, "add the tokens that the model expects around a text", FIELD(add_special), .negations = "--no-bos"},
    {"--parse-special", NULL, "read a control token's spelling as that token", FIELD(parse_special),
     .negations = "--no-parse-special"},
    {"--ids", NULL, "print only the ids, as a JSON array", FIELD(only_ids)},
    {"--show-count", NULL, "end with the number of tokens", FIELD(show_count)},
};

static bool read_text(const struct options *options, struct text *text) {
    if (!!options->prompt + !!options->file + !!options->binary_file + options->from_stdin != 1) {
        return ggml_set_error(GGML_ERROR_INVALID, "give the text with exactly one of -p, -f, -bf and --stdin");
    }
    if (options->prompt) return input_read((struct text_source){.text = options->prompt}, options->escape, text);
    if (options->binary_file) return file_read(options->binary_file, INPUT_MAX_SIZE, text);
    return file_read_text(options->file, INPUT_MAX_SIZE, text);
}

static struct llama_model *load_vocabulary(const struct model_source *source) {
    struct llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    char *path = model_source_resolve(source);
    struct llama_model *model = path ? llama_model_load_from_file(path, params) : NULL;
    free(path);
    return model;
}

static bool list_ids(const struct tokens *tokens, struct text *out) {
    bool ok = text_append_string(out, "[");
    for (size_t i = 0; ok && i < tokens->size; i++) ok = text_printf(out, "%s%d", i ? ", " : "", tokens->data[i]);
    return ok && text_append_string(out, "]\n");
}

static bool list_pieces(const struct llama_vocab *vocab, const struct tokens *tokens, struct text *out) {
    bool ok = true;
    for (size_t i = 0; ok && i < tokens->size; i++) {
        ok = text_printf(out, "%6d -> '", tokens->data[i]) && text_append_piece(out, vocab, tokens->data[i], true) &&
             text_append_string(out, "'\n");
    }
    return ok;
}

static bool print_tokens(const struct options *options, const struct llama_vocab *vocab, const struct text *text) {
    struct tokens tokens = {0};
    struct text out = {0};
    const bool ok = tokens_append_text(&tokens, vocab, text_string(text), text->size, options->add_special,
                                       options->parse_special) &&
                    (options->only_ids ? list_ids(&tokens, &out) : list_pieces(vocab, &tokens, &out)) &&
                    (!options->show_count || text_printf(&out, "Total number of tokens: %zu\n", tokens.size)) &&
                    print_model_text(stdout, text_string(&out), out.size);
    text_free(&out);
    tokens_free(&tokens);
    return ok;
}

int main(int argc, char **argv) {
    struct options options = {
        .source = model_source_default(), .escape = true, .add_special = true, .parse_special = true};
    const struct flag_group groups[] = {FLAG_GROUP("Text", flags, &options), model_name_flags(&options.source),
                                        model_fetch_flags(&options.source)};
    const struct command command = {"llama-tokenize", "-m MODEL -p TEXT [options]", "Prints the tokens of a text.",
                                    groups, GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);

    struct text text = {0};
    struct llama_model *model = read_text(&options, &text) ? load_vocabulary(&options.source) : NULL;
    const bool ok = model && print_tokens(&options, llama_model_get_vocab(model), &text);
    llama_model_free(model);
    text_free(&text);
    return tool_finish(ok);
}
