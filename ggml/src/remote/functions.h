/* What libggml's ggml_backend_rpc_* functions forward to the module. ggml/rpc.h describes them. */
#pragma once

#include "ggml.h"

#define RPC_BACKEND_GUID "cria rpc backend"
#define RPC_FUNCTIONS_NAME "cria_rpc_functions"

struct rpc_functions {
    ggml_backend_reg_t (*connect)(const char *endpoint, const char *key, int timeout_s);
    bool (*check_workers)(uint64_t *n_returns);
    struct ggml_rpc_traffic (*traffic)(ggml_backend_dev_t device);
    bool (*serve)(const char *endpoint, const char *key, const struct ggml_rpc_worker_params *params);
    enum ggml_rpc_role (*join_job)(const struct ggml_rpc_worker_params *params, int timeout_s);
    void (*leave_job)(void);
};

/* The module's registration. */
ggml_backend_reg_t rpc_module_reg(void);
