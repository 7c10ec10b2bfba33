/* The remote backend's public functions, which forward to its module. */
#include "backend/modules.h"
#include "remote/functions.h"

#include <string.h>

static const struct rpc_functions *module(void) { return backend_module_function("rpc", RPC_FUNCTIONS_NAME); }

static bool choose_timeout(int *timeout_s) {
    if (*timeout_s == 0) *timeout_s = GGML_RPC_DEFAULT_TIMEOUT;
    return (*timeout_s > 0 && *timeout_s <= GGML_RPC_MAX_TIMEOUT) ||
           ggml_set_error(GGML_ERROR_INVALID, "a timeout is 1 to %d seconds, not %d", GGML_RPC_MAX_TIMEOUT, *timeout_s);
}

ggml_backend_reg_t ggml_backend_rpc_reg(void) { return backend_module_reg("rpc"); }

ggml_backend_reg_t ggml_backend_rpc_connect(const char *endpoint, const char *key, int timeout_s) {
    if (!REQUIRE_ARGUMENT(endpoint, "endpoint") || !choose_timeout(&timeout_s) || !module()) return NULL;
    return module()->connect(endpoint, key, timeout_s);
}

ggml_backend_reg_t ggml_backend_rpc_add_server(const char *endpoint) {
    return ggml_backend_rpc_connect(endpoint, NULL, 0);
}

static ggml_backend_dev_t device_at(const char *endpoint, uint32_t device) {
    ggml_backend_reg_t reg = ggml_backend_rpc_add_server(endpoint);
    return reg ? ggml_backend_reg_dev_get(reg, device) : NULL;
}

ggml_backend_t ggml_backend_rpc_init(const char *endpoint, uint32_t device) {
    ggml_backend_dev_t found = device_at(endpoint, device);
    return found ? ggml_backend_dev_init(found, NULL) : NULL;
}

ggml_backend_buffer_type_t ggml_backend_rpc_buffer_type(const char *endpoint, uint32_t device) {
    return ggml_backend_dev_buffer_type(device_at(endpoint, device));
}

void ggml_backend_rpc_get_device_memory(const char *endpoint, uint32_t device, size_t *free, size_t *total) {
    ggml_backend_dev_memory(device_at(endpoint, device), free, total);
}

bool ggml_backend_rpc_check_workers(uint64_t *n_returns) { return module() && module()->check_workers(n_returns); }

struct ggml_rpc_traffic ggml_backend_rpc_traffic(ggml_backend_dev_t device) {
    return module() ? module()->traffic(device) : (struct ggml_rpc_traffic){0};
}

bool ggml_backend_is_rpc(ggml_backend_t backend) {
    return backend && memcmp(backend->guid, RPC_BACKEND_GUID, sizeof(ggml_guid)) == 0;
}

void ggml_backend_rpc_serve(const char *endpoint, const char *key, const struct ggml_rpc_worker_params *params) {
    if (REQUIRE_ARGUMENT(endpoint, "endpoint") && REQUIRE_ARGUMENT(params, "parameter struct") && module())
        module()->serve(endpoint, key, params);
}

void ggml_backend_rpc_start_server(const char *endpoint, const char *cache_dir, size_t n_threads, size_t n_devices,
                                   ggml_backend_dev_t *devices) {
    const struct ggml_rpc_worker_params params = {devices, n_devices, (int)GGML_MIN(n_threads, GGML_MAX_N_THREADS),
                                                  .cache_dir = cache_dir};
    ggml_backend_rpc_serve(endpoint, NULL, &params);
}

enum ggml_rpc_role ggml_backend_rpc_join_job(const struct ggml_rpc_worker_params *params, int timeout_s) {
    if (!REQUIRE_ARGUMENT(params, "parameter struct") || !choose_timeout(&timeout_s) || !module())
        return GGML_RPC_ROLE_NONE;
    return module()->join_job(params, timeout_s);
}

void ggml_backend_rpc_leave_job(void) {
    if (module()) module()->leave_job();
}
