#include "mutants.h"

#include "../heap_worker.h"
#include "../requests.h"
#include "ops/table.h"
#include "remote/worker/rebuild.h"

enum { MAX_TENSORS = 256, MAX_TENSOR_SIZE = 1 << 18, MEMORY_LIMIT = 4 << 20, PLAN = 1 };

#define PICK(rng, values) ((values)[test_random_below(rng, GGML_COUNTOF(values))])

static void mutate(struct wire_tensor *tensors, size_t count, struct test_rng *rng) {
    static const int64_t sizes[] = {0, 1, 1, 2, 3, 32, 64, 65, 256};
    static const int32_t words[] = {0,  1,       2,         3,         4,          7,          64,        -1,
                                    -2, 1 << 16, INT32_MAX, INT32_MIN, 0x3f800000, 0x4f000000, 0x7f800000};
    static const enum ggml_type types[] = {GGML_TYPE_F32,  GGML_TYPE_F16, GGML_TYPE_BF16, GGML_TYPE_I8,
                                           GGML_TYPE_I32,  GGML_TYPE_I64, GGML_TYPE_F64,  GGML_TYPE_Q4_0,
                                           GGML_TYPE_Q8_0, GGML_TYPE_Q4_K};
    const size_t index = test_random_below(rng, 3) ? test_random_below(rng, count) : count - 1;
    struct wire_tensor *tensor = &tensors[index];
    const size_t dim = test_random_below(rng, GGML_MAX_DIMS);
    const int64_t old_size = tensor->shape.ne[dim], new_size = PICK(rng, sizes);
    switch (test_random_below(rng, 10)) {
    case 0: tensor->shape.ne[dim] = new_size; break;
    case 1: tensor->shape.ne[dim] += test_random_below(rng, 2) ? 1 : -1; break;
    case 2: /* a size that several tensors share, which rules are likelier to accept */
        for (size_t i = 0; old_size > 1 && i < count * GGML_MAX_DIMS; i++) {
            int64_t *size = &tensors[i / GGML_MAX_DIMS].shape.ne[i % GGML_MAX_DIMS];
            if (*size == old_size) *size = new_size;
        }
        break;
    case 3: tensor->shape.type = PICK(rng, types); break;
    case 4: tensor->nb[dim] = test_random_below(rng, 2) ? 0 : tensor->nb[test_random_below(rng, GGML_MAX_DIMS)]; break;
    case 5: tensor->op = test_random_below(rng, GGML_OP_COUNT); break;
    case 6: tensor->operands[test_random_below(rng, 1 + 2 * dim)] = test_random_below(rng, index + 1); break;
    case 7: tensor->owner = test_random_below(rng, index + 1), tensor->offset = 0; break;
    default: memcpy(tensor->params + 4 * test_random_below(rng, 2 + 2 * dim), &PICK(rng, words), sizeof(int32_t));
    }
}

/* A clever liar claims the strides that a shape has, and the result that an op's rule gives. */
static void claim_result(struct wire_tensor *wire, struct ggml_tensor *const *earlier) {
    const struct op_info *info = op_info_of(wire->op);
    struct ggml_tensor draft;
    if (!rebuild_shape(&draft, &wire->shape, MAX_TENSOR_SIZE)) return;
    if (!wire->owner) memcpy(wire->nb, draft.nb, sizeof wire->nb);
    if (!info->rule) return;
    draft.op = wire->op;
    memcpy(draft.op_params, wire->params, sizeof wire->params);
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        draft.src[i] = wire->operands[i] ? earlier[wire->operands[i] - 1] : NULL;
        if (!draft.src[i] && i < info->n_required) return;
    }
    const struct ggml_tensor *target = draft.src[wire->op == GGML_OP_CPY];
    if (!info->rule(&draft) || !tensor_pack_strides(&draft)) return;
    wire->shape = (struct wire_shape){draft.type, {draft.ne[0], draft.ne[1], draft.ne[2], draft.ne[3]}};
    memcpy(wire->nb, wire->owner && target ? target->nb : draft.nb, sizeof wire->nb);
}

static struct ggml_tensor *mend(struct ggml_context *ctx, struct wire_tensor *wire, struct ggml_tensor *const *earlier,
                                size_t index) {
    claim_result(wire, earlier);
    struct ggml_tensor *tensor = rebuild_tensor(ctx, wire, earlier, index, MAX_TENSOR_SIZE);
    const struct ggml_tensor *first = wire->operands[0] ? earlier[wire->operands[0] - 1] : NULL;
    if (tensor || !first) return tensor;
    wire->shape = (struct wire_shape){first->type, {first->ne[0], first->ne[1], first->ne[2], first->ne[3]}};
    claim_result(wire, earlier);
    return rebuild_tensor(ctx, wire, earlier, index, MAX_TENSOR_SIZE);
}

/* Mostly zeros, which are valid as indices too. */
static void give_memory(struct session *session, struct wire_tensor *wire, uint64_t handle, size_t size,
                        struct test_rng *rng) {
    static const int32_t words[] = {1, 1, 1, 2, 3, 63, 64, 65, -1, INT32_MAX};
    wire->buffer = handle;
    wire->offset = 0;
    if (!new_buffer(session, handle, 0, size)) return;
    for (size_t n = test_random_below(rng, 4); n > 0 && size >= HEAP_ALIGNMENT; n--) {
        const size_t place = HEAP_ALIGNMENT * test_random_below(rng, size / HEAP_ALIGNMENT);
        write_bytes_at(session, handle, place, BYTES_OF(PICK(rng, words)));
    }
}

/* Returns how many tensors can be rebuilt. */
static size_t prepare(struct session *session, struct wire_tensor *tensors, size_t count, struct test_rng *rng) {
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){count * ggml_tensor_overhead(), .no_alloc = true});
    struct ggml_tensor *built[MAX_TENSORS];
    size_t i = 0;
    for (; i < count && (built[i] = mend(ctx, &tensors[i], built, i)); i++) {
        if (!built[i]->view_src) give_memory(session, &tensors[i], i + 1, ggml_nbytes(built[i]), rng);
    }
    ggml_free(ctx);
    return i;
}

void try_mutants(const struct wire_tensor *tensors, size_t count, uint64_t seed, int n_rounds,
                 struct mutant_counts *counts) {
    static struct wire_tensor mutant[MAX_TENSORS];
    struct test_rng rng = {seed};
    struct session *session = heap_session_new(MEMORY_LIMIT);
    assert_in_range(count, 1, MAX_TENSORS);
    for (int round = 0; round < n_rounds; round++) {
        memcpy(mutant, tensors, count * sizeof *mutant);
        for (size_t n = 1 + test_random_below(&rng, 3); n > 0; n--) mutate(mutant, count, &rng);
        const size_t n_built = prepare(session, mutant, count, &rng);
        const bool is_planned = new_plan(session, PLAN, mutant, count),
                   is_computed = is_planned && compute(session, PLAN);
        if (!is_computed && !ggml_last_error()->message[0])
            test_fail("seed %d, round %d: no message", (int)seed, round);
        ++*(is_computed ? &counts->n_computed : is_planned ? &counts->n_failed : &counts->n_refused);
        ask(session, REQUEST_FREE_PLAN, PLAN, NOTHING, NOTHING);
        for (size_t i = 0; i < n_built; i++) {
            if (!mutant[i].owner) ask(session, REQUEST_FREE_BUFFER, i + 1, NOTHING, NOTHING);
        }
        if (ask(session, REQUEST_OFFER, 0, NOTHING, NOTHING).kind == REPLY_DONE) continue;
        session_free(session);
        session = heap_session_new(MEMORY_LIMIT);
    }
    session_free(session);
}
