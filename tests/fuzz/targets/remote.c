/* A driver's messages to a worker, one after another. The seeds are recorded from a real driver. */
#include "target.h"

#ifdef GGML_HAS_RPC
#include <string.h>

#include "ggml/remote/heap_worker.h"
#include "remote/driver/peer.h"

enum { MEMORY_LIMIT = 1 << 20, GRAPH_SIZE = 32 };

/* The size of the message at the start of these bytes, or 0 if it is not whole. */
static size_t first_message(const char *data, size_t size) {
    struct header header;
    if (size < sizeof header) return 0;
    memcpy(&header, data, sizeof header);
    return header.body_size <= size - sizeof header ? sizeof header + header.body_size : 0;
}

static bool run_messages(const char *data, size_t size) {
    struct session *session = heap_session_new(MEMORY_LIMIT);
    bool ok = true;
    for (size_t length; (length = first_message(data, size)); data += length, size -= length) {
        const struct bytes reply = session_handle(session, (struct bytes){data, length});
        ok = ok && (reply.size == 0 || ((const struct header *)reply.data)->kind == REPLY_DONE);
    }
    session_free(session);
    return ok && size == 0;
}

/* A stream with a session at its other end. */
static struct recorder {
    struct stream stream;
    struct session *session;
    struct text requests, replies;
    size_t n_handled, n_received;
} recorder;

static bool record(struct stream *stream, const void *data, size_t size) {
    struct text *requests = &((struct recorder *)stream)->requests;
    assert_ok(text_append(requests, data, size));
    for (size_t length;
         (length = first_message(requests->data + recorder.n_handled, requests->size - recorder.n_handled));
         recorder.n_handled += length) {
        const struct bytes reply =
            session_handle(recorder.session, (struct bytes){requests->data + recorder.n_handled, length});
        assert_ok(reply.size == 0 || text_append(&recorder.replies, reply.data, reply.size));
    }
    return true;
}

static bool play_back(struct stream *stream, void *data, size_t size) {
    memcpy(data, ((struct recorder *)stream)->replies.data + recorder.n_received, size);
    recorder.n_received += size;
    return true;
}

static void stop_recording(struct stream *stream) {
    session_free(((struct recorder *)stream)->session);
    text_free(&recorder.requests);
    text_free(&recorder.replies);
}

#define TENSOR(type, ...) ggml_new_tensor_4d(ctx, GGML_TYPE_##type, __VA_ARGS__)

/* `weights` is {32, 4, 2}, and packed. */
static struct ggml_tensor *build(struct ggml_context *ctx, struct ggml_tensor *weights, int choice) {
    struct ggml_tensor *x = TENSOR(F32, 32, 1, 2, 1), *ids = TENSOR(I32, 2, 1, 1, 1);
    switch (choice) {
    case 0: return ggml_soft_max_inplace(ctx, ggml_mul_mat(ctx, weights, ggml_mul(ctx, ggml_rms_norm(ctx, x, 1), x)));
    case 1: return ggml_mul_mat_id(ctx, weights, ggml_rope(ctx, x, ids, 16, 0), ggml_reshape_2d(ctx, ids, 1, 2));
    case 2:
        return ggml_cpy(ctx, ggml_transpose(ctx, ggml_get_rows(ctx, TENSOR(F16, 4, 3, 1, 1), ids)),
                        TENSOR(F16, 8, 1, 1, 1));
    case 3: return ggml_state_conv(ctx, TENSOR(F32, 4, 2, 1, 1), TENSOR(F32, 3, 4, 1, 1), TENSOR(F32, 8, 2, 1, 1), ids);
    case 4: return ggml_pad(ctx, ggml_conv_2d(ctx, TENSOR(F16, 2, 1, 2, 3), x, 2, 1, 1, 1, 1, 1), 1, 0, 2, 0);
    case 5: return ggml_flash_attn_ext(ctx, x, x, x, TENSOR(F16, 1, 1, 1, 1), 1, 1, 0);
    case 6: {
        struct ggml_tensor *pool =
            ggml_paged_store(ctx, TENSOR(F16, 32, GGML_PAGE_SLOTS, 1, 2), x, ids, GGML_POOL_KEYS);
        const int64_t n_fields = sizeof(struct ggml_paged_query) / sizeof(int32_t);
        const struct ggml_paged_attn_inputs inputs = {
            .q = x, .keys = pool, .values = pool, .page_table = ids, .queries = TENSOR(I32, n_fields, 2, 1, 1)};
        return ggml_paged_attn(ctx, inputs, (struct ggml_paged_attn_params){.scale = 1});
    }
    default: return NULL;
    }
}

static void move_bytes(struct ggml_tensor *weights, struct ggml_tensor *result) {
    char bytes[40] = {0};
    ggml_backend_buffer_clear(weights->buffer, 0);
    ggml_backend_tensor_set(weights, bytes, 2, sizeof bytes);
    ggml_backend_tensor_get(weights, bytes, 0, sizeof bytes);
    ggml_backend_tensor_memset(result, 0, 0, 4);
    ggml_backend_tensor_copy(result, result);
}

static bool drive(ggml_backend_dev_t device, int choice) {
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 16, .no_alloc = true});
    struct ggml_tensor *weights = TENSOR(Q8_0, 32, 4, 2, 1);
    ggml_backend_t backend = ggml_backend_dev_init(device, NULL);
    ggml_backend_buffer_t packed =
        ggml_backend_alloc_ctx_tensors_from_buft(ctx, *ggml_backend_dev_get_extra_bufts(device));
    struct ggml_tensor *result = build(ctx, weights, choice);
    assert_null(ggml_context_error(ctx));
    ggml_backend_buffer_t plain = ggml_backend_alloc_ctx_tensors(ctx, backend);
    if (result) {
        struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, GRAPH_SIZE, false);
        ggml_build_forward_expand(graph, result);
        move_bytes(weights, result);
        assert_ok(ggml_backend_supports_op(backend, result) &&
                  ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS);
    }
    ggml_backend_buffer_free(plain);
    ggml_backend_buffer_free(packed);
    ggml_backend_free(backend);
    ggml_free(ctx);
    return result;
}

static void seed_messages(seed_sink *sink) {
    static const struct stream_vtable vtable = {.send = record, .receive = play_back, .close = stop_recording};
    for (int choice = 0, has_more = true; has_more; choice++) {
        recorder = (struct recorder){.stream.vtable = &vtable, .session = heap_session_new(MEMORY_LIMIT)};
        struct peer *peer = peer_adopt("recorder", &recorder.stream);
        assert_ok(peer);
        has_more = drive(ggml_backend_reg_dev_get(&peer->reg, 0), choice);
        sink(recorder.requests.data, recorder.requests.size);
        link_drop(&peer->link);
    }
}

const struct target remote_target = {"remote", seed_messages, run_messages};
#endif
