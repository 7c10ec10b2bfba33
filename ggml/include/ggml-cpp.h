/* Owning pointers for C++: `ggml_context_ptr ctx(ggml_init(params));`. */
#ifndef GGML_CPP_H
#define GGML_CPP_H

#include <memory>

#include "ggml.h"

#define GGML_OWNING_POINTER(type, release)                                                                             \
    struct type##_deleter {                                                                                            \
        void operator()(struct type *object) const { release(object); }                                                \
    };                                                                                                                 \
    using type##_ptr = std::unique_ptr<type, type##_deleter>

GGML_OWNING_POINTER(ggml_context, ggml_free);
GGML_OWNING_POINTER(gguf_context, gguf_free);
GGML_OWNING_POINTER(ggml_gallocr, ggml_gallocr_free);
GGML_OWNING_POINTER(ggml_backend, ggml_backend_free);
GGML_OWNING_POINTER(ggml_backend_buffer, ggml_backend_buffer_free);
GGML_OWNING_POINTER(ggml_backend_event, ggml_backend_event_free);
GGML_OWNING_POINTER(ggml_backend_sched, ggml_backend_sched_free);

#undef GGML_OWNING_POINTER

#endif
