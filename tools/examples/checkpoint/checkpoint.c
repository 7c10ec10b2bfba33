#include "checkpoint.h"

#include "util/json.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { GRAPH_SIZE = 8192 };

/* Matrices are packed for the products. Tables of positions are added, and so stay as they are. */
static bool declare_tensors(struct checkpoint *model) {
    const size_t n = model->file.n_tensors;
    const struct ggml_init_params params = {.mem_size = n * ggml_tensor_overhead(), .no_alloc = true};
    if (!(model->plain = ggml_init(params)) || !(model->packed = ggml_init(params)) ||
        !(model->tensors = ggml_heap_alloc(n, sizeof(struct ggml_tensor *))))
        return false;
    for (size_t i = 0; i < n; i++) {
        const struct stored_tensor *stored = &model->file.tensors[i];
        if (stored->type == GGML_TYPE_COUNT || stored->n_dims > GGML_MAX_DIMS) continue;
        int64_t ne[GGML_MAX_DIMS] = {1, 1, 1, 1};
        for (int dim = 0; dim < stored->n_dims; dim++) ne[dim] = stored->shape[stored->n_dims - 1 - dim];
        const bool packs = stored->n_dims == 2 && !strstr(stored->name, "positions");
        model->tensors[i] = ggml_set_name(
            ggml_new_tensor(packs ? model->packed : model->plain, GGML_TYPE_F32, GGML_MAX_DIMS, ne), stored->name);
    }
    return (model->plain_buffer = ggml_backend_alloc_ctx_tensors(model->plain, model->backend)) &&
           (model->packed_buffer =
                ggml_backend_alloc_ctx_tensors_from_buft(model->packed, ggml_backend_cpu_packed_buffer_type()));
}

static bool read_tensor(const struct stored_tensor *stored, struct ggml_tensor *tensor) {
    float *values = ggml_heap_alloc(ggml_nelements(tensor), sizeof *values);
    const bool ok = values && safetensors_read(stored, 0, ggml_nelements(tensor), values);
    if (ok) ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
    free(values);
    return ok;
}

bool checkpoint_open(struct checkpoint *model, const char *folder, const char *model_type, int n_threads) {
    if (!(model->config = json_read_object(folder, "config.json"))) return false;
    if (!json_member_is(model->config, "model_type", model_type))
        return ggml_set_error(GGML_ERROR_INVALID, "%s: the model_type is not \"%s\"", folder, model_type);
    const size_t size = GRAPH_SIZE * ggml_tensor_overhead() + ggml_graph_overhead_custom(GRAPH_SIZE, false);
    bool ok = (model->preprocessing = json_read_object(folder, "preprocessor_config.json")) &&
              safetensors_open(&model->file, folder) && (model->backend = ggml_backend_cpu_init()) &&
              (model->scheduler = ggml_backend_sched_new(&model->backend, NULL, 1, GRAPH_SIZE, false, false)) &&
              (model->ctx = ggml_init((struct ggml_init_params){.mem_size = size, .no_alloc = true})) &&
              declare_tensors(model);
    if (ok) ggml_backend_cpu_set_n_threads(model->backend, n_threads);
    for (size_t i = 0; ok && i < model->file.n_tensors; i++)
        ok = !model->tensors[i] || read_tensor(&model->file.tensors[i], model->tensors[i]);
    return ok;
}

void checkpoint_close(struct checkpoint *model) {
    ggml_free(model->ctx);
    ggml_backend_sched_free(model->scheduler);
    ggml_backend_free(model->backend);
    ggml_backend_buffer_free(model->packed_buffer);
    ggml_backend_buffer_free(model->plain_buffer);
    ggml_free(model->packed);
    ggml_free(model->plain);
    free(model->tensors);
    safetensors_close(&model->file);
    json_decref(model->preprocessing);
    json_decref(model->config);
}

struct ggml_tensor *checkpoint_tensor(struct checkpoint *model, const char *format, ...) {
    char name[sizeof model->missing];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    const struct stored_tensor *stored = safetensors_find(&model->file, name);
    if (!stored && !model->missing[0]) memcpy(model->missing, name, sizeof name);
    return stored ? model->tensors[stored - model->file.tensors] : NULL;
}

struct ggml_context *checkpoint_new_graph(struct checkpoint *model) {
    ggml_reset(model->ctx);
    model->graph = ggml_new_graph_custom(model->ctx, GRAPH_SIZE, false);
    return model->ctx;
}

bool checkpoint_allocate(struct checkpoint *model, struct ggml_tensor *result) {
    if (model->missing[0])
        return ggml_set_error(GGML_ERROR_INVALID, "the checkpoint has no tensor '%s'", model->missing);
    ggml_build_forward_expand(model->graph, result);
    return ggml_backend_sched_alloc_graph(model->scheduler, model->graph);
}

bool checkpoint_compute(struct checkpoint *model) {
    return ggml_backend_sched_graph_compute(model->scheduler, model->graph) == GGML_STATUS_SUCCESS;
}
