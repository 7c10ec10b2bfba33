/* The process as a whole: start-up, the clock, and what this build can do. */
#ifndef LLAMA_SYSTEM_H
#define LLAMA_SYSTEM_H

#include "base.h"

GGML_BEGIN_DECLS

/* Both are optional: the library sets itself up on first use, and holds nothing once models and contexts are freed. */
LLAMA_API void llama_backend_init(void);
LLAMA_API void llama_backend_free(void);

/* Call it before loading a model: see ggml_numa_init. */
LLAMA_API void llama_numa_init(enum ggml_numa_strategy numa);

/* Microseconds on a monotonic clock. */
LLAMA_API int64_t llama_time_us(void);

/* One line naming the instruction set and the default thread count. It lasts until this thread's next call. */
LLAMA_API const char *llama_print_system_info(void);

/* The architectures that load, in alphabetical order; NULL past the last. */
LLAMA_API const char *llama_architecture_name(size_t index);

LLAMA_API size_t llama_max_devices(void);            /* the length of llama_model_params.tensor_split */
LLAMA_API size_t llama_max_parallel_sequences(void); /* the limit of llama_context_params.n_seq_max */
LLAMA_API size_t llama_max_tensor_buft_overrides(void);
LLAMA_API bool llama_supports_mmap(void);
LLAMA_API bool llama_supports_mlock(void);
LLAMA_API bool llama_supports_gpu_offload(void);
LLAMA_API bool llama_supports_rpc(void);

GGML_END_DECLS

#endif
