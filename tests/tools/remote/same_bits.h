/* What both transports must do: give one process's logits, at one round trip for each worker and token. */
#pragma once

#include <string.h>

#include "support/program.h"
#include "support/seeded_model.h"

#define PRINT_LOGITS(model) TEST_TOOL_DIR "/../tests/print-logits", "-m", model, "-t", "1", "-c", "512"

/* Runs PRINT_LOGITS(model) with so many workers. */
typedef struct run distributed_run(const char *model, int n_workers);

static inline void assert_same_bits(distributed_run *run_distributed) {
    json_t *hybrid = seeded_fixture("qwen35");
    const char *const models[] = {
        tiny_model_write(&(struct tiny_model){.type = GGML_TYPE_Q4_K, .n_blocks = 6}, "dense.gguf"),
        tiny_model_write(&(struct tiny_model){"qwen3moe", GGML_TYPE_Q8_0, .n_blocks = 6}, "experts.gguf"),
        seeded_gguf(hybrid),
    };
    json_decref(hybrid);
    for (size_t i = 0; i < GGML_COUNTOF(models); i++) {
        const char *alone = output_of(RUN(PRINT_LOGITS(models[i]), "-ngl", "0"));
        assert_contains(alone, "0x1.");
        for (int n_workers = 2; n_workers <= 3; n_workers++) {
            const struct run run = run_distributed(models[i], n_workers);
            if (strcmp(output_of(run), alone) != 0) test_fail("%s has other bits on %d workers", models[i], n_workers);
            for (int worker = 0; worker < n_workers; worker++) {
                char line[64];
                snprintf(line, sizeof line, "RPC%d: 5 round trips for 5 tokens", worker);
                assert_contains(run.err, line);
            }
        }
    }
}

#define WORKER_DEVICES(n_workers)                                                                                      \
    "-dev", (n_workers) == 2 ? "RPC0,RPC1" : "RPC0,RPC1,RPC2", "-ts", (n_workers) == 2 ? "1,1" : "1,1,1"
