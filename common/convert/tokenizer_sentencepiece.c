/* Reads a SentencePiece model, which is a protocol buffer. */
#include <string.h>

#include "convert/tokenizer_draft.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5, WIRE_TYPE_BITS = 3 };

/* Field numbers, by message. */
enum { MODEL_PIECE = 1, MODEL_TRAINER = 2, MODEL_NORMALIZER = 3 };
enum { PIECE_TEXT = 1, PIECE_SCORE = 2, PIECE_TYPE = 3 };
enum { TRAINER_ALGORITHM = 3, TRAINER_SPACE_AS_SUFFIX = 24, TRAINER_BOS = 41, TRAINER_EOS = 42, TRAINER_PAD = 43 };
enum { NORMALIZER_CHARSMAP = 2, NORMALIZER_ADDS_PREFIX = 3, NORMALIZER_SQUEEZES = 4 };

enum { ALGORITHM_UNIGRAM = 1, ALGORITHM_BPE = 2 };

struct message {
    const uint8_t *next, *end;
};

struct field {
    uint64_t number, value;
    struct message bytes;
};

typedef bool field_reader(struct tokenizer_draft *draft, const struct field *field);

static bool read_varint(struct message *message, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && message->next < message->end; shift += 7) {
        const uint8_t byte = *message->next++;
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (!(byte & 0x80)) return true;
    }
    return false;
}

static bool read_field(struct message *message, struct field *field) {
    uint64_t tag, size = 0;
    if (!read_varint(message, &tag)) return false;
    *field = (struct field){.number = tag >> WIRE_TYPE_BITS, .bytes = {message->next, message->next}};
    const unsigned wire_type = tag & ((1U << WIRE_TYPE_BITS) - 1);
    if (wire_type == WIRE_VARINT) return read_varint(message, &field->value);
    if (wire_type == WIRE_FIXED32 || wire_type == WIRE_FIXED64) {
        size = wire_type == WIRE_FIXED32 ? sizeof(uint32_t) : sizeof(uint64_t);
    } else if (wire_type != WIRE_BYTES || !read_varint(message, &size)) {
        return false;
    }
    if (size > (uint64_t)(message->end - message->next)) return false;
    field->bytes = (struct message){message->next, message->next + size};
    for (size_t i = 0; wire_type != WIRE_BYTES && i < size; i++) field->value |= (uint64_t)message->next[i] << (8 * i);
    message->next += size;
    return true;
}

static bool read_message(struct tokenizer_draft *draft, struct message message, field_reader *read) {
    for (struct field field; message.next < message.end;) {
        if (!read_field(&message, &field)) {
            return ggml_set_error(GGML_ERROR_INVALID, "not a SentencePiece model, or an incomplete one");
        }
        if (!read(draft, &field)) return false;
    }
    return true;
}

static bool append_field(struct text *text, const struct field *field) {
    return text_append(text, field->bytes.next, field->bytes.end - field->bytes.next);
}

static bool read_piece_field(struct tokenizer_draft *draft, const struct field *field) {
    struct draft_token *token = &draft->tokens[draft->n_tokens - 1];
    if (field->number == PIECE_TEXT) return append_field(&token->text, field);
    if (field->number == PIECE_SCORE) {
        float score;
        memcpy(&score, &(uint32_t){field->value}, sizeof score);
        token->score = score;
    }
    if (field->number != PIECE_TYPE) return true;
    if (field->value < LLAMA_TOKEN_TYPE_NORMAL || field->value > LLAMA_TOKEN_TYPE_BYTE) {
        return ggml_set_error(GGML_ERROR_INVALID, "piece %zu has an unknown type", draft->n_tokens - 1);
    }
    token->type = field->value;
    if (token->type == LLAMA_TOKEN_TYPE_USER_DEFINED) token->attrs = LLAMA_TOKEN_ATTR_NORMALIZED;
    if (token->type == LLAMA_TOKEN_TYPE_UNKNOWN) draft->roles[DRAFT_UNKNOWN] = (llama_token)draft->n_tokens - 1;
    return true;
}

static bool read_trainer_field(struct tokenizer_draft *draft, const struct field *field) {
    switch (field->number) {
    case TRAINER_ALGORITHM:
        draft->family = field->value == ALGORITHM_BPE ? FAMILY_SENTENCEPIECE_BPE : FAMILY_UNIGRAM;
        return field->value == ALGORITHM_BPE || field->value == ALGORITHM_UNIGRAM ||
               ggml_set_error(GGML_ERROR_UNSUPPORTED, "only BPE and Unigram models are supported");
    case TRAINER_SPACE_AS_SUFFIX:
        return !field->value || ggml_set_error(GGML_ERROR_UNSUPPORTED, "spaces as suffixes are not supported");
    case TRAINER_BOS: draft->roles[DRAFT_BOS] = (llama_token)field->value; return true;
    case TRAINER_EOS: draft->roles[DRAFT_EOS] = (llama_token)field->value; return true;
    case TRAINER_PAD: draft->roles[DRAFT_PAD] = (llama_token)field->value; return true;
    default: return true;
    }
}

static bool read_normalizer_field(struct tokenizer_draft *draft, const struct field *field) {
    if (field->number == NORMALIZER_ADDS_PREFIX) draft->adds_space_prefix = field->value;
    if (field->number == NORMALIZER_SQUEEZES) draft->squeezes_spaces = field->value;
    return field->number != NORMALIZER_CHARSMAP || append_field(&draft->charsmap, field);
}

static bool read_model_field(struct tokenizer_draft *draft, const struct field *field) {
    switch (field->number) {
    case MODEL_PIECE:
        return draft_set_token(draft, (json_int_t)draft->n_tokens, "", 0, LLAMA_TOKEN_TYPE_NORMAL) &&
               read_message(draft, field->bytes, read_piece_field);
    case MODEL_TRAINER: return read_message(draft, field->bytes, read_trainer_field);
    case MODEL_NORMALIZER: return read_message(draft, field->bytes, read_normalizer_field);
    default: return true;
    }
}

static bool append_control(struct tokenizer_draft *draft, const char *text) {
    return draft_set_token(draft, (json_int_t)draft->n_tokens, text, strlen(text), LLAMA_TOKEN_TYPE_CONTROL);
}

/* XLM-R numbers its tokens as fairseq does: these four first, the other pieces one higher, and a mask last. */
static bool renumber_for_fairseq(struct tokenizer_draft *draft) {
    static const char *const first[] = {"<s>", "<pad>", "</s>", "<unk>"};
    static const enum draft_role roles[] = {DRAFT_BOS, DRAFT_PAD, DRAFT_EOS, DRAFT_UNKNOWN};
    if (!append_control(draft, "")) return false;
    text_free(&draft->tokens[draft->n_tokens - 1].text);
    memmove(draft->tokens + 1, draft->tokens, (draft->n_tokens - 1) * sizeof *draft->tokens);
    draft->tokens[0] = (struct draft_token){0};
    for (llama_token id = 0; id < (llama_token)GGML_COUNTOF(first); id++) {
        const enum llama_token_type type =
            roles[id] == DRAFT_UNKNOWN ? LLAMA_TOKEN_TYPE_UNKNOWN : LLAMA_TOKEN_TYPE_CONTROL;
        if (!draft_set_token(draft, id, first[id], strlen(first[id]), type)) return false;
        draft->roles[roles[id]] = id;
    }
    return append_control(draft, "<mask>") && draft_frame_push(&draft->before_text, draft->roles[DRAFT_BOS]) &&
           draft_frame_push(&draft->after_text, draft->roles[DRAFT_EOS]);
}

/* T5 follows its pieces with sentinels that count down. */
static bool append_sentinels(struct tokenizer_draft *draft) {
    for (json_int_t n = json_integer_value(json_object_get(draft->config, "extra_ids")); n > 0; n--) {
        char spelling[sizeof "<extra_id_9223372036854775807>"];
        snprintf(spelling, sizeof spelling, "<extra_id_%" JSON_INTEGER_FORMAT ">", n - 1);
        if (!append_control(draft, spelling)) return false;
    }
    return true;
}

static bool add_steps(struct tokenizer_draft *draft) {
    /* Unless `legacy` is off, transformers repeats the prefix after every control token. */
    const char *prefix_step = draft_json_bool(draft->config, "legacy", true) ? "prepend" : "ensure_first_prefix";
    draft->adds_space_prefix = draft_json_bool(draft->config, "add_prefix_space", draft->adds_space_prefix);
    return (!draft->charsmap.size || draft_add_step(draft, "charsmap")) &&
           (!draft->squeezes_spaces || draft_add_step(draft, "squeeze_spaces")) &&
           (!draft->adds_space_prefix || draft_add_step(draft, "%s  ", prefix_step)) &&
           draft_add_step(draft, "late_added_tokens") && draft_add_step(draft, "mark_spaces") &&
           draft_add_step(draft, "split_between_words");
}

bool draft_from_sentencepiece(struct tokenizer_draft *draft, const struct text *file) {
    /* The format's defaults. */
    draft->family = FAMILY_UNIGRAM;
    draft->adds_space_prefix = draft->squeezes_spaces = true;
    draft->roles[DRAFT_BOS] = 1;
    draft->roles[DRAFT_EOS] = 2;
    const uint8_t *bytes = (const uint8_t *)file->data;
    if (!read_message(draft, (struct message){bytes, bytes + file->size}, read_model_field)) return false;
    const bool is_fairseq = strcmp(draft_json_string(draft->model_config, "model_type"), "xlm-roberta") == 0;
    return (is_fairseq ? renumber_for_fairseq(draft) : append_sentinels(draft)) && add_steps(draft);
}
