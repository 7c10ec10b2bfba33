/* Earlier names. Each does what the function that precedes it does. */
#ifndef LLAMA_DEPRECATED_H
#define LLAMA_DEPRECATED_H

#include "context.h"
#include "model.h"
#include "vocab.h"

#define LLAMA_RENAMED(successor, declaration) GGML_DEPRECATED(LLAMA_API declaration, "use " #successor)

/* How llama.cpp's adapters from before GGUF and its state files begin. Cria reads none of them. */
#define LLAMA_FILE_MAGIC_GGLA 0x67676c61U
#define LLAMA_FILE_MAGIC_GGSN 0x6767736eU
#define LLAMA_FILE_MAGIC_GGSQ 0x67677371U

GGML_BEGIN_DECLS

LLAMA_RENAMED(llama_model_load_from_file,
              struct llama_model *llama_load_model_from_file(const char *path_model, struct llama_model_params params));
LLAMA_RENAMED(llama_model_free, void llama_free_model(struct llama_model *model));
LLAMA_RENAMED(llama_init_from_model,
              struct llama_context *llama_new_context_with_model(struct llama_model *model,
                                                                 struct llama_context_params params));
LLAMA_RENAMED(llama_model_n_ctx_train, int32_t llama_n_ctx_train(const struct llama_model *model));
LLAMA_RENAMED(llama_model_n_embd, int32_t llama_n_embd(const struct llama_model *model));
LLAMA_RENAMED(llama_model_n_layer, int32_t llama_n_layer(const struct llama_model *model));
LLAMA_RENAMED(llama_model_n_head, int32_t llama_n_head(const struct llama_model *model));

LLAMA_RENAMED(llama_vocab_n_tokens, int32_t llama_n_vocab(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_get_add_bos, bool llama_add_bos_token(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_get_add_eos, bool llama_add_eos_token(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_get_text,
              const char *llama_token_get_text(const struct llama_vocab *vocab, llama_token token));
LLAMA_RENAMED(llama_vocab_get_score, float llama_token_get_score(const struct llama_vocab *vocab, llama_token token));
LLAMA_RENAMED(llama_vocab_get_attr,
              enum llama_token_attr llama_token_get_attr(const struct llama_vocab *vocab, llama_token token));
LLAMA_RENAMED(llama_vocab_is_eog, bool llama_token_is_eog(const struct llama_vocab *vocab, llama_token token));
LLAMA_RENAMED(llama_vocab_is_control, bool llama_token_is_control(const struct llama_vocab *vocab, llama_token token));
LLAMA_RENAMED(llama_vocab_bos, llama_token llama_token_bos(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_eos, llama_token llama_token_eos(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_eot, llama_token llama_token_eot(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_sep, llama_token llama_token_sep(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_nl, llama_token llama_token_nl(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_pad, llama_token llama_token_pad(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_fim_pre, llama_token llama_token_fim_pre(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_fim_suf, llama_token llama_token_fim_suf(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_fim_mid, llama_token llama_token_fim_mid(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_fim_pad, llama_token llama_token_fim_pad(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_fim_rep, llama_token llama_token_fim_rep(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_fim_sep, llama_token llama_token_fim_sep(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_bos, llama_token llama_token_cls(const struct llama_vocab *vocab));
LLAMA_RENAMED(llama_vocab_bos, llama_token llama_vocab_cls(const struct llama_vocab *vocab));

LLAMA_RENAMED(llama_state_get_size, size_t llama_get_state_size(struct llama_context *ctx));
LLAMA_RENAMED(llama_state_get_data, size_t llama_copy_state_data(struct llama_context *ctx, uint8_t *dst));
LLAMA_RENAMED(llama_state_set_data, size_t llama_set_state_data(struct llama_context *ctx, const uint8_t *src));
LLAMA_RENAMED(llama_state_save_file, bool llama_save_session_file(struct llama_context *ctx, const char *path_session,
                                                                  const llama_token *tokens, size_t n_token_count));
LLAMA_RENAMED(llama_state_load_file,
              bool llama_load_session_file(struct llama_context *ctx, const char *path_session, llama_token *tokens_out,
                                           size_t n_token_capacity, size_t *n_token_count_out));

GGML_END_DECLS

#endif
