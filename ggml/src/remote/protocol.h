/* The messages between a driver and a worker. Each is a header and a body, laid out as these structs are on a
 * little-endian machine; none has padding. The worker handles them in order. */
#pragma once

#include "ggml.h"

/* Raise it when a struct below changes, or the meaning of an op's operands or parameters. */
enum { PROTOCOL_VERSION = RPC_PROTO_MAJOR_VERSION };

enum {
    MAX_DEVICES = 16,
    MAX_BUFFER_TYPES = 4,   /* of a device */
    MAX_TRANSFER = 4 << 20, /* bytes of a tensor in one message */
    MAX_BODY = 64 << 20,
    MAX_ALIGNMENT = 1 << 20,
    DIGEST_SIZE = 32,                              /* SHA-256 */
    MAX_QUESTION_TENSORS = 2 * (GGML_MAX_SRC + 1), /* a node, its operands, and their owners */
    HEARTBEAT_MS = 250,
};

enum message_kind {
    /*                        handle  body                    reply */
    REQUEST_OFFER,        /* -       -                       offer */
    REQUEST_MEMORY,       /* -       device_choice           device_memory */
    REQUEST_ALLOC_SIZE,   /* -       size_question           uint64_t */
    REQUEST_SUPPORTS,     /* -       device_choice, tensors  uint64_t: whether the last tensor can be computed */
    REQUEST_NEW_BUFFER,   /* buffer  new_buffer              empty */
    REQUEST_WRITE_CACHED, /* buffer  byte_range, digest      uint64_t: whether the cache had the bytes */
    REQUEST_READ,         /* buffer  byte_range              bytes */
    REQUEST_NEW_PLAN,     /* plan    device_choice, tensors  empty */
    REQUEST_COMPUTE,      /* plan    -                       empty */

    /* These have no reply. They fail only through a fault of the driver or the device, and the worker then answers
     * every later request with REPLY_BROKEN. */
    REQUEST_FREE_BUFFER,   /* buffer  - */
    REQUEST_CLEAR,         /* buffer  uint8_t */
    REQUEST_FILL,          /* buffer  byte_range, uint8_t */
    REQUEST_WRITE,         /* buffer  byte_range, bytes */
    REQUEST_WRITE_CACHING, /* buffer  byte_range, bytes */
    REQUEST_COPY,          /* -       copy */
    REQUEST_FREE_PLAN,     /* plan    - */
    N_REQUEST_KINDS,

    REPLY_DONE = 256,
    REPLY_FAILED, /* its body is a `failure` */
    REPLY_BROKEN, /* likewise */
    REPLY_BUSY,   /* not a reply yet: a heartbeat, sent while a request takes long */
};

static inline bool request_has_reply(enum message_kind kind) { return kind < REQUEST_FREE_BUFFER; }

struct header {
    uint32_t kind;
    uint32_t body_size;
    uint64_t handle; /* the driver numbers its buffers and plans itself, from 1 */
};

struct failure {
    uint32_t kind;
    char message[GGML_MAX_ERROR_MESSAGE];
};

struct buffer_type_offer {
    char name[32];
    uint64_t alignment, max_size;
    uint64_t has_own_sizes; /* otherwise a tensor takes ggml_nbytes */
};

struct device_offer {
    char description[128];
    uint64_t n_types; /* the device's default, and then its extra ones */
    struct buffer_type_offer types[MAX_BUFFER_TYPES];
};

struct offer {
    uint32_t has_cache;
    uint32_t n_devices;
    struct device_offer devices[MAX_DEVICES];
};

struct device_choice {
    uint32_t device;
    uint32_t buffer_type; /* where the request needs one */
};

struct device_memory {
    uint64_t free, total;
};

struct new_buffer {
    struct device_choice choice;
    uint64_t size;
};

struct wire_shape {
    uint64_t type;
    int64_t ne[GGML_MAX_DIMS];
};

struct size_question {
    struct device_choice choice;
    struct wire_shape shape;
};

/* Bytes of the tensor that starts at `place` in a buffer. The buffer needs the shape if it has a layout of its own. */
struct byte_range {
    struct wire_shape shape;
    uint64_t place;
    uint64_t offset, size;
};

struct copy {
    uint64_t from_buffer, to_buffer;
    struct byte_range from, to;
};

/* Tensors name earlier ones of the same message by their number, which starts at 1. Those with an op are computed in
 * their order. A view that needs no work travels as a tensor without an op. */
struct wire_tensor {
    uint32_t op;
    uint32_t operands[GGML_MAX_SRC];
    uint32_t owner;  /* of a view's memory */
    uint64_t buffer; /* a handle; in REQUEST_SUPPORTS, the index of a buffer type */
    uint64_t offset; /* in the owner or else in the buffer */
    struct wire_shape shape;
    uint64_t nb[GGML_MAX_DIMS];
    uint64_t is_read_later; /* so that no fused kernel may skip writing it */
    uint8_t params[GGML_MAX_OP_PARAMS];
    char name[GGML_MAX_NAME];
};

_Static_assert(sizeof(struct wire_tensor) == 272, "the wire format has changed: raise PROTOCOL_VERSION");

/* These ops call a function of the driver's process, so they never travel. */
static inline bool op_calls_back(enum ggml_op op) {
    return op == GGML_OP_MAP_CUSTOM1 || op == GGML_OP_MAP_CUSTOM2 || op == GGML_OP_MAP_CUSTOM3 || op == GGML_OP_CUSTOM;
}

struct bytes {
    const void *data;
    size_t size;
};

#define BYTES_OF(object) ((struct bytes){&(object), sizeof(object)})
