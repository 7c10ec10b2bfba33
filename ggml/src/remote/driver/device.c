#include "remote/driver/device.h"

#include "ops/params.h"
#include "remote/driver/describe.h"

static void memory(ggml_backend_dev_t device, size_t *free, size_t *total) {
    const struct remote_device *remote = device->context;
    const struct device_choice choice = {remote->index, 0};
    struct device_memory answer;
    if (!link_ask(&remote->peer->link, (struct message){REQUEST_MEMORY, .head = BYTES_OF(choice)}, &answer,
                  sizeof answer))
        return;
    *free = answer.free;
    *total = answer.total;
}

static ggml_backend_buffer_type_t buffer_type(ggml_backend_dev_t device) {
    return &((struct remote_device *)device->context)->types[0].type;
}

static ggml_backend_buffer_type_t *extra_buffer_types(ggml_backend_dev_t device) {
    return ((struct remote_device *)device->context)->extra_types;
}

static bool supports_op(ggml_backend_dev_t device, const struct ggml_tensor *node) {
    if (op_is_layout_only(node->op) || ggml_is_empty(node)) return true;
    if (op_calls_back(node->op)) return false;
    const struct remote_device *remote = device->context;
    struct support_question question;
    uint64_t answer;
    /* A lost worker says yes, so that the plan fails with its name instead of moving to another device. */
    return !peer_recall(remote->peer, REQUEST_SUPPORTS, describe_question(&question, remote, node), &answer) || answer;
}

static bool supports_buffer_type(ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
    return type->device == device;
}

static const struct device_vtable device_vtable = {.memory = memory,
                                                   .init_backend = remote_backend_init,
                                                   .buffer_type = buffer_type,
                                                   .extra_buffer_types = extra_buffer_types,
                                                   .supports_op = supports_op,
                                                   .supports_buffer_type = supports_buffer_type};

struct remote_device *remote_device_of(ggml_backend_dev_t device) {
    return device && device->vtable == &device_vtable ? device->context : NULL;
}

static void describe_buffer_type(struct remote_device *remote, uint32_t index, const struct buffer_type_offer *offer) {
    struct remote_buffer_type *type = &remote->types[index];
    *type = (struct remote_buffer_type){.type = {.vtable = &remote_buffer_type_vtable,
                                                 .name = type->name,
                                                 .device = &remote->device,
                                                 .alignment = offer->alignment,
                                                 .max_size = offer->max_size,
                                                 .context = type},
                                        .peer = remote->peer,
                                        .choice = {remote->index, index}};
    char name[sizeof type->name];
    snprintf(name, sizeof name, "%s[%.*s]", remote->name, (int)sizeof offer->name, offer->name);
    memcpy(type->name, name, sizeof name);
    if (index > 0) remote->extra_types[index - 1] = &type->type;
}

/* Tools print a worker's words, which must not drive a terminal. */
static void make_printable(char *text) {
    for (; *text; text++) *text = *text >= ' ' && *text <= '~' ? *text : '?';
}

/* A remote CPU counts as a GPU too: it has memory of its own, and takes layers in the same way. */
static void describe_device(struct peer *peer, uint32_t index, size_t number) {
    const struct device_offer offer = peer->offer.devices[index];
    struct remote_device *remote = &peer->devices[index];
    remote->device = (struct ggml_backend_device){.vtable = &device_vtable,
                                                  .reg = &peer->reg,
                                                  .name = remote->name,
                                                  .description = remote->description,
                                                  .type = GGML_BACKEND_DEVICE_TYPE_GPU,
                                                  .context = remote};
    remote->peer = peer;
    remote->index = index;
    snprintf(remote->name, sizeof remote->name, "RPC%u", (unsigned)number);
    snprintf(remote->description, sizeof remote->description, "%.100s, %.*s", peer->name, (int)sizeof offer.description,
             offer.description);
    make_printable(remote->description);
    for (uint32_t i = 0; i < offer.n_types; i++) {
        describe_buffer_type(remote, i, &offer.types[i]);
        make_printable(remote->types[i].name);
    }
}

static size_t device_count(ggml_backend_reg_t reg) { return ((struct peer *)reg->context)->offer.n_devices; }

static ggml_backend_dev_t device_at(ggml_backend_reg_t reg, size_t index) {
    return &((struct peer *)reg->context)->devices[index].device;
}

void devices_describe(struct peer *peer, size_t first_number) {
    static const struct reg_vtable reg_vtable = {.device_count = device_count, .device = device_at};
    peer->reg = (struct ggml_backend_reg){.vtable = &reg_vtable, .name = peer->name, .context = peer};
    for (uint32_t i = 0; i < peer->offer.n_devices; i++) describe_device(peer, i, first_number + i);
}
