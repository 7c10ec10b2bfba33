/* Computes ops on operands of several types and layouts, in a context's own memory.
 *
 * Each line of the input starts with the name of an op and of a form. It is answered with the result's type, shape,
 * root mean square and two projections. With an argument, the program lists all such lines. */
#include <ggml-cpu.h>
#include <ggml.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "op_list.h"

enum { CONTEXT_SIZE = 40 << 20 };
enum layout { DENSE, GAPS, PERMUTED, TRANSPOSED };

struct form {
    const char *name;
    enum ggml_type type;
    enum layout layout;
};

static const struct form forms[] = {
    {"f32", GGML_TYPE_F32, DENSE},         {"f16", GGML_TYPE_F16, DENSE},
    {"bf16", GGML_TYPE_BF16, DENSE},       {"q8_0", GGML_TYPE_Q8_0, DENSE},
    {"i32", GGML_TYPE_I32, DENSE},         {"gaps", GGML_TYPE_F32, GAPS},
    {"permuted", GGML_TYPE_F32, PERMUTED}, {"transposed", GGML_TYPE_F32, TRANSPOSED},
};

static struct ggml_context *ctx;
static struct form varied;
static int sections[GGML_MROPE_SECTIONS] = {6, 4, 4, 2};

static struct ggml_tensor *new_operand(struct form form, const int64_t *ne) {
    switch (form.layout) {
    case PERMUTED: return ggml_permute(ctx, ggml_new_tensor_4d(ctx, form.type, ne[0], ne[2], ne[1], ne[3]), 0, 2, 1, 3);
    case TRANSPOSED: return ggml_transpose(ctx, ggml_new_tensor_4d(ctx, form.type, ne[1], ne[0], ne[2], ne[3]));
    case GAPS: {
        struct ggml_tensor *whole = ggml_set_zero(ggml_new_tensor_4d(ctx, form.type, ne[0] + 3, ne[1], ne[2], ne[3]));
        return ggml_view_4d(ctx, whole, ne[0], ne[1], ne[2], ne[3], whole->nb[1], whole->nb[2], whole->nb[3], 0);
    }
    default: return ggml_new_tensor(ctx, form.type, GGML_MAX_DIMS, ne);
    }
}

/* Whole numbers up to 127, which each block of 32 reaches once, so that every type holds them exactly. */
static int whole_number(int64_t i, int seed, bool positive) {
    const int64_t block = i / 32 + seed, range = positive ? 96 : 253;
    return i % 32 == block % 32 ? 127 : (int)(126 - (i * 37 + block * block * 11) % range);
}

/* The seed is not a count of calls, because C leaves the order of arguments open. */
static struct ggml_tensor *operand(struct form form, bool positive, int seed, int64_t *ne) {
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) ne[dim] = ne[dim] ? ne[dim] : 1;
    struct ggml_tensor *tensor = new_operand(form, ne);
    if (!tensor) return NULL;
    const int count = (int)ggml_nelements(tensor);
    float *values = malloc(count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = (float)whole_number(i, seed, positive) / (form.type == GGML_TYPE_I32 ? 1.0F : 128.0F);
    if (ggml_is_quantized(form.type)) {
        ggml_quantize_chunk(form.type, values, tensor->data, 0, ggml_nrows(tensor), ne[0], NULL);
    } else {
        for (int i = 0; i < count; i++) ggml_set_f32_1d(tensor, i, values[i]);
    }
    free(values);
    return tensor;
}

static struct ggml_tensor *indices(int limit, const int64_t *ne) {
    struct ggml_tensor *tensor = ggml_new_tensor_2d(ctx, GGML_TYPE_I32, ne[0], ne[1] ? ne[1] : 1);
    for (int i = 0; i < ggml_nelements(tensor); i++) ggml_set_i32_1d(tensor, i, (7 * i + 2) % limit);
    return tensor;
}

#define OPERAND(form, positive, ...) operand(form, positive, __COUNTER__ - first, (int64_t[GGML_MAX_DIMS]){__VA_ARGS__})
#define X(...) OPERAND(varied, false, __VA_ARGS__)
#define P(...) OPERAND(varied, true, __VA_ARGS__)
#define F(...) OPERAND(forms[0], false, __VA_ARGS__)
#define FP(...) OPERAND(forms[0], true, __VA_ARGS__)
#define H(...) OPERAND(forms[1], false, __VA_ARGS__)
#define IDS(limit, ...) indices(limit, (int64_t[2]){__VA_ARGS__})

#define OP(name, call)                                                                                                 \
    static struct ggml_tensor *build_##name(void) {                                                                    \
        enum { first = __COUNTER__ };                                                                                  \
        return call;                                                                                                   \
    }
ALL_OPS
#undef OP

#define OP(name, call) {#name, build_##name},
static const struct {
    const char *name;
    struct ggml_tensor *(*build)(void);
} ops[] = {ALL_OPS};

static double value_of(const struct ggml_tensor *tensor, int i) {
    if (tensor->type == GGML_TYPE_I64) return (double)((const int64_t *)tensor->data)[i];
    if (!ggml_is_quantized(tensor->type)) return ggml_get_f32_1d(tensor, i);
    float block[32];
    ggml_get_type_traits(tensor->type)->to_float((char *)tensor->data + i / 32 * tensor->nb[0], block, 32);
    return block[i % 32];
}

static void print_summary(const struct ggml_tensor *result) {
    const int count = (int)ggml_nelements(result);
    double squares = 0, projections[2] = {0};
    for (int i = 0; i < count; i++) {
        const double found = value_of(result, i), value = isinf(found) ? copysign(9, found) : found;
        squares += value * value;
        for (int k = 0; k < 2; k++) projections[k] += value * cos((k + 1.0) * i * i);
    }
    const int64_t *ne = result->ne;
    const double size = sqrt(squares / count), unit = sqrt(squares) + 1e-30;
    printf(" %s %dx%dx%dx%d %.4f %.4f %.4f\n", ggml_type_name(result->type), (int)ne[0], (int)ne[1], (int)ne[2],
           (int)ne[3], size, projections[0] / unit, projections[1] / unit);
}

static void answer(size_t op, struct form form) {
    void *memory = calloc(1, CONTEXT_SIZE);
    ctx = ggml_init((struct ggml_init_params){CONTEXT_SIZE, memory, false});
    varied = form;
    struct ggml_tensor *result = ops[op].build();
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, result);
    const bool computed = ggml_graph_compute_with_ctx(ctx, graph, 1) == GGML_STATUS_SUCCESS;
    printf("%s %s%s", ops[op].name, form.name, computed ? "" : " failed\n");
    if (computed) print_summary(result);
    fflush(stdout);
    ggml_free(ctx);
    free(memory);
}

#define EACH_CASE(op, form)                                                                                            \
    for (size_t op = 0; (op) < sizeof ops / sizeof *ops; (op)++)                                                       \
        for (const struct form *(form) = forms; (form) < forms + sizeof forms / sizeof *forms; (form)++)

int main(int argc, char **argv) {
    GGML_UNUSED(argv);
    if (argc > 1) {
        EACH_CASE(op, form) printf("%s %s\n", ops[op].name, form->name);
        return 0;
    }
    for (char line[256], op_name[64], form_name[64]; fgets(line, sizeof line, stdin);) {
        if (sscanf(line, "%63s %63s", op_name, form_name) != 2) return 1;
        EACH_CASE(op, form) {
            if (strcmp(ops[op].name, op_name) == 0 && strcmp(form->name, form_name) == 0) answer(op, *form);
        }
    }
    return 0;
}
