/* Once generation is under way, a step allocates nothing and plans nothing. */
#include <stdatomic.h>
#include <stdlib.h>

#include "support/decoding.h"
#include "support/stand_in.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-parameter-name)
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/* The sanitizers allocate as a worker starts, which can be after the first step. So only the caller counts here. */
static _Thread_local long n_allocations;

void __sanitizer_malloc_hook(const volatile void *address, size_t size);
__attribute__((visibility("default"))) void __sanitizer_malloc_hook(const volatile void *address, size_t size) {
    (void)address, (void)size;
    n_allocations++;
}
#else
static atomic_long n_allocations;

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *address, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static void *counted(void *address) {
    n_allocations++;
    return address;
}

void *malloc(size_t size) { return counted(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return counted(__libc_calloc(count, size)); }
void *realloc(void *address, size_t size) { return counted(__libc_realloc(address, size)); }
void *aligned_alloc(size_t alignment, size_t size) { return counted(__libc_memalign(alignment, size)); }
#endif
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-parameter-name)

static void check_steps(const struct tiny_model *tiny, int32_t n_sequences, int32_t n_threads, int32_t n_steps) {
    const long at_start = n_allocations;
    struct llama_model *model = tiny_model_load(tiny);
    struct llama_context *ctx = context_new(model, tiny_context_params());
    llama_set_n_threads(ctx, n_threads, n_threads);
    struct llama_batch batch = llama_batch_init(n_sequences, 0, 1);
    long after_first_step = 0;
    for (int32_t step = 0; step < n_steps; step++) {
        batch.n_tokens = 0;
        for (llama_seq_id id = 0; id < n_sequences; id++) batch_add(&batch, step + id, step, id, true);
        assert_ok(llama_decode(ctx, batch) == 0);
        if (step == 0) after_first_step = n_allocations;
    }
    assert_true(after_first_step > at_start); /* the counter works */
    assert_int_equal(n_allocations, after_first_step);
    assert_int_equal(llama_perf_context(ctx).n_reused, n_steps - 1);
    llama_batch_free(batch);
    llama_free(ctx);
    llama_model_free(model);
}

static void one_sequence_across_pages_and_blocks(void **state) {
    (void)state;
    check_steps(&(struct tiny_model){.type = GGML_TYPE_Q4_0}, 1, 2, 300);
}

static void several_sequences_with_experts(void **state) {
    (void)state;
    check_steps(&(struct tiny_model){.arch = "qwen3moe", .type = GGML_TYPE_Q8_0}, 3, 1, 80);
}

static void the_cpu_and_two_devices(void **state) {
    (void)state;
    stand_in_reset(0, 0);
    stand_in_reset(1, 0)->refuses[GGML_OP_ROPE] = true;
    ggml_backend_register(stand_in_reg(2));
    check_steps(&(struct tiny_model){.type = GGML_TYPE_Q8_0}, 2, 1, 80);
    ggml_backend_unload(stand_in_reg(2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_sequence_across_pages_and_blocks),
        cmocka_unit_test(several_sequences_with_experts),
        cmocka_unit_test(the_cpu_and_two_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
