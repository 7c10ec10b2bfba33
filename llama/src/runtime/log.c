#include "llama.h"

void llama_log_set(ggml_log_callback log_callback, void *user_data) { ggml_log_set(log_callback, user_data); }

void llama_log_get(ggml_log_callback *log_callback, void **user_data) { ggml_log_get(log_callback, user_data); }
