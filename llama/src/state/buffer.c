/* States in the caller's memory. */
#include "state/format.h"

static size_t measure(struct state_scope scope) { return state_check_scope(scope) ? state_size(scope, 0) : 0; }

static size_t copy_out(struct state_scope scope, uint8_t *buffer, size_t capacity) {
    const size_t size = measure(scope);
    if (size && (!buffer || capacity < size)) {
        return ggml_set_error(GGML_ERROR_INVALID, "the state has %zu bytes, but there is room for %zu", size,
                              buffer ? capacity : 0);
    }
    return size && state_write(scope, NULL, 0, (struct state_sink){.buffer = buffer}) ? size : 0;
}

static bool check_flags(llama_state_seq_flags flags) {
    return !(flags & ~(LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY | LLAMA_STATE_SEQ_FLAGS_ON_DEVICE)) ||
           ggml_set_error(GGML_ERROR_INVALID, "unknown state flags %#x", flags);
}

size_t llama_state_get_size(struct llama_context *ctx) { return measure((struct state_scope){ctx, true, 0}); }

size_t llama_state_get_data(struct llama_context *ctx, uint8_t *dst, size_t size) {
    return copy_out((struct state_scope){ctx, true, 0}, dst, size);
}

size_t llama_state_set_data(struct llama_context *ctx, const uint8_t *src, size_t size) {
    return state_read((struct state_scope){ctx, true, 0}, src, size, NULL);
}

size_t llama_state_seq_get_size(struct llama_context *ctx, llama_seq_id seq_id) {
    return measure((struct state_scope){ctx, false, seq_id});
}

size_t llama_state_seq_get_data(struct llama_context *ctx, uint8_t *dst, size_t size, llama_seq_id seq_id) {
    return copy_out((struct state_scope){ctx, false, seq_id}, dst, size);
}

size_t llama_state_seq_set_data(struct llama_context *ctx, const uint8_t *src, size_t size, llama_seq_id dest_seq_id) {
    return state_read((struct state_scope){ctx, false, dest_seq_id}, src, size, NULL);
}

size_t llama_state_seq_get_size_ext(struct llama_context *ctx, llama_seq_id seq_id, llama_state_seq_flags flags) {
    return check_flags(flags) ? llama_state_seq_get_size(ctx, seq_id) : 0;
}

size_t llama_state_seq_get_data_ext(struct llama_context *ctx, uint8_t *dst, size_t size, llama_seq_id seq_id,
                                    llama_state_seq_flags flags) {
    return check_flags(flags) ? llama_state_seq_get_data(ctx, dst, size, seq_id) : 0;
}

size_t llama_state_seq_set_data_ext(struct llama_context *ctx, const uint8_t *src, size_t size,
                                    llama_seq_id dest_seq_id, llama_state_seq_flags flags) {
    return check_flags(flags) ? llama_state_seq_set_data(ctx, src, size, dest_seq_id) : 0;
}
