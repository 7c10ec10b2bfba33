/* The file of --kl-divergence-base: a corpus, then 16-bit log-probabilities for each position that is scored. */
#pragma once

#include "calibration/corpus.h"
#include "util/staged_file.h"

/* Zero-initialise it. */
struct base_file {
    const char *path;
    struct staged_file output;
    FILE *input;
    int32_t n_vocab;
    struct base_record *record;
};

bool base_file_create(struct base_file *file, const char *path, const struct corpus *corpus, int32_t n_vocab);
bool base_file_append(struct base_file *file, const float *logits, double normalizer);

/* Also reads the corpus. Fails unless the file is whole, and for a vocabulary of this size. */
bool base_file_open(struct base_file *file, const char *path, struct corpus *corpus, int32_t n_vocab);
bool base_file_next(struct base_file *file, float *log_probabilities);

/* Returns `ok`, unless a created file cannot be completed. That is kept only if `ok`. */
bool base_file_close(struct base_file *file, bool ok);

/* The second half of a chunk is scored, since each of its tokens has some context. The last has no successor. */
static inline int32_t first_scored(int32_t chunk_size) { return chunk_size / 2; }
static inline int32_t scored_per_chunk(int32_t chunk_size) { return chunk_size - 1 - first_scored(chunk_size); }

enum { MIN_CHUNK_SIZE = 4 };
