/* llama-batched-bench: speed with several sequences decoded together. */
#include <inttypes.h>

#include "flags/tool.h"
#include "model/options.h"
#include "model/workload.h"

enum { MAX_TOKENS = 1 << 20, MAX_SEQUENCES = 256 };
enum format { FORMAT_MARKDOWN, FORMAT_JSON_LINES };

struct options {
    struct model_options model;
    struct flag_numbers n_prompt, n_gen, n_sequences;
    bool shared_prompt, separate_generation;
    enum format format;
};

static const struct flag_choice formats[] = {{"md", FORMAT_MARKDOWN}, {"jsonl", FORMAT_JSON_LINES}, {NULL, 0}};

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {"-npp", "N,...", "prompt tokens of each sequence", FIELD(n_prompt), FLAG_RANGE(0, MAX_TOKENS)},
    {"-ntg", "N,...", "generated tokens of each sequence", FIELD(n_gen), FLAG_RANGE(0, MAX_TOKENS)},
    {"-npl", "N,...", "sequences", FIELD(n_sequences), FLAG_RANGE(1, MAX_SEQUENCES)},
    {"-pps", NULL, "the sequences share one prompt", FIELD(shared_prompt)},
    {"-tgs", NULL, "generate for one sequence after another", FIELD(separate_generation)},
    {"--output-format", "FORMAT", "how to print the results", FIELD(format), .choices = formats},
};

struct test {
    int32_t n_prompt, n_gen, n_sequences;
    double prompt_seconds, gen_seconds;
};

static int32_t prompt_tokens(const struct options *options, const struct test *test) {
    return test->n_prompt * (options->shared_prompt ? 1 : test->n_sequences);
}

/* Each sequence fills whole pages, and copies the last page of a shared prompt. */
static int32_t context_needed(const struct options *options, const struct test *test) {
    const int32_t shared = options->shared_prompt ? test->n_prompt / GGML_PAGE_SLOTS * GGML_PAGE_SLOTS : 0;
    return shared + test->n_sequences * GGML_PAD(test->n_prompt - shared + test->n_gen, GGML_PAGE_SLOTS);
}

static bool measure(const struct options *options, struct llama_context *ctx, struct test *test) {
    llama_memory_t memory = llama_get_memory(ctx);
    llama_memory_clear(memory, false);
    const int64_t start = llama_time_us();
    if (!workload_prompts(ctx, 0, options->shared_prompt ? 1 : test->n_sequences, test->n_prompt)) return false;
    for (int32_t i = 1; options->shared_prompt && i < test->n_sequences; i++) llama_memory_seq_cp(memory, 0, i, -1, -1);

    const int64_t prompted = llama_time_us();
    const int32_t together = options->separate_generation ? 1 : test->n_sequences;
    for (int32_t first = 0; first < test->n_sequences; first += together) {
        if (!workload_generate(ctx, first, first + together, test->n_gen)) return false;
    }
    test->prompt_seconds = (double)(prompted - start) / 1e6;
    test->gen_seconds = (double)(llama_time_us() - prompted) / 1e6;
    return true;
}

static double rate(int32_t n_tokens, double seconds) { return seconds > 0 ? n_tokens / seconds : 0; }

static void print_result(const struct options *options, struct llama_context *ctx, const struct test *test) {
    const int32_t n_prompt = prompt_tokens(options, test), n_gen = test->n_gen * test->n_sequences;
    const double seconds = test->prompt_seconds + test->gen_seconds;
    if (options->format == FORMAT_JSON_LINES) {
        printf("{\"n_kv_max\": %" PRIu32 ", \"n_batch\": %" PRIu32 ", \"n_ubatch\": %" PRIu32 ", \"flash_attn\": 1, "
               "\"is_pp_shared\": %d, \"n_gpu_layers\": 0, \"n_threads\": %d, \"n_threads_batch\": %d, ",
               llama_n_ctx(ctx), llama_n_batch(ctx), llama_n_ubatch(ctx), options->shared_prompt, llama_n_threads(ctx),
               llama_n_threads_batch(ctx));
    }
    printf(options->format == FORMAT_JSON_LINES
               ? "\"pp\": %d, \"tg\": %d, \"pl\": %d, \"n_kv\": %d, \"t_pp\": %f, \"speed_pp\": %f, \"t_tg\": %f, "
                 "\"speed_tg\": %f, \"t\": %f, \"speed\": %f}\n"
               : "| %5d | %6d | %4d | %6d | %8.3f | %8.2f | %8.3f | %8.2f | %8.3f | %8.2f |\n",
           test->n_prompt, test->n_gen, test->n_sequences, n_prompt + n_gen, test->prompt_seconds,
           rate(n_prompt, test->prompt_seconds), test->gen_seconds, rate(n_gen, test->gen_seconds), seconds,
           rate(n_prompt + n_gen, seconds));
    fflush(stdout);
}

static bool run_test(const struct options *options, struct llama_context *ctx, struct test test) {
    if ((uint32_t)context_needed(options, &test) > llama_n_ctx(ctx)) {
        tool_note("Skipping -npp %d -ntg %d -npl %d, which needs -c %d", test.n_prompt, test.n_gen, test.n_sequences,
                  context_needed(options, &test));
        return true;
    }
    ggml_cpu_profile_enable(options->model.machine.profile);
    if (!measure(options, ctx, &test)) return false;
    print_result(options, ctx, &test);
    machine_print_profile(&options->model.machine);
    return true;
}

static bool run_tests(const struct options *options, struct llama_context *ctx) {
    bool ok = workload_generate(ctx, 0, 1, 1); /* brings the weights into memory */
    if (ok && options->format == FORMAT_MARKDOWN) {
        puts("|    PP |     TG |    B |   N_KV |   T_PP s | S_PP t/s |   T_TG s | S_TG t/s |      T s |    S t/s |\n"
             "|-------|--------|------|--------|----------|----------|----------|----------|----------|----------|");
    }
    for (size_t p = 0; p < options->n_prompt.count; p++) {
        for (size_t g = 0; g < options->n_gen.count; g++) {
            for (size_t s = 0; ok && s < options->n_sequences.count; s++) {
                ok = run_test(options, ctx,
                              (struct test){.n_prompt = options->n_prompt.values[p],
                                            .n_gen = options->n_gen.values[g],
                                            .n_sequences = options->n_sequences.values[s]});
            }
        }
    }
    return ok;
}

static int32_t largest(const struct flag_numbers *list) {
    int32_t result = 0;
    for (size_t i = 0; i < list->count; i++) result = GGML_MAX(result, list->values[i]);
    return result;
}

int main(int argc, char **argv) {
    struct options options = {
        .model = model_options_default(),
        .n_prompt = {.values = {128}, .count = 1},
        .n_gen = {.values = {128}, .count = 1},
        .n_sequences = {.values = {1, 2, 4, 8}, .count = 4},
    };
    const struct flag_group groups[] = {FLAG_GROUP("Tests", flags, &options), MODEL_FLAG_GROUPS(&options.model)};
    const struct command command = {"llama-batched-bench", "-m MODEL [options]",
                                    "Measures speed with several sequences decoded together.\n"
                                    "Without -c, the context is as large as the tests need.",
                                    groups, GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);

    const struct test most = {.n_prompt = largest(&options.n_prompt),
                              .n_gen = largest(&options.n_gen),
                              .n_sequences = largest(&options.n_sequences)};
    struct llama_context_params *params = &options.model.context;
    params->n_seq_max = most.n_sequences;
    if (!params->n_ctx) params->n_ctx = most.n_sequences * GGML_PAD(most.n_prompt + most.n_gen, GGML_PAGE_SLOTS);

    struct llama_model *model = machine_start(&options.model.machine) ? model_options_load(&options.model) : NULL;
    struct llama_context *ctx = model ? model_options_create_context(&options.model, model) : NULL;
    const bool ok = ctx && run_tests(&options, ctx);
    llama_free(ctx);
    llama_model_free(model);
    return tool_finish(ok);
}
