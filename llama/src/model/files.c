#include "model/files.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model/keys.h"

#define SPLIT_ENDING "-%05" PRId64 "-of-%05" PRId32 ".gguf"

int32_t llama_split_path(char *split_path, size_t maxlen, const char *path_prefix, int32_t split_no,
                         int32_t split_count) {
    const int length = snprintf(split_path, maxlen, "%s" SPLIT_ENDING, path_prefix, (int64_t)split_no + 1, split_count);
    return length >= 0 && (size_t)length < maxlen ? length : 0;
}

int32_t llama_split_prefix(char *split_prefix, size_t maxlen, const char *split_path, int32_t split_no,
                           int32_t split_count) {
    char ending[64];
    const size_t ending_length = llama_split_path(ending, sizeof ending, "", split_no, split_count);
    const size_t path_length = strlen(split_path);
    if (path_length <= ending_length) return 0;
    const size_t length = path_length - ending_length;
    if (strcmp(split_path + length, ending) != 0 || length >= maxlen) return 0;
    return snprintf(split_prefix, maxlen, "%.*s", (int)length, split_path);
}

static bool open_file(struct model_file *file, const char *path) {
    struct stat status;
    file->path = ggml_heap_strdup(path);
    if (!file->path) return false;
    file->stream = fopen(path, "rbe");
    if (!file->stream || fstat(fileno(file->stream), &status) != 0) {
        return ggml_set_error(GGML_ERROR_IO, "%s: %s", path, strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) return ggml_set_error(GGML_ERROR_INVALID, "%s: not a regular file", path);
    file->size = status.st_size;
    file->gguf = gguf_init_from_file_ptr(file->stream, (struct gguf_init_params){.no_alloc = true});
    if (!file->gguf) return ggml_prefix_error("%s", path);
    file->claimed = ggml_heap_alloc(gguf_get_n_tensors(file->gguf), sizeof *file->claimed);
    return file->claimed != NULL;
}

struct split {
    int32_t number, count;
    int32_t n_tensors; /* in all files, or -1 if not stated */
};

static bool read_split(const struct model_file *file, struct split *split) {
    struct keys keys = {.gguf = file->gguf, .prefix = "split"};
    split->number = keys_int_or(&keys, "no", 0, UINT16_MAX, 0);
    split->count = keys_int_or(&keys, "count", 0, UINT16_MAX, 1);
    split->n_tensors = keys_int_or(&keys, "tensors.count", 0, INT32_MAX, -1);
    if (split->count == 0) split->count = 1;
    return !keys.failed || ggml_prefix_error("%s", file->path);
}

static bool expect_split(const struct model_file *file, int32_t number, int32_t count) {
    struct split split;
    if (!read_split(file, &split)) return false;
    if (split.number == number && split.count == count) return true;
    return ggml_set_error(GGML_ERROR_INVALID, "%s: this is part %d of %d, where part %d of %d is needed", file->path,
                          split.number + 1, split.count, number + 1, count);
}

static bool name_sibling(char path[PATH_MAX], const char *first, int32_t number, int32_t count) {
    char prefix[PATH_MAX];
    if (llama_split_prefix(prefix, sizeof prefix, first, 0, count) &&
        llama_split_path(path, PATH_MAX, prefix, number, count)) {
        return true;
    }
    return ggml_set_error(GGML_ERROR_INVALID, "%s: the first part of a split model must end in " SPLIT_ENDING, first,
                          (int64_t)1, count);
}

static bool check_tensor_count(const struct model_files *files, int32_t stated) {
    int64_t found = 0;
    for (size_t i = 0; i < files->count; i++) found += gguf_get_n_tensors(files->items[i].gguf);
    if (stated < 0 || found == stated) return true;
    return ggml_set_error(GGML_ERROR_INVALID, "%s: the parts hold %" PRId64 " tensors instead of %d",
                          files->items[0].path, found, stated);
}

bool model_files_open(struct model_files *files, const char *const *paths, size_t n_paths) {
    size_t capacity = 0;
    struct split split;
    if (!GGML_RESERVE(files->items, capacity, 1)) return false;
    files->items[files->count++] = (struct model_file){0};
    if (!open_file(files->items, paths[0]) || !read_split(files->items, &split)) return false;
    if (!expect_split(files->items, 0, n_paths > 1 ? (int32_t)n_paths : split.count)) return false;
    if (!GGML_RESERVE(files->items, capacity, split.count)) return false;

    for (int32_t number = 1; number < split.count; number++) {
        char sibling[PATH_MAX];
        if (n_paths == 1 && !name_sibling(sibling, paths[0], number, split.count)) return false;
        struct model_file *file = &files->items[files->count++];
        *file = (struct model_file){0};
        if (!open_file(file, n_paths == 1 ? sibling : paths[number])) return false;
        if (!expect_split(file, number, split.count)) return false;
    }
    return split.count == 1 || check_tensor_count(files, split.n_tensors);
}

void model_files_close(struct model_files *files) {
    for (size_t i = 0; i < files->count; i++) {
        struct model_file *file = &files->items[i];
        if (file->stream) fclose(file->stream);
        gguf_free(file->gguf);
        free(file->claimed);
        free(file->path);
    }
    free(files->items);
}

bool model_files_check_complete(const struct model_files *files) {
    for (const struct model_file *file = files->items; file < files->items + files->count; file++) {
        const struct gguf_context *gguf = file->gguf;
        size_t needed = 0;
        for (int64_t id = 0; id < gguf_get_n_tensors(gguf); id++) {
            const size_t end = gguf_get_tensor_offset(gguf, id) + gguf_get_tensor_size(gguf, id);
            needed = GGML_MAX(needed, gguf_get_data_offset(gguf) + end);
        }
        if (file->size < needed) {
            return ggml_set_error(GGML_ERROR_INVALID, "%s: the file is incomplete: it has %zu of %zu bytes", file->path,
                                  file->size, needed);
        }
    }
    return true;
}

struct model_file *model_files_find(const struct model_files *files, const char *name, int64_t *tensor_id) {
    for (size_t i = 0; i < files->count; i++) {
        *tensor_id = gguf_find_tensor(files->items[i].gguf, name);
        if (*tensor_id >= 0) return &files->items[i];
    }
    return NULL;
}
