#include "base_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "calibration/scores.h"
#include "util/folder.h"

#define MAGIC "_logits_"

struct header {
    char magic[sizeof MAGIC - 1];
    int32_t chunk_size, n_vocab, n_chunks;
};

/* log p = least + step * code */
struct base_record {
    float step, least;
    uint16_t codes[];
};

static size_t record_size(int32_t n_vocab) {
    return sizeof(struct base_record) + GGML_PAD((size_t)n_vocab, 2) * sizeof(uint16_t);
}

static bool start(struct base_file *file, const char *path, int32_t n_vocab) {
    *file = (struct base_file){.path = path, .n_vocab = n_vocab, .record = ggml_heap_alloc(record_size(n_vocab), 1)};
    return file->record != NULL;
}

bool base_file_create(struct base_file *file, const char *path, const struct corpus *corpus, int32_t n_vocab) {
    if (!start(file, path, n_vocab) || !staged_file_open(&file->output, path)) return false;
    const struct header header = {MAGIC, corpus->chunk_size, n_vocab, corpus->n_chunks};
    fwrite(&header, sizeof header, 1, file->output.stream);
    fwrite(corpus->tokens.data, corpus->chunk_size * sizeof(llama_token), corpus->n_chunks, file->output.stream);
    return true;
}

bool base_file_append(struct base_file *file, const float *logits, double normalizer) {
    const float highest = logits[top_token(logits, file->n_vocab)];
    float lowest = highest;
    for (int32_t i = 0; i < file->n_vocab; i++) lowest = GGML_MIN(lowest, logits[i]);
    lowest = GGML_MAX(lowest, highest + LEAST_LOG_PROBABILITY);

    struct base_record *record = file->record;
    *record = (struct base_record){(highest - lowest) / UINT16_MAX, (float)(lowest - normalizer)};
    const double slope = record->step > 0 ? 1.0 / record->step : 0;
    for (int32_t i = 0; i < file->n_vocab; i++) {
        const double code = (GGML_MAX(logits[i], lowest) - lowest) * slope + 0.5;
        record->codes[i] = (uint16_t)GGML_MIN(code, UINT16_MAX);
    }
    return fwrite(record, record_size(file->n_vocab), 1, file->output.stream) == 1 || path_error(file->path);
}

static bool check_header(const struct base_file *file, const struct header *header) {
    struct stat status;
    if (fstat(fileno(file->input), &status) != 0) return path_error(file->path);
    if (header->n_vocab != file->n_vocab) {
        return ggml_set_error(GGML_ERROR_INVALID, "%s is for a vocabulary of %d tokens, but the model has %d",
                              file->path, header->n_vocab, file->n_vocab);
    }
    const size_t chunk_bytes =
        header->chunk_size * sizeof(llama_token) + scored_per_chunk(header->chunk_size) * record_size(file->n_vocab);
    return (status.st_size - sizeof *header) / chunk_bytes >= (size_t)header->n_chunks ||
           ggml_set_error(GGML_ERROR_INVALID, "%s: the file is incomplete", file->path);
}

bool base_file_open(struct base_file *file, const char *path, struct corpus *corpus, int32_t n_vocab) {
    struct header header;
    if (!start(file, path, n_vocab)) return false;
    file->input = fopen(path, "rbe");
    if (!file->input) return path_error(path);
    if (fread(&header, sizeof header, 1, file->input) != 1 || memcmp(header.magic, MAGIC, sizeof header.magic) != 0 ||
        header.chunk_size < MIN_CHUNK_SIZE || header.n_chunks < 1) {
        return ggml_set_error(GGML_ERROR_INVALID, "%s: not a file of base logits", path);
    }
    if (!check_header(file, &header)) return false;

    corpus->chunk_size = header.chunk_size;
    corpus->n_chunks = header.n_chunks;
    for (size_t i = 0; i < (size_t)header.chunk_size * header.n_chunks; i++) {
        llama_token token;
        if (fread(&token, sizeof token, 1, file->input) != 1 || token < 0 || token >= n_vocab) {
            return ggml_set_error(GGML_ERROR_INVALID, "%s: token number %zu is not in the vocabulary", path, i);
        }
        if (!tokens_push(&corpus->tokens, token)) return false;
    }
    return true;
}

bool base_file_next(struct base_file *file, float *log_probabilities) {
    struct base_record *record = file->record;
    if (fread(record, record_size(file->n_vocab), 1, file->input) != 1 || !isfinite(record->step + record->least)) {
        return ggml_set_error(GGML_ERROR_IO, "%s: a record is unreadable or not finite", file->path);
    }
    for (int32_t i = 0; i < file->n_vocab; i++)
        log_probabilities[i] = record->least + record->step * (float)record->codes[i];
    return true;
}

bool base_file_close(struct base_file *file, bool ok) {
    if (file->input) fclose(file->input);
    free(file->record);
    return file->output.stream ? staged_file_close(&file->output, ok) : ok;
}
