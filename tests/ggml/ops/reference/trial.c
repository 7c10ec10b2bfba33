#include "trial.h"

#include "support/random_blocks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TENSORS = 512, SHARED_SCALE = 32, POISON = 0xFF };

static bool is_integer(enum ggml_type type) { return type == GGML_TYPE_I32 || type == GGML_TYPE_I64; }

static void decode(enum ggml_type type, const void *bytes, double *values, int64_t n) {
    float *floats = calloc(n, sizeof(float));
    if (type == GGML_TYPE_F32) {
        memcpy(floats, bytes, n * sizeof(float));
    } else if (!is_integer(type)) {
        ggml_get_type_traits(type)->to_float(bytes, floats, n);
    }
    for (int64_t i = 0; i < n; i++) {
        values[i] = floats[i];
        if (type == GGML_TYPE_I32) values[i] = ((const int32_t *)bytes)[i];
        if (type == GGML_TYPE_I64) values[i] = (double)((const int64_t *)bytes)[i];
    }
    free(floats);
}

static void encode(enum ggml_type type, double value, void *bytes, int64_t i) {
    if (type == GGML_TYPE_F32) ((float *)bytes)[i] = (float)value;
    if (type == GGML_TYPE_F16) ((ggml_fp16_t *)bytes)[i] = ggml_fp32_to_fp16((float)value);
    if (type == GGML_TYPE_BF16) ((ggml_bf16_t *)bytes)[i] = ggml_fp32_to_bf16((float)value);
    if (type == GGML_TYPE_I32) ((int32_t *)bytes)[i] = (int32_t)floor(value);
    if (type == GGML_TYPE_I64) ((int64_t *)bytes)[i] = (int64_t)floor(value);
}

static double draw(const struct operand *operand, struct test_rng *rng, int64_t n) {
    const int64_t column = n % operand->ne[0];
    const double unit = test_random_float(rng);
    if (operand->values) return operand->values[n];
    if (operand->filling == SHUFFLED) return (double)((column * 7919 + n / operand->ne[0] + 1) % operand->ne[0]);
    if (operand->filling == LOSSLESS) return (column % SHARED_SCALE ? round(127 * unit) : copysign(127, unit)) / 128;
    if (operand->filling == MASK && column > 0 && test_random_below(rng, 4) == 0) return -INFINITY;
    return operand->high == operand->low ? 2 * unit : operand->low + (unit + 1) / 2 * (operand->high - operand->low);
}

static void complete_shape(int64_t *ne) {
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) ne[dim] = ne[dim] ? ne[dim] : 1;
}

static struct array new_array(const int64_t *ne) {
    return (struct array){{ne[0], ne[1], ne[2], ne[3]}, calloc(count_of(ne), sizeof(double))};
}

void trial_init(struct trial *trial, const struct op_case *spec, enum ggml_type weights, uint64_t seed) {
    *trial = (struct trial){.spec = *spec};
    struct test_rng rng = {seed};
    for (int k = 0; k < MAX_OPERANDS && spec->operands[k].ne[0]; k++, trial->n_operands++) {
        struct operand *operand = &trial->spec.operands[k];
        if (operand->type == ANY_WEIGHTS) operand->type = weights;
        complete_shape(operand->ne);
        const int64_t count = count_of(operand->ne);
        trial->bytes[k] = calloc(1, ggml_row_size(operand->type, count));
        if (ggml_is_quantized(operand->type)) {
            test_random_blocks(&rng, operand->type, trial->bytes[k], count);
        } else {
            for (int64_t n = 0; n < count; n++) encode(operand->type, draw(operand, &rng, n), trial->bytes[k], n);
        }
        trial->operands[k] = new_array(operand->ne);
        decode(operand->type, trial->bytes[k], trial->operands[k].values, count);
    }
    snprintf(trial->label, sizeof trial->label, "%s of %s, seed %" PRIu64, spec->name,
             ggml_type_name(trial->spec.operands[0].type), seed);
    complete_shape(trial->spec.shape);
    trial->expected = new_array(spec->shape[0] ? trial->spec.shape : trial->spec.operands[0].ne);
    trial_evaluate(trial, trial->expected.values);
}

void trial_free(struct trial *trial) {
    for (int k = 0; k < trial->n_operands; k++) {
        free(trial->bytes[k]);
        free(trial->operands[k].values);
    }
    free(trial->expected.values);
}

void trial_evaluate(const struct trial *trial, double *values) {
    const struct array *x[MAX_OPERANDS] = {0};
    for (int k = 0; k < trial->n_operands; k++) x[k] = &trial->operands[k];
    for (int64_t n = 0; n < count_of(trial->expected.ne); n++) {
        values[n] = trial->spec.expect(x, trial->spec.p, index_in(trial->expected.ne, n).i);
    }
}

/* Moves a tensor's blocks between row order and its strides. */
static void move_blocks(const struct ggml_tensor *tensor, char *strided, char *dense, bool to_dense) {
    const size_t size = ggml_type_size(tensor->type);
    const int64_t ne[] = {tensor->ne[0] / ggml_blck_size(tensor->type), tensor->ne[1], tensor->ne[2], tensor->ne[3]};
    for (int64_t n = 0; n < count_of(ne); n++, dense += size) {
        const struct index index = index_in(ne, n);
        char *block = strided;
        for (int dim = 0; dim < GGML_MAX_DIMS; dim++) block += index.i[dim] * tensor->nb[dim];
        memcpy(to_dense ? dense : block, to_dense ? block : dense, size);
    }
}

static void write_bytes(struct ggml_tensor *tensor, void *dense) {
    const size_t size = ggml_nbytes(tensor);
    char *strided = memset(malloc(size), POISON, size);
    if (!ggml_is_contiguous(tensor)) move_blocks(tensor, strided, dense, false);
    ggml_backend_tensor_set(tensor, ggml_is_contiguous(tensor) ? dense : strided, 0, size);
    free(strided);
}

double *read_values(const struct ggml_tensor *tensor) {
    const int64_t count = ggml_nelements(tensor);
    char *strided = malloc(ggml_nbytes(tensor)), *dense = calloc(1, ggml_row_size(tensor->type, count));
    double *values = calloc(count, sizeof(double));
    ggml_backend_tensor_get(tensor, strided, 0, ggml_nbytes(tensor));
    move_blocks(tensor, strided, dense, true);
    decode(tensor->type, dense, values, count);
    free(dense);
    free(strided);
    return values;
}

static struct ggml_tensor *new_operand(struct ggml_context *ctx, const struct operand *spec,
                                       struct ggml_tensor **owner) {
    const int64_t *ne = spec->ne;
    if (spec->layout == DENSE) return *owner = ggml_new_tensor(ctx, spec->type, GGML_MAX_DIMS, ne);
    if (spec->layout == TRANSPOSED) {
        *owner = ggml_new_tensor_4d(ctx, spec->type, ne[1], ne[0], ne[2], ne[3]);
        return ggml_transpose(ctx, *owner);
    }
    *owner = ggml_new_tensor_4d(ctx, spec->type, ne[0] + ggml_blck_size(spec->type), ne[1] + 1, ne[2], ne[3]);
    const size_t *nb = (*owner)->nb;
    return ggml_view_4d(ctx, *owner, ne[0], ne[1], ne[2], ne[3], nb[1], nb[2], nb[3], nb[0]);
}

void run_write_operands(const struct run *run, const struct trial *trial) {
    for (int k = 0; k < trial->n_operands; k++) write_bytes(run->operands[k], trial->bytes[k]);
}

void run_init(struct run *run, const struct trial *trial, ggml_backend_t backend,
              ggml_backend_buffer_type_t first_type) {
    const size_t size = MAX_TENSORS * ggml_tensor_overhead() + ggml_graph_overhead_custom(MAX_TENSORS, true);
    *run = (struct run){.ctx = ggml_init((struct ggml_init_params){.mem_size = size, .no_alloc = true})};
    for (int k = 0; k < trial->n_operands; k++) {
        run->operands[k] = new_operand(run->ctx, &trial->spec.operands[k], &run->owners[k]);
        run->buffers[k] = k == 0 ? ggml_backend_alloc_ctx_tensors_from_buft(run->ctx, first_type)
                                 : ggml_backend_alloc_ctx_tensors(run->ctx, backend);
        assert_ok(run->buffers[k]);
        if (k > 0 || first_type != ggml_backend_cpu_packed_buffer_type())
            ggml_backend_buffer_clear(run->buffers[k], POISON);
    }
    run_write_operands(run, trial);
    run->result = trial->spec.build(run->ctx, run->operands, trial->spec.p);
    if (!run->result) test_fail("%s: %s", trial->label, ggml_last_error()->message);
}

void run_allocate(struct run *run, ggml_backend_t backend, struct ggml_cgraph *graph) {
    run->allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    assert_ok(ggml_gallocr_alloc_graph(run->allocator, graph));
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        struct ggml_tensor *node = ggml_graph_node(graph, i);
        if (!node->view_src && node->op != GGML_OP_NONE) ggml_backend_tensor_memset(node, POISON, 0, ggml_nbytes(node));
    }
}

void run_free(struct run *run) {
    ggml_gallocr_free(run->allocator);
    for (int k = 0; k < MAX_OPERANDS; k++) ggml_backend_buffer_free(run->buffers[k]);
    ggml_free(run->ctx);
}

/* A narrow type is off by half its last place. A float gets room for the roundings of a long sum. */
static double tolerance_of(enum ggml_type type) {
    if (is_integer(type)) return 0;
    return type == GGML_TYPE_F16 ? 0x1p-11 : type == GGML_TYPE_BF16 ? 0x1p-8 : 4e-6;
}

static double root_mean_square(const struct array *array) {
    double sum = 0;
    for (int64_t n = 0; n < count_of(array->ne); n++) sum += isfinite(array->values[n]) ? pow(array->values[n], 2) : 0;
    return sqrt(sum / (double)count_of(array->ne));
}

void check_result(const struct trial *trial, const struct ggml_tensor *result, const double *values,
                  double least_tolerance, const char *where) {
    const int64_t *ne = result->ne;
    if (memcmp(ne, trial->expected.ne, sizeof result->ne) != 0) {
        test_fail("%s: the shape is {%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "}", trial->label, ne[0], ne[1],
                  ne[2], ne[3]);
    }
    double tolerance = trial->spec.tolerance ? trial->spec.tolerance : tolerance_of(result->type);
    if (tolerance > NO_TOLERANCE) tolerance = fmax(tolerance, least_tolerance);
    const double typical = root_mean_square(&trial->expected);
    for (int64_t n = 0; n < count_of(ne); n++) {
        const double got = values[n], want = trial->expected.values[n];
        const bool agrees = isfinite(want) ? fabs(got - want) <= tolerance * (fabs(want) + typical)
                                           : got == want || (isnan(got) && isnan(want));
        if (!agrees) test_fail("%s, %s: value %" PRId64 " is %.9g, want %.9g", trial->label, where, n, got, want);
    }
}
