#include "support/stand_in_parts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 64 << 10, ALIGNMENT = 128, MIN_BORROWING_INPUTS = 32, MAX_PINNED = 64 };

static struct stand_in_device devices[N_STAND_INS];
static size_t n_offered;
static ggml_backend_buffer_t pinned[MAX_PINNED];

/* A buffer's base is an inaccessible mapping, and its bytes follow that. */
static size_t span_of(const struct ggml_backend_buffer *buffer) { return GGML_PAD(buffer->size + 1, (size_t)PAGE); }

void *stand_in_bytes(const struct stand_in_device *device, const struct ggml_tensor *tensor) {
    if (!tensor->buffer || tensor->buffer->type != &device->type)
        test_fail("%s was given '%s', which is not in its memory", device->name, tensor->name);
    return (char *)tensor->data + span_of(tensor->buffer);
}

static void *reach_at_once(const struct ggml_tensor *tensor) {
    struct stand_in_device *device = tensor->buffer->type->context;
    if (device->n_queued > 0) test_fail("a transfer of '%s' overtook the work of %s", tensor->name, device->name);
    device->public.n_round_trips++;
    return stand_in_bytes(device, tensor);
}

static bool set_tensor(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    return memcpy((char *)reach_at_once(tensor) + offset, data, size);
}

static bool get_tensor(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    return memcpy(data, (char *)reach_at_once(tensor) + offset, size);
}

static bool copy_tensor(const struct ggml_tensor *src, struct ggml_tensor *dst) {
    return memcpy(reach_at_once(dst), reach_at_once(src), ggml_nbytes(src));
}

static void clear(ggml_backend_buffer_t buffer, uint8_t value) {
    memset((char *)buffer->base + span_of(buffer), value, buffer->size);
}

static void release(ggml_backend_buffer_t buffer) {
    ((struct stand_in_device *)buffer->type->context)->public.memory_used -= buffer->size;
    munmap(buffer->base, 2 * span_of(buffer));
}

static ggml_backend_buffer_t alloc_buffer(ggml_backend_buffer_type_t type, size_t size) {
    static const struct buffer_vtable vtable = {.release = release,
                                                .set_tensor = set_tensor,
                                                .get_tensor = get_tensor,
                                                .clear = clear,
                                                .copy_tensor = copy_tensor};
    struct stand_in *stand_in = type->context;
    if (size > stand_in->memory_size - stand_in->memory_used) {
        ggml_set_error(GGML_ERROR_NO_MEMORY, "the stand-in is full");
        return NULL;
    }
    struct ggml_backend_buffer buffer = {.vtable = &vtable, .type = type, .size = size};
    buffer.base = mmap(NULL, 2 * span_of(&buffer), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(buffer.base != MAP_FAILED && mprotect(buffer.base, span_of(&buffer), PROT_NONE) == 0);
    clear(&buffer, 0xff);
    stand_in->memory_used += size;
    return backend_buffer_new(buffer);
}

bool stand_in_is_pinned(const void *data) {
    for (size_t i = 0; i < MAX_PINNED; i++) {
        if (pinned[i] && (uintptr_t)data - (uintptr_t)pinned[i]->base < pinned[i]->size) return true;
    }
    return false;
}

static void release_pinned(ggml_backend_buffer_t buffer) {
    ggml_backend_buffer_t *entry = buffer->context;
    ggml_backend_buffer_free(*entry);
    *entry = NULL;
}

static ggml_backend_buffer_t alloc_pinned(ggml_backend_buffer_type_t type, size_t size) {
    static const struct buffer_vtable vtable = {
        .release = release_pinned, .set_tensor = host_set_tensor, .get_tensor = host_get_tensor, .clear = host_clear};
    ggml_backend_buffer_t *entry = pinned;
    while (*entry) assert_true(++entry < pinned + MAX_PINNED);
    assert_ok(*entry = ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size));
    return backend_buffer_new((struct ggml_backend_buffer){
        .vtable = &vtable, .type = type, .base = (*entry)->base, .size = size, .context = entry});
}

static ggml_backend_buffer_type_t host_buffer_type(ggml_backend_dev_t device) {
    GGML_UNUSED(device);
    static const struct buffer_type_vtable vtable = {.alloc_buffer = alloc_pinned};
    static struct ggml_backend_buffer_type type = {
        .vtable = &vtable, .name = "StandIn_Host", .alignment = ALIGNMENT, .is_host = true};
    return &type;
}

static void memory(ggml_backend_dev_t device, size_t *free, size_t *total) {
    const struct stand_in *stand_in = device->context;
    *total = stand_in->memory_size;
    *free = stand_in->memory_size - stand_in->memory_used;
}

static ggml_backend_buffer_type_t buffer_type(ggml_backend_dev_t device) {
    return &((struct stand_in_device *)device->context)->type;
}

static bool is_product(const struct ggml_tensor *node) {
    return node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID;
}

static bool supports_op(ggml_backend_dev_t device, const struct ggml_tensor *node) {
    const struct stand_in *stand_in = device->context;
    return !stand_in->refuses[node->op] && !(is_product(node) && node->src[0]->type == stand_in->refused_weights);
}

static bool supports_buffer_type(ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
    return type == buffer_type(device);
}

static bool offload_op(ggml_backend_dev_t device, const struct ggml_tensor *node) {
    return ((struct stand_in *)device->context)->borrows_weights && is_product(node) &&
           ggml_nrows(node) >= MIN_BORROWING_INPUTS;
}

static size_t device_count(ggml_backend_reg_t reg) {
    GGML_UNUSED(reg);
    return n_offered;
}

static ggml_backend_dev_t device_at(ggml_backend_reg_t reg, size_t index) {
    GGML_UNUSED(reg);
    return &devices[index].device;
}

static const struct reg_vtable reg_vtable = {.device_count = device_count, .device = device_at};
static struct ggml_backend_reg reg = {&reg_vtable, "StandIn", NULL};

ggml_backend_reg_t stand_in_reg(int count) {
    n_offered = count;
    return &reg;
}

struct stand_in *stand_in_reset(int index, size_t max_buffer_size) {
    static const struct buffer_type_vtable type_vtable = {.alloc_buffer = alloc_buffer};
    static const struct device_vtable vtable = {
        .memory = memory,
        .init_backend = stand_in_backend_new,
        .buffer_type = buffer_type,
        .supports_op = supports_op,
        .supports_buffer_type = supports_buffer_type,
        .host_buffer_type = host_buffer_type,
        .offload_op = offload_op,
    };
    struct stand_in_device *own = &devices[index];
    *own = (struct stand_in_device){
        .public = {.device = &own->device, .memory_size = 1 << 30, .refused_weights = GGML_TYPE_COUNT},
        .device = {&vtable, &reg, own->name, "a stand-in", GGML_BACKEND_DEVICE_TYPE_GPU, own, NULL},
        .type = {&type_vtable, own->name, &own->device, ALIGNMENT, max_buffer_size, false, own},
    };
    snprintf(own->name, sizeof own->name, "StandIn%d", index);
    return &own->public;
}
