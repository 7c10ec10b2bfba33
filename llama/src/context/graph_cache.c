#include "context/graph_cache.h"

#include "context/context.h"
#include "model/model.h"

enum { TENSORS_PER_BLOCK = 160, TENSORS_PER_USED_EXPERT = 2, OTHER_TENSORS = 96 };

enum { QUERY_FIELDS = sizeof(struct ggml_paged_query) / sizeof(int32_t) };

static struct token_rows wrap_rows(const struct graph *graph, const struct micro_batch_rows *rows,
                                   const int32_t *indices) {
    struct token_rows wrapped = {
        .count = rows->count,
        .indices = indices ? graph_indices(graph, indices, rows->count, 1) : NULL,
        .positions = graph_indices(graph, rows->positions, rows->count, 1),
        .temperatures =
            tensor_placed_at(ggml_new_tensor_3d(graph->ctx, GGML_TYPE_F32, 1, 1, rows->count), rows->temperatures),
    };
    for (int group = 0; group < N_PAGE_GROUPS; group++)
        wrapped.queries[group] = graph_indices(graph, rows->queries[group], QUERY_FIELDS, rows->count);
    return wrapped;
}

static struct pages wrap_pages(const struct graph *graph, const struct llama_memory_i *memory) {
    const struct page_map *map = &memory->map;
    return (struct pages){
        .kv = &memory->kv,
        .table = graph_indices(graph, map->table, map->row_size, map->n_sequences),
        .slot_positions = graph_indices(graph, map->positions, (int64_t)map->n_pages * GGML_PAGE_SLOTS, 1),
    };
}

static void wrap_memory(struct builder *b, const struct llama_memory_i *memory, const struct micro_batch *micro) {
    const struct windows *windows = &memory->windows;
    b->pages[PAGES_WHOLE] = wrap_pages(b->graph, memory);
    b->pages[PAGES_WHOLE].slots = graph_indices(b->graph, micro->slots, micro->tokens.count, 1);
    if (memory->sources) b->pages[PAGES_SOURCE] = wrap_pages(b->graph, memory->sources);
    if (!windows->width) return;
    b->pages[PAGES_WINDOW] = (struct pages){
        .kv = &windows->kv,
        .slots = graph_indices(b->graph, micro->window_slots, micro->tokens.count, 1),
        .table = graph_indices(b->graph, windows->table, windows->row_size, memory->map.n_sequences),
        .slot_positions = graph_indices(b->graph, windows->positions, (int64_t)windows->n_frames * GGML_PAGE_SLOTS, 1),
    };
}

bool graph_build(struct graph *graph, const struct llama_context *ctx) {
    const struct shape *shape = &ctx->model->shape;
    const size_t per_block = TENSORS_PER_BLOCK + TENSORS_PER_USED_EXPERT * shape->experts.n_used;
    if (!graph_init(graph, shape->n_blocks * per_block + OTHER_TENSORS + adapters_count_tensors(&ctx->adapters)))
        return false;

    const struct micro_batch *micro = &ctx->micro_batch;
    const int32_t n_tokens = micro->tokens.count;
    struct builder b = {
        .ctx = graph->ctx,
        .graph = graph,
        .model = ctx->model,
        .rope = &ctx->rope,
        .adapters = &ctx->adapters,
        .token_types = graph_indices(graph, micro->token_types, n_tokens, 1),
        .states = ctx->memory.states.pools,
        .state_slots = graph_indices(graph, micro->state_slots, n_tokens, 1),
        .tokens = wrap_rows(graph, &micro->tokens, NULL),
        .output_kind = ctx->outputs.kind,
        .is_encoding = ctx->is_encoding,
    };
    wrap_memory(&b, memory_in_use(ctx), micro);
    b.outputs = micro->outputs.count == n_tokens ? b.tokens : wrap_rows(graph, &micro->outputs, micro->output_indices);
    if (micro->has_ids) {
        b.ids = graph_indices(graph, micro->ids, n_tokens, 1);
    } else {
        b.embeddings = ggml_new_tensor_2d(graph->ctx, GGML_TYPE_F32, shape->n_embd, n_tokens);
        ggml_set_input(tensor_placed_at(b.embeddings, micro->embeddings));
    }
    ggml_set_output(tensor_placed_at(ctx->model->arch->network->build(&b), micro->destination));
    return true;
}

static bool same_key(const struct graph_key *a, const struct graph_key *b) {
    return a->n_tokens == b->n_tokens && a->n_outputs == b->n_outputs && a->destination == b->destination &&
           a->has_ids == b->has_ids && a->is_encoding == b->is_encoding && a->output_kind == b->output_kind;
}

/* A graph that never got its plan does not count as found. */
static struct cached_graph *find_or_evict(struct graph_cache *cache, const struct graph_key *key) {
    struct cached_graph *oldest = cache->entries;
    for (struct cached_graph *entry = cache->entries; entry < cache->entries + GRAPH_CACHE_SIZE; entry++) {
        if (entry->graph.plan && same_key(&entry->key, key)) return entry;
        if (entry->last_use < oldest->last_use) oldest = entry;
    }
    graph_release(&oldest->graph);
    oldest->key = *key;
    return oldest;
}

struct graph *graph_for_micro_batch(struct llama_context *ctx) {
    const struct micro_batch *micro = &ctx->micro_batch;
    const struct graph_key key = {micro->tokens.count, micro->outputs.count, micro->destination,
                                  micro->has_ids,      ctx->is_encoding,     ctx->outputs.kind};
    struct cached_graph *entry = find_or_evict(&ctx->graphs, &key);
    entry->last_use = ++ctx->graphs.clock;
    return entry->graph.plan || graph_build(&entry->graph, ctx) ? &entry->graph : NULL;
}

void graph_cache_release(struct graph_cache *cache) {
    for (size_t i = 0; i < GRAPH_CACHE_SIZE; i++) graph_release(&cache->entries[i].graph);
}
