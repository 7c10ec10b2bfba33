/* The module's own registration. It has no devices: each worker brings a registration with its own. */
#include "remote/driver/device.h"
#include "remote/functions.h"
#include "remote/job.h"
#include "remote/worker/serve.h"

#include <string.h>

static ggml_backend_reg_t connect_to(const char *endpoint, const char *key, int timeout_s) {
    struct peer *peer = peer_connect(endpoint, key, timeout_s);
    return peer ? &peer->reg : NULL;
}

static struct ggml_rpc_traffic traffic_of(ggml_backend_dev_t device) {
    const struct remote_device *remote = remote_device_of(device);
    return remote ? link_traffic(&remote->peer->link) : (struct ggml_rpc_traffic){0};
}

static size_t device_count(ggml_backend_reg_t reg) {
    GGML_UNUSED(reg);
    return 0;
}

static void *proc_address(ggml_backend_reg_t reg, const char *name) {
    static struct rpc_functions functions = {connect_to, peers_check, traffic_of, serve_tcp, job_join, job_leave};
    GGML_UNUSED(reg);
    if (strcmp(name, "ggml_backend_rpc_add_server") == 0) return (void *)ggml_backend_rpc_add_server;
    if (strcmp(name, "ggml_backend_rpc_start_server") == 0) return (void *)ggml_backend_rpc_start_server;
    return strcmp(name, RPC_FUNCTIONS_NAME) == 0 ? &functions : NULL;
}

ggml_backend_reg_t rpc_module_reg(void) {
    static const struct reg_vtable vtable = {.device_count = device_count, .proc_address = proc_address};
    static struct ggml_backend_reg reg = {.vtable = &vtable, .name = "RPC"};
    return &reg;
}
