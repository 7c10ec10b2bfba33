/* A program with the usual flags. It prints the exact logits of a long prompt's end and of the steps after it, and to
 * stderr the round trips that each worker took for the last steps. */
#include <inttypes.h>

#include "flags/tool.h"
#include "model/options.h"

enum { N_PROMPT = 400, N_FIRST_STEPS = 2, N_COUNTED_STEPS = 5, MAX_DEVICES = 16 };

static bool decode(struct llama_context *ctx, int32_t count) {
    static llama_token tokens[N_PROMPT];
    static uint32_t seed = 1;
    const int32_t n_vocab = llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(ctx)));
    for (int32_t i = 0; i < count; i++)
        tokens[i] = (llama_token)(((seed = seed * 1664525 + 1013904223) >> 16) % n_vocab);
    const float *logits =
        llama_decode(ctx, llama_batch_get_one(tokens, count)) == 0 ? llama_get_logits_ith(ctx, -1) : NULL;
    for (int32_t i = 0; logits && i < n_vocab; i++) printf("%a%c", logits[i], i + 1 < n_vocab ? ' ' : '\n');
    return logits;
}

static bool step(struct llama_context *ctx, int n_steps) {
    while (n_steps > 0 && decode(ctx, 1)) n_steps--;
    return n_steps == 0;
}

static uint64_t round_trips(size_t device) {
    return ggml_backend_rpc_traffic(ggml_backend_dev_get(device)).round_trips;
}

static bool run(struct llama_context *ctx) {
    const size_t n_devices = GGML_MIN(ggml_backend_dev_count(), MAX_DEVICES);
    uint64_t before[MAX_DEVICES] = {0};
    if (!decode(ctx, N_PROMPT) || !step(ctx, N_FIRST_STEPS)) return false;
    for (size_t i = 0; i < n_devices; i++) before[i] = round_trips(i);
    if (!step(ctx, N_COUNTED_STEPS)) return false;
    for (size_t i = 0; i < n_devices; i++) {
        tool_note("%s: %" PRIu64 " round trips for %d tokens", ggml_backend_dev_name(ggml_backend_dev_get(i)),
                  round_trips(i) - before[i], N_COUNTED_STEPS);
    }
    return true;
}

int main(int argc, char **argv) {
    static struct model_options options;
    options = model_options_default();
    const struct flag_group groups[] = {MODEL_FLAG_GROUPS(&options)};
    tool_start(&(struct command){"print-logits", "-m MODEL [options]", "", groups, GGML_COUNTOF(groups)}, argc, argv);
    struct llama_model *model = machine_start(&options.machine) ? model_options_load(&options) : NULL;
    struct llama_context *ctx = model ? model_options_create_context(&options, model) : NULL;
    const int status = tool_finish(ctx && run(ctx));
    llama_free(ctx);
    llama_model_free(model);
    return status;
}
