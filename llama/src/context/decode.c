#include <string.h>

#include "context/batch.h"
#include "context/context.h"
#include "context/pooling.h"
#include "model/model.h"

enum decode_status {
    DECODE_FAILED = -3,
    DECODE_NO_MEMORY = -2,
    DECODE_INVALID = -1,
    DECODE_DONE = 0,
    DECODE_NO_ROOM = 1,
    DECODE_ABORTED = 2,
};

/* The length of every sequence at some moment. Decoding only appends, so cutting back to it undoes what followed. */
struct lengths {
    int32_t of[MAX_SEQUENCES];
};

static void note_lengths(const struct page_map *map, struct lengths *lengths) {
    for (int32_t id = 0; id < map->n_sequences; id++) lengths->of[id] = map->sequences[id].length;
}

static void restore_lengths(struct page_map *map, const struct lengths *lengths) {
    for (int32_t id = 0; id < map->n_sequences; id++) page_map_truncate(map, &map->sequences[id], lengths->of[id]);
}

/* Refuses a batch that plainly cannot fit before any work is spent on it. Copies of shared pages, and tokens in several
 * sequences, are not counted here; they fail when their turn comes. */
static bool check_room(const struct llama_memory_i *memory, const struct llama_batch *batch,
                       const struct lengths *before) {
    int32_t added[MAX_SEQUENCES];
    memset(added, 0, memory->map.n_sequences * sizeof *added);
    for (int32_t token = 0; token < batch->n_tokens; token++) {
        const struct token_sequences sequences = batch_sequences(batch, token);
        if (sequences.count == 1) added[sequences.ids[0]]++;
    }
    int64_t n_pages = 0;
    for (int32_t id = 0; id < memory->map.n_sequences; id++) {
        if (!memory_check_length(memory, id, before->of[id] + added[id])) return false;
        n_pages += pages_for(before->of[id] + added[id]) - pages_for(before->of[id]);
    }
    return memory_check_free(memory, n_pages);
}

static enum decode_status refusal(void) {
    const enum ggml_error_kind kind = ggml_last_error()->kind;
    return kind == GGML_ERROR_LIMIT ? DECODE_NO_ROOM : kind == GGML_ERROR_NO_MEMORY ? DECODE_NO_MEMORY : DECODE_INVALID;
}

static enum decode_status status_of(enum ggml_status status) {
    switch (status) {
    case GGML_STATUS_SUCCESS: return DECODE_DONE;
    case GGML_STATUS_ABORTED: ggml_set_error(GGML_ERROR_CANCELLED, "decoding was aborted"); return DECODE_ABORTED;
    default: return ggml_last_error()->kind == GGML_ERROR_NO_MEMORY ? DECODE_NO_MEMORY : DECODE_FAILED;
    }
}

static enum decode_status start_micro_batch(struct llama_context *ctx) {
    const struct micro_batch *micro = &ctx->micro_batch;
    struct graph *graph = graph_for_micro_batch(ctx);
    if (!graph) return DECODE_NO_MEMORY;
    ctx->perf.n_reused += graph->plan != NULL;
    const enum ggml_status status =
        runner_start(&ctx->runner, graph, micro->tokens.count == 1 ? RUN_ONE_TOKEN : RUN_BATCH);
    ctx->perf.n_splits = ggml_backend_sched_plan_n_splits(graph->plan);
    if (status == GGML_STATUS_SUCCESS) micro_batch_commit(micro, memory_in_use(ctx));
    return status_of(status);
}

/* Recomputes the recurrent state or the windows of those sequences of the batch that were cut back. Their keys and
 * values are written again, with the same bits. */
static enum decode_status recompute(struct llama_context *ctx, const struct llama_batch *batch) {
    const struct page_map *map = &ctx->memory.map;
    bool seen[MAX_SEQUENCES] = {0};
    for (int32_t token = 0; token < batch->n_tokens; token++) {
        const llama_seq_id id = batch_sequences(batch, token).ids[0];
        if (seen[id]) continue;
        seen[id] = true;
        const struct sequence *sequence = &map->sequences[id];
        for (int32_t reach; (reach = memory_reach(&ctx->memory, sequence)) < sequence->length;) {
            const enum decode_status status =
                micro_batch_refill(ctx, id, reach) ? start_micro_batch(ctx) : DECODE_INVALID;
            if (status != DECODE_DONE) return status;
        }
    }
    return DECODE_DONE;
}

static enum decode_status start_batch(struct llama_context *ctx, const struct llama_batch *batch,
                                      const struct lengths *before_batch) {
    struct llama_memory_i *memory = memory_in_use(ctx);
    const enum decode_status restored = memory->map.labels ? recompute(ctx, batch) : DECODE_DONE;
    if (restored != DECODE_DONE) return restored;
    struct lengths before_micro_batch = {0};
    for (int32_t first = 0; first < batch->n_tokens; first += ctx->micro_batch.tokens.count) {
        note_lengths(&memory->map, &before_micro_batch);
        if (!micro_batch_fill(ctx, batch, first)) {
            restore_lengths(&memory->map, before_batch);
            return refusal();
        }
        const enum decode_status status = start_micro_batch(ctx);
        if (status != DECODE_DONE) {
            restore_lengths(&memory->map, &before_micro_batch);
            return status;
        }
        /* For a model that attends both ways, the pages are only scratch space. */
        if (!ctx->is_causal && !ctx->model->shape.is_causal) restore_lengths(&memory->map, before_batch);
    }
    return DECODE_DONE;
}

/* With devices, a failure does not say which micro-batches were done, so none of them counts. */
static enum decode_status compute_batch(struct llama_context *ctx, const struct llama_batch *batch,
                                        const struct lengths *before) {
    struct llama_memory_i *memory = memory_in_use(ctx);
    const uint64_t states_time = memory->states.clock, windows_time = memory->windows.clock;
    enum decode_status status = start_batch(ctx, batch, before);
    const enum decode_status finished = status_of(runner_finish(&ctx->runner));
    if (finished != DECODE_DONE) status = finished;
    if (status == DECODE_DONE || !runner_has_devices(&ctx->runner)) return status;
    restore_lengths(&memory->map, before);
    states_forget_since(&memory->states, states_time);
    windows_forget_since(&memory->windows, windows_time);
    return status;
}

/* A new source replaces the old. */
static void drop_sources(struct page_map *map, const struct llama_batch *batch) {
    for (int32_t token = 0; token < batch->n_tokens; token++) {
        const struct token_sequences sequences = batch_sequences(batch, token);
        for (int32_t i = 0; i < sequences.count; i++) page_map_truncate(map, &map->sequences[sequences.ids[i]], 0);
    }
}

static enum decode_status decode(struct llama_context *ctx, const struct llama_batch *batch) {
    struct llama_memory_i *memory = &ctx->memory;
    if (memory->failed_edit.kind != GGML_ERROR_NONE) {
        ggml_set_error(memory->failed_edit.kind, "%s", memory->failed_edit.message);
        memory->failed_edit.kind = GGML_ERROR_NONE;
        return DECODE_FAILED;
    }
    if (!batch_check(batch, ctx)) return refusal();
    memory = memory_in_use(ctx);
    if (ctx->is_encoding) drop_sources(&memory->map, batch);
    struct lengths before = {0};
    note_lengths(&memory->map, &before);
    if (!check_room(memory, batch, &before) || !outputs_prepare(&ctx->outputs, batch, ctx)) return refusal();
    const enum decode_status status = compute_batch(ctx, batch, &before);
    if (status == DECODE_DONE && ctx->outputs.pooling != LLAMA_POOLING_TYPE_NONE)
        pooling_reduce(&ctx->outputs, batch, ctx->model);
    return status;
}

int32_t llama_decode(struct llama_context *ctx, struct llama_batch batch) {
    if (!ctx) {
        ggml_set_error(GGML_ERROR_INVALID, "there is no context to decode in");
        return DECODE_INVALID;
    }
    const int64_t start = ctx->params.no_perf ? 0 : ggml_time_us();
    const enum decode_status status = decode(ctx, &batch);
    if (status != DECODE_DONE) {
        outputs_discard(&ctx->outputs);
        return status;
    }
    struct counter *counter = batch.n_tokens == 1 ? &ctx->perf.generation : &ctx->perf.prompt;
    counter->tokens += batch.n_tokens;
    if (!ctx->params.no_perf) counter->microseconds += ggml_time_us() - start;
    return DECODE_DONE;
}

int32_t llama_encode(struct llama_context *ctx, struct llama_batch batch) {
    if (ctx) ctx->is_encoding = ctx->memory.sources != NULL;
    const int32_t status = llama_decode(ctx, batch);
    if (ctx) ctx->is_encoding = false;
    return status;
}
