#include "memory/states.h"

#include <assert.h>
#include <stdlib.h>

#include "model/model.h"

/* Each sequence may need one state to read and one to write. These further ones are always free to be checkpoints. */
enum { STATES_PER_SEQUENCE = 2, SPARE_STATES = 6 };

enum { STATE_DIM = 1 };

int32_t states_count_for(int32_t n_sequences) { return STATES_PER_SEQUENCE * n_sequences + SPARE_STATES; }

bool states_init(struct states *states, const struct llama_model *model, const struct llama_context_params *params,
                 struct residents *residents) {
    const struct shape *shape = &model->shape;
    states->count = states_count_for((int32_t)params->n_seq_max);
    states->size = shape->state_size * sizeof(float);
    states->entries = ggml_heap_alloc(states->count, sizeof *states->entries);
    states->pools = ggml_heap_alloc(shape->n_blocks, sizeof(struct ggml_tensor *));
    states->ctx =
        ggml_init((struct ggml_init_params){.mem_size = shape->n_blocks * ggml_tensor_overhead(), .no_alloc = true});
    if (!states->entries || !states->pools || !states->ctx) return false;
    states->n_blocks = shape->n_blocks;
    for (int32_t i = 0; i < shape->n_blocks; i++) {
        if (shape->blocks[i].state_size == 0) continue;
        states->pools[i] = ggml_new_tensor_2d(states->ctx, GGML_TYPE_F32, shape->blocks[i].state_size, states->count);
        ggml_format_name(states->pools[i], "states_l%d", i);
        if (!residents_add(residents, states->pools[i], offload_cache_type(&model->offload, i, params))) return false;
    }
    return true;
}

void states_release(struct states *states) {
    ggml_free(states->ctx);
    free(states->pools);
    free(states->entries);
}

void states_forget_since(struct states *states, uint64_t time) {
    for (int32_t i = 0; i < states->count; i++) {
        if (states->entries[i].last_use > time) states->entries[i] = (struct state_entry){0};
    }
}

/* A negative `source` stands for zeros. */
static void copy_state(const struct states *states, int32_t source, int32_t target) {
    runner_wait(states->runner);
    for (int32_t i = 0; i < states->n_blocks; i++) {
        struct ggml_tensor *pool = states->pools[i];
        if (pool && source < 0) ggml_backend_tensor_memset(pool, 0, target * pool->nb[STATE_DIM], pool->nb[STATE_DIM]);
        if (pool && source >= 0) tensor_copy_slice(pool, STATE_DIM, source, target);
    }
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

static bool keeps_source(const struct states *states, const struct state_run *run, int32_t source) {
    return !run->skips_checkpoint && (states->entries[source].is_milestone || is_several_tokens(run));
}

void states_begin(struct states *states, const struct page_map *map, struct state_run *runs, int32_t n_runs) {
    states->clock++;
    for (struct state_run *run = runs; run < runs + n_runs; run++) {
        const int32_t source = states_find(states, run->before), n_pending = (int32_t)(runs + n_runs - run);
        run->state = source;
        if (source < 0 || keeps_source(states, run, source) || is_needed(run->before, map, run + 1, n_pending - 1)) {
            run->state = choose_victim(states, map, run, n_pending);
            copy_state(states, source, run->state);
            if (source >= 0) states->entries[source].last_use = states->clock;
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

bool states_export(const struct states *states, int32_t state, void *bytes) {
    char *at = bytes;
    for (int32_t i = 0; i < states->n_blocks; i++) {
        if (!states->pools[i]) continue;
        const size_t size = states->pools[i]->nb[STATE_DIM];
        if (!tensor_read(states->pools[i], at, state * size, size)) return false;
        at += size;
    }
    return true;
}

bool states_import(struct states *states, const struct page_map *map, struct prefix prefix, const void *bytes) {
    struct state_run run = {.after = prefix};
    states_begin(states, map, &run, 1);
    const char *at = bytes;
    for (int32_t i = 0; i < states->n_blocks; i++) {
        if (!states->pools[i]) continue;
        const size_t size = states->pools[i]->nb[STATE_DIM];
        if (!tensor_write(states->pools[i], at, run.state * size, size)) return false;
        at += size;
    }
    states_commit(states, &run, 1);
    return true;
}
