#include "model/loader.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PARTS = 3 /* Q, K and V */ };

bool loader_init(struct loader *loader, const struct model_files *files, struct weights *weights) {
    *loader = (struct loader){.files = files, .weights = weights, .block = NO_BLOCK};
    size_t n_tensors = 0;
    for (size_t i = 0; i < files->count; i++) n_tensors += gguf_get_n_tensors(files->items[i].gguf);
    return weights_init(weights, MAX_PARTS * n_tensors);
}

void loader_release(struct loader *loader) { free(loader->sources); }

struct file_tensor {
    char name[GGML_MAX_NAME];
    struct model_file *file; /* NULL if it is absent */
    int64_t id;
};

static struct file_tensor look_up(const struct loader *loader, const char *name, const char *suffix) {
    struct file_tensor tensor = {0};
    const char *dot = *suffix ? "." : "", *stack = loader->stack ? loader->stack : "";
    if (loader->block == NO_BLOCK) {
        snprintf(tensor.name, sizeof tensor.name, "%s%s%s%s", stack, name, dot, suffix);
    } else {
        snprintf(tensor.name, sizeof tensor.name, "%sblk.%d.%s%s%s", stack, loader->block, name, dot, suffix);
    }
    tensor.file = model_files_find(loader->files, tensor.name, &tensor.id);
    return tensor;
}

bool loader_has(const struct loader *loader, const char *name, const char *suffix) {
    return look_up(loader, name, suffix).file != NULL;
}

int64_t loader_size(const struct loader *loader, const char *name, const char *suffix, int dim) {
    const struct file_tensor tensor = look_up(loader, name, suffix);
    return tensor.file ? GGML_MAX(gguf_get_tensor_shape(tensor.file->gguf, tensor.id)[dim], 1) : 1;
}

void loader_skip_matching(struct loader *loader, const char *pattern) {
    for (size_t i = 0; i < loader->files->count; i++) {
        const struct model_file *file = &loader->files->items[i];
        for (int64_t id = 0; id < gguf_get_n_tensors(file->gguf); id++) {
            if (fnmatch(pattern, gguf_get_tensor_name(file->gguf, id), 0) == 0) file->claimed[id] = true;
        }
    }
}

void loader_skip(struct loader *loader, const char *name, const char *suffix) {
    const struct file_tensor tensor = look_up(loader, name, suffix);
    if (tensor.file) tensor.file->claimed[tensor.id] = true;
}

struct shape_text {
    char text[96];
};

static struct shape_text describe(const int64_t ne[GGML_MAX_DIMS]) {
    int n_dims = GGML_MAX_DIMS;
    while (n_dims > 1 && ne[n_dims - 1] == 1) n_dims--;
    struct shape_text shape;
    int length = 0;
    for (int i = 0; i < n_dims; i++) {
        length += snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRId64, i ? ", " : "", ne[i]);
    }
    return shape;
}

static bool check(const struct file_tensor *tensor, const int64_t expected[GGML_MAX_DIMS], bool is_matrix) {
    if (!tensor->file) {
        return ggml_set_error(GGML_ERROR_INVALID, "tensor %s of shape {%s} is missing", tensor->name,
                              describe(expected).text);
    }
    const int64_t *found = gguf_get_tensor_shape(tensor->file->gguf, tensor->id);
    if (memcmp(found, expected, GGML_MAX_DIMS * sizeof *found) != 0) {
        return ggml_set_error(GGML_ERROR_INVALID, "tensor %s has the shape {%s} instead of {%s}", tensor->name,
                              describe(found).text, describe(expected).text);
    }
    const enum ggml_type type = gguf_get_tensor_type(tensor->file->gguf, tensor->id);
    if (is_matrix ? !ggml_get_type_traits(type)->to_float : type != GGML_TYPE_F32) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "tensor %s has the type %s instead of %s", tensor->name,
                              ggml_type_name(type), is_matrix ? "a float or quantized one" : "f32");
    }
    return true;
}

static struct ggml_tensor *declare(struct loader *loader, const struct file_tensor *stored,
                                   const int64_t ne[GGML_MAX_DIMS], bool is_matrix) {
    const int output_dim = is_matrix ? 1 : 0;
    const bool is_part = loader->part.total > 0 && ne[output_dim] == loader->part.count;
    int64_t expected[GGML_MAX_DIMS];
    memcpy(expected, ne, sizeof expected);
    if (is_part) expected[output_dim] = loader->part.total;
    if (!check(stored, expected, is_matrix)) return NULL;
    if (!GGML_RESERVE(loader->sources, loader->source_capacity, loader->n_sources + 1)) return NULL;

    const struct gguf_context *gguf = stored->file->gguf;
    struct ggml_context *ctx = is_matrix ? loader->weights->matrices : loader->weights->vectors;
    struct ggml_tensor *tensor = ggml_new_tensor(ctx, gguf_get_tensor_type(gguf, stored->id), GGML_MAX_DIMS, ne);
    if (!tensor) return NULL;
    const size_t skipped = is_part ? loader->part.first * tensor->nb[output_dim] : 0;
    loader->sources[loader->n_sources++] = (struct weight_source){
        .tensor = tensor,
        .file = stored->file,
        .offset = gguf_get_data_offset(gguf) + gguf_get_tensor_offset(gguf, stored->id) + skipped,
        .block = loader->block,
        .is_matrix = is_matrix,
    };
    stored->file->claimed[stored->id] = true;
    return ggml_set_name(tensor, stored->name);
}

static struct ggml_tensor *request(struct loader *loader, const char *name, const char *suffix,
                                   const int64_t ne[GGML_MAX_DIMS], bool is_matrix) {
    if (loader->failed) return NULL;
    const struct file_tensor stored = look_up(loader, name, suffix);
    struct ggml_tensor *tensor = declare(loader, &stored, ne, is_matrix);
    loader->failed = !tensor;
    return tensor;
}

struct ggml_tensor *loader_floats(struct loader *loader, const char *name, const char *suffix, int64_t size,
                                  int64_t n_rows) {
    return request(loader, name, suffix, (int64_t[]){size, n_rows, 1, 1}, false);
}

struct ggml_tensor *loader_vector(struct loader *loader, const char *name, const char *suffix, int64_t size) {
    return loader_floats(loader, name, suffix, size, 1);
}

struct ggml_tensor *loader_vectors(struct loader *loader, const char *name, int64_t size, int64_t count) {
    return request(loader, name, "weight", (int64_t[]){size, 1, 1, count}, false);
}

struct ggml_tensor *loader_matrices(struct loader *loader, const char *name, const char *suffix, int64_t n_in,
                                    int64_t n_out, int64_t count) {
    return request(loader, name, suffix, (int64_t[]){n_in, n_out, count, 1}, true);
}

struct ggml_tensor *loader_matrix(struct loader *loader, const char *name, int64_t n_in, int64_t n_out, int64_t count) {
    return loader_matrices(loader, name, "weight", n_in, n_out, count);
}

bool loader_copy(struct loader *loader, const struct ggml_tensor *tensor) {
    struct ggml_tensor *copy = ggml_set_name(ggml_dup_tensor(loader->weights->copies, tensor), tensor->name);
    if (!copy || !GGML_RESERVE(loader->sources, loader->source_capacity, loader->n_sources + 1)) return false;
    const struct weight_source *original = loader->sources;
    while (original->tensor != tensor) original++;
    struct weight_source *source = &loader->sources[loader->n_sources++];
    *source = *original;
    source->tensor = copy;
    source->is_copy = true;
    return true;
}

bool loader_finish(const struct loader *loader) {
    if (loader->failed) return false;
    for (size_t i = 0; i < loader->files->count; i++) {
        const struct model_file *file = &loader->files->items[i];
        for (int64_t id = 0; id < gguf_get_n_tensors(file->gguf); id++) {
            if (file->claimed[id]) continue;
            return ggml_set_error(GGML_ERROR_INVALID, "tensor %s is repeated or is no part of this architecture",
                                  gguf_get_tensor_name(file->gguf, id));
        }
    }
    return true;
}
