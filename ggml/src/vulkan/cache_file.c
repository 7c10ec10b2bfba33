#include "vulkan/cache_file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, MAX_SIZE = 256 << 20 };

/* Some drivers trust what they are given, so they get only whole bytes of their own making. */
struct header {
    char magic[4];
    uint32_t format_version, driver_version, size;
    uint8_t uuid[VK_UUID_SIZE];
};

static struct header header_for(const VkPhysicalDeviceProperties *device, size_t size) {
    struct header header = {{'C', 'V', 'K', 'P'}, FORMAT_VERSION, device->driverVersion, size, {0}};
    memcpy(header.uuid, device->pipelineCacheUUID, sizeof header.uuid);
    return header;
}

static bool find_path(const VkPhysicalDeviceProperties *device, const char *ending, char path[PATH_MAX]) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const bool has_cache = cache && *cache;
    return (has_cache || home) &&
           snprintf(path, PATH_MAX, "%s%s/cria/vulkan-%04x-%04x.pipelines%s", has_cache ? cache : home,
                    has_cache ? "" : "/.cache", device->vendorID, device->deviceID, ending) < PATH_MAX;
}

void *vulkan_cache_file_read(const VkPhysicalDeviceProperties *device, size_t *size) {
    char path[PATH_MAX];
    FILE *file = find_path(device, "", path) ? fopen(path, "rbe") : NULL;
    struct header found = {0};
    const bool has_header = file && fread(&found, sizeof found, 1, file) == 1 && found.size <= MAX_SIZE;
    const struct header wanted = header_for(device, found.size);
    void *data = has_header && memcmp(&found, &wanted, sizeof found) == 0 ? malloc(found.size) : NULL;
    *size = data && fread(data, 1, found.size, file) == found.size ? found.size : 0;
    if (file) fclose(file);
    if (*size > 0) return data;
    free(data);
    return NULL;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

void vulkan_cache_file_write(const VkPhysicalDeviceProperties *device, const void *data, size_t size) {
    char path[PATH_MAX], temporary[PATH_MAX];
    if (!find_path(device, "", path) || !find_path(device, ".XXXXXX", temporary)) return;
    if (size > MAX_SIZE) {
        unlink(path);
        return;
    }
    make_folders(path);
    const struct header header = header_for(device, size);
    const int file = mkstemp(temporary);
    const bool is_written = file >= 0 && write(file, &header, sizeof header) == sizeof header &&
                            write(file, data, size) == (ssize_t)size && fsync(file) == 0 &&
                            rename(temporary, path) == 0;
    if (!is_written) ggml_log_line(GGML_LOG_LEVEL_DEBUG, "cannot write %s: %s", path, strerror(errno));
    if (file < 0) return;
    if (!is_written) unlink(temporary);
    close(file);
}
