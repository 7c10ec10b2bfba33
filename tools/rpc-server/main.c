/* rpc-server: offers this machine's devices to programs that are run with --rpc. */
#include <stdlib.h>
#include <string.h>

#include "flags/tool.h"
#include "model/remote.h"

enum { DEFAULT_PORT = 50052, MIB = 1 << 20 };

struct options {
    const char *host;
    int32_t port;
    const char *key_file;
    const char *device_names;
    int32_t n_threads;
    int32_t memory_mib;
    bool caches;
};

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {"-H --host", "HOST", "the address to listen on; any but loopback requires a key", FIELD(host)},
    {"-p --port", "N", "the port; 0 lets the system pick", FIELD(port), FLAG_RANGE(0, UINT16_MAX)},
    {"--rpc-key-file", "FILE", REMOTE_KEY_HELP, FIELD(key_file)},
    {"-d --device", "NAME,...", "the devices to offer (default: the GPUs, or else the CPU)", FIELD(device_names)},
    {"-t --threads", "N", "threads (default: the physical cores that the process may use)", FIELD(n_threads),
     FLAG_RANGE(1, GGML_MAX_N_THREADS)},
    {"-m --mem", "MIB", "the most memory that all drivers may hold (default: the devices' memory)", FIELD(memory_mib),
     FLAG_AT_LEAST(1)},
    {"-c --cache", NULL, "keep weights on disk, so that they travel only once", FIELD(caches)},
};

struct device_list {
    ggml_backend_dev_t *items;
    size_t count, capacity;
};

static bool find_devices(const char *names, struct device_list *devices) {
    char *list = ggml_heap_strdup(names);
    bool ok = list;
    for (char *rest = list; ok && rest;) {
        ok = GGML_RESERVE(devices->items, devices->capacity, devices->count + 1) &&
             (devices->items[devices->count++] = ggml_backend_dev_by_name(strsep(&rest, ",")));
    }
    free(list);
    return ok;
}

static void announce(const char *endpoint, void *user_data) {
    (void)user_data;
    tool_note("Listening on %s", endpoint);
}

static void serve(const struct options *options) {
    struct text endpoint = {0}, key = {0};
    struct device_list devices = {0};
    char *cache = NULL;
    if (text_printf(&endpoint, strchr(options->host, ':') ? "[%s]:%d" : "%s:%d", options->host, options->port) &&
        remote_read_key(options->key_file, &key) &&
        (!options->device_names || find_devices(options->device_names, &devices)) &&
        (!options->caches || (cache = remote_cache_folder()))) {
        const struct ggml_rpc_worker_params params = {.devices = devices.items,
                                                      .n_devices = devices.count,
                                                      .n_threads = options->n_threads,
                                                      .memory_limit = (size_t)options->memory_mib * MIB,
                                                      .cache_dir = cache,
                                                      .on_listening = announce};
        ggml_backend_rpc_serve(endpoint.data, key.data, &params);
    }
    free(cache);
    free(devices.items);
    text_free(&key);
    text_free(&endpoint);
}

int main(int argc, char **argv) {
    struct options options = {.host = "127.0.0.1", .port = DEFAULT_PORT};
    const struct flag_group groups[] = {FLAG_GROUP("Options", flags, &options)};
    const struct command command = {"rpc-server", "[options]",
                                    "Offers this machine's devices to programs that are run with --rpc HOST:PORT.",
                                    groups, GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);
    serve(&options);
    return tool_finish(false);
}
