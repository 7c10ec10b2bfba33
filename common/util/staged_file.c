#include "util/staged_file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/folder.h"

bool staged_file_open(struct staged_file *file, const char *path) {
    struct stat existing;
    *file = (struct staged_file){.path = path};
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        return ggml_set_error(GGML_ERROR_IO, "%s: not a regular file", path);
    }
    file->temporary = ggml_heap_printf("%s.%d.part", path, (int)getpid());
    if (!file->temporary) return false;
    file->stream = fopen(file->temporary, "w+be");
    if (file->stream) return true;
    path_error(path);
    free(file->temporary);
    return false;
}

bool staged_file_close(struct staged_file *file, bool keep) {
    if (!file->stream) return false;
    if (keep && (fflush(file->stream) != 0 || ferror(file->stream) || fsync(fileno(file->stream)) != 0)) {
        keep = path_error(file->path);
    }
    if (fclose(file->stream) != 0 && keep) keep = path_error(file->path);
    if (keep && rename(file->temporary, file->path) != 0) keep = path_error(file->path);
    if (!keep) unlink(file->temporary);
    free(file->temporary);
    *file = (struct staged_file){0};
    return keep;
}

bool staged_file_check(const char *path) {
    struct staged_file file;
    if (!staged_file_open(&file, path)) return false;
    staged_file_close(&file, false);
    return true;
}
