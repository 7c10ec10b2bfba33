#include "context/micro_batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "context/batch.h"
#include "context/context.h"
#include "model/model.h"

/* A recurrent model keeps its state from so many tokens before the end of a prompt. A chat's next prompt often differs
 * within the last few, which opened the reply. */
enum { CHECKPOINT_MARGIN = 16 };

/* Devices work at once on different micro-batches, and the first and the last find some idle. So a batch is cut into
 * this many, as long as each still has enough tokens to be computed at full speed. */
enum { PIPELINED_MICRO_BATCHES = 16, MIN_PIPELINED_TOKENS = 128 };

static bool init_rows(struct micro_batch_rows *rows, int32_t capacity) {
    rows->positions = ggml_heap_alloc(capacity, sizeof *rows->positions);
    rows->temperatures = ggml_heap_alloc(capacity, sizeof *rows->temperatures);
    bool ok = rows->positions && rows->temperatures;
    for (int group = 0; ok && group < N_PAGE_GROUPS; group++)
        ok = (rows->queries[group] = ggml_heap_alloc(capacity, sizeof **rows->queries)) != NULL;
    return ok;
}

static void release_rows(struct micro_batch_rows *rows) {
    free(rows->positions);
    for (int group = 0; group < N_PAGE_GROUPS; group++) free(rows->queries[group]);
    free(rows->temperatures);
}

bool micro_batch_init(struct micro_batch *micro, int32_t capacity) {
    *micro = (struct micro_batch){
        .capacity = capacity,
        .ids = ggml_heap_alloc(capacity, sizeof *micro->ids),
        .token_types = ggml_heap_alloc(capacity, sizeof *micro->token_types),
        .slots = ggml_heap_alloc(capacity, sizeof *micro->slots),
        .window_slots = ggml_heap_alloc(capacity, sizeof *micro->window_slots),
        .state_slots = ggml_heap_alloc(capacity, sizeof *micro->state_slots),
        .output_indices = ggml_heap_alloc(capacity, sizeof *micro->output_indices),
    };
    return micro->ids && micro->token_types && micro->slots && micro->window_slots && micro->state_slots &&
           micro->output_indices && init_rows(&micro->tokens, capacity) && init_rows(&micro->outputs, capacity);
}

void micro_batch_release(struct micro_batch *micro) {
    release_rows(&micro->tokens);
    release_rows(&micro->outputs);
    free(micro->ids);
    free(micro->embeddings);
    free(micro->token_types);
    free(micro->slots);
    free(micro->window_slots);
    free(micro->state_slots);
    free(micro->output_indices);
}

/* Whether sequences that share the previous token part ways at this one. Parting copies their page, so the shared
 * tokens must be computed first. */
static bool sequences_part(const struct llama_batch *batch, int32_t token) {
    const struct token_sequences before = batch_sequences(batch, token - 1), now = batch_sequences(batch, token);
    if (before.count == 1) return false;
    return before.count != now.count || memcmp(before.ids, now.ids, now.count * sizeof *now.ids) != 0;
}

/* Where a micro-batch ends that cuts no sequence: as late as `limit` allows, or else as early as possible. */
static int32_t end_of_whole_sequences(const struct llama_batch *batch, int32_t first, int32_t limit) {
    struct token_span spans[MAX_SEQUENCES];
    batch_find_spans(batch, spans);
    int32_t end = first, reach = first;
    for (int32_t token = first; token < limit || end == first; token++) {
        reach = GGML_MAX(reach, spans[batch_sequences(batch, token).ids[0]].last);
        if (reach == token) end = token + 1;
    }
    return end;
}

static void add_row(struct micro_batch_rows *rows, struct ggml_paged_query query,
                    const struct temperature *temperature) {
    if (temperature->slope > 0) {
        const int64_t n_periods = ((int64_t)query.position + temperature->offset) / temperature->period;
        rows->temperatures[rows->count] = (float)(1 + temperature->slope * log1p((double)n_periods));
    }
    rows->positions[rows->count] = query.position;
    rows->queries[PAGES_WHOLE][rows->count++] = query;
}

static void look_both_ways(struct micro_batch_rows *rows, const struct page_map *map) {
    for (int32_t i = 0; i < rows->count; i++)
        rows->queries[PAGES_WHOLE][i].n_slots = map->sequences[rows->queries[PAGES_WHOLE][i].sequence].length;
}

/* A ranker reads a pair of texts, and what follows the first separator has the second token type. */
static void set_token_types(struct micro_batch *micro, const struct llama_context *ctx) {
    const bool has_pairs =
        ctx->outputs.kind == OUTPUT_CLASS_SCORES && micro->has_ids && ctx->model->embedding.token_types->ne[1] > 1;
    const llama_token separator = llama_vocab_sep(ctx->model->vocab);
    bool is_in_second[MAX_SEQUENCES] = {0};
    for (int32_t i = 0; i < micro->tokens.count; i++) {
        const int32_t sequence = micro->tokens.queries[PAGES_WHOLE][i].sequence;
        micro->token_types[i] = is_in_second[sequence];
        if (has_pairs && micro->ids[i] == separator) is_in_second[sequence] = true;
    }
}

static bool copy_inputs(struct micro_batch *micro, const struct llama_batch *batch, size_t first, size_t n_embd) {
    const size_t count = micro->tokens.count;
    micro->has_ids = batch->token != NULL;
    if (batch->token) {
        memcpy(micro->ids, batch->token + first, count * sizeof *micro->ids);
        return true;
    }
    if (!micro->embeddings) micro->embeddings = ggml_heap_alloc(micro->capacity * n_embd, sizeof(float));
    if (micro->embeddings) memcpy(micro->embeddings, batch->embd + first * n_embd, count * n_embd * sizeof(float));
    return micro->embeddings != NULL;
}

static void assign_states(struct micro_batch *micro, struct llama_memory_i *memory, bool skips_checkpoints) {
    const struct page_map *map = &memory->map;
    int32_t run_after[MAX_SEQUENCES] = {0}; /* of each sequence, plus 1 */
    micro->n_runs = 0;
    for (int32_t i = 0; i < micro->tokens.count; i++) {
        const struct ggml_paged_query query = micro->tokens.queries[PAGES_WHOLE][i];
        const struct sequence *sequence = &map->sequences[query.sequence];
        if (run_after[query.sequence] == 0) {
            micro->runs[micro->n_runs].before = prefix_of(map, sequence, query.n_slots - 1);
            micro->runs[micro->n_runs].skips_checkpoint = skips_checkpoints;
            run_after[query.sequence] = ++micro->n_runs;
        }
        micro->state_slots[i] = run_after[query.sequence] - 1;
        micro->runs[micro->state_slots[i]].after = prefix_of(map, sequence, query.n_slots);
    }
    states_begin(&memory->states, map, micro->runs, micro->n_runs);
    for (int32_t i = 0; i < micro->tokens.count; i++) micro->state_slots[i] = micro->runs[micro->state_slots[i]].state;
}

static void aim_at_windows(struct micro_batch_rows *rows, const struct windows *windows,
                           const struct token_range *ranges) {
    for (int32_t i = 0; i < rows->count; i++) {
        struct ggml_paged_query *query = &rows->queries[PAGES_WINDOW][i];
        *query = rows->queries[PAGES_WHOLE][i];
        query->n_slots -= windows_start(windows, ranges[query->sequence].first);
    }
}

/* Call it while the queries are still causal, so that each ends at its own token. */
static bool assign_windows(struct micro_batch *micro, struct llama_memory_i *memory) {
    const struct page_map *map = &memory->map;
    const struct ggml_paged_query *queries = micro->tokens.queries[PAGES_WHOLE];
    memset(micro->ranges, 0, map->n_sequences * sizeof *micro->ranges);
    for (int32_t i = 0; i < micro->tokens.count; i++) {
        struct token_range *range = &micro->ranges[queries[i].sequence];
        if (range->end == 0) range->first = queries[i].n_slots - 1;
        range->end = queries[i].n_slots;
    }
    for (llama_seq_id id = 0; id < map->n_sequences; id++) {
        if (micro->ranges[id].end > 0 && !windows_prepare(&memory->windows, map, id, micro->ranges[id])) return false;
    }
    for (int32_t i = 0; i < micro->tokens.count; i++)
        micro->window_slots[i] =
            windows_slot(&memory->windows, &map->sequences[queries[i].sequence], queries[i].n_slots - 1);
    return true;
}

/* A prompt ends where a sequence's only output follows other tokens. All of a draft's tokens give one. */
static void mark_prompt_ends(const struct micro_batch *micro, struct llama_memory_i *memory) {
    const struct ggml_paged_query *outputs = micro->outputs.queries[PAGES_WHOLE];
    for (int32_t i = 0; i < micro->outputs.count; i++) {
        const llama_seq_id id = outputs[i].sequence;
        const struct token_range range = micro->ranges[id];
        const bool is_only = outputs[i].n_slots == range.end && (i == 0 || outputs[i - 1].sequence != id);
        if (is_only && range.end - range.first > 1) windows_mark_prompt(&memory->windows, &memory->map.sequences[id]);
    }
}

static void aim_at_sources(struct micro_batch_rows *rows, const struct page_map *sources) {
    for (int32_t i = 0; i < rows->count; i++) {
        struct ggml_paged_query *query = &rows->queries[PAGES_SOURCE][i];
        *query = rows->queries[PAGES_WHOLE][i];
        query->n_slots = sources->sequences[query->sequence].length;
    }
}

static void finish_queries(struct micro_batch *micro, const struct llama_context *ctx) {
    const struct llama_memory_i *memory = memory_in_use(ctx);
    struct micro_batch_rows *const both[] = {&micro->tokens, &micro->outputs};
    for (size_t i = 0; i < GGML_COUNTOF(both); i++) {
        if (!attends_causally(ctx) && !micro->is_refill) look_both_ways(both[i], &memory->map);
        if (memory->windows.width) aim_at_windows(both[i], &memory->windows, micro->ranges);
        if (memory->sources) aim_at_sources(both[i], &memory->sources->map);
    }
}

static void start(struct micro_batch *micro, struct llama_memory_i *memory, bool is_refill) {
    micro->tokens.count = micro->outputs.count = 0;
    micro->destination = NULL;
    micro->is_refill = is_refill;
    windows_begin(&memory->windows, &memory->map);
}

static bool is_pipelined(const struct llama_context *ctx) {
    return ctx->model->offload.forms_pipeline && ctx->params.offload_kqv;
}

static int32_t most_tokens(const struct llama_context *ctx, const struct llama_batch *batch) {
    const int32_t share = GGML_MAX(batch->n_tokens / PIPELINED_MICRO_BATCHES, MIN_PIPELINED_TOKENS);
    return GGML_MIN((int32_t)ctx->params.n_ubatch, is_pipelined(ctx) ? share : INT32_MAX);
}

static int32_t choose_end(const struct llama_context *ctx, const struct llama_batch *batch, int32_t first) {
    const int32_t limit = first + GGML_MIN(batch->n_tokens - first, most_tokens(ctx, batch));
    if (!attends_causally(ctx)) return end_of_whole_sequences(batch, first, limit);
    const int32_t checkpoint = batch->n_tokens - CHECKPOINT_MARGIN;
    const bool ends_prompt =
        ctx->memory.states.size > 0 && checkpoint - first > CHECKPOINT_MARGIN &&
        ctx->outputs.row_of_token[batch->n_tokens - 1] >= 0 &&
        batch_sequences(batch, checkpoint - 1).ids[0] == batch_sequences(batch, batch->n_tokens - 1).ids[0];
    return ends_prompt ? GGML_MIN(limit, checkpoint) : limit;
}

bool micro_batch_fill(struct llama_context *ctx, const struct llama_batch *batch, int32_t first) {
    struct micro_batch *micro = &ctx->micro_batch;
    struct llama_memory_i *memory = memory_in_use(ctx);
    const struct outputs *outputs = &ctx->outputs;
    const struct shape *shape = &ctx->model->shape;
    const int32_t end = choose_end(ctx, batch, first);
    start(micro, memory, false);

    for (int32_t token = first; token < end && (token == first || !sequences_part(batch, token)); token++) {
        const struct token_sequences sequences = batch_sequences(batch, token);
        const struct sequence *sequence = &memory->map.sequences[sequences.ids[0]];
        const llama_pos position = batch->pos ? batch->pos[token] : sequence->last + 1;
        const int32_t slot = memory_append(memory, sequences.ids, sequences.count, position);
        if (slot < 0) return false;
        memory_label(memory, sequences.ids[0], batch->token ? batch->token[token] : LLAMA_TOKEN_NULL);

        const struct ggml_paged_query query = {sequences.ids[0], sequence->length, position};
        micro->slots[token - first] = slot;
        add_row(&micro->tokens, query, &shape->temperature);
        const int32_t row = outputs->row_of_token[token];
        if (row < 0) continue;
        if (!micro->destination) micro->destination = outputs->rows + row * outputs->row_size;
        micro->output_indices[micro->outputs.count] = token - first;
        add_row(&micro->outputs, query, &shape->temperature);
    }
    if (memory->windows.width && !assign_windows(micro, memory)) return false;
    if (memory->windows.width) mark_prompt_ends(micro, memory);
    finish_queries(micro, ctx);
    if (!copy_inputs(micro, batch, first, shape->n_embd)) return false;
    if (ctx->model->embedding.token_types) set_token_types(micro, ctx);
    /* Copying a state has to wait for every device. */
    const bool is_mid_pipeline = is_pipelined(ctx) && first > 0 && end < batch->n_tokens;
    if (memory->states.size > 0) assign_states(micro, memory, is_mid_pipeline);
    return true;
}

bool micro_batch_refill(struct llama_context *ctx, llama_seq_id id, int32_t first) {
    struct micro_batch *micro = &ctx->micro_batch;
    const struct page_map *map = &ctx->memory.map;
    const int32_t count = GGML_MIN(map->sequences[id].length - first, (int32_t)ctx->params.n_ubatch);
    start(micro, &ctx->memory, true);
    micro->has_ids = true;
    for (int32_t i = 0; i < count; i++) {
        const int32_t slot = micro->slots[i] = sequence_slot(&map->sequences[id], first + i);
        micro->ids[i] = map->labels[slot].token;
        if (micro->ids[i] == LLAMA_TOKEN_NULL) {
            return ggml_set_error(
                GGML_ERROR_UNSUPPORTED,
                "sequence %d has lost its recurrent state or window, and embeddings cannot be evaluated again", id);
        }
        add_row(&micro->tokens, (struct ggml_paged_query){id, first + i + 1, map->positions[slot]},
                &ctx->model->shape.temperature);
    }
    if (ctx->memory.states.size > 0) assign_states(micro, &ctx->memory, false);
    if (ctx->memory.windows.width && !assign_windows(micro, &ctx->memory)) return false;
    finish_queries(micro, ctx);
    ctx->memory.n_recomputed += count;
    return true;
}

void micro_batch_commit(const struct micro_batch *micro, struct llama_memory_i *memory) {
    states_commit(&memory->states, micro->runs, micro->n_runs);
    for (llama_seq_id id = 0; memory->windows.width && id < memory->map.n_sequences; id++)
        windows_commit(&memory->windows, &memory->map.sequences[id], micro->ranges[id], micro->is_refill);
}
