#include "memory/states.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* Each sequence may need one state to read and one to write. These further ones are always free to be checkpoints. */
enum { STATES_PER_SEQUENCE = 2, SPARE_STATES = 6 };

bool states_init(struct states *states, int64_t n_values, int32_t n_sequences, ggml_backend_t backend) {
    if (n_values == 0) return true;
    states->count = STATES_PER_SEQUENCE * n_sequences + SPARE_STATES;
    states->size = n_values * sizeof(float);
    states->entries = ggml_heap_alloc(states->count, sizeof *states->entries);
    states->ctx = ggml_init((struct ggml_init_params){.mem_size = ggml_tensor_overhead(), .no_alloc = true});
    if (!states->entries || !states->ctx) return false;
    states->pool = ggml_new_tensor_2d(states->ctx, GGML_TYPE_F32, n_values, states->count);
    states->buffer = states->pool ? ggml_backend_alloc_ctx_tensors(states->ctx, backend) : NULL;
    return states->buffer || ggml_prefix_error("memory for %d recurrent states", states->count);
}

void states_release(struct states *states) {
    ggml_backend_buffer_free(states->buffer);
    ggml_free(states->ctx);
    free(states->entries);
}

void states_forget(struct states *states) {
    for (int32_t i = 0; i < states->count; i++) states->entries[i] = (struct state_entry){0};
}

void *states_bytes(const struct states *states, int32_t state) {
    return (char *)states->pool->data + state * states->size;
}

struct prefix prefix_of(const struct page_map *map, const struct sequence *sequence, int32_t length) {
    return (struct prefix){length, length > 0 ? map->labels[sequence_slot(sequence, length - 1)].digest : 0};
}

static bool same_prefix(struct prefix a, struct prefix b) { return a.length == b.length && a.digest == b.digest; }

int32_t states_find(const struct states *states, struct prefix prefix) {
    for (int32_t i = 0; prefix.length > 0 && i < states->count; i++) {
        if (same_prefix(states->entries[i].prefix, prefix)) return i;
    }
    return -1;
}

int32_t states_reach(const struct states *states, const struct page_map *map, const struct sequence *sequence) {
    int32_t reach = 0;
    for (int32_t i = 0; i < states->count; i++) {
        const struct prefix held = states->entries[i].prefix;
        if (held.length > reach && held.length <= sequence->length &&
            same_prefix(held, prefix_of(map, sequence, held.length)))
            reach = held.length;
    }
    return reach;
}

/* Whether a sequence ends there, or one of `runs` starts there. */
static bool is_needed(struct prefix prefix, const struct page_map *map, const struct state_run *runs, int32_t n_runs) {
    bool needed = false;
    for (int32_t i = 0; i < n_runs; i++) needed = needed || same_prefix(prefix, runs[i].before);
    for (const struct sequence *sequence = map->sequences; sequence < map->sequences + map->n_sequences; sequence++) {
        needed = needed ||
                 (sequence->length == prefix.length && same_prefix(prefix, prefix_of(map, sequence, prefix.length)));
    }
    return needed && prefix.length > 0;
}

/* The least recently used of the states that were not used at this tick of the clock, and are not needed. */
static int32_t choose_victim(const struct states *states, const struct page_map *map, const struct state_run *pending,
                             int32_t n_pending) {
    int32_t victim = -1;
    uint64_t oldest = states->clock;
    for (int32_t i = 0; i < states->count; i++) {
        const struct state_entry *entry = &states->entries[i];
        if (entry->last_use < oldest && !is_needed(entry->prefix, map, pending, n_pending))
            victim = i, oldest = entry->last_use;
    }
    assert(victim >= 0);
    return victim;
}

static bool is_several_tokens(const struct state_run *run) { return run->after.length - run->before.length > 1; }

void states_begin(struct states *states, const struct page_map *map, struct state_run *runs, int32_t n_runs) {
    states->clock++;
    for (struct state_run *run = runs; run < runs + n_runs; run++) {
        const int32_t source = states_find(states, run->before), n_pending = (int32_t)(runs + n_runs - run);
        run->state = source;
        if (source < 0 || states->entries[source].is_milestone || is_several_tokens(run) ||
            is_needed(run->before, map, run + 1, n_pending - 1)) {
            run->state = choose_victim(states, map, run, n_pending);
            if (source < 0) {
                memset(states_bytes(states, run->state), 0, states->size);
            } else {
                memcpy(states_bytes(states, run->state), states_bytes(states, source), states->size);
                states->entries[source].last_use = states->clock;
            }
        }
        states->entries[run->state] = (struct state_entry){.last_use = states->clock};
    }
}

void states_commit(struct states *states, const struct state_run *runs, int32_t n_runs) {
    for (const struct state_run *run = runs; run < runs + n_runs; run++) {
        const int32_t twin = states_find(states, run->after);
        if (twin >= 0) states->entries[twin] = (struct state_entry){0};
        states->entries[run->state] = (struct state_entry){run->after, is_several_tokens(run), states->clock};
    }
}

void states_import(struct states *states, const struct page_map *map, struct prefix prefix, const void *bytes) {
    struct state_run run = {.after = prefix};
    states_begin(states, map, &run, 1);
    memcpy(states_bytes(states, run.state), bytes, states->size);
    states_commit(states, &run, 1);
}
