#include "model/remote.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/file.h"
#include "util/folder.h"

enum { MAX_KEY_FILE = 4096 };

bool remote_read_key(const char *path, struct text *key) {
    if (!path) return true;
    struct text content = {0};
    bool ok = file_read_text(path, MAX_KEY_FILE, &content);
    const char *start = text_string(&content), *end = start + strlen(start);
    while (start < end && isspace((unsigned char)*start)) start++;
    while (start < end && isspace((unsigned char)end[-1])) end--;
    ok = ok && (start < end || ggml_set_error(GGML_ERROR_INVALID, "%s holds no key", path)) &&
         text_append(key, start, end - start);
    text_free(&content);
    return ok;
}

char *remote_cache_folder(void) {
    char *cache = folder_cache(), *folder = cache ? ggml_heap_printf("%s/rpc", cache) : NULL;
    free(cache);
    if (!folder || folder_create_parents(folder)) return folder;
    free(folder);
    return NULL;
}

static bool add_workers(const char *endpoints, const char *key, int timeout_s) {
    char *list = ggml_heap_strdup(endpoints);
    bool ok = list;
    for (char *rest = list; ok && rest;) {
        ggml_backend_reg_t reg = ggml_backend_rpc_connect(strsep(&rest, ","), key, timeout_s);
        ggml_backend_register(reg);
        ok = reg;
    }
    free(list);
    return ok;
}

static bool join_job(const struct remote_options *options) {
    char *cache = options->ranks_cache ? remote_cache_folder() : NULL;
    if (options->ranks_cache && !cache) return false;
    const struct ggml_rpc_worker_params params = {.n_threads = options->n_rank_threads, .cache_dir = cache};
    const enum ggml_rpc_role role = ggml_backend_rpc_join_job(&params, options->timeout_s);
    free(cache);
    if (role == GGML_RPC_ROLE_WORKER) exit(EXIT_SUCCESS);
    if (role == GGML_RPC_ROLE_DRIVER) atexit(ggml_backend_rpc_leave_job);
    return role == GGML_RPC_ROLE_DRIVER || ggml_prefix_error("--mpi");
}

bool remote_start(const struct remote_options *options) {
    struct text key = {0};
    bool ok = (!options->uses_mpi || join_job(options)) && remote_read_key(options->key_file, &key);
    for (size_t i = 0; ok && i < options->endpoints.count; i++)
        ok = add_workers(options->endpoints.values[i], key.data, options->timeout_s);
    text_free(&key);
    return ok;
}
