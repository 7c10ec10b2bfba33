/* A context's memory: the page map and the pools together, with copy-on-write. */
#pragma once

#include "memory/kv_store.h"
#include "memory/states.h"
#include "memory/windows.h"

struct llama_memory_i {
    struct page_map map;
    struct kv_store kv;
    struct windows windows;
    struct states states;
    struct llama_memory_i *sources; /* of an encoder-decoder's sequences, under the same ids; otherwise NULL */
    struct residents residents;     /* all the pools; on the host, a page or a state takes no RAM until it is written */
    uint64_t salt;                  /* of the labels; it changes with the adapters */
    uint64_t n_embeddings_labelled;
    int64_t n_recomputed;          /* tokens, so far */
    struct ggml_error failed_edit; /* which the next decode reports */
};

/* The bytes that a context with these parameters keeps for one block. Devices are filled by it. */
size_t memory_block_size(const struct llama_model *model, const struct llama_context_params *params, int32_t block);

/* `params` holds the values in effect. The pools have no memory until `residents` is allocated. Release the memory even
 * after a failure. */
bool memory_init(struct llama_memory_i *memory, const struct llama_model *model,
                 const struct llama_context_params *params, struct runner *runner, const struct rope *rope);
void memory_release(struct llama_memory_i *memory);

/* The sequence with this id, or NULL with an error. */
struct sequence *memory_sequence(struct llama_memory_i *memory, llama_seq_id id);

/* How many of a sequence's first tokens have the recurrent state or the window that the next one needs. */
int32_t memory_reach(const struct llama_memory_i *memory, const struct sequence *sequence);

/* Running out of room is GGML_ERROR_LIMIT, here and below. */
bool memory_check_length(const struct llama_memory_i *memory, llama_seq_id id, int64_t length);
bool memory_check_free(const struct llama_memory_i *memory, int64_t n_pages);

/* Adds one slot at `position` to sequences that hold the same tokens, and returns it, or -1. The caller fills it.
 * This may copy the sequences' last page, so slots added to that page earlier must be filled already, unless they were
 * added for these same sequences. */
int32_t memory_append(struct llama_memory_i *memory, const llama_seq_id *ids, int32_t n_ids, llama_pos position);

/* Says which token the latest slot of a sequence holds. Only a memory that recomputes needs to know. */
void memory_label(struct llama_memory_i *memory, llama_seq_id id, llama_token token);

/* How many of the pages that hold a sequence's tokens from `begin` up to `end` are shared. */
int32_t memory_count_shared(const struct llama_memory_i *memory, const struct sequence *sequence, int32_t begin,
                            int32_t end);

/* Gives the sequence copies of those pages. It must then own its later pages too, or drop them: sequences that share a
 * page are taken to share all before it. */
bool memory_unshare(struct llama_memory_i *memory, struct sequence *sequence, int32_t begin, int32_t end);
