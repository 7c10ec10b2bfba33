#include "vulkan/kernels.h"

#include <string.h>

enum { FOR_EACH_THREAD, FOR_EACH_GROUP };
enum { SMALL_GROUP = 64, USUAL_GROUP = 128, LARGE_GROUP = 256, SCAN_THREAD_ROWS = 16 };

/* Sets the options of a launch that gpu/ made. */
typedef void adapter(struct gpu_launch *launch);

static void for_table_type(struct gpu_launch *launch) { launch->options[0] = launch->args.rows.table.type; }

/* The arguments of each kernel that reduces rows start with `x`. */
static void for_row_length(struct gpu_launch *launch) {
    launch->options[VULKAN_GROUP_OPTION] = launch->args.norm.x.ne[0] > LARGE_GROUP ? LARGE_GROUP : SMALL_GROUP;
}

static void for_scan(struct gpu_launch *launch) {
    const struct gpu_state_scan_args *args = &launch->args.state_scan;
    const uint32_t n_parts =
        GGML_MIN(GGML_CEIL_DIV(args->k.ne[0], SCAN_THREAD_ROWS), LARGE_GROUP / VULKAN_SCAN_COLUMNS);
    const uint32_t options[] = {GGML_CEIL_DIV(args->k.ne[0], n_parts), args->rates.data != 0, args->decays_by_row != 0,
                                args->probes.data != 0, [VULKAN_GROUP_OPTION] = n_parts * VULKAN_SCAN_COLUMNS};
    memcpy(launch->options, options, sizeof options);
    launch->n_tasks *= GGML_CEIL_DIV(args->v.ne[0], VULKAN_SCAN_COLUMNS);
}

#define PLAIN(args) sizeof(struct gpu_##args##_args), 0
#define FUSED(args) sizeof(struct gpu_##args##_args), offsetof(struct gpu_##args##_args, result)

/* clang-format off */
#ifdef VULKAN_HAS_MATRICES
#define MATRIX_KERNELS(X) \
    X(VULKAN_MATRIX_PRODUCT,   matrix_product,   FUSED(product),   FOR_EACH_GROUP, 0, NULL) \
    X(VULKAN_MATRIX_ATTENTION, matrix_attention, PLAIN(attention), FOR_EACH_GROUP, 0, NULL)
#else
#define MATRIX_KERNELS(X)
#endif

/*    kernel                  shader           arguments          a task           group size   adapter */
#define KERNELS(X) \
    X(GPU_MAP,                map,             FUSED(map),        FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    X(GPU_COPY,               copy,            PLAIN(copy),       FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    X(GPU_SHIFT,              shift,           PLAIN(shift),      FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    X(GPU_MOVE_ROWS,          move_rows,       PLAIN(rows),       FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    X(GPU_DECODE_ROWS,        decode_rows,     PLAIN(rows),       FOR_EACH_THREAD, SMALL_GROUP, for_table_type) \
    X(GPU_ENCODE_ROWS,        encode_rows,     PLAIN(rows),       FOR_EACH_THREAD, SMALL_GROUP, for_table_type) \
    X(GPU_NORM,               norm,            FUSED(norm),       FOR_EACH_GROUP,  0,           for_row_length) \
    X(GPU_SOFT_MAX,           soft_max,        FUSED(soft_max),   FOR_EACH_GROUP,  0,           for_row_length) \
    X(GPU_SUM_ROWS,           sum_rows,        FUSED(sum_rows),   FOR_EACH_GROUP,  0,           for_row_length) \
    X(GPU_ARGMAX,             argmax,          PLAIN(order),      FOR_EACH_GROUP,  0,           for_row_length) \
    X(GPU_ARGSORT,            argsort,         PLAIN(order),      FOR_EACH_THREAD, SMALL_GROUP, NULL) \
    X(GPU_ROPE,               rope,            PLAIN(rope),       FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    X(GPU_STATE_CONV,         state_conv,      FUSED(state_conv), FOR_EACH_THREAD, SMALL_GROUP, NULL) \
    X(GPU_STATE_SCAN,         state_scan,      PLAIN(state_scan), FOR_EACH_GROUP,  0,           for_scan) \
    X(GPU_IM2COL,             im2col,          FUSED(window),     FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    X(GPU_COL2IM,             col2im,          FUSED(window),     FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    X(GPU_DEPTHWISE,          depthwise,       FUSED(window),     FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    X(GPU_POOL,               pool,            FUSED(pool),       FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    X(GPU_RESIZE,             resize,          FUSED(resize),     FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    X(VULKAN_TO_BYTES,        to_bytes,        PLAIN(product),    FOR_EACH_THREAD, SMALL_GROUP, NULL) \
    X(VULKAN_TO_HALVES,       to_halves,       PLAIN(product),    FOR_EACH_GROUP,  LARGE_GROUP, NULL) \
    X(VULKAN_SORT_BY_EXPERT,  sort_by_expert,  PLAIN(product),    FOR_EACH_GROUP,  LARGE_GROUP, NULL) \
    X(VULKAN_FLOAT_VECTOR,    float_vector,    FUSED(product),    FOR_EACH_GROUP,  0,           NULL) \
    X(VULKAN_INTEGER_VECTOR,  integer_vector,  FUSED(product),    FOR_EACH_GROUP,  0,           NULL) \
    X(VULKAN_FLOAT_PRODUCT,   float_product,   FUSED(product),    FOR_EACH_GROUP,  LARGE_GROUP, NULL) \
    X(VULKAN_INTEGER_PRODUCT, integer_product, FUSED(product),    FOR_EACH_GROUP,  LARGE_GROUP, NULL) \
    X(VULKAN_CONVOLUTION,     convolution,     FUSED(window),     FOR_EACH_GROUP,  LARGE_GROUP, NULL) \
    X(VULKAN_ATTENTION,       attention,       PLAIN(attention),  FOR_EACH_GROUP,  0,           NULL) \
    X(VULKAN_MERGE_SPLITS,    merge_splits,    PLAIN(attention),  FOR_EACH_THREAD, USUAL_GROUP, NULL) \
    MATRIX_KERNELS(X)

#define EMBED(id, shader, ...) \
    __asm__(".pushsection .rodata\n.balign 4\n" #shader "_words:\n.incbin \"" SHADER_FOLDER #shader ".spv\"\n" \
            #shader "_end:\n.popsection"); \
    extern const uint32_t shader##_words[] __attribute__((visibility("hidden"))), \
                          shader##_end[] __attribute__((visibility("hidden")));
#define ROW(id, shader, ...) [id] = {{#shader, shader##_words, shader##_end}, __VA_ARGS__},

KERNELS(EMBED)
/* clang-format on */

static const struct kernel {
    struct vulkan_code code;
    size_t args_size, result_offset; /* the second is 0 without a gpu_result */
    int task;
    uint32_t group_size;
    adapter *adapt;
} kernels[VULKAN_KERNEL_COUNT] = {KERNELS(ROW)};

size_t vulkan_args_size(int kernel) { return kernels[kernel].args_size; }
struct vulkan_code vulkan_code_of(int kernel) {
    return kernels[kernel].code;
}

static void describe_result(const struct gpu_result *result, struct vulkan_variant *variant) {
    variant->n_steps = result->n_steps;
    variant->is_plain = result->to.type == GGML_TYPE_F32;
    for (uint32_t n = 0; n < result->n_steps; n++) {
        const struct gpu_step *step = &result->steps[n];
        const uint32_t function = step->function == GPU_GATED ? VULKAN_GATED_BY + step->gate : step->function;
        variant->functions[n / 4] |= function << n % 4 * 8;
        variant->is_plain &= step->operand.type == GGML_TYPE_F32 && !step->operand.wraps;
    }
}

struct vulkan_dispatch vulkan_dispatch_for(const struct vulkan_abilities *abilities, struct gpu_launch *launch) {
    const struct kernel *kernel = &kernels[launch->kernel];
    if (kernel->adapt) kernel->adapt(launch);
    const uint32_t size = kernel->group_size ? kernel->group_size : launch->options[VULKAN_GROUP_OPTION];
    struct vulkan_dispatch dispatch = {
        .variant = {.local_size = size, .group_size = size, .kernel = launch->kernel},
        .n_tasks = launch->n_tasks,
        .n_groups = kernel->task == FOR_EACH_GROUP ? launch->n_tasks : GGML_CEIL_DIV(launch->n_tasks, size),
    };
    memcpy(dispatch.variant.options, launch->options, sizeof dispatch.variant.options);
    if (kernel->result_offset)
        describe_result((const void *)((const char *)&launch->args + kernel->result_offset), &dispatch.variant);
    if (launch->kernel >= VULKAN_MATRIX_PRODUCT)
        memcpy(dispatch.variant.matrix_shape, abilities->matrix_shape, sizeof abilities->matrix_shape);
    return dispatch;
}
