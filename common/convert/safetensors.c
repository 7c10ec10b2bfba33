#include "convert/safetensors.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "convert/json_file.h"

static const char usual_file[] = "model.safetensors", index_file[] = "model.safetensors.index.json";

static bool fail_incomplete(void) { return ggml_set_error(GGML_ERROR_INVALID, "the file is incomplete"); }

static bool read_at(int descriptor, void *dst, size_t size, int64_t offset) {
    const ssize_t n_read = pread(descriptor, dst, size, offset);
    if (n_read < 0) return ggml_set_error(GGML_ERROR_IO, "%s", strerror(errno));
    return (size_t)n_read == size || fail_incomplete();
}

bool safetensors_read_bytes(const struct stored_tensor *tensor, int64_t first, int64_t count, void *bytes) {
    return first + count <= tensor->size
               ? read_at(tensor->descriptor, bytes, count, tensor->offset + first)
               : ggml_set_error(GGML_ERROR_INVALID, "'%s' has fewer bytes than its shape needs", tensor->name);
}

bool safetensors_read(const struct stored_tensor *tensor, int64_t first, int64_t count, float *values) {
    if (tensor->unpack) return tensor->unpack(tensor, first, count, values);
    const struct ggml_type_traits *traits = ggml_get_type_traits(tensor->type);
    float raw[8192];
    for (int64_t done = 0, step; done < count; done += step) {
        step = GGML_MIN(count - done, (int64_t)(sizeof raw / traits->type_size));
        const int64_t offset = tensor->offset + (first + done) * traits->type_size;
        if (!read_at(tensor->descriptor, raw, step * traits->type_size, offset)) return false;
        traits->to_float(raw, values + done, step);
    }
    return true;
}

static enum ggml_type type_of(const char *dtype) {
    const bool is_float = !strcmp(dtype, "F32") || !strcmp(dtype, "F16") || !strcmp(dtype, "BF16");
    return is_float ? ggml_type_from_name(dtype) : GGML_TYPE_COUNT;
}

static bool parse_shape(struct stored_tensor *tensor, const json_t *shape, int64_t size) {
    if (!json_is_array(shape) || json_array_size(shape) > SAFETENSORS_MAX_DIMS) {
        return ggml_set_error(GGML_ERROR_INVALID, "its shape is not a list of up to %d sizes", SAFETENSORS_MAX_DIMS);
    }
    tensor->n_dims = (int)json_array_size(shape);
    int64_t expected = GGML_MAX((int64_t)ggml_type_size(tensor->type), 1);
    for (int dim = 0; dim < tensor->n_dims; dim++) {
        const json_t *extent = json_array_get(shape, dim);
        tensor->shape[dim] = json_is_integer(extent) ? json_integer_value(extent) : -1;
        if (tensor->shape[dim] < 0 || __builtin_mul_overflow(expected, tensor->shape[dim], &expected)) {
            return ggml_set_error(GGML_ERROR_INVALID, "its shape is impossible");
        }
    }
    if (tensor->type == GGML_TYPE_COUNT || expected == size) return true;
    return ggml_set_error(GGML_ERROR_INVALID, "it has %" PRId64 " bytes, but its shape needs %" PRId64, size, expected);
}

/* An open shard, and where in it the tensors lie. */
struct shard {
    int descriptor;
    int64_t data_start, data_size;
};

static bool add_tensor(struct safetensors *weights, const struct shard *shard, const char *name, json_t *description) {
    const char *dtype;
    json_t *shape;
    json_int_t begin, end;
    if (json_unpack(description, "{s:s, s:o, s:[II!]}", "dtype", &dtype, "shape", &shape, "data_offsets", &begin,
                    &end) ||
        begin < 0 || end < begin) {
        return ggml_set_error(GGML_ERROR_INVALID, "it needs a dtype, a shape and two rising data_offsets");
    }
    if (end > shard->data_size) return fail_incomplete();
    if (safetensors_find(weights, name)) return ggml_set_error(GGML_ERROR_INVALID, "another shard has it too");

    struct stored_tensor tensor = {.type = type_of(dtype),
                                   .descriptor = shard->descriptor,
                                   .offset = shard->data_start + begin,
                                   .size = end - begin};
    snprintf(tensor.dtype, sizeof tensor.dtype, "%s", dtype);
    if (!parse_shape(&tensor, shape, end - begin)) return false;
    if (!GGML_RESERVE(weights->tensors, weights->capacity, weights->n_tensors + 1)) return false;
    if (json_object_set_new(weights->numbers, name, json_integer((json_int_t)weights->n_tensors)) != 0) {
        return ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
    }
    tensor.name = ggml_heap_strdup(name);
    weights->tensors[weights->n_tensors++] = tensor;
    return tensor.name != NULL;
}

static bool read_header(struct shard *shard, json_t **header) {
    struct stat status;
    uint64_t size;
    if (fstat(shard->descriptor, &status) != 0) return ggml_set_error(GGML_ERROR_IO, "%s", strerror(errno));
    if (!read_at(shard->descriptor, &size, sizeof size, 0)) return false;
    if (memcmp(&size, "version ", sizeof size) == 0) {
        return ggml_set_error(GGML_ERROR_INVALID, "this is a Git LFS pointer; fetch the weights with 'git lfs pull'");
    }
    if (size > SAFETENSORS_MAX_HEADER) {
        return ggml_set_error(GGML_ERROR_INVALID, "not a safetensors file, or its header is over the limit of %d bytes",
                              SAFETENSORS_MAX_HEADER);
    }
    shard->data_start = (int64_t)(sizeof size + size);
    shard->data_size = status.st_size - shard->data_start;
    if (shard->data_size < 0) return fail_incomplete();

    char *text = ggml_heap_alloc(size, 1);
    *header = text && read_at(shard->descriptor, text, size, sizeof size) ? json_parse_object(text, size) : NULL;
    free(text);
    return *header != NULL;
}

static bool add_tensors(struct safetensors *weights, const struct shard *shard, json_t *header) {
    const char *name;
    json_t *description;
    json_object_foreach(header, name, description) {
        if (strcmp(name, "__metadata__") != 0 && !add_tensor(weights, shard, name, description)) {
            return ggml_prefix_error("tensor '%s'", name);
        }
    }
    return true;
}

static bool open_shard(struct safetensors *weights, int folder, const char *name) {
    if (weights->n_shards == SAFETENSORS_MAX_SHARDS) {
        return ggml_set_error(GGML_ERROR_LIMIT, "there are more shards than the limit of %d", SAFETENSORS_MAX_SHARDS);
    }
    struct shard shard = {.descriptor = openat(folder, name, O_RDONLY | O_CLOEXEC)};
    if (shard.descriptor < 0) return ggml_set_error(GGML_ERROR_IO, "%s: %s", name, strerror(errno));
    weights->descriptors[weights->n_shards++] = shard.descriptor;

    json_t *header = NULL;
    const bool ok = read_header(&shard, &header) && add_tensors(weights, &shard, header);
    json_decref(header);
    return ok || ggml_prefix_error("%s", name);
}

static bool open_listed_shards(struct safetensors *weights, int folder, json_t *weight_map) {
    if (json_object_size(weight_map) == 0)
        return ggml_set_error(GGML_ERROR_INVALID, "%s has no weight_map", index_file);
    const char *name;
    json_t *value;
    json_object_foreach(weight_map, name, value) {
        const char *file = json_string_value(value);
        if (!file || strchr(file, '/')) {
            return ggml_set_error(GGML_ERROR_INVALID, "%s must place '%s' in a file beside it", index_file, name);
        }
        if (!safetensors_find(weights, name) && !open_shard(weights, folder, file)) return false;
        if (!safetensors_find(weights, name)) {
            return ggml_set_error(GGML_ERROR_INVALID, "%s lacks '%s', which the index places there", file, name);
        }
    }
    return true;
}

static bool open_shards(struct safetensors *weights, const char *path, int folder) {
    const char *single_file = weights->single_file ? weights->single_file : usual_file;
    if (faccessat(folder, single_file, F_OK, 0) == 0) return open_shard(weights, folder, single_file);
    if (faccessat(folder, index_file, F_OK, 0) != 0) {
        return ggml_set_error(GGML_ERROR_IO, "there is no %s or %s; other weight formats are not supported",
                              single_file, index_file);
    }
    json_t *index = json_read_object(path, index_file);
    const bool ok = index && open_listed_shards(weights, folder, json_object_get(index, "weight_map"));
    json_decref(index);
    return ok;
}

bool safetensors_open(struct safetensors *weights, const char *folder) {
    weights->numbers = json_object();
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return ggml_set_error(GGML_ERROR_IO, "%s: %s", folder, strerror(errno));
    const bool ok = open_shards(weights, folder, descriptor);
    close(descriptor);
    return ok || ggml_prefix_error("%s", folder);
}

void safetensors_close(struct safetensors *weights) {
    for (size_t i = 0; i < weights->n_shards; i++) close(weights->descriptors[i]);
    for (size_t i = 0; i < weights->n_tensors; i++) free(weights->tensors[i].name);
    free(weights->tensors);
    json_decref(weights->numbers);
}

struct stored_tensor *safetensors_find(const struct safetensors *weights, const char *name) {
    const json_t *number = json_object_get(weights->numbers, name);
    return number ? &weights->tensors[json_integer_value(number)] : NULL;
}
