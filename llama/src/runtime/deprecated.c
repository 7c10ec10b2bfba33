/* Earlier names of functions, which programs still call. */
#include "llama.h"

struct llama_model *llama_load_model_from_file(const char *path_model, struct llama_model_params params) {
    return llama_model_load_from_file(path_model, params);
}
void llama_free_model(struct llama_model *model) { llama_model_free(model); }
struct llama_context *llama_new_context_with_model(struct llama_model *model, struct llama_context_params params) {
    return llama_init_from_model(model, params);
}
int32_t llama_n_ctx_train(const struct llama_model *model) { return llama_model_n_ctx_train(model); }
int32_t llama_n_embd(const struct llama_model *model) { return llama_model_n_embd(model); }
int32_t llama_n_layer(const struct llama_model *model) { return llama_model_n_layer(model); }
int32_t llama_n_head(const struct llama_model *model) { return llama_model_n_head(model); }

int32_t llama_n_vocab(const struct llama_vocab *vocab) { return llama_vocab_n_tokens(vocab); }
bool llama_add_bos_token(const struct llama_vocab *vocab) { return llama_vocab_get_add_bos(vocab); }
bool llama_add_eos_token(const struct llama_vocab *vocab) { return llama_vocab_get_add_eos(vocab); }
const char *llama_token_get_text(const struct llama_vocab *vocab, llama_token token) {
    return llama_vocab_get_text(vocab, token);
}
float llama_token_get_score(const struct llama_vocab *vocab, llama_token token) {
    return llama_vocab_get_score(vocab, token);
}
enum llama_token_attr llama_token_get_attr(const struct llama_vocab *vocab, llama_token token) {
    return llama_vocab_get_attr(vocab, token);
}
bool llama_token_is_eog(const struct llama_vocab *vocab, llama_token token) { return llama_vocab_is_eog(vocab, token); }
bool llama_token_is_control(const struct llama_vocab *vocab, llama_token token) {
    return llama_vocab_is_control(vocab, token);
}
llama_token llama_token_bos(const struct llama_vocab *vocab) { return llama_vocab_bos(vocab); }
llama_token llama_token_eos(const struct llama_vocab *vocab) { return llama_vocab_eos(vocab); }
llama_token llama_token_eot(const struct llama_vocab *vocab) { return llama_vocab_eot(vocab); }
llama_token llama_token_sep(const struct llama_vocab *vocab) { return llama_vocab_sep(vocab); }
llama_token llama_token_nl(const struct llama_vocab *vocab) { return llama_vocab_nl(vocab); }
llama_token llama_token_pad(const struct llama_vocab *vocab) { return llama_vocab_pad(vocab); }
llama_token llama_token_fim_pre(const struct llama_vocab *vocab) { return llama_vocab_fim_pre(vocab); }
llama_token llama_token_fim_suf(const struct llama_vocab *vocab) { return llama_vocab_fim_suf(vocab); }
llama_token llama_token_fim_mid(const struct llama_vocab *vocab) { return llama_vocab_fim_mid(vocab); }
llama_token llama_token_fim_pad(const struct llama_vocab *vocab) { return llama_vocab_fim_pad(vocab); }
llama_token llama_token_fim_rep(const struct llama_vocab *vocab) { return llama_vocab_fim_rep(vocab); }
llama_token llama_token_fim_sep(const struct llama_vocab *vocab) { return llama_vocab_fim_sep(vocab); }
llama_token llama_token_cls(const struct llama_vocab *vocab) { return llama_vocab_bos(vocab); }
llama_token llama_vocab_cls(const struct llama_vocab *vocab) { return llama_vocab_bos(vocab); }

size_t llama_get_state_size(struct llama_context *ctx) { return llama_state_get_size(ctx); }
size_t llama_copy_state_data(struct llama_context *ctx, uint8_t *dst) {
    return llama_state_get_data(ctx, dst, SIZE_MAX);
}
size_t llama_set_state_data(struct llama_context *ctx, const uint8_t *src) {
    return llama_state_set_data(ctx, src, SIZE_MAX);
}

bool llama_save_session_file(struct llama_context *ctx, const char *path_session, const llama_token *tokens,
                             size_t n_token_count) {
    return llama_state_save_file(ctx, path_session, tokens, n_token_count);
}

bool llama_load_session_file(struct llama_context *ctx, const char *path_session, llama_token *tokens_out,
                             size_t n_token_capacity, size_t *n_token_count_out) {
    return llama_state_load_file(ctx, path_session, tokens_out, n_token_capacity, n_token_count_out);
}
