/* The keys and values of the layers that see only a window. They are a cache over the page map: a page may have a
 * frame, which is a page of these layers' pools. Frames follow their pages through sharing, and those outside every
 * sequence's window are taken for new pages. After a sequence is cut, decoding recomputes from the last whole window
 * that is left. */
#pragma once

#include "memory/kv_store.h"
#include "memory/page_map.h"

struct frame {
    int32_t page;     /* or -1 */
    int32_t n_filled; /* the first slots, which hold their tokens */
    uint64_t last_need, last_refill;
    uint64_t prompt_time; /* when a prompt ended within a window of it, or 0; such frames stay longer */
};

struct windows {
    int32_t width; /* of the widest; 0 if all layers hold whole sequences */
    struct kv_store kv;
    int32_t n_frames;
    struct frame *frames;
    int32_t *frame_of_page; /* or -1 */
    uint64_t clock;

    /* What attention reads. A sequence's row lists the frames of its tokens in the current micro-batch's windows. */
    llama_pos *positions;
    int32_t row_size;
    int32_t *table;
};

/* Tokens of a sequence, from `first` up to `end`. */
struct token_range {
    int32_t first, end;
};

/* The frames of a context of `n_pages`, or 0 if its layers hold whole sequences. */
int32_t windows_count_frames(const struct llama_model *model, const struct llama_context_params *params,
                             int32_t n_pages);

/* Set up `kv` as kv_store_init asks first. Release the windows even after a failure. */
bool windows_init(struct windows *windows, const struct llama_model *model, const struct llama_context_params *params,
                  const struct page_map *map, struct residents *residents);
void windows_release(struct windows *windows);

/* The first token that attention takes for the one at `index`: the start of a run of pages. */
int32_t windows_start(const struct windows *windows, int32_t index);

/* The length of the longest start of the sequence whose window is here. */
int32_t windows_reach(const struct windows *windows, const struct sequence *sequence);

/* That window, and the margin before it as far as it is here. It has at most windows_most_tokens. */
struct token_range windows_kept_range(const struct windows *windows, const struct sequence *sequence);
int32_t windows_most_tokens(const struct windows *windows);

/* Starts a round of writing, in which every sequence keeps the frames at its end. */
void windows_begin(struct windows *windows, const struct page_map *map);

/* Gives the range's pages their frames. Running out of them is GGML_ERROR_LIMIT. */
bool windows_make_room(struct windows *windows, const struct page_map *map, const struct sequence *sequence,
                       struct token_range range);

/* Also lists them in the sequence's row, after those of the window before them. */
bool windows_prepare(struct windows *windows, const struct page_map *map, llama_seq_id id, struct token_range range);

/* The slot of a token whose page has a frame. */
int32_t windows_slot(const struct windows *windows, const struct sequence *sequence, int32_t index);

/* Says that a range is written. Only tokens that other sequences may hold too count as refilled. */
void windows_commit(struct windows *windows, const struct sequence *sequence, struct token_range range, bool is_refill);

/* Makes the frames at the sequence's end stay longer: a chat's next prompt often differs from there on. */
void windows_mark_prompt(struct windows *windows, const struct sequence *sequence);

/* Gives `copy` a frame with what `page` has. Without room it has none. */
void windows_copy(struct windows *windows, const struct page_map *map, int32_t page, int32_t copy);

/* Forgets a slot of the page map and the later ones of its page; a sequence's tokens from `index` on; and the frames
 * that were refilled after the clock stood at `time`. */
void windows_forget_slot(struct windows *windows, int32_t slot);
void windows_forget_from(struct windows *windows, const struct sequence *sequence, int32_t index);
void windows_forget_since(struct windows *windows, uint64_t time);
