/* The two file formats of an importance matrix: GGUF, and the older one without a magic number. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "calibration/imatrix.h"
#include "util/file.h"
#include "util/folder.h"
#include "util/staged_file.h"

#define SUMS_SUFFIX ".in_sum2"
#define COUNTS_SUFFIX ".counts"

enum { MAX_LEGACY_SIZE = 1 << 30, LEGACY_CHUNK_SIZE = 512 };

/* `values` need not be aligned. */
static bool add_values(double *totals, const void *values, int64_t count, double factor, const char *name) {
    for (int64_t i = 0; i < count; i++) {
        float value;
        memcpy(&value, (const char *)values + i * sizeof value, sizeof value);
        if (!(value >= 0 && isfinite(value))) return ggml_set_error(GGML_ERROR_INVALID, "'%s' holds %g", name, value);
        totals[i] += value * factor;
    }
    return true;
}

static bool add_gguf_entry(struct imatrix *imatrix, struct ggml_context *tensors, const struct ggml_tensor *sums) {
    const int name_size = (int)(strlen(sums->name) - strlen(SUMS_SUFFIX));
    if (name_size <= 0 || strcmp(sums->name + name_size, SUMS_SUFFIX) != 0) return true;
    char name[GGML_MAX_NAME + sizeof COUNTS_SUFFIX];
    snprintf(name, sizeof name, "%.*s" COUNTS_SUFFIX, name_size, sums->name);
    const struct ggml_tensor *counts = ggml_get_tensor(tensors, name);
    name[name_size] = '\0';
    if (!counts || counts->type != GGML_TYPE_F32 || sums->type != GGML_TYPE_F32 || ggml_nelements(sums) == 0 ||
        ggml_nelements(counts) != ggml_nrows(sums)) {
        return ggml_set_error(GGML_ERROR_INVALID, "'%s' needs F32 sums, and an F32 count for each row of them", name);
    }
    struct imatrix_entry *entry = imatrix_entry_for(imatrix, name, sums->ne[0], ggml_nrows(sums));
    if (entry && entry->n_experts != ggml_nrows(sums)) {
        return ggml_set_error(GGML_ERROR_INVALID, "'%s' had experts before, but has none here", name);
    }
    return entry && add_values(entry->sums, sums->data, ggml_nelements(sums), 1, name) &&
           add_values(entry->counts, counts->data, entry->n_experts, 1, name);
}

static bool add_gguf(struct imatrix *imatrix, const struct gguf_context *gguf, struct ggml_context *tensors) {
    const int64_t datasets = gguf_find_key(gguf, "imatrix.datasets");
    for (size_t i = 0; datasets >= 0 && i < gguf_get_arr_n(gguf, datasets); i++) {
        const char *name = gguf_get_arr_str(gguf, datasets, i);
        if (!name || !imatrix_add_dataset(imatrix, name)) return false;
    }
    imatrix->n_chunks += gguf_get_val_u32(gguf, gguf_find_key(gguf, "imatrix.chunk_count"));
    if (!imatrix->chunk_size) imatrix->chunk_size = gguf_get_val_u32(gguf, gguf_find_key(gguf, "imatrix.chunk_size"));
    for (struct ggml_tensor *t = ggml_get_first_tensor(tensors); t; t = ggml_get_next_tensor(tensors, t)) {
        if (!add_gguf_entry(imatrix, tensors, t)) return false;
    }
    return true;
}

static bool read_gguf(struct imatrix *imatrix, const char *path) {
    struct ggml_context *tensors = NULL;
    /* The header comes first, since a model given by mistake may not fit in memory. */
    struct gguf_context *gguf = gguf_init_from_file(path, (struct gguf_init_params){.no_alloc = true});
    if (!gguf) return false;
    bool ok = gguf_find_key(gguf, "imatrix.chunk_count") >= 0 ||
              ggml_set_error(GGML_ERROR_INVALID, "%s: this GGUF file is no importance matrix", path);
    if (ok) gguf_free(gguf_init_from_file(path, (struct gguf_init_params){.ctx = &tensors}));
    ok = tensors && (add_gguf(imatrix, gguf, tensors) || ggml_prefix_error("%s", path));
    ggml_free(tensors);
    gguf_free(gguf);
    return ok;
}

struct cursor {
    const char *next, *end;
};

static const char *take(struct cursor *cursor, int32_t count, size_t item_size) {
    if (count < 0 || (size_t)(cursor->end - cursor->next) / item_size < (size_t)count) {
        ggml_set_error(GGML_ERROR_INVALID, "the file is incomplete, or is no importance matrix");
        return NULL;
    }
    cursor->next += count * item_size;
    return cursor->next - count * item_size;
}

/* Past the end this gives -1, which no later take() accepts. */
static int32_t take_number(struct cursor *cursor) {
    int32_t number = -1;
    const char *bytes = take(cursor, 1, sizeof number);
    if (bytes) memcpy(&number, bytes, sizeof number);
    return number;
}

static char *take_string(struct cursor *cursor) {
    const int32_t size = take_number(cursor);
    const char *bytes = take(cursor, size, 1);
    return bytes ? ggml_heap_copy(bytes, size) : NULL;
}

/* A value is a sum of means, one for each call. */
static bool add_legacy_entry(struct imatrix *imatrix, struct cursor *cursor) {
    char *name = take_string(cursor);
    if (!name) return false;
    const int32_t n_calls = take_number(cursor), size = take_number(cursor);
    const char *values = take(cursor, size > 0 && n_calls >= 0 ? size : -1, sizeof(float));
    struct imatrix_entry *entry = values ? imatrix_entry_for(imatrix, name, size, 1) : NULL;
    const bool ok = entry && add_values(entry->sums, values, size, imatrix->chunk_size, name);
    for (int64_t i = 0; ok && i < entry->n_experts; i++) entry->counts[i] += (double)n_calls * imatrix->chunk_size;
    free(name);
    return ok;
}

static bool add_legacy(struct imatrix *imatrix, struct cursor cursor) {
    if (!imatrix->chunk_size) imatrix->chunk_size = LEGACY_CHUNK_SIZE;
    const int32_t n_entries = take_number(&cursor);
    if (n_entries <= 0 || n_entries > GGUF_MAX_KEYS)
        return ggml_set_error(GGML_ERROR_INVALID, "not an importance matrix");
    for (int32_t i = 0; i < n_entries; i++) {
        if (!add_legacy_entry(imatrix, &cursor)) return false;
    }
    if (cursor.next == cursor.end) return true;
    imatrix->n_chunks += take_number(&cursor);
    char *dataset = take_string(&cursor);
    const bool ok = dataset && imatrix_add_dataset(imatrix, dataset);
    free(dataset);
    return ok;
}

bool imatrix_read(struct imatrix *imatrix, const char *path) {
    char magic[sizeof GGUF_MAGIC] = "";
    FILE *file = fopen(path, "rbe");
    if (!file) return path_error(path);
    const bool is_gguf = fread(magic, strlen(GGUF_MAGIC), 1, file) == 1 && strcmp(magic, GGUF_MAGIC) == 0;
    fclose(file);
    if (is_gguf) return read_gguf(imatrix, path);

    struct text bytes = {0};
    bool ok = file_read(path, MAX_LEGACY_SIZE, &bytes);
    const char *start = text_string(&bytes);
    ok = ok && (add_legacy(imatrix, (struct cursor){start, start + bytes.size}) || ggml_prefix_error("%s", path));
    text_free(&bytes);
    return ok;
}

static void declare_numbers(struct gguf_context *gguf, const struct imatrix_entry *entry, const char *suffix,
                            int64_t n_columns) {
    char name[2 * GGML_MAX_NAME];
    snprintf(name, sizeof name, "%s%s", entry->name, suffix);
    gguf_declare_tensor(gguf, name, GGML_TYPE_F32, 2, (const int64_t[]){n_columns, entry->n_experts});
}

static bool append_numbers(struct gguf_output *output, int64_t tensor_id, void *entries) {
    const struct imatrix_entry *entry = (const struct imatrix_entry *)entries + tensor_id / 2;
    const bool is_counts = tensor_id % 2;
    for (int64_t i = 0; i < (is_counts ? 1 : entry->n_columns) * entry->n_experts; i++) {
        const float number = (float)(is_counts ? entry->counts : entry->sums)[i];
        if (!gguf_output_append(output, &number, sizeof number)) return false;
    }
    return true;
}

bool imatrix_write_gguf(const struct imatrix *imatrix, const char *path) {
    struct gguf_context *gguf = gguf_init_empty();
    if (!gguf) return false;
    gguf_set_val_str(gguf, "general.type", "imatrix");
    gguf_set_arr_str(gguf, "imatrix.datasets", (const char **)imatrix->datasets, imatrix->n_datasets);
    gguf_set_val_u32(gguf, "imatrix.chunk_count", imatrix->n_chunks);
    gguf_set_val_u32(gguf, "imatrix.chunk_size", imatrix->chunk_size);
    for (size_t i = 0; i < imatrix->n_entries; i++) {
        declare_numbers(gguf, &imatrix->entries[i], SUMS_SUFFIX, imatrix->entries[i].n_columns);
        declare_numbers(gguf, &imatrix->entries[i], COUNTS_SUFFIX, 1);
    }
    const bool ok = gguf_write_from_source(gguf, path, append_numbers, imatrix->entries);
    gguf_free(gguf);
    return ok;
}

static void put_number(FILE *file, int64_t number) { fwrite(&(int32_t){(int32_t)number}, sizeof(int32_t), 1, file); }

static void put_string(FILE *file, const char *string) {
    put_number(file, (int64_t)strlen(string));
    fputs(string, file);
}

static void put_legacy_entry(FILE *file, const struct imatrix_entry *entry, uint32_t chunk_size) {
    double most_tokens = 1;
    for (int64_t i = 0; i < entry->n_experts; i++) most_tokens = fmax(most_tokens, entry->counts[i]);
    const double n_calls = fmin(ceil(most_tokens / GGML_MAX(chunk_size, 1)), INT32_MAX);
    put_string(file, entry->name);
    put_number(file, (int64_t)n_calls);
    put_number(file, entry->n_columns * entry->n_experts);
    for (int64_t i = 0; i < entry->n_columns * entry->n_experts; i++) {
        fwrite(&(float){(float)(imatrix_mean(entry, i) * n_calls)}, sizeof(float), 1, file);
    }
}

bool imatrix_write_legacy(const struct imatrix *imatrix, const char *path) {
    struct staged_file staged;
    if (!staged_file_open(&staged, path)) return false;
    put_number(staged.stream, (int64_t)imatrix->n_entries);
    for (size_t i = 0; i < imatrix->n_entries; i++)
        put_legacy_entry(staged.stream, &imatrix->entries[i], imatrix->chunk_size);
    put_number(staged.stream, imatrix->n_chunks);
    put_string(staged.stream, imatrix->n_datasets ? imatrix->datasets[imatrix->n_datasets - 1] : "");
    return staged_file_close(&staged, true);
}
