/* Owning pointers for C++: `llama_model_ptr model(llama_model_load_from_file(path, params));`. */
#ifndef LLAMA_CPP_H
#define LLAMA_CPP_H

#include <memory>

#include "llama.h"

#define LLAMA_OWNING_POINTER(type, release)                                                                            \
    struct type##_deleter {                                                                                            \
        void operator()(type *object) const { release(object); }                                                       \
    };                                                                                                                 \
    using type##_ptr = std::unique_ptr<type, type##_deleter>

LLAMA_OWNING_POINTER(llama_model, llama_model_free);
LLAMA_OWNING_POINTER(llama_context, llama_free);
LLAMA_OWNING_POINTER(llama_sampler, llama_sampler_free);
LLAMA_OWNING_POINTER(llama_adapter_lora, llama_adapter_lora_free);

#undef LLAMA_OWNING_POINTER

#endif
