#include "infill.h"

#include <string.h>

#include "fields.h"
#include "prompts.h"

struct infill {
    struct tokens context, prefix, suffix;
};

static bool append_text(struct tokens *out, const struct llama_vocab *vocab, const char *text) {
    return tokens_append_text(out, vocab, text, strlen(text), false, false);
}

static bool read_part(struct tokens *out, const struct llama_vocab *vocab, const json_t *body, const char *key) {
    const json_t *value = json_member(body, key);
    return !value || prompt_read(out, vocab, value, false, false) || ggml_prefix_error("%s", key);
}

static bool start_file(struct tokens *out, const struct llama_vocab *vocab, const char *name) {
    const llama_token separator = llama_vocab_fim_sep(vocab);
    return separator == LLAMA_TOKEN_NULL
               ? append_text(out, vocab, "\n\n")
               : tokens_push(out, separator) && append_text(out, vocab, name) && append_text(out, vocab, "\n");
}

static bool read_other_files(struct tokens *out, const struct llama_vocab *vocab, const json_t *body) {
    const json_t *files = NULL, *file;
    if (!field_array(body, "input_extra", &files)) return false;
    if (!json_array_size(files)) return true;
    const llama_token repository = llama_vocab_fim_rep(vocab);
    bool ok = repository == LLAMA_TOKEN_NULL || (tokens_push(out, repository) && append_text(out, vocab, "project\n"));
    for (size_t i = 0; ok && (file = json_array_get(files, i)); i++) {
        const char *name = "untitled";
        ok = (field_require(file, "text") && field_string(file, "filename", &name) && start_file(out, vocab, name) &&
              read_part(out, vocab, file, "text")) ||
             ggml_prefix_error("input_extra[%zu]", i);
    }
    return ok && start_file(out, vocab, "untitled");
}

static bool append_last(struct tokens *out, const struct tokens *from, size_t count) {
    return !count || tokens_append(out, from->data + from->size - count, count);
}

static bool assemble(const struct server *server, const struct infill *parts, struct tokens *out) {
    enum { N_MARKERS = 4 };
    const struct llama_vocab *vocab = server->vocab;
    const size_t room = engine_capacity(server->engine) * 3 / 4 - N_MARKERS;
    const size_t n_suffix = GGML_MIN(parts->suffix.size, room - GGML_MIN(parts->prefix.size, room * 3 / 4));
    const size_t n_prefix = GGML_MIN(parts->prefix.size, room - n_suffix);
    bool ok = (!llama_vocab_get_add_bos(vocab) || tokens_push(out, llama_vocab_bos(vocab))) &&
              append_last(out, &parts->context, GGML_MIN(parts->context.size, room - n_suffix - n_prefix));
    for (int half = 0; ok && half < 2; half++) {
        ok = half == server->options->spm_infill
                 ? tokens_push(out, llama_vocab_fim_pre(vocab)) && append_last(out, &parts->prefix, n_prefix)
                 : tokens_push(out, llama_vocab_fim_suf(vocab)) && tokens_append(out, parts->suffix.data, n_suffix);
    }
    return ok && tokens_push(out, llama_vocab_fim_mid(vocab));
}

bool infill_make_prompt(const struct server *server, const json_t *body, struct tokens *prompt) {
    const struct llama_vocab *vocab = server->vocab;
    if (llama_vocab_fim_pre(vocab) == LLAMA_TOKEN_NULL || llama_vocab_fim_suf(vocab) == LLAMA_TOKEN_NULL ||
        llama_vocab_fim_mid(vocab) == LLAMA_TOKEN_NULL) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the model has no fill-in-the-middle tokens");
    }
    struct infill parts = {0};
    const bool ok = field_require(body, "input_prefix") && field_require(body, "input_suffix") &&
                    read_part(&parts.prefix, vocab, body, "input_prefix") &&
                    read_part(&parts.prefix, vocab, body, "prompt") &&
                    read_part(&parts.suffix, vocab, body, "input_suffix") &&
                    read_other_files(&parts.context, vocab, body) && assemble(server, &parts, prompt);
    tokens_free(&parts.context);
    tokens_free(&parts.prefix);
    tokens_free(&parts.suffix);
    return ok;
}
