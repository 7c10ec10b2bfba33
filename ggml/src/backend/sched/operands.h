/* What the scheduler must know of an op's operands, beyond that they are read. Sets have a bit for each operand. */
#pragma once

#include "ops/params.h"

/* Those whose bytes are in an order of their backend's own, so that no other can use a copy. */
static inline unsigned resident_operands(enum ggml_op op) {
    switch (op) {
    case GGML_OP_PAGED_STORE:
    case GGML_OP_PAGED_LOAD: return 1;
    case GGML_OP_PAGED_ATTN: return 1 << ATTN_SRC_KEYS | 1 << ATTN_SRC_VALUES;
    case GGML_OP_STATE_CONV: return 1 << CONV_SRC_STATES;
    case GGML_OP_STATE_SCAN: return 1 << SCAN_SRC_STATES;
    default: return 0;
    }
}

/* Those that are written although the result is no view of them. */
static inline unsigned written_operands(enum ggml_op op) {
    enum { ADAMW_MOMENTS = 1 << 2 | 1 << 3 };
    if (op == GGML_OP_STATE_CONV || op == GGML_OP_STATE_SCAN) return resident_operands(op);
    return op == GGML_OP_OPT_STEP_ADAMW ? ADAMW_MOMENTS : 0;
}

static inline bool is_marked_as_weights(const struct ggml_tensor *tensor) {
    return ggml_backend_buffer_get_usage(tensor->buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS;
}
