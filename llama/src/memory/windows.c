#include "memory/windows.h"

#include <stdlib.h>
#include <string.h>

#include "model/model.h"
#include "runtime/limits.h"

/* Cutting up to so many tokens off a sequence, as after a draft, never needs recomputing. */
enum { MARGIN = 64 };

enum { RUN_SLOTS = GGML_RUN_PAGES * GGML_PAGE_SLOTS };

/* Each sequence has its window and a checkpoint, and one more window serves to recompute. */
enum { WINDOWS_PER_SEQUENCE = 2 };

static int32_t widest_window(const struct llama_model *model, const struct llama_context_params *params) {
    const struct shape *shape = &model->shape;
    /* Recomputing is causal, and knows nothing of recurrent states. */
    const bool can_recompute =
        shape->is_causal && params->attention_type != LLAMA_ATTENTION_TYPE_NON_CAUSAL && shape->state_size == 0;
    const int32_t width = llama_model_n_swa(model);
    return params->swa_full || params->embeddings || !can_recompute || model->arch->encodes_source
               ? 0
               : GGML_MIN(width, MAX_CONTEXT);
}

static int32_t pages_of_window(int32_t width) { return pages_for(width + MARGIN) + GGML_RUN_PAGES; }

int32_t windows_count_frames(const struct llama_model *model, const struct llama_context_params *params,
                             int32_t n_pages) {
    const int32_t width = widest_window(model, params);
    const int64_t n_sequences = params->n_seq_max;
    /* In a micro-batch each sequence may start a page, and copy one. */
    const int64_t n_new = pages_for((int32_t)params->n_ubatch) + 2 * n_sequences;
    return width ? (int32_t)GGML_MIN((WINDOWS_PER_SEQUENCE * n_sequences + 1) * pages_of_window(width) + n_new, n_pages)
                 : 0;
}

bool windows_init(struct windows *windows, const struct llama_model *model, const struct llama_context_params *params,
                  const struct page_map *map, struct residents *residents) {
    const int32_t n_frames = windows->n_frames = windows_count_frames(model, params, map->n_pages);
    if (n_frames == 0) return true;
    windows->width = widest_window(model, params);
    windows->row_size = GGML_MIN(n_frames, map->row_size);
    windows->frames = ggml_heap_alloc(n_frames, sizeof *windows->frames);
    windows->frame_of_page = ggml_heap_alloc(map->n_pages, sizeof *windows->frame_of_page);
    windows->positions = ggml_heap_alloc((size_t)n_frames * GGML_PAGE_SLOTS, sizeof *windows->positions);
    windows->table = ggml_heap_alloc((size_t)map->n_sequences * windows->row_size, sizeof *windows->table);
    if (!windows->frames || !windows->frame_of_page || !windows->positions || !windows->table) return false;
    for (int32_t i = 0; i < n_frames; i++) windows->frames[i].page = -1;
    for (int32_t page = 0; page < map->n_pages; page++) windows->frame_of_page[page] = -1;
    return kv_store_init(&windows->kv, model, params, n_frames, residents);
}

void windows_release(struct windows *windows) {
    kv_store_release(&windows->kv);
    free(windows->frames);
    free(windows->frame_of_page);
    free(windows->positions);
    free(windows->table);
}

static struct frame *frame_of(const struct windows *windows, int32_t page) {
    return windows->width && windows->frame_of_page[page] >= 0 ? &windows->frames[windows->frame_of_page[page]] : NULL;
}

static int32_t count_filled(const struct windows *windows, int32_t page) {
    const struct frame *frame = frame_of(windows, page);
    return frame ? frame->n_filled : 0;
}

int32_t windows_start(const struct windows *windows, int32_t index) {
    return GGML_MAX(index - windows->width + 1, 0) / RUN_SLOTS * RUN_SLOTS;
}

static bool holds(const struct windows *windows, const struct sequence *sequence, struct token_range range) {
    for (int32_t i = range.first / GGML_PAGE_SLOTS; i < pages_for(range.end); i++) {
        if (count_filled(windows, sequence->pages[i]) < GGML_MIN(range.end - i * GGML_PAGE_SLOTS, GGML_PAGE_SLOTS))
            return false;
    }
    return true;
}

static bool holds_window_before(const struct windows *windows, const struct sequence *sequence, int32_t index) {
    return holds(windows, sequence, (struct token_range){windows_start(windows, index), index});
}

int32_t windows_reach(const struct windows *windows, const struct sequence *sequence) {
    if (holds_window_before(windows, sequence, sequence->length)) return sequence->length;
    int32_t reach = 0;
    for (int32_t first = 0, gapless_from = 0; first < sequence->length; first += GGML_PAGE_SLOTS) {
        const int32_t n_filled = count_filled(windows, sequence->pages[first / GGML_PAGE_SLOTS]);
        const int32_t end = GGML_MIN(first + n_filled, sequence->length);
        if (windows_start(windows, end) >= gapless_from) reach = end;
        if (n_filled < GGML_PAGE_SLOTS) gapless_from = first + GGML_PAGE_SLOTS;
    }
    return reach;
}

struct token_range windows_kept_range(const struct windows *windows, const struct sequence *sequence) {
    const int32_t end = windows_reach(windows, sequence);
    const struct token_range with_margin = {windows_start(windows, end - MARGIN), end};
    return holds(windows, sequence, with_margin) ? with_margin : (struct token_range){windows_start(windows, end), end};
}

int32_t windows_most_tokens(const struct windows *windows) { return pages_of_window(windows->width) * GGML_PAGE_SLOTS; }

static int32_t first_kept_page(const struct windows *windows, const struct sequence *sequence) {
    return windows_start(windows, sequence->length - MARGIN) / GGML_PAGE_SLOTS;
}

static void keep_pages(struct windows *windows, const struct sequence *sequence, int32_t first, int32_t end) {
    for (int32_t i = first; i < end; i++) {
        struct frame *frame = frame_of(windows, sequence->pages[i]);
        if (frame) frame->last_need = windows->clock;
    }
}

void windows_begin(struct windows *windows, const struct page_map *map) {
    windows->clock++;
    for (const struct sequence *sequence = map->sequences;
         windows->width && sequence < map->sequences + map->n_sequences; sequence++)
        keep_pages(windows, sequence, first_kept_page(windows, sequence), pages_for(sequence->length));
}

void windows_mark_prompt(struct windows *windows, const struct sequence *sequence) {
    for (int32_t i = first_kept_page(windows, sequence); i < pages_for(sequence->length); i++) {
        struct frame *frame = frame_of(windows, sequence->pages[i]);
        if (frame) frame->prompt_time = windows->clock;
    }
}

static bool goes_before(const struct frame *a, const struct frame *b) {
    return a->prompt_time != b->prompt_time ? a->prompt_time < b->prompt_time : a->last_need < b->last_need;
}

/* The first unused frame, which keeps the committed part of the pools small, or else the one that is missed least. */
static struct frame *choose_victim(const struct windows *windows, const struct page_map *map) {
    struct frame *victim = NULL;
    for (struct frame *frame = windows->frames; frame < windows->frames + windows->n_frames; frame++) {
        if (frame->page < 0 || map->holders[frame->page] == 0) return frame;
        if (frame->last_need < windows->clock && (!victim || goes_before(frame, victim))) victim = frame;
    }
    return victim;
}

static struct frame *take_frame(struct windows *windows, const struct page_map *map, int32_t page) {
    struct frame *frame = frame_of(windows, page);
    if (!frame && (frame = choose_victim(windows, map))) {
        if (frame->page >= 0) windows->frame_of_page[frame->page] = -1;
        windows->frame_of_page[page] = (int32_t)(frame - windows->frames);
        *frame = (struct frame){.page = page};
    }
    if (!frame) return NULL;
    frame->last_need = windows->clock;
    memcpy(windows->positions + (frame - windows->frames) * GGML_PAGE_SLOTS,
           map->positions + (size_t)page * GGML_PAGE_SLOTS, GGML_PAGE_SLOTS * sizeof *map->positions);
    return frame;
}

static bool refuse_room(const struct windows *windows) {
    return ggml_set_error(GGML_ERROR_LIMIT,
                          "the window layers' %d pages are too few for these tokens at once; set swa_full",
                          windows->n_frames);
}

bool windows_make_room(struct windows *windows, const struct page_map *map, const struct sequence *sequence,
                       struct token_range range) {
    keep_pages(windows, sequence, range.first / GGML_PAGE_SLOTS, pages_for(range.end));
    for (int32_t i = range.first / GGML_PAGE_SLOTS; i < pages_for(range.end); i++) {
        if (!take_frame(windows, map, sequence->pages[i])) return refuse_room(windows);
    }
    return true;
}

bool windows_prepare(struct windows *windows, const struct page_map *map, llama_seq_id id, struct token_range range) {
    const struct sequence *sequence = &map->sequences[id];
    const int32_t first = windows_start(windows, range.first) / GGML_PAGE_SLOTS, end = pages_for(range.end);
    keep_pages(windows, sequence, first, end);
    if (!holds_window_before(windows, sequence, range.first) || end - first > windows->row_size)
        return refuse_room(windows);
    if (!windows_make_room(windows, map, sequence, range)) return false;
    int32_t *row = windows->table + (size_t)id * windows->row_size;
    for (int32_t i = first; i < end; i++) row[i - first] = windows->frame_of_page[sequence->pages[i]];
    return true;
}

int32_t windows_slot(const struct windows *windows, const struct sequence *sequence, int32_t index) {
    return windows->frame_of_page[sequence->pages[index / GGML_PAGE_SLOTS]] * GGML_PAGE_SLOTS + index % GGML_PAGE_SLOTS;
}

void windows_commit(struct windows *windows, const struct sequence *sequence, struct token_range range,
                    bool is_refill) {
    for (int32_t i = range.first / GGML_PAGE_SLOTS; i < pages_for(range.end); i++) {
        struct frame *frame = frame_of(windows, sequence->pages[i]);
        frame->n_filled = GGML_MAX(frame->n_filled, GGML_MIN(range.end - i * GGML_PAGE_SLOTS, GGML_PAGE_SLOTS));
        if (is_refill) frame->last_refill = windows->clock;
    }
}

void windows_copy(struct windows *windows, const struct page_map *map, int32_t page, int32_t copy) {
    struct frame *from = frame_of(windows, page);
    if (from) from->last_need = windows->clock;
    struct frame *to = from ? take_frame(windows, map, copy) : NULL;
    if (!to) return;
    kv_store_copy_page(&windows->kv, windows->frame_of_page[page], windows->frame_of_page[copy]);
    *to = *from;
    to->page = copy;
}

void windows_forget_slot(struct windows *windows, int32_t slot) {
    struct frame *frame = frame_of(windows, slot / GGML_PAGE_SLOTS);
    if (frame) frame->n_filled = GGML_MIN(frame->n_filled, slot % GGML_PAGE_SLOTS);
    if (frame && frame->n_filled == 0) frame->prompt_time = 0;
}

void windows_forget_from(struct windows *windows, const struct sequence *sequence, int32_t index) {
    for (; index < sequence->length; index = GGML_PAD(index + 1, GGML_PAGE_SLOTS))
        windows_forget_slot(windows, sequence_slot(sequence, index));
}

void windows_forget_since(struct windows *windows, uint64_t time) {
    for (int32_t i = 0; i < windows->n_frames; i++) {
        if (windows->frames[i].last_refill > time) windows->frames[i].n_filled = 0;
    }
}
