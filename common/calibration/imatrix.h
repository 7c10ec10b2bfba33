/* An importance matrix: how large the inputs of each weight matrix were, over some text. */
#pragma once

#include "llama.h"

struct imatrix_entry {
    char *name; /* of the weight */
    int64_t n_columns, n_experts;
    double *sums;   /* of the squared inputs of each column, expert after expert */
    double *counts; /* the tokens that each expert saw */
};

/* Zero-initialise it. */
struct imatrix {
    struct imatrix_entry *entries;
    size_t n_entries, entries_capacity;
    char **datasets;
    size_t n_datasets, datasets_capacity;
    uint32_t n_chunks, chunk_size;
};

void imatrix_free(struct imatrix *imatrix);

/* Finds an entry, or adds one of zeros. Fails if it exists with another shape. It lasts until the next call. */
struct imatrix_entry *imatrix_entry_for(struct imatrix *imatrix, const char *name, int64_t n_columns,
                                        int64_t n_experts);
bool imatrix_add_dataset(struct imatrix *imatrix, const char *name);

/* Adds the contents of a file, of either format. */
bool imatrix_read(struct imatrix *imatrix, const char *path);
bool imatrix_write_gguf(const struct imatrix *imatrix, const char *path);
bool imatrix_write_legacy(const struct imatrix *imatrix, const char *path);

/* The mean squared input of a column, or 1 for an expert that was never used. */
double imatrix_mean(const struct imatrix_entry *entry, int64_t index);

/* A list for the quantizer, which owns its names and numbers. Zero-initialise it; `items` ends with a NULL name. */
struct measurements {
    struct llama_model_imatrix_data *items;
    size_t count, capacity;
};

/* Returns the new item's numbers, as zeros. */
float *measurements_add(struct measurements *list, const char *name, size_t size);
void measurements_free(struct measurements *list);

bool imatrix_list_means(const struct imatrix_entry *entry, struct measurements *list);
