/* The states of a model's recurrent blocks. They are a cache over the page map: each is labelled with the tokens that
 * led to it. So a sequence can be cut or copied freely, and decoding then recomputes from the nearest state. */
#pragma once

#include "memory/page_map.h"
#include "runtime/residents.h"
#include "runtime/runner.h"

/* The first `length` tokens of some sequence. */
struct prefix {
    int32_t length;
    uint64_t digest;
};

struct state_entry {
    struct prefix prefix; /* empty while the state is unused or being written */
    bool is_milestone;    /* several tokens at once led to it, so it is kept when a sequence moves on */
    uint64_t last_use;
};

/* A sequence's tokens in one micro-batch. */
struct state_run {
    struct prefix before, after;
    int32_t state;
    bool skips_checkpoint; /* the state before it need not be kept */
};

struct states {
    size_t size; /* bytes of one; 0 if the model has none */
    int32_t count;
    struct ggml_context *ctx;
    const struct runner *runner;
    int32_t n_blocks;
    struct ggml_tensor **pools; /* for each block, F32 {its values, count}, or NULL if it has none */
    struct state_entry *entries;
    uint64_t clock;
};

/* How many states a context has. */
int32_t states_count_for(int32_t n_sequences);

/* Set `runner` first. The pools are added to `residents`, which gives them their memory. Release the states even after
 * a failure. */
bool states_init(struct states *states, const struct llama_model *model, const struct llama_context_params *params,
                 struct residents *residents);
void states_release(struct states *states);

/* Forgets those that were used after the clock stood at `time`, so all of them for 0. */
void states_forget_since(struct states *states, uint64_t time);

struct prefix prefix_of(const struct page_map *map, const struct sequence *sequence, int32_t length);

/* The state after exactly this prefix, or -1. */
int32_t states_find(const struct states *states, struct prefix prefix);

/* The length of the longest prefix of the sequence that has a state; 0 needs none. */
int32_t states_reach(const struct states *states, const struct page_map *map, const struct sequence *sequence);

/* Gives each run a state of its own that holds its `before`, which must be empty or have a state. Once the runs are
 * computed, commit them. */
void states_begin(struct states *states, const struct page_map *map, struct state_run *runs, int32_t n_runs);
void states_commit(struct states *states, const struct state_run *runs, int32_t n_runs);

/* Copies out a state's bytes, block after block, and adds a state that was saved so. */
bool states_export(const struct states *states, int32_t state, void *bytes);
bool states_import(struct states *states, const struct page_map *map, struct prefix prefix, const void *bytes);
