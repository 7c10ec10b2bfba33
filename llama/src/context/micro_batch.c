#include "context/micro_batch.h"

#include <stdlib.h>
#include <string.h>

#include "context/batch.h"

static bool init_rows(struct micro_batch_rows *rows, int32_t capacity) {
    rows->positions = ggml_heap_alloc(capacity, sizeof *rows->positions);
    rows->queries = ggml_heap_alloc(capacity, sizeof *rows->queries);
    return rows->positions && rows->queries;
}

bool micro_batch_init(struct micro_batch *micro, int32_t capacity, int32_t n_embd) {
    *micro = (struct micro_batch){
        .capacity = capacity,
        .n_embd = n_embd,
        .ids = ggml_heap_alloc(capacity, sizeof *micro->ids),
        .slots = ggml_heap_alloc(capacity, sizeof *micro->slots),
        .output_indices = ggml_heap_alloc(capacity, sizeof *micro->output_indices),
    };
    return micro->ids && micro->slots && micro->output_indices && init_rows(&micro->tokens, capacity) &&
           init_rows(&micro->outputs, capacity);
}

void micro_batch_release(struct micro_batch *micro) {
    free(micro->tokens.positions);
    free(micro->tokens.queries);
    free(micro->ids);
    free(micro->embeddings);
    free(micro->slots);
    free(micro->outputs.positions);
    free(micro->outputs.queries);
    free(micro->output_indices);
}

/* Whether sequences that share the previous token part ways at this one. Parting copies their page, so the shared
 * tokens must be computed first. */
static bool sequences_part(const struct llama_batch *batch, int32_t token) {
    const struct token_sequences before = batch_sequences(batch, token - 1), now = batch_sequences(batch, token);
    if (before.count == 1) return false;
    return before.count != now.count || memcmp(before.ids, now.ids, now.count * sizeof *now.ids) != 0;
}

static void add_row(struct micro_batch_rows *rows, struct ggml_paged_query query) {
    rows->positions[rows->count] = query.position;
    rows->queries[rows->count++] = query;
}

static bool copy_inputs(struct micro_batch *micro, const struct llama_batch *batch, size_t first) {
    const size_t count = micro->tokens.count, n_embd = micro->n_embd;
    micro->has_ids = batch->token != NULL;
    if (batch->token) {
        memcpy(micro->ids, batch->token + first, count * sizeof *micro->ids);
        return true;
    }
    if (!micro->embeddings) micro->embeddings = ggml_heap_alloc(micro->capacity * n_embd, sizeof(float));
    if (micro->embeddings) memcpy(micro->embeddings, batch->embd + first * n_embd, count * n_embd * sizeof(float));
    return micro->embeddings != NULL;
}

bool micro_batch_fill(struct micro_batch *micro, const struct llama_batch *batch, int32_t first,
                      struct llama_memory_i *memory, const struct outputs *outputs) {
    const int32_t end = first + GGML_MIN(batch->n_tokens - first, micro->capacity);
    micro->tokens.count = micro->outputs.count = 0;
    micro->destination = NULL;

    for (int32_t token = first; token < end && (token == first || !sequences_part(batch, token)); token++) {
        const struct token_sequences sequences = batch_sequences(batch, token);
        const struct sequence *sequence = &memory->map.sequences[sequences.ids[0]];
        const llama_pos position = batch->pos ? batch->pos[token] : sequence->last + 1;
        const int32_t slot = memory_append(memory, sequences.ids, sequences.count, position);
        if (slot < 0) return false;

        const struct ggml_paged_query query = {sequences.ids[0], sequence->length, position};
        micro->slots[token - first] = slot;
        add_row(&micro->tokens, query);
        const int32_t row = outputs->row_of_token[token];
        if (row < 0) continue;
        if (!micro->destination) micro->destination = outputs->rows + row * outputs->row_size;
        micro->output_indices[micro->outputs.count] = token - first;
        add_row(&micro->outputs, query);
    }
    return copy_inputs(micro, batch, first);
}
