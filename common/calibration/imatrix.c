#include "calibration/imatrix.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void free_entry(struct imatrix_entry *entry) {
    free(entry->name);
    free(entry->sums);
    free(entry->counts);
}

void imatrix_free(struct imatrix *imatrix) {
    for (size_t i = 0; i < imatrix->n_entries; i++) free_entry(&imatrix->entries[i]);
    for (size_t i = 0; i < imatrix->n_datasets; i++) free(imatrix->datasets[i]);
    free(imatrix->entries);
    free(imatrix->datasets);
    *imatrix = (struct imatrix){0};
}

/* The legacy format lays experts end to end, and gives them one count. */
static bool divide_among_experts(struct imatrix_entry *entry, int64_t n_experts) {
    double *counts = ggml_heap_alloc(n_experts, sizeof *counts);
    if (!counts) return false;
    for (int64_t i = 0; i < n_experts; i++) counts[i] = entry->counts[0];
    free(entry->counts);
    *entry = (struct imatrix_entry){entry->name, entry->n_columns / n_experts, n_experts, entry->sums, counts};
    return true;
}

static bool reshape(struct imatrix_entry *entry, int64_t n_columns, int64_t n_experts) {
    const int64_t size = entry->n_columns * entry->n_experts;
    if (size == n_columns * n_experts) {
        if (n_experts == entry->n_experts || n_experts == 1) return true;
        if (entry->n_experts == 1) return divide_among_experts(entry, n_experts);
    }
    return ggml_set_error(GGML_ERROR_INVALID, "'%s' has %" PRId64 " importances, but had %" PRId64 " before",
                          entry->name, n_columns * n_experts, size);
}

struct imatrix_entry *imatrix_entry_for(struct imatrix *imatrix, const char *name, int64_t n_columns,
                                        int64_t n_experts) {
    for (size_t i = 0; i < imatrix->n_entries; i++) {
        struct imatrix_entry *entry = &imatrix->entries[i];
        if (strcmp(entry->name, name) == 0) return reshape(entry, n_columns, n_experts) ? entry : NULL;
    }
    struct imatrix_entry entry = {ggml_heap_strdup(name), n_columns, n_experts,
                                  ggml_heap_alloc(n_columns * n_experts, sizeof(double)),
                                  ggml_heap_alloc(n_experts, sizeof(double))};
    if (!entry.name || !entry.sums || !entry.counts ||
        !GGML_RESERVE(imatrix->entries, imatrix->entries_capacity, imatrix->n_entries + 1)) {
        free_entry(&entry);
        return NULL;
    }
    imatrix->entries[imatrix->n_entries] = entry;
    return &imatrix->entries[imatrix->n_entries++];
}

bool imatrix_add_dataset(struct imatrix *imatrix, const char *name) {
    if (!GGML_RESERVE(imatrix->datasets, imatrix->datasets_capacity, imatrix->n_datasets + 1)) return false;
    char *copy = ggml_heap_strdup(name);
    if (copy) imatrix->datasets[imatrix->n_datasets++] = copy;
    return copy != NULL;
}

double imatrix_mean(const struct imatrix_entry *entry, int64_t index) {
    const double count = entry->counts[index / entry->n_columns];
    return count > 0 ? entry->sums[index] / count : 1;
}

float *measurements_add(struct measurements *list, const char *name, size_t size) {
    char *copy = ggml_heap_strdup(name);
    float *data = ggml_heap_alloc(size, sizeof *data);
    if (!copy || !data || !GGML_RESERVE(list->items, list->capacity, list->count + 2)) {
        free(copy);
        free(data);
        return NULL;
    }
    list->items[list->count++] = (struct llama_model_imatrix_data){copy, data, size};
    list->items[list->count] = (struct llama_model_imatrix_data){0};
    return data;
}

void measurements_free(struct measurements *list) {
    for (size_t i = 0; i < list->count; i++) {
        free((void *)list->items[i].name);
        free((void *)list->items[i].data);
    }
    free(list->items);
    *list = (struct measurements){0};
}

bool imatrix_list_means(const struct imatrix_entry *entry, struct measurements *list) {
    const int64_t size = entry->n_columns * entry->n_experts;
    float *means = measurements_add(list, entry->name, size);
    for (int64_t i = 0; means && i < size; i++) means[i] = (float)imatrix_mean(entry, i);
    return means != NULL;
}
