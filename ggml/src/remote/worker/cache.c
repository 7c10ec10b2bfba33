#include "remote/worker/cache.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The cache leaves so much of its file system free. */
#define SPARE_DISK ((uint64_t)4 << 30)

#define FILE_PREFIX "v1-"

struct path {
    char text[PATH_MAX];
};

bool cache_prepare(const char *folder) {
    return ((mkdir(folder, S_IRWXU) == 0 || errno == EEXIST) && access(folder, W_OK | X_OK) == 0) ||
           ggml_set_error(GGML_ERROR_IO, "cannot keep a cache in %s: %s", folder, strerror(errno));
}

static struct path path_of(const char *folder, const struct digest *digest, const char *suffix) {
    char name[2 * DIGEST_SIZE + 1];
    for (size_t i = 0; i < DIGEST_SIZE; i++) snprintf(name + 2 * i, 3, "%02x", digest->bytes[i]);
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/" FILE_PREFIX "%s%s", folder, name, suffix);
    return path;
}

bool cache_load(const char *folder, const struct digest *digest, void *data, size_t size) {
    FILE *file = fopen(path_of(folder, digest, "").text, "rbe");
    if (!file) return false;
    const bool is_whole = fread(data, 1, size, file) == size;
    fclose(file);
    return is_whole && memcmp(digest_of((struct bytes){data, size}).bytes, digest->bytes, DIGEST_SIZE) == 0;
}

static bool has_room(const char *folder) {
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0) return false;
    errno = ENOSPC;
    return (uint64_t)disk.f_bavail * disk.f_frsize > SPARE_DISK;
}

void cache_store(const char *folder, struct bytes content) {
    const struct digest digest = digest_of(content);
    struct path partial = path_of(folder, &digest, ".XXXXXX");
    const int file = has_room(folder) ? mkstemp(partial.text) : -1;
    const bool is_written = file >= 0 && write(file, content.data, content.size) == (ssize_t)content.size;
    if (file >= 0 && close(file) == 0 && is_written && rename(partial.text, path_of(folder, &digest, "").text) == 0)
        return;
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_warned))
        ggml_log_line(GGML_LOG_LEVEL_WARN, "cannot add to the cache in %s: %s", folder, strerror(errno));
    if (file >= 0) unlink(partial.text);
}
