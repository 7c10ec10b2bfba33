/* The devices of other machines. A worker offers its devices, and a driver uses them like its own. An endpoint is
 * "host:port", or "[address]:port" for IPv6. These functions load the module libggml-rpc.so, and fail without it. */
#ifndef GGML_RPC_H
#define GGML_RPC_H

#include "backend.h"

GGML_BEGIN_DECLS

/* Of Cria's own wire format. Both sides must have the same. */
#define RPC_PROTO_MAJOR_VERSION 1
#define RPC_PROTO_MINOR_VERSION 0
#define RPC_PROTO_PATCH_VERSION 0

#define GGML_RPC_MAX_SERVERS 16
#define GGML_RPC_DEFAULT_TIMEOUT 30
#define GGML_RPC_MAX_TIMEOUT 86400

/* A key is text of at least 32 characters that both sides hold; with one, the connection is encrypted. Where a
 * function gets none, it takes the key from this environment variable, if that is set. */
#define GGML_RPC_KEY_VARIABLE "GGML_RPC_KEY"

/* Drivers. Any thread may call these. */

/* Returns the registration of a worker's devices, which lasts as long as the process; ggml_backend_register lists them.
 * A later call returns the same one, after connecting again if the worker was lost. A worker is lost, with all that it
 * held, when it closes the connection or is silent for `timeout_s` seconds (0: the default). Calls that need it then
 * fail with GGML_ERROR_IO and its name. */
GGML_API ggml_backend_reg_t ggml_backend_rpc_connect(const char *endpoint, const char *key, int timeout_s);

/* The same with the defaults, and shorthands for what it leads to. */
GGML_API ggml_backend_reg_t ggml_backend_rpc_add_server(const char *endpoint);
GGML_API ggml_backend_t ggml_backend_rpc_init(const char *endpoint, uint32_t device);
GGML_API ggml_backend_buffer_type_t ggml_backend_rpc_buffer_type(const char *endpoint, uint32_t device);
GGML_API void ggml_backend_rpc_get_device_memory(const char *endpoint, uint32_t device, size_t *free, size_t *total);

/* Connects again to the workers that were lost, and fails with the name of one that is still away. `n_returns`, if not
 * NULL, gets how often one has come back so far: when it grows, make buffers and plans again. */
GGML_API bool ggml_backend_rpc_check_workers(uint64_t *n_returns);

struct ggml_rpc_traffic {
    uint64_t bytes_sent, bytes_received, round_trips;
};

/* All messages so far between this process and the device's worker; zero for a local device. */
GGML_API struct ggml_rpc_traffic ggml_backend_rpc_traffic(ggml_backend_dev_t device);

GGML_API bool ggml_backend_is_rpc(ggml_backend_t backend);

/* The module's own registration, which has no devices. */
GGML_API ggml_backend_reg_t ggml_backend_rpc_reg(void);

/* Workers. Zero is the default of each parameter. */

struct ggml_rpc_worker_params {
    const ggml_backend_dev_t *devices; /* by default the GPUs, or without one the CPU */
    size_t n_devices;
    int n_threads;
    size_t memory_limit;   /* bytes for all drivers' buffers and plans; by default the devices' memory */
    const char *cache_dir; /* keeps weights by their content, so that they travel only once */
    void (*on_listening)(const char *endpoint, void *user_data); /* with the port that the system picked for 0 */
    void *user_data;
};

/* Serves drivers for the rest of the process, and returns only if it cannot start. An address other than loopback
 * requires a key. */
GGML_API void ggml_backend_rpc_serve(const char *endpoint, const char *key,
                                     const struct ggml_rpc_worker_params *params);
GGML_API void ggml_backend_rpc_start_server(const char *endpoint, const char *cache_dir, size_t n_threads,
                                            size_t n_devices, ggml_backend_dev_t *devices);

/* MPI jobs. */

enum ggml_rpc_role { GGML_RPC_ROLE_NONE, GGML_RPC_ROLE_DRIVER, GGML_RPC_ROLE_WORKER };

/* Every rank calls this once. Rank 0 returns as the driver, with the other ranks' devices registered. The others serve
 * it, and return when it has left. After a failure, which returns no role, the process should exit. MPI cannot outlive
 * a rank, so a worker that is silent for `timeout_s` seconds (0: the default) ends the whole job through MPI_Abort. */
GGML_API enum ggml_rpc_role ggml_backend_rpc_join_job(const struct ggml_rpc_worker_params *params, int timeout_s);

/* The driver calls this before it exits. */
GGML_API void ggml_backend_rpc_leave_job(void);

GGML_END_DECLS

#endif
