/* The handles and integer types that every topic shares. Failures are reported through ggml_last_error(). */
#ifndef LLAMA_BASE_H
#define LLAMA_BASE_H

#include "ggml.h"

#define LLAMA_API GGML_API
#define LLAMA_TOKEN_NULL (-1)

GGML_BEGIN_DECLS

struct llama_vocab;
struct llama_model;
struct llama_context;
struct llama_sampler;

typedef int32_t llama_pos;
typedef int32_t llama_token;
typedef int32_t llama_seq_id;

/* The runtime and the tensor engine share one callback: see ggml_log_set. */
LLAMA_API void llama_log_set(ggml_log_callback log_callback, void *user_data);
LLAMA_API void llama_log_get(ggml_log_callback *log_callback, void **user_data);

GGML_END_DECLS

#endif
