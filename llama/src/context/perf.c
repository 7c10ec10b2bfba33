#include "context/context.h"

#include "model/model.h"

static double milliseconds(int64_t microseconds) { return (double)microseconds / 1e3; }

static int32_t saturated(int64_t count) { return (int32_t)GGML_MIN(count, INT32_MAX); }

struct llama_perf_context_data llama_perf_context(const struct llama_context *ctx) {
    if (!ctx) return (struct llama_perf_context_data){0};
    const struct perf *perf = &ctx->perf;
    return (struct llama_perf_context_data){
        .t_start_ms = milliseconds(perf->start_us),
        .t_load_ms = milliseconds(ctx->model->load_time_us),
        .t_p_eval_ms = milliseconds(perf->prompt.microseconds),
        .t_eval_ms = milliseconds(perf->generation.microseconds),
        .n_p_eval = saturated(perf->prompt.tokens),
        .n_eval = saturated(perf->generation.tokens),
        .n_reused = saturated(perf->n_reused),
    };
}

static void log_rate(const char *label, int32_t n_tokens, double ms) {
    ggml_log_line(GGML_LOG_LEVEL_INFO, "%s: %d tokens in %.2f ms (%.2f tokens/s)", label, n_tokens, ms,
                  ms > 0 ? 1e3 * n_tokens / ms : 0.0);
}

void llama_perf_context_print(const struct llama_context *ctx) {
    const struct llama_perf_context_data data = llama_perf_context(ctx);
    ggml_log_line(GGML_LOG_LEVEL_INFO, "load: %.2f ms", data.t_load_ms);
    log_rate("prompt", data.n_p_eval, data.t_p_eval_ms);
    log_rate("generation", data.n_eval, data.t_eval_ms);
    ggml_log_line(GGML_LOG_LEVEL_INFO, "graphs replayed: %d", data.n_reused);
}

void llama_perf_context_reset(struct llama_context *ctx) {
    if (ctx) ctx->perf = (struct perf){.start_us = ggml_time_us()};
}
