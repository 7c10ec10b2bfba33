#include "util/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *user_folder(const char *variable, const char *below_home) {
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && *base) return ggml_heap_printf("%s/cria", base);
    if (home && *home) return ggml_heap_printf("%s/%s/cria", home, below_home);
    ggml_set_error(GGML_ERROR_INVALID, "neither %s nor HOME is set", variable);
    return NULL;
}

char *folder_cache(void) {
    const char *chosen = getenv("LLAMA_CACHE");
    return chosen && *chosen ? ggml_heap_strdup(chosen) : user_folder("XDG_CACHE_HOME", ".cache");
}

char *folder_state(void) { return user_folder("XDG_STATE_HOME", ".local/state"); }

bool folder_holds(const char *folder, const char *name) {
    char *path = ggml_heap_printf("%s/%s", folder, name);
    const bool found = path && access(path, F_OK) == 0;
    free(path);
    return found;
}

bool folder_create_parents(const char *path) {
    char *prefix = ggml_heap_strdup(path);
    if (!prefix) return false;
    bool ok = true;
    for (char *slash = strchr(prefix + (*prefix == '/'), '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST) ok = path_error(prefix);
        *slash = '/';
    }
    free(prefix);
    return ok;
}

bool folder_replace_file(const char *path, const void *data, size_t size) {
    char *temporary = ggml_heap_printf("%s.XXXXXX", path);
    if (!temporary) return false;
    const int file = mkstemp(temporary);
    bool ok = file >= 0 && write(file, data, size) == (ssize_t)size;
    if (file >= 0 && close(file) != 0) ok = false;
    ok = (ok && rename(temporary, path) == 0) || path_error(path);
    if (!ok && file >= 0) unlink(temporary);
    free(temporary);
    return ok;
}

const char *path_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_error(const char *path) { return ggml_set_error(GGML_ERROR_IO, "%s: %s", path, strerror(errno)); }
