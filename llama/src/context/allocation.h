#pragma once

#include "context/context.h"

/* Gives a new context's pools their memory. With devices it also reserves the compute buffers of a full micro-batch, so
 * that a shortage shows now. */
bool context_allocate(struct llama_context *ctx);
