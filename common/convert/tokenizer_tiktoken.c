/* Reads the vocabulary of the first Qwen. A line is a token in Base64 and its rank, which is its id. */
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "convert/tokenizer_draft.h"

enum { MAX_TOKEN_BYTES = 768, N_EXTRA_TOKENS = 205 };

/* The file holds neither this nor the special tokens; the checkpoint's code does. */
#define QWEN_WORDS                                                                                                     \
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}| "                                              \
    "?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

static bool read_line(struct tokenizer_draft *draft, const char *line) {
    const size_t length = strcspn(line, " \n");
    uint8_t bytes[MAX_TOKEN_BYTES];
    int size = line[length] == ' ' && length <= MAX_TOKEN_BYTES / 3 * 4
                   ? EVP_DecodeBlock(bytes, (const uint8_t *)line, (int)length)
                   : -1;
    for (size_t i = length; size > 0 && line[i - 1] == '='; i--) size--;
    if (size < 1)
        return ggml_set_error(GGML_ERROR_INVALID, "expected up to %d bytes in Base64, and a rank", MAX_TOKEN_BYTES);
    return draft_set_token(draft, strtoll(line + length, NULL, 10), (const char *)bytes, size, LLAMA_TOKEN_TYPE_NORMAL);
}

/* GPT-2's alphabet: a visible character of Latin-1 stands for itself, and the other bytes follow from U+0100 on. */
static bool append_in_alphabet(struct text *out, const char *bytes, size_t size) {
    bool ok = true;
    for (size_t i = 0; ok && i < size; i++) {
        const int byte = (uint8_t)bytes[i];
        const int32_t letter = byte <= ' '                    ? 0x100 + byte
                               : byte >= 0x7F && byte <= 0xA0 ? 0x121 + byte - 0x7F
                               : byte == 0xAD                 ? 0x143
                                                              : byte;
        uint8_t encoded[4];
        ok = text_append(out, encoded, utf8proc_encode_char(letter, encoded));
    }
    return ok;
}

/* Where the last merge of a token joins it, when only tokens of lower rank are made. 0 if it cannot be made so. */
static size_t find_last_join(const json_t *ranks, const struct text *token, json_int_t rank) {
    size_t starts[MAX_TOKEN_BYTES + 1], n_parts = token->size;
    for (size_t i = 0; i <= n_parts; i++) starts[i] = i;
    for (; n_parts > 2; n_parts--) {
        size_t best = 0;
        json_int_t lowest = rank;
        for (size_t i = 1; i < n_parts; i++) {
            const json_t *joined = json_object_getn(ranks, token->data + starts[i - 1], starts[i + 1] - starts[i - 1]);
            if (joined && json_integer_value(joined) < lowest) best = i, lowest = json_integer_value(joined);
        }
        if (best == 0) return 0;
        memmove(starts + best, starts + best + 1, (n_parts - best) * sizeof *starts);
    }
    return n_parts == 2 ? starts[1] : 0;
}

/* Lists the token's merge, and respells it. */
static bool translate(struct tokenizer_draft *draft, const json_t *ranks, size_t id) {
    struct text *token = &draft->tokens[id].text, merge = {0}, spelled = {0};
    const size_t join = find_last_join(ranks, token, (json_int_t)id);
    bool ok = append_in_alphabet(&spelled, token->data, token->size);
    if (join > 0) {
        ok = ok && append_in_alphabet(&merge, token->data, join) && text_append_string(&merge, " ") &&
             append_in_alphabet(&merge, token->data + join, token->size - join) &&
             draft_json_append(draft->merges, json_string(merge.data));
    }
    text_free(&merge);
    text_free(token);
    *token = spelled;
    return ok;
}

static bool translate_all(struct tokenizer_draft *draft) {
    json_t *ranks = json_object();
    draft->merges = json_array();
    bool ok = true;
    for (size_t id = 0; ok && id < draft->n_tokens; id++) {
        const struct text *token = &draft->tokens[id].text;
        ok = json_object_setn_new_nocheck(ranks, text_string(token), token->size, json_integer((json_int_t)id)) == 0 ||
             ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
    }
    for (size_t id = 0; ok && id < draft->n_tokens; id++) ok = translate(draft, ranks, id);
    json_decref(ranks);
    return ok;
}

static bool append_special(struct tokenizer_draft *draft, const char *text) {
    json_t *description = json_pack("{ss}", "content", text);
    const bool ok = draft_add_token(draft, (json_int_t)draft->n_tokens, description);
    json_decref(description);
    return ok;
}

static bool append_specials(struct tokenizer_draft *draft) {
    draft->roles[DRAFT_BOS] = draft->roles[DRAFT_EOS] = (llama_token)draft->n_tokens;
    bool ok = append_special(draft, "<|endoftext|>") && append_special(draft, "<|im_start|>") &&
              append_special(draft, "<|im_end|>");
    for (int i = 0; ok && i < N_EXTRA_TOKENS; i++) {
        char text[32];
        snprintf(text, sizeof text, "<|extra_%d|>", i);
        ok = append_special(draft, text);
    }
    return ok;
}

bool draft_from_tiktoken(struct tokenizer_draft *draft, const struct text *file) {
    draft->family = FAMILY_BYTE_LEVEL;
    draft->first_split_step = 1;
    return draft_read_lines(draft, file, read_line) && translate_all(draft) && append_specials(draft) &&
           draft_add_step(draft, "nfc") && draft_add_step(draft, "isolate %s", QWEN_WORDS) &&
           draft_add_step(draft, "byte_alphabet");
}
