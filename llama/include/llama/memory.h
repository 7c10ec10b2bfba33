/* A context's memory of its sequences: the keys and values of their tokens, in pages of GGML_PAGE_SLOTS tokens that
 * sequences share until one of them writes.
 *
 * A range is the positions from `p0` up to, but not including, `p1`; a negative bound leaves that side open.
 * An edit that is refused, as when it must copy a shared page and none is free, sets the error and changes nothing.
 * One that runs out of RAM halfway cuts the sequence where the edit began. If the function returns void, the next
 * llama_decode fails once with the same error.
 *
 * Without swa_full, layers with a window keep only the ends of sequences and of recent prompts. After a cut or a copy
 * elsewhere, the next decode recomputes from the nearest of those, with the same bits. After other edits it evaluates
 * the tokens from the first changed one again, and an edit is refused if positions would no longer rise. */
#ifndef LLAMA_MEMORY_H
#define LLAMA_MEMORY_H

#include "base.h"

GGML_BEGIN_DECLS

typedef struct llama_memory_i *llama_memory_t;

/* The memory belongs to the context. */
LLAMA_API llama_memory_t llama_get_memory(const struct llama_context *ctx);

/* Empties every sequence. With `data`, the pages are zeroed too, which gives their RAM back. */
LLAMA_API void llama_memory_clear(llama_memory_t mem, bool data);

/* Removes a range from a sequence, or from all if `seq_id` is negative. Removing a sequence's end is free and cannot
 * fail; removing from its middle moves the later tokens, and is refused on a model with recurrent blocks. Such a
 * model's next decode recomputes from the nearest state that it has kept. */
LLAMA_API bool llama_memory_seq_rm(llama_memory_t mem, llama_seq_id seq_id, llama_pos p0, llama_pos p1);

/* Replaces a range of the destination with the source's. Copying the start of a sequence to one that holds nothing
 * else shares the pages, and cannot fail. */
LLAMA_API void llama_memory_seq_cp(llama_memory_t mem, llama_seq_id seq_id_src, llama_seq_id seq_id_dst, llama_pos p0,
                                   llama_pos p1);

/* Empties every other sequence. */
LLAMA_API void llama_memory_seq_keep(llama_memory_t mem, llama_seq_id seq_id);

/* Whether positions can be changed; not for a model with a learned table of positions, or with recurrent blocks. */
LLAMA_API bool llama_memory_can_shift(llama_memory_t mem);

/* Adds `delta` to the positions in a range, or divides them by `d`, and rotates the keys to match, which rounds them
 * again. Tokens that would land below position 0 are removed. */
LLAMA_API void llama_memory_seq_add(llama_memory_t mem, llama_seq_id seq_id, llama_pos p0, llama_pos p1,
                                    llama_pos delta);
LLAMA_API void llama_memory_seq_div(llama_memory_t mem, llama_seq_id seq_id, llama_pos p0, llama_pos p1, int d);

/* A sequence's lowest and highest position, or -1 if it is empty. */
LLAMA_API llama_pos llama_memory_seq_pos_min(llama_memory_t mem, llama_seq_id seq_id);
LLAMA_API llama_pos llama_memory_seq_pos_max(llama_memory_t mem, llama_seq_id seq_id);

/* How many of a sequence's first tokens the next decode need not recompute: all of them, unless the sequence was cut or
 * copied where no recurrent state or window is kept. */
LLAMA_API int32_t llama_memory_seq_n_ready(llama_memory_t mem, llama_seq_id seq_id);

/* The pages in all, and those that no sequence uses. A sequence takes a page when its last is full or shared. */
LLAMA_API int32_t llama_memory_n_pages(llama_memory_t mem);
LLAMA_API int32_t llama_memory_n_free_pages(llama_memory_t mem);

GGML_END_DECLS

#endif
