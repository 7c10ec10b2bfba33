/* Between text and tokens. */
#include <string.h>

#include "fields.h"
#include "figures.h"
#include "prompts.h"
#include "routes.h"

/* A piece that is no whole characters is given as its bytes. */
static json_t *describe_piece(const struct llama_vocab *vocab, llama_token token) {
    struct text piece = {0};
    json_t *value = NULL;
    if (text_append_piece(&piece, vocab, token, true)) {
        value = json_stringn(piece.data, piece.size);
        if (!value) value = json_byte_values(&piece);
    }
    text_free(&piece);
    return json_pack("{s:i, s:o}", "id", token, "piece", value);
}

bool route_tokenize(struct call *call) {
    const struct llama_vocab *vocab = call->server->vocab;
    bool add_special = false, parse_special = true, with_pieces = false;
    struct tokens tokens = {0};
    json_t *list = json_array();
    bool ok = field_require(call->body, "content") && field_bool(call->body, "add_special", &add_special) &&
              field_bool(call->body, "parse_special", &parse_special) &&
              field_bool(call->body, "with_pieces", &with_pieces) &&
              (prompt_read(&tokens, vocab, json_member(call->body, "content"), add_special, parse_special) ||
               ggml_prefix_error("content"));
    for (size_t i = 0; ok && i < tokens.size; i++) {
        ok = json_push(list, with_pieces ? describe_piece(vocab, tokens.data[i]) : json_integer(tokens.data[i]));
    }
    tokens_free(&tokens);
    return call_reply(call, json_pack("{s:o}", "tokens", json_keep_if(ok, list)));
}

static bool detokenize(const struct llama_vocab *vocab, const struct tokens *tokens, struct text *out) {
    const int32_t shortfall = llama_detokenize(vocab, tokens->data, (int32_t)tokens->size, NULL, 0, false, true);
    if (shortfall == INT32_MIN || !GGML_RESERVE(out->data, out->capacity, (size_t)-shortfall + 1)) return false;
    out->size = llama_detokenize(vocab, tokens->data, (int32_t)tokens->size, out->data, -shortfall, false, true);
    return true;
}

bool route_detokenize(struct call *call) {
    const json_t *ids = NULL;
    struct tokens tokens = {0};
    struct text text = {0};
    const bool ok = field_require(call->body, "tokens") && field_array(call->body, "tokens", &ids) &&
                    (prompt_read(&tokens, call->server->vocab, ids, false, true) || ggml_prefix_error("tokens")) &&
                    detokenize(call->server->vocab, &tokens, &text) &&
                    call_reply(call, json_pack("{s:o}", "content", json_from_text(&text)));
    tokens_free(&tokens);
    text_free(&text);
    return ok;
}
