/* What a checkpoint's configuration files say about its tokenizer: added tokens, roles and framing. */
#include <ctype.h>
#include <stdlib.h>

#include "convert/json_file.h"
#include "convert/tokenizer_draft.h"

static const struct {
    const char *text_key, *id_key;
    const char *spellings[2]; /* for checkpoints that leave the role to their tokenizer class */
} role_sources[N_DRAFT_ROLES] = {
    [DRAFT_BOS] = {"bos_token", "bos_token_id", {"[CLS]", ""}},
    [DRAFT_EOS] = {"eos_token", "eos_token_id", {"", ""}},
    [DRAFT_UNKNOWN] = {"unk_token", "unk_token_id", {"[UNK]", "<unk>"}},
    [DRAFT_SEP] = {"sep_token", "sep_token_id", {"[SEP]", ""}},
    [DRAFT_PAD] = {"pad_token", "pad_token_id", {"[PAD]", "<pad>"}},
    [DRAFT_MASK] = {"mask_token", "mask_token_id", {"[MASK]", "<mask>"}},
};

bool draft_read_config(struct tokenizer_draft *draft) {
    json_t *special_tokens = NULL;
    bool ok = draft_read_json(draft, "tokenizer_config.json", &draft->config) &&
              draft_read_json(draft, "special_tokens_map.json", &special_tokens) &&
              draft_read_json(draft, "config.json", &draft->model_config);
    if (!draft->config) draft->config = json_incref(special_tokens);
    if (ok && special_tokens && json_object_update_missing(draft->config, special_tokens) != 0) {
        ok = ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
    }
    json_decref(special_tokens);
    return ok;
}

static bool add_tokens(struct tokenizer_draft *draft) {
    const char *key;
    json_t *value, *listed;
    json_object_foreach(json_object_get(draft->config, "added_tokens_decoder"), key, value) {
        if (!draft_add_token(draft, isdigit((uint8_t)*key) ? strtoll(key, NULL, 10) : -1, value)) return false;
    }
    if (draft->lists_added_tokens) return true;
    bool ok = draft_read_json(draft, "added_tokens.json", &listed);
    json_object_foreach(listed, key, value) {
        json_t *description = json_pack("{ss}", "content", key);
        ok = ok && draft_add_token(draft, json_whole_or(value, -1), description);
        json_decref(description);
    }
    json_decref(listed);
    return ok;
}

static bool is_token(const struct tokenizer_draft *draft, json_int_t id) {
    return id >= 0 && (size_t)id < draft->n_tokens;
}

/* A configuration gives one id or a list of them. */
static llama_token id_at(const struct tokenizer_draft *draft, const json_t *ids, size_t i) {
    const json_t *id = json_is_array(ids) ? json_array_get(ids, i) : ids;
    return is_token(draft, json_whole_or(id, -1)) ? (llama_token)json_whole_or(id, -1) : LLAMA_TOKEN_NULL;
}

/* A configuration names a token by its text, or describes it in an object. */
static llama_token named_token(const struct tokenizer_draft *draft, const json_t *name) {
    return draft_find_token(draft, json_is_string(name) ? json_string_value(name) : draft_json_string(name, "content"));
}

static llama_token find_role(const struct tokenizer_draft *draft, enum draft_role role) {
    const bool has_own = is_token(draft, draft->roles[role]);
    if (role == DRAFT_UNKNOWN && has_own) return draft->roles[role]; /* the model emits it */
    llama_token token = named_token(draft, json_object_get(draft->config, role_sources[role].text_key));
    if (token == LLAMA_TOKEN_NULL && role == DRAFT_BOS)
        token = named_token(draft, json_object_get(draft->config, "cls_token"));
    if (token == LLAMA_TOKEN_NULL && has_own) token = draft->roles[role];
    for (size_t i = 0; token == LLAMA_TOKEN_NULL && i < GGML_COUNTOF(role_sources[role].spellings); i++) {
        token = draft_find_token(draft, role_sources[role].spellings[i]);
        if (token != LLAMA_TOKEN_NULL && draft->lists_added_tokens && !draft->tokens[token].is_added)
            token = LLAMA_TOKEN_NULL;
    }
    return token != LLAMA_TOKEN_NULL ? token
                                     : id_at(draft, json_object_get(draft->model_config, role_sources[role].id_key), 0);
}

static void make_control(struct tokenizer_draft *draft, llama_token token) {
    if (token == LLAMA_TOKEN_NULL || draft->tokens[token].type == LLAMA_TOKEN_TYPE_UNKNOWN) return;
    draft->tokens[token].type = LLAMA_TOKEN_TYPE_CONTROL;
}

static void assign_roles(struct tokenizer_draft *draft) {
    for (enum draft_role role = 0; role < N_DRAFT_ROLES; role++) draft->roles[role] = find_role(draft, role);
    if (draft->lists_added_tokens) return;
    const json_t *others = json_object_get(draft->config, "additional_special_tokens");
    for (size_t role = 0; role < N_DRAFT_ROLES; role++) make_control(draft, draft->roles[role]);
    for (size_t i = 0; i < json_array_size(others); i++)
        make_control(draft, named_token(draft, json_array_get(others, i)));
}

static bool frame_with(struct tokenizer_draft *draft, struct draft_frame *frame, const char *key, bool absent,
                       enum draft_role role) {
    const llama_token token = draft->roles[role];
    return !draft_json_bool(draft->config, key, absent) || token == LLAMA_TOKEN_NULL || draft_frame_push(frame, token);
}

/* A post-processor that frames the text has the last word. Otherwise the configuration and the family decide. */
static bool assign_frames(struct tokenizer_draft *draft) {
    struct draft_frame *before = &draft->before_text, *after = &draft->after_text;
    if (!before->size && !after->size) {
        const bool by_family =
            !draft->lists_added_tokens && draft->family != FAMILY_BYTE_LEVEL && draft->family != FAMILY_RWKV;
        const enum draft_role last = draft->family == FAMILY_WORDPIECE ? DRAFT_SEP : DRAFT_EOS;
        if (!frame_with(draft, before, "add_bos_token", by_family && draft->family != FAMILY_UNIGRAM, DRAFT_BOS) ||
            !frame_with(draft, after, "add_eos_token", by_family && draft->family != FAMILY_SENTENCEPIECE_BPE, last)) {
            return false;
        }
    }
    llama_token *roles = draft->roles;
    if (before->size && roles[DRAFT_BOS] == LLAMA_TOKEN_NULL) roles[DRAFT_BOS] = before->ids[0];
    if (after->size && roles[DRAFT_EOS] == LLAMA_TOKEN_NULL) roles[DRAFT_EOS] = after->ids[0];
    if (before->size && after->size && roles[DRAFT_SEP] == LLAMA_TOKEN_NULL) roles[DRAFT_SEP] = after->ids[0];
    return true;
}

static bool read_end_ids(struct tokenizer_draft *draft) {
    json_t *generation;
    bool ok = draft_read_json(draft, "generation_config.json", &generation);
    const json_t *ids = json_object_get(generation ? generation : draft->model_config, "eos_token_id");
    for (size_t i = 0; ok && i < GGML_MAX(json_array_size(ids), 1); i++) {
        const llama_token token = id_at(draft, ids, i);
        if (token != LLAMA_TOKEN_NULL && token != draft->roles[DRAFT_EOS])
            draft->tokens[token].attrs |= DRAFT_ENDS_GENERATION;
    }
    json_decref(generation);
    return ok;
}

bool draft_apply_config(struct tokenizer_draft *draft) {
    if (!add_tokens(draft)) return ggml_prefix_error("%s", draft->folder);
    assign_roles(draft);
    draft->cleans_up_spaces = draft_json_bool(draft->config, "clean_up_tokenization_spaces", draft->cleans_up_spaces);
    return assign_frames(draft) && read_end_ids(draft);
}
