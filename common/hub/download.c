#include "hub/download.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flags/tool.h"
#include "hub/http.h"
#include "util/digest.h"
#include "util/folder.h"
#include "util/progress.h"

enum { MAX_ATTEMPTS = 20, ANNOUNCED_SIZE = 10000000 };

struct download {
    const struct hub_file *file;
    struct http_get get;
    char *part_path;
    int part;
    uint64_t size; /* of the part */
    struct progress progress;
};

static bool store(uint64_t offset, const void *bytes, size_t size, void *user_data) {
    struct download *download = user_data;
    if (offset + size > download->file->size) {
        return ggml_set_error(GGML_ERROR_INVALID, "the hub sent more than the %" PRIu64 " bytes that it listed",
                              download->file->size);
    }
    for (size_t done = 0; done < size;) {
        const ssize_t n = pwrite(download->part, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (n < 0) return path_error(download->part_path);
        done += n;
    }
    download->size = GGML_MAX(download->size, offset + size);
    progress_update(&download->progress, offset + size, download->file->size);
    return true;
}

/* Reconnects for as long as each connection brings something. */
static bool complete(struct download *download) {
    for (int attempt = 1; download->size < download->file->size; attempt++) {
        download->get.offset = download->size;
        const bool ok = http_get(&download->get);
        progress_end(&download->progress);
        if (!ok && ggml_last_error()->kind != GGML_ERROR_IO) return false;
        if (download->size > download->get.offset && attempt < MAX_ATTEMPTS) continue;
        if (ok) ggml_set_error(GGML_ERROR_IO, "the file ended early");
        if (!download->size) return false;
        return ggml_prefix_error("stopped at %" PRIu64 " of %" PRIu64 " bytes, from where the next run resumes",
                                 download->size, download->file->size);
    }
    return true;
}

static bool compare_checksum(const struct download *download, bool *equal) {
    const struct hub_file *file = download->file;
    char git_header[32];
    const int header_size = snprintf(git_header, sizeof git_header, "blob %" PRIu64, file->size) + 1;
    struct digest found;
    const bool ok = strlen(file->checksum) == HUB_SHA256_DIGITS
                        ? digest_file(EVP_sha256(), "", 0, download->part, &found)
                        : digest_file(EVP_sha1(), git_header, header_size, download->part, &found);
    *equal = ok && strcmp(found.hex, file->checksum) == 0;
    return ok;
}

static bool complete_and_verify(struct download *download) {
    const bool resumed = download->size > 0;
    bool equal;
    if (!complete(download) || !compare_checksum(download, &equal)) return false;
    if (equal) return true;
    if (ftruncate(download->part, 0) != 0) return path_error(download->part_path);
    download->size = 0;
    /* The fault may lie in what an earlier run left. */
    if (resumed) return complete_and_verify(download);
    return ggml_set_error(GGML_ERROR_INVALID, "the checksum is not the one that the hub lists; the file was discarded");
}

static bool download_locked(struct download *download, const char *path) {
    struct stat status;
    if (flock(download->part, LOCK_EX | LOCK_NB) != 0) {
        tool_note("Waiting for another download of %s", download->file->path);
        if (flock(download->part, LOCK_EX) != 0) return path_error(download->part_path);
    }
    if (hub_is_downloaded(download->file, path)) return true;
    if (fstat(download->part, &status) != 0) return path_error(download->part_path);
    download->size = status.st_size;

    if (download->file->size >= ANNOUNCED_SIZE) {
        tool_note("%s %s (%.0f MB)", download->size ? "Resuming" : "Downloading", download->file->path,
                  (double)download->file->size / 1e6);
    }
    return complete_and_verify(download) &&
           ((fsync(download->part) == 0 && rename(download->part_path, path) == 0) || path_error(path));
}

bool hub_is_downloaded(const struct hub_file *file, const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && (uint64_t)status.st_size == file->size;
}

bool hub_download(const char *url, const char *token, const struct hub_file *file, const char *path) {
    if (hub_is_downloaded(file, path)) return true;
    struct download download = {
        .file = file,
        .get = {.url = url, .token = token, .receive = store, .user_data = &download},
        .part_path = ggml_heap_printf("%s.part", path),
        .progress = {.label = path_base_name(file->path)},
    };
    bool ok = download.part_path && folder_create_parents(path);
    if (ok) {
        download.part = open(download.part_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        ok = download.part >= 0 ? download_locked(&download, path) : path_error(download.part_path);
        if (download.part >= 0) close(download.part);
    }
    free(download.part_path);
    return ok;
}
