/* Several buffers of one type behind one handle, for more bytes than one may hold. Tensors belong to the members. */
#pragma once

#include "backend/interface.h"

ggml_backend_buffer_t buffer_group_new(ggml_backend_buffer_type_t type);

/* Allocates a member, and returns it. */
ggml_backend_buffer_t buffer_group_add(ggml_backend_buffer_t group, size_t size);
bool buffer_group_has(ggml_backend_buffer_t group, ggml_backend_buffer_t buffer);

/* Returns the group, or frees it and returns its only member. */
ggml_backend_buffer_t buffer_group_simplify(ggml_backend_buffer_t group);
