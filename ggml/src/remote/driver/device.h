/* A worker's devices, buffers and backends behind the engine's interface. */
#pragma once

#include "remote/driver/peer.h"

/* Fills in the peer's registration from its offer. Its devices are named RPC<first_number> and on. */
void devices_describe(struct peer *peer, size_t first_number);

/* NULL for a device of another kind. */
struct remote_device *remote_device_of(ggml_backend_dev_t device);

ggml_backend_t remote_backend_init(ggml_backend_dev_t device, const char *params);

extern const struct buffer_type_vtable remote_buffer_type_vtable;

uint64_t remote_handle_of(ggml_backend_buffer_t buffer);

/* The offset of a tensor that is no view in its buffer. */
uint64_t remote_place_of(const struct ggml_tensor *owner);

/* As much of these bytes as one message moves. */
struct byte_range remote_range_of(const struct ggml_tensor *tensor, size_t offset, size_t size);
