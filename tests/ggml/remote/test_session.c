/* A worker's session against a driver that lies. */
#include "requests.h"

#include "ops/params.h"

enum { LIMIT = 1 << 20, BUFFER = 1, PACKED = 2, PLAN = 3, BUFFER_SIZE = 4096, PACKED_TYPE = 1 };

static struct worker worker;
static struct session *session;

static void open_session(void) {
    session_free(session);
    assert_int_equal(worker.memory_used, 0);
    assert_ok(session = session_new(&worker));
    assert_ok(new_buffer(session, BUFFER, 0, BUFFER_SIZE) && new_buffer(session, PACKED, PACKED_TYPE, BUFFER_SIZE));
}

static struct wire_tensor matrix(enum ggml_type type, int64_t ne0, int64_t ne1, uint64_t place) {
    const size_t row = ggml_row_size(type, ne0), all = row * ne1;
    return (struct wire_tensor){.buffer = BUFFER,
                                .offset = place,
                                .shape = {type, {ne0, ne1, 1, 1}},
                                .nb = {ggml_type_size(type), row, all, all}};
}

static struct wire_tensor node(struct wire_tensor result, enum ggml_op op, uint32_t a, uint32_t b, uint32_t c) {
    result.op = op;
    memcpy(result.operands, (uint32_t[]){a, b, c}, 3 * sizeof(uint32_t));
    return result;
}

/* Rows 2 and 0 of a table of three. */
enum { TABLE, IDS, ROWS, N_TENSORS, IDS_PLACE = 64, ROWS_PLACE = 128 };

static void describe_lookup(struct wire_tensor *t) {
    t[TABLE] = matrix(GGML_TYPE_F32, 2, 3, 0);
    t[IDS] = matrix(GGML_TYPE_I32, 2, 1, IDS_PLACE);
    t[ROWS] = node(matrix(GGML_TYPE_F32, 2, 2, ROWS_PLACE), GGML_OP_GET_ROWS, TABLE + 1, IDS + 1, 0);
}

static void plan_lookup(void) {
    struct wire_tensor tensors[N_TENSORS];
    describe_lookup(tensors);
    open_session();
    write_bytes_at(session, BUFFER, 0, BYTES_OF(((float[]){1, 2, 3, 4, 5, 6})));
    assert_ok(new_plan(session, PLAN, tensors, N_TENSORS));
}

static void a_plan_is_replayed_and_checks_its_indices_each_time(void **state) {
    (void)state;
    plan_lookup();
    const int32_t bad_rows[] = {3, -1, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < GGML_COUNTOF(bad_rows); i++) {
        write_bytes_at(session, BUFFER, IDS_PLACE, BYTES_OF(((int32_t[]){0, bad_rows[i]})));
        assert_false(compute(session, PLAN));
        assert_error(GGML_ERROR_INVALID, "out of range");
    }
    write_bytes_at(session, BUFFER, IDS_PLACE, BYTES_OF(((int32_t[]){2, 0})));
    assert_ok(compute(session, PLAN));
    const struct byte_range result = plain_bytes(ROWS_PLACE, 4 * sizeof(float));
    assert_memory_equal(ask(session, REQUEST_READ, BUFFER, BYTES_OF(result), NOTHING).body.data,
                        ((float[]){5, 6, 1, 2}), result.size);
}

static void a_plan_goes_with_its_buffer(void **state) {
    (void)state;
    plan_lookup();
    ask(session, REQUEST_FREE_BUFFER, BUFFER, NOTHING, NOTHING);
    assert_false(compute(session, PLAN));
    assert_error(GGML_ERROR_INVALID, "no plan 3");
    assert_int_equal(worker.memory_used, BUFFER_SIZE);
}

static void make_view(struct wire_tensor *view, uint64_t offset, uint64_t row_stride) {
    view->owner = TABLE + 1;
    view->offset = offset;
    view->nb[1] = row_stride;
}

#define assert_plan_refused(change, kind, part)                                                                        \
    do {                                                                                                               \
        struct wire_tensor t[N_TENSORS];                                                                               \
        describe_lookup(t);                                                                                            \
        change;                                                                                                        \
        assert_false(new_plan(session, PLAN, t, N_TENSORS));                                                           \
        assert_error(kind, part);                                                                                      \
    } while (0)

static void places_and_shapes_are_checked(void **state) {
    (void)state;
    const enum ggml_error_kind invalid = GGML_ERROR_INVALID;
    open_session();
    assert_plan_refused(t[TABLE].buffer = 9, invalid, "no buffer 9");
    assert_plan_refused(t[TABLE].offset = BUFFER_SIZE, invalid, "needs 24 bytes");
    assert_plan_refused(t[TABLE].offset = -(uint64_t)64, invalid, "cannot start");
    assert_plan_refused(t[TABLE].offset = 2, invalid, "aligns to 64");
    assert_plan_refused(t[TABLE].shape.type = 4, invalid, "not a tensor type");
    assert_plan_refused(t[TABLE].shape.type = 1ULL << 32, invalid, "not a tensor type");
    assert_plan_refused(t[TABLE].shape.ne[1] = -3, invalid, "negative");
    assert_plan_refused(t[TABLE].shape.ne[1] = INT64_MAX, GGML_ERROR_LIMIT, "too large");
    assert_plan_refused(t[TABLE] = matrix(GGML_TYPE_F32, 0, 1LL << 50, 0), GGML_ERROR_NO_MEMORY, "memory limit");
    assert_plan_refused(t[TABLE] = matrix(GGML_TYPE_F32, 32, 1, 0); t[TABLE].buffer = PACKED, invalid, "needs 8192");
    assert_plan_refused(t[ROWS].shape.ne[1] = 1, invalid, "differs");
    assert_plan_refused(t[ROWS].shape.type = GGML_TYPE_I32, invalid, "differs");
    assert_plan_refused(t[ROWS].nb[1] = 1024, invalid, "must be contiguous");
    assert_int_equal(worker.memory_used, 2 * BUFFER_SIZE);
}

static void views_are_checked(void **state) {
    (void)state;
    const enum ggml_error_kind invalid = GGML_ERROR_INVALID;
    const struct wire_tensor floats = matrix(GGML_TYPE_F32, 2, 2, 0);
    open_session();
    assert_plan_refused(make_view(&t[IDS], 0, 8), invalid, "cannot be a view");
    assert_plan_refused(t[IDS] = floats; make_view(&t[IDS], 12, 8), invalid, "reaches past");
    assert_plan_refused(t[IDS] = floats; make_view(&t[IDS], 0, -(uint64_t)8), invalid, "reaches past");
    assert_plan_refused(t[IDS] = floats; make_view(&t[IDS], 1, 8), invalid, "multiples of 4");
    assert_plan_refused(t[IDS] = matrix(GGML_TYPE_F32, 2, 1 << 30, 0);
                        make_view(&t[IDS], 0, 0), GGML_ERROR_NO_MEMORY, "memory limit");
    assert_plan_refused(t[TABLE] = t[IDS] = matrix(GGML_TYPE_Q8_0, 64, 1, 0); make_view(&t[IDS], 0, 0);
                        t[IDS].nb[0] = 0, invalid, "must stay rows");
    assert_plan_refused(t[TABLE].owner = TABLE + 1, invalid, "before it is given");
}

static void ops_are_checked(void **state) {
    (void)state;
    const enum ggml_error_kind invalid = GGML_ERROR_INVALID, unsupported = GGML_ERROR_UNSUPPORTED;
    const enum ggml_op callers[] = {GGML_OP_MAP_CUSTOM1, GGML_OP_MAP_CUSTOM2, GGML_OP_MAP_CUSTOM3, GGML_OP_CUSTOM};
    const struct wire_tensor like_table = matrix(GGML_TYPE_F32, 2, 3, ROWS_PLACE);
    open_session();
    for (size_t i = 0; i < GGML_COUNTOF(callers); i++)
        assert_plan_refused(t[ROWS] = node(like_table, callers[i], 1, 1, 1), unsupported, "does not compute");
    assert_plan_refused(t[ROWS].op = UINT32_MAX, unsupported, "does not compute UNKNOWN");
    assert_plan_refused(t[ROWS].op = GGML_OP_VIEW, unsupported, "does not compute VIEW");
    assert_plan_refused(t[ROWS].operands[1] = 0, invalid, "operand 2 is NULL");
    assert_plan_refused(t[ROWS].operands[1] = ROWS + 1, invalid, "before it is given");
    assert_plan_refused(t[ROWS] = node(like_table, GGML_OP_UNARY, 1, 0, 0); t[ROWS].params[1] = 1, unsupported, "");
    assert_plan_refused(t[ROWS] = node(like_table, GGML_OP_ROLL, 1, 0, 0);
                        t[ROWS].params[offsetof(struct shift_params, edge)] = EDGE_MIRROR, invalid, "not an edge");
    assert_plan_refused(t[ROWS] = node(like_table, GGML_OP_SOFT_MAX, 1, 0, 1), invalid, "differ in their heads");
    assert_plan_refused(t[ROWS] = node(like_table, GGML_OP_MUL_MAT, 1, 1, 0);
                        make_view(&t[ROWS], 0, 8), invalid, "in place");
}

/* Otherwise a kernel would check good indices, overwrite them, and then follow them. */
static void nothing_may_overwrite_indices(void **state) {
    (void)state;
    open_session();
    assert_plan_refused(t[ROWS].offset = IDS_PLACE, GGML_ERROR_INVALID, "could overwrite");

    struct wire_tensor store[] = {matrix(GGML_TYPE_F32, 16, 3, 0), matrix(GGML_TYPE_F32, 16, 2, 256),
                                  matrix(GGML_TYPE_I32, 2, 1, 512),
                                  node(matrix(GGML_TYPE_F32, 16, 3, 0), GGML_OP_SET_ROWS, 1, 2, 3)};
    store[3].owner = 1;
    assert_ok(new_plan(session, PLAN, store, GGML_COUNTOF(store)));
    store[2].offset = 64;
    assert_false(new_plan(session, PLAN + 1, store, GGML_COUNTOF(store)));
    assert_error(GGML_ERROR_INVALID, "could overwrite");

    struct wire_tensor scan[] = {matrix(GGML_TYPE_F32, 16, 2, 0), matrix(GGML_TYPE_F32, 2, 16, 256),
                                 matrix(GGML_TYPE_F32, 16, 2, 512), matrix(GGML_TYPE_I32, 2, 1, 768),
                                 node(matrix(GGML_TYPE_F32, 16, 2, 1024), GGML_OP_STATE_CONV, 1, 2, 3)};
    scan[4].operands[CONV_SRC_SLOTS] = 4;
    assert_ok(new_plan(session, PLAN + 1, scan, GGML_COUNTOF(scan)));
    scan[CONV_SRC_SLOTS].offset = scan[CONV_SRC_STATES].offset;
    assert_false(new_plan(session, PLAN + 2, scan, GGML_COUNTOF(scan)));
    assert_error(GGML_ERROR_INVALID, "could overwrite");
}

static void assert_read_refused(uint64_t buffer, struct byte_range range, enum ggml_error_kind kind, const char *part) {
    assert_int_equal(ask(session, REQUEST_READ, buffer, BYTES_OF(range), NOTHING).kind, REPLY_FAILED);
    assert_error(kind, part);
}

static void ranges_are_checked(void **state) {
    (void)state;
    const struct wire_shape shape = plain_bytes(0, 64).shape;
    open_session();
    assert_read_refused(BUFFER, plain_bytes(0, BUFFER_SIZE + 1), GGML_ERROR_INVALID, "needs 4097 bytes");
    assert_read_refused(BUFFER, (struct byte_range){shape, 0, 60, 5}, GGML_ERROR_INVALID, "reach past");
    assert_read_refused(BUFFER, (struct byte_range){shape, 0, UINT64_MAX, 2}, GGML_ERROR_INVALID, "reach past");
    assert_read_refused(BUFFER, (struct byte_range){shape, 0, 0, UINT64_MAX}, GGML_ERROR_LIMIT, "at most");
    assert_read_refused(PACKED, plain_bytes(0, 64), GGML_ERROR_UNSUPPORTED, "cannot be packed");

    struct session *other = session_new(&worker);
    const struct byte_range range = plain_bytes(0, 64);
    assert_int_equal(ask(other, REQUEST_READ, BUFFER, BYTES_OF(range), NOTHING).kind, REPLY_FAILED);
    assert_error(GGML_ERROR_INVALID, "no buffer 1");
    session_free(other);
}

static void a_failed_write_is_never_forgotten(void **state) {
    (void)state;
    plan_lookup();
    write_bytes_at(session, BUFFER, BUFFER_SIZE, (struct bytes){"late", 4});
    for (int round = 0; round < 2; round++) {
        assert_int_equal(ask(session, REQUEST_COMPUTE, PLAN, NOTHING, NOTHING).kind, REPLY_BROKEN);
        assert_error(GGML_ERROR_INVALID, "needs 4 bytes at offset 4096");
    }
}

static void drivers_share_the_memory_limit_and_leave_nothing(void **state) {
    (void)state;
    const size_t left = LIMIT - 2 * BUFFER_SIZE;
    open_session();
    struct session *other = session_new(&worker);
    assert_false(new_buffer(other, 1, 0, left + 1) || new_buffer(other, 1, 0, UINT64_MAX));
    assert_error(GGML_ERROR_NO_MEMORY, "memory limit of 1048576");
    assert_ok(new_buffer(other, 1, 0, left));
    assert_false(new_buffer(session, 9, 0, 1));
    assert_plan_refused((void)t, GGML_ERROR_NO_MEMORY, "memory limit");
    session_free(other);
    assert_ok(new_buffer(session, 9, 0, left));

    assert_false(new_buffer(session, 9, 0, 0));
    assert_error(GGML_ERROR_INVALID, "handle 9 is taken");
    assert_false(new_buffer(session, 10, 2, 0));
    assert_error(GGML_ERROR_INVALID, "no buffer type 2");
}

/* Small numbers in random places reach further into the handlers than random bytes do. */
static void any_message_gets_a_whole_reply_or_none(void **state) {
    (void)state;
    struct test_rng rng = {10};
    size_t n_done = 0;
    for (int round = 0; round < 4000; round++) {
        if (round % 4 == 0) plan_lookup();
        uint64_t words[20];
        for (size_t i = 0; i < GGML_COUNTOF(words); i++)
            words[i] = test_random_below(&rng, 16) ? test_random_below(&rng, 2) : test_random(&rng);
        const size_t size = 8 * test_random_below(&rng, GGML_COUNTOF(words)) + !test_random_below(&rng, 8);
        const uint32_t kind = test_random_below(&rng, N_REQUEST_KINDS + 1);
        const uint32_t reply =
            ask(session, kind, test_random_below(&rng, 5), (struct bytes){words, size}, NOTHING).kind;
        assert_true(reply == 0 ? !request_has_reply(kind) : reply >= REPLY_DONE && reply <= REPLY_BROKEN);
        n_done += reply == REPLY_DONE;
    }
    assert_true(n_done > 0);
    assert_true(session_handle(session, (struct bytes){"short", 5}).size > 0);
}

int main(void) {
    ggml_backend_dev_t cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    assert_ok(worker_init(&worker, &(struct ggml_rpc_worker_params){&cpu, 1, 1, .memory_limit = LIMIT}));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_is_replayed_and_checks_its_indices_each_time),
        cmocka_unit_test(a_plan_goes_with_its_buffer),
        cmocka_unit_test(places_and_shapes_are_checked),
        cmocka_unit_test(views_are_checked),
        cmocka_unit_test(ops_are_checked),
        cmocka_unit_test(nothing_may_overwrite_indices),
        cmocka_unit_test(ranges_are_checked),
        cmocka_unit_test(a_failed_write_is_never_forgotten),
        cmocka_unit_test(drivers_share_the_memory_limit_and_leave_nothing),
        cmocka_unit_test(any_message_gets_a_whole_reply_or_none),
    };
    const int n_failed = cmocka_run_group_tests(tests, NULL, NULL);
    session_free(session);
    return n_failed;
}
