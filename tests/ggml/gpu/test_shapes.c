/* Seeded shapes on both sides of each size at which a backend changes its kernel. N_SEEDS in the environment asks for
 * more. */
#include "comparison.h"
#include "support/gpus.h"

static ggml_backend_dev_t device;

#define ONE_OF(rng, ...)                                                                                               \
    ((const int[]){__VA_ARGS__})[test_random_below(rng, sizeof((int[]){__VA_ARGS__}) / sizeof(int))]

static struct ggml_tensor *floats(struct ggml_context *ctx, int64_t ne0, int64_t ne1, int64_t ne2) {
    return ggml_new_tensor_3d(ctx, GGML_TYPE_F32, ne0, ne1, ne2);
}

static struct ggml_tensor *holding(struct ggml_context *ctx, int32_t *values, int64_t ne0, int64_t ne1) {
    struct ggml_tensor *tensor = ggml_new_tensor_2d(ctx, GGML_TYPE_I32, ne0, ne1);
    tensor->extra = values;
    return tensor;
}

/* ---- Products ---- */

struct product {
    enum ggml_type type;
    int length, n_rows, n_tokens, n_matrices; /* no matrices means experts */
    bool has_gaps, is_gated, has_bias;
};

static struct ggml_tensor *weights_of(struct ggml_context *ctx, const struct product *spec) {
    const int64_t gap = spec->has_gaps ? ggml_blck_size(spec->type) : 0;
    const int n_matrices = spec->n_matrices ? spec->n_matrices : N_EXPERTS;
    struct ggml_tensor *whole = ggml_new_tensor_3d(ctx, spec->type, spec->length + gap, spec->n_rows, n_matrices);
    return ggml_view_3d(ctx, whole, spec->length, spec->n_rows, n_matrices, whole->nb[1], whole->nb[2],
                        gap ? whole->nb[0] : 0);
}

static struct ggml_tensor *product(struct ggml_context *ctx, const void *data) {
    const struct product *spec = data;
    struct ggml_tensor *ids = spec->n_matrices ? NULL : ggml_new_tensor_2d(ctx, GGML_TYPE_I32, 2, spec->n_tokens);
    struct ggml_tensor *x = ids ? floats(ctx, spec->length, 1 + spec->has_gaps, spec->n_tokens)
                                : floats(ctx, spec->length, spec->n_tokens, spec->n_matrices * (1 + spec->has_gaps));
    struct ggml_tensor *y = NULL;
    for (int i = 0; i < 1 + spec->is_gated; i++) {
        struct ggml_tensor *weights = weights_of(ctx, spec);
        struct ggml_tensor *own = ids ? ggml_mul_mat_id(ctx, weights, x, ids) : ggml_mul_mat(ctx, weights, x);
        y = y ? ggml_swiglu_split(ctx, y, own) : own;
    }
    return spec->has_bias ? ggml_add(ctx, y, floats(ctx, spec->n_rows, 1, 1)) : y;
}

static void check_product(struct test_rng *rng, enum ggml_type type, int n_tokens, int n_matrices, const char *label) {
    const int block = (int)ggml_blck_size(type);
    struct product spec = {type, .n_tokens = n_tokens, .n_matrices = n_matrices};
    spec.length = block == 1 ? ONE_OF(rng, 5, 16, 75, 288) : block * ONE_OF(rng, 1, 2, 3, 9);
    spec.n_rows = ONE_OF(rng, 3, 12, 33, 68);
    spec.has_gaps = test_random_below(rng, 2);
    spec.is_gated = test_random_below(rng, 2);
    spec.has_bias = test_random_below(rng, 2);
    /* A gate multiplies the error of one product by the other, which may be several times the typical value. */
    assert_agrees_with_cpu(device, product, &spec, (spec.is_gated ? 4 : 1) * F16_TOLERANCE, label);
}

static void check_products(struct test_rng *rng, int seed, const char *label) {
    const enum ggml_type type = seed % GGML_TYPE_COUNT;
    if (!ggml_get_type_traits(type)->to_float) return;
    check_product(rng, type, ONE_OF(rng, 1, 1, 2, 5), ONE_OF(rng, 0, 1, 2), label);
    check_product(rng, type, ONE_OF(rng, 17, 21), 1, label);
    check_product(rng, type, ONE_OF(rng, 18, 67), ONE_OF(rng, 0, 2), label);
}

/* ---- Paged attention ---- */

enum {
    N_PAGES = 9,
    N_SLOTS = N_PAGES * GGML_PAGE_SLOTS,
    N_SEQUENCES = 3,
    OWN_PAGES = N_PAGES / N_SEQUENCES,
    MOST_TOKENS = 70
};

struct attention {
    enum ggml_type key_type, value_type;
    int key_size, value_size, n_key_heads, n_heads, n_tokens;
    bool has_sinks, has_biases;
    struct ggml_paged_attn_params params;
    int32_t slots[N_SLOTS], positions[N_SLOTS], pages[N_PAGES];
    struct ggml_paged_query queries[MOST_TOKENS];
};

static struct ggml_tensor *filled_pool(struct ggml_context *ctx, struct attention *spec, enum ggml_pool_role role) {
    const enum ggml_type type = role == GGML_POOL_KEYS ? spec->key_type : spec->value_type;
    const int size = role == GGML_POOL_KEYS ? spec->key_size : spec->value_size;
    struct ggml_tensor *pool = ggml_new_tensor_4d(ctx, type, size, GGML_PAGE_SLOTS, spec->n_key_heads, N_PAGES);
    struct ggml_tensor *rows = ggml_new_tensor_3d(ctx, type, size, spec->n_key_heads, N_SLOTS);
    return ggml_paged_store(ctx, pool, rows, holding(ctx, spec->slots, N_SLOTS, 1), role);
}

static struct ggml_tensor *attention(struct ggml_context *ctx, const void *data) {
    struct attention *spec = (struct attention *)data;
    struct ggml_paged_attn_inputs inputs = {.q = floats(ctx, spec->key_size, spec->n_heads, spec->n_tokens)};
    inputs.keys = filled_pool(ctx, spec, GGML_POOL_KEYS);
    inputs.values = filled_pool(ctx, spec, GGML_POOL_VALUES);
    inputs.page_table = holding(ctx, spec->pages, OWN_PAGES, N_SEQUENCES);
    inputs.queries = holding(ctx, &spec->queries[0].sequence, 3, spec->n_tokens);
    inputs.slot_positions = holding(ctx, spec->positions, N_SLOTS, 1);
    inputs.sinks = spec->has_sinks ? floats(ctx, spec->n_heads, 1, 1) : NULL;
    inputs.position_biases = spec->has_biases ? floats(ctx, 41, spec->n_heads, 1) : NULL;
    return ggml_paged_attn(ctx, inputs, spec->params);
}

/* The sequences' pages interleave, and each has a run of causal queries. */
static void lay_out_sequences(struct test_rng *rng, struct attention *spec) {
    enum { LENGTH = OWN_PAGES * GGML_PAGE_SLOTS, FIRST_POSITION = -20 };
    for (int n = 0; n < N_SLOTS; n++) {
        const int page = spec->pages[n / GGML_PAGE_SLOTS] = n / GGML_PAGE_SLOTS * 4 % N_PAGES;
        spec->slots[n] = page * GGML_PAGE_SLOTS + n % GGML_PAGE_SLOTS;
        spec->positions[spec->slots[n]] = FIRST_POSITION + n % LENGTH;
    }
    for (int token = 0, sequence = 0, n_slots = LENGTH; token < spec->n_tokens; token++) {
        if (n_slots == LENGTH || test_random_below(rng, 20) == 0) {
            sequence = (sequence + 1) % N_SEQUENCES;
            n_slots = (int)test_random_below(rng, LENGTH);
        }
        spec->queries[token] = (struct ggml_paged_query){sequence, n_slots + 1, FIRST_POSITION + n_slots};
        n_slots++;
    }
}

static void check_attention(struct test_rng *rng, int seed, const char *label) {
    static const int sizes[][2] = {{64, 64}, {128, 128}, {80, 80}, {20, 36}, {256, 256}, {192, 128}, {576, 512}};
    const int *size = sizes[seed % GGML_COUNTOF(sizes)];
    struct attention spec = {GGML_TYPE_F16, GGML_TYPE_F16, size[0], size[1], .n_key_heads = 1 + (size[0] <= 80)};
    if (size[0] % 32 == 0) spec.key_type = ONE_OF(rng, GGML_TYPE_F16, GGML_TYPE_F16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0);
    if (size[0] % 32 == 0) spec.value_type = ONE_OF(rng, GGML_TYPE_F16, GGML_TYPE_F16, GGML_TYPE_Q8_0, GGML_TYPE_F32);
    spec.n_heads = spec.n_key_heads * ONE_OF(rng, 1, 3, 4);
    spec.n_tokens = ONE_OF(rng, 1, 3, 19, size[0] <= 128 ? MOST_TOKENS : 19);
    spec.has_sinks = test_random_below(rng, 3) == 0;
    spec.has_biases = test_random_below(rng, 5) == 0;
    spec.params.scale = 2 / sqrtf((float)spec.key_size);
    spec.params.softcap = (float)ONE_OF(rng, 0, 0, 2);
    spec.params.max_bias = (float)ONE_OF(rng, 0, 0, 0, 8);
    spec.params.window = ONE_OF(rng, 0, 0, 7, 70);
    spec.params.chunk = ONE_OF(rng, 0, 0, 0, 48);
    lay_out_sequences(rng, &spec);
    assert_agrees_with_cpu(device, attention, &spec, F16_TOLERANCE, label);
}

/* ---- Recurrences ---- */

enum { N_STATES = 3, N_STEPS = 24 };

struct recurrence {
    int key_size, value_size, width;
    int32_t slots[N_STEPS];
};

static struct ggml_tensor *zeros(struct ggml_context *ctx, int64_t size) {
    return ggml_scale(ctx, floats(ctx, size, N_STATES, 1), 0);
}

/* As in a gated delta net. */
static struct ggml_tensor *recurrence(struct ggml_context *ctx, const void *data) {
    enum { N_HEADS = 2 };
    struct recurrence *spec = (struct recurrence *)data;
    const int n_channels = N_HEADS * spec->value_size;
    struct ggml_state_scan_inputs inputs = {.slots = holding(ctx, spec->slots, N_STEPS, 1)};
    struct ggml_tensor *x = floats(ctx, n_channels, N_STEPS, 1), *taps = floats(ctx, spec->width, n_channels, 1);
    x = ggml_silu(ctx, ggml_state_conv(ctx, x, taps, zeros(ctx, (spec->width - 1) * n_channels), inputs.slots));
    inputs.v = ggml_reshape_3d(ctx, x, spec->value_size, N_HEADS, N_STEPS);
    inputs.q = floats(ctx, spec->key_size, 1, N_STEPS);
    inputs.k = ggml_l2_norm(ctx, floats(ctx, spec->key_size, 1, N_STEPS), 1e-6F);
    inputs.log_decays = ggml_scale_bias(ctx, floats(ctx, N_HEADS, N_STEPS, 1), 0.1F, -0.1F);
    inputs.strengths = ggml_sigmoid(ctx, floats(ctx, N_HEADS, N_STEPS, 1));
    inputs.states = zeros(ctx, spec->key_size * n_channels);
    return ggml_state_scan(ctx, inputs, false);
}

static void check_recurrence(struct test_rng *rng, int seed, const char *label) {
    static const int key_sizes[] = {3, 16, 17, 128, 129, 256};
    struct recurrence spec = {.key_size = key_sizes[seed % GGML_COUNTOF(key_sizes)]};
    spec.value_size = ONE_OF(rng, 1, 6, 35);
    spec.width = ONE_OF(rng, 2, 4, 7);
    for (int step = 1; step < N_STEPS; step++)
        spec.slots[step] = test_random_below(rng, 6) ? spec.slots[step - 1] : (int32_t)test_random_below(rng, N_STATES);
    assert_agrees_with_cpu(device, recurrence, &spec, F32_TOLERANCE, label);
}

struct family {
    void (*check)(struct test_rng *rng, int seed, const char *label);
    int n_seeds;
};

static void run_family(void **state) {
    const struct family *family = *state;
    const char *wanted = getenv("N_SEEDS");
    for (int seed = 0; seed < (wanted ? strtol(wanted, NULL, 10) : family->n_seeds); seed++) {
        char label[32];
        snprintf(label, sizeof label, "seed %d", seed);
        family->check(&(struct test_rng){1 + seed}, seed, label);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        {"products", run_family, .initial_state = &(struct family){check_products, GGML_TYPE_COUNT}},
        {"attention", run_family, .initial_state = &(struct family){check_attention, 28}},
        {"recurrences", run_family, .initial_state = &(struct family){check_recurrence, 6}},
    };
    return test_on_gpus(argc, argv, tests, GGML_COUNTOF(tests), &device);
}
