#include "remote/worker/worker.h"

#include "backend/interface.h"
#include "remote/worker/cache.h"

static void offer_buffer_type(struct worker *worker, size_t device, ggml_backend_buffer_type_t type) {
    struct device_offer *offer = &worker->offer.devices[device];
    if (offer->n_types == MAX_BUFFER_TYPES) return;
    worker->buffer_types[device][offer->n_types] = type;
    struct buffer_type_offer *offered = &offer->types[offer->n_types++];
    *offered = (struct buffer_type_offer){
        .alignment = type->alignment, .max_size = type->max_size, .has_own_sizes = type->vtable->alloc_size != NULL};
    snprintf(offered->name, sizeof offered->name, "%s", type->name);
}

static bool offer_device(struct worker *worker, ggml_backend_dev_t device) {
    if (!REQUIRE_ARGUMENT(device, "device")) return false;
    if (worker->offer.n_devices == MAX_DEVICES)
        return ggml_set_error(GGML_ERROR_LIMIT, "a worker offers at most %d devices", MAX_DEVICES);
    const size_t index = worker->offer.n_devices++;
    struct device_offer *offer = &worker->offer.devices[index];
    worker->devices[index] = device;
    snprintf(offer->description, sizeof offer->description, "%s, %s", device->name, device->description);
    offer_buffer_type(worker, index, ggml_backend_dev_buffer_type(device));
    for (ggml_backend_buffer_type_t *extra = ggml_backend_dev_get_extra_bufts(device); *extra; extra++)
        offer_buffer_type(worker, index, *extra);
    return true;
}

static bool offer_usual_devices(struct worker *worker) {
    for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
        ggml_backend_dev_t device = ggml_backend_dev_get(i);
        if (device->type == GGML_BACKEND_DEVICE_TYPE_GPU && !offer_device(worker, device)) return false;
    }
    return worker->offer.n_devices > 0 || offer_device(worker, ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU));
}

bool worker_init(struct worker *worker, const struct ggml_rpc_worker_params *params) {
    *worker = (struct worker){.offer.has_cache = params->cache_dir != NULL,
                              .n_threads = params->n_threads,
                              .cache_dir = params->cache_dir,
                              .memory_limit = params->memory_limit};
    if (params->n_devices == 0 && !offer_usual_devices(worker)) return false;
    for (size_t i = 0; i < params->n_devices; i++) {
        if (!offer_device(worker, params->devices ? params->devices[i] : NULL)) return false;
    }
    for (size_t i = 0; !params->memory_limit && i < worker->offer.n_devices; i++) {
        size_t total = 0;
        ggml_backend_dev_memory(worker->devices[i], NULL, &total);
        worker->memory_limit += total;
    }
    return !worker->cache_dir || cache_prepare(worker->cache_dir);
}

ggml_backend_dev_t worker_device(const struct worker *worker, struct device_choice choice) {
    if (choice.device < worker->offer.n_devices) return worker->devices[choice.device];
    ggml_set_error(GGML_ERROR_INVALID, "there is no device %u", choice.device);
    return NULL;
}

ggml_backend_buffer_type_t worker_buffer_type(const struct worker *worker, struct device_choice choice) {
    if (!worker_device(worker, choice)) return NULL;
    if (choice.buffer_type < worker->offer.devices[choice.device].n_types)
        return worker->buffer_types[choice.device][choice.buffer_type];
    ggml_set_error(GGML_ERROR_INVALID, "device %u has no buffer type %u", choice.device, choice.buffer_type);
    return NULL;
}

struct device_memory worker_device_memory(struct worker *worker, ggml_backend_dev_t device) {
    size_t free = 0, total = 0;
    ggml_backend_dev_memory(device, &free, &total);
    const size_t allowed = worker->memory_limit - worker->memory_used;
    return (struct device_memory){GGML_MIN(free, allowed), GGML_MIN(total, worker->memory_limit)};
}

bool worker_charge(struct worker *worker, size_t size) {
    for (size_t used = worker->memory_used;;) {
        if (size > worker->memory_limit - used) {
            return ggml_set_error(GGML_ERROR_NO_MEMORY, "%zu more bytes pass the memory limit of %zu, with %zu in use",
                                  size, worker->memory_limit, used);
        }
        if (atomic_compare_exchange_weak(&worker->memory_used, &used, used + size)) return true;
    }
}

void worker_refund(struct worker *worker, size_t size) { worker->memory_used -= size; }
