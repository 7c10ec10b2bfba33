/* Cria's tensor engine. This is the one header to include; each topic has a header of its own under ggml/. */
#ifndef GGML_H
#define GGML_H

#include "ggml/alloc.h"
#include "ggml/backend.h"
#include "ggml/base.h"
#include "ggml/buffer.h"
#include "ggml/context.h"
#include "ggml/cpu.h"
#include "ggml/device.h"
#include "ggml/elements.h"
#include "ggml/error.h"
#include "ggml/gguf.h"
#include "ggml/graph.h"
#include "ggml/heap.h"
#include "ggml/log.h"
#include "ggml/macros.h"
#include "ggml/op_kinds.h"
#include "ggml/ops.h"
#include "ggml/paged.h"
#include "ggml/sched.h"
#include "ggml/tensor.h"
#include "ggml/types.h"
#include "ggml/views.h"

#endif
