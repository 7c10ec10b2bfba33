/* Adapters change what a model computes without changing its weights: LoRA, and control vectors. */
#ifndef LLAMA_ADAPTER_H
#define LLAMA_ADAPTER_H

#include "base.h"

GGML_BEGIN_DECLS

struct llama_adapter_lora;

/* Loads the LoRA adapter at `path_lora` for `model`. Any number of that model's contexts may share it. Returns NULL if
 * the file is unreadable, malformed or made for another model. It is freed with the model, or earlier by the caller
 * once no context will decode with it. */
LLAMA_API struct llama_adapter_lora *llama_adapter_lora_init(struct llama_model *model, const char *path_lora);
LLAMA_API void llama_adapter_lora_free(struct llama_adapter_lora *adapter);

/* Its metadata, such as adapter.lora.task_name. These work like their llama_model_meta counterparts. */
LLAMA_API int32_t llama_adapter_meta_count(const struct llama_adapter_lora *adapter);
LLAMA_API int32_t llama_adapter_meta_val_str(const struct llama_adapter_lora *adapter, const char *key, char *buf,
                                             size_t buf_size);
LLAMA_API int32_t llama_adapter_meta_key_by_index(const struct llama_adapter_lora *adapter, int32_t i, char *buf,
                                                  size_t buf_size);
LLAMA_API int32_t llama_adapter_meta_val_str_by_index(const struct llama_adapter_lora *adapter, int32_t i, char *buf,
                                                      size_t buf_size);

/* The two below apply from the next decode on; what the memory holds stays as it was computed. They return 0, or -1
 * and change nothing. */

/* Replaces the context's LoRA adapters. Their effects add up, each times its scale. */
LLAMA_API int32_t llama_set_adapters_lora(struct llama_context *ctx, struct llama_adapter_lora **adapters,
                                          size_t n_adapters, float *scales);

/* Adds a direction to the output of each block from `il_start` to `il_end`, both included. `data` holds `len` floats,
 * `n_embd` for each block from block 1 on, and is copied. NULL removes the control vector. */
LLAMA_API int32_t llama_set_adapter_cvec(struct llama_context *ctx, const float *data, size_t len, int32_t n_embd,
                                         int32_t il_start, int32_t il_end);

GGML_END_DECLS

#endif
