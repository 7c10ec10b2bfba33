/* The llama_memory_* functions. Each checks for room before it changes anything. If moving keys and values then fails,
 * the sequence is cut where the edit began, so that what remains is sound. */
#include "memory/memory.h"

/* The positions from `begin` up to `end`. */
struct range {
    int64_t begin, end;
};

static struct range range_of(llama_pos p0, llama_pos p1) {
    return (struct range){GGML_MAX(p0, 0), p1 < 0 ? INT64_MAX : p1};
}

static bool selects(const struct page_map *map, const struct sequence *sequence, int32_t index, struct range range) {
    const llama_pos position = page_map_position(map, sequence, index);
    return position >= range.begin && position < range.end;
}

/* The tokens of a sequence that lie in a range. Edits can leave positions out of order, so they need not be adjacent.
 */
struct selection {
    int32_t first; /* the sequence's length if there are none */
    int32_t count;
    int32_t run; /* how many follow `first` without a gap, itself included */
};

static struct selection find_selection(const struct page_map *map, const struct sequence *sequence,
                                       struct range range) {
    struct selection selection = {.first = sequence->length};
    for (int32_t i = 0; i < sequence->length; i++) {
        if (!selects(map, sequence, i, range)) continue;
        if (selection.count++ == 0) selection.first = i;
        if (i == selection.first + selection.run) selection.run++;
    }
    return selection;
}

/* Counts the entry just written to `transfer`, and carries it out if it is full. */
static bool push(struct llama_memory_i *memory, enum kv_transfer_kind kind, struct kv_transfer *transfer) {
    if (++transfer->count < GGML_PAGE_SLOTS) return true;
    const bool ok = kv_store_transfer(&memory->kv, kind, transfer);
    transfer->count = 0;
    return ok;
}

static void remember_failure(struct llama_memory_i *memory, const char *function) {
    ggml_prefix_error("%s", function);
    if (memory && memory->failed_edit.kind == GGML_ERROR_NONE) memory->failed_edit = *ggml_last_error();
}

/* Window layers keep a number of tokens, which covers their window only while positions rise from token to token. */
static bool refuse_disorder(void) {
    return ggml_set_error(GGML_ERROR_UNSUPPORTED,
                          "positions would no longer rise along the sequence; that needs swa_full");
}

/* Removing */

static bool remove_range(struct llama_memory_i *memory, struct sequence *sequence, struct range range) {
    struct page_map *map = &memory->map;
    const struct selection removed = find_selection(map, sequence, range);
    const int32_t length = sequence->length - removed.count;
    if (memory->states.size > 0 && removed.first < length) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "a recurrent model can forget only the end of a sequence");
    }
    if (!memory_unshare(memory, sequence, removed.first, length)) return false;
    const struct sequence kept = {sequence->pages, .length = length};
    windows_forget_from(&memory->windows, &kept, removed.first);

    struct kv_transfer moves = {0};
    bool ok = true;
    for (int32_t from = removed.first, to = removed.first; ok && to < length; from++) {
        if (selects(map, sequence, from, range)) continue;
        moves.from[moves.count] = sequence_slot(sequence, from);
        moves.to[moves.count] = sequence_slot(sequence, to++);
        map->positions[moves.to[moves.count]] = map->positions[moves.from[moves.count]];
        if (map->labels) map->labels[moves.to[moves.count]] = map->labels[moves.from[moves.count]];
        ok = push(memory, KV_COPY, &moves);
    }
    ok = ok && kv_store_transfer(&memory->kv, KV_COPY, &moves);
    page_map_truncate(map, sequence, ok ? length : removed.first);
    return ok;
}

/* The pages that remove_range has to copy. */
static int32_t removal_cost(const struct llama_memory_i *memory, const struct sequence *sequence, struct range range) {
    const struct selection removed = find_selection(&memory->map, sequence, range);
    return memory_count_shared(memory, sequence, removed.first, sequence->length - removed.count);
}

bool llama_memory_seq_rm(llama_memory_t mem, llama_seq_id seq_id, llama_pos p0, llama_pos p1) {
    const struct range range = range_of(p0, p1);
    if (seq_id >= 0 || !mem) {
        struct sequence *sequence = memory_sequence(mem, seq_id);
        return mem && sequence && remove_range(mem, sequence, range);
    }
    int64_t cost = 0;
    for (int32_t id = 0; id < mem->map.n_sequences; id++) cost += removal_cost(mem, &mem->map.sequences[id], range);
    bool ok = memory_check_free(mem, cost);
    for (int32_t id = 0; ok && id < mem->map.n_sequences; id++) ok = remove_range(mem, &mem->map.sequences[id], range);
    return ok;
}

static void empty_all_but(struct page_map *map, const struct sequence *kept) {
    for (struct sequence *sequence = map->sequences; sequence < map->sequences + map->n_sequences; sequence++) {
        if (sequence != kept) page_map_truncate(map, sequence, 0);
    }
}

void llama_memory_seq_keep(llama_memory_t mem, llama_seq_id seq_id) {
    const struct sequence *kept = memory_sequence(mem, seq_id);
    if (kept) {
        empty_all_but(&mem->map, kept);
    } else {
        remember_failure(mem, __func__);
    }
}

void llama_memory_clear(llama_memory_t mem, bool data) {
    if (!mem) return;
    empty_all_but(&mem->map, NULL);
    mem->failed_edit.kind = GGML_ERROR_NONE;
    states_forget_since(&mem->states, 0);
    const bool holds_source = mem->sources && mem->sources->map.n_free < mem->sources->map.n_pages;
    if (data && !holds_source) residents_clear(&mem->residents);
}

/* Copying */

static bool append_copies(struct llama_memory_i *memory, const struct sequence *source, llama_seq_id target_id,
                          struct range range) {
    struct page_map *map = &memory->map;
    struct sequence *target = &map->sequences[target_id];
    const int32_t length = target->length;
    struct kv_transfer copies = {0};
    bool ok = true;
    for (int32_t i = 0; ok && i < source->length; i++) {
        if (!selects(map, source, i, range)) continue;
        copies.from[copies.count] = sequence_slot(source, i);
        copies.to[copies.count] = memory_append(memory, &target_id, 1, page_map_position(map, source, i));
        ok = copies.to[copies.count] >= 0;
        if (ok && map->labels) memory_label(memory, target_id, map->labels[sequence_slot(source, i)].token);
        ok = ok && push(memory, KV_COPY, &copies);
    }
    ok = ok && kv_store_transfer(&memory->kv, KV_COPY, &copies);
    if (!ok) page_map_truncate(map, target, length);
    return ok;
}

static void share_source(struct llama_memory_i *memory, llama_seq_id from, llama_seq_id to) {
    if (!memory->sources) return;
    struct page_map *map = &memory->sources->map;
    page_map_truncate(map, &map->sequences[to], 0);
    page_map_share(map, &map->sequences[from], &map->sequences[to], map->sequences[from].length);
}

static bool copy_range(struct llama_memory_i *memory, llama_seq_id source_id, llama_seq_id target_id,
                       struct range range) {
    const struct sequence *source = memory_sequence(memory, source_id);
    struct sequence *target = source ? memory_sequence(memory, target_id) : NULL;
    if (!target || target == source) return target != NULL;

    struct page_map *map = &memory->map;
    const struct selection copied = find_selection(map, source, range), replaced = find_selection(map, target, range);
    const int32_t n_kept = target->length - replaced.count, length = n_kept + copied.count;
    if (n_kept == 0 && copied.first == 0 && copied.run == copied.count) {
        page_map_truncate(map, target, 0);
        page_map_share(map, source, target, copied.count);
        return true;
    }
    if (memory->windows.width && copied.count > 0 && target->last >= range.end) return refuse_disorder();
    /* The target ends up owning every page from its first change on; those that it owns now serve again. */
    const int32_t first_page = replaced.first / GGML_PAGE_SLOTS, n_held = pages_for(target->length) - first_page;
    const int32_t n_owned = n_held - memory_count_shared(memory, target, first_page * GGML_PAGE_SLOTS, target->length);
    const int32_t cost = copied.count > 0 ? pages_for(length) - first_page - n_owned : 0;
    return memory_check_length(memory, target_id, length) && memory_check_free(memory, cost) &&
           remove_range(memory, target, range) && append_copies(memory, source, target_id, range);
}

void llama_memory_seq_cp(llama_memory_t mem, llama_seq_id seq_id_src, llama_seq_id seq_id_dst, llama_pos p0,
                         llama_pos p1) {
    if (!copy_range(mem, seq_id_src, seq_id_dst, range_of(p0, p1))) {
        remember_failure(mem, __func__);
    } else if (seq_id_src != seq_id_dst) {
        share_source(mem, seq_id_src, seq_id_dst);
    }
}

/* Changing positions */

/* Turns position p into (p + offset) / divisor. */
struct renumbering {
    int64_t offset, divisor;
};

static bool rotate_range(struct llama_memory_i *memory, struct sequence *sequence, struct range range,
                         struct renumbering change) {
    struct page_map *map = &memory->map;
    const int32_t first = find_selection(map, sequence, range).first;
    windows_forget_from(&memory->windows, sequence, first);
    struct kv_transfer turns = {0};
    bool ok = true;
    for (int32_t i = first; ok && i < sequence->length; i++) {
        if (!selects(map, sequence, i, range)) continue;
        const int32_t slot = sequence_slot(sequence, i);
        const llama_pos position = (llama_pos)((map->positions[slot] + change.offset) / change.divisor);
        turns.from[turns.count] = slot;
        turns.deltas[turns.count] = position - map->positions[slot];
        map->positions[slot] = position;
        ok = push(memory, KV_ROTATE, &turns);
    }
    ok = ok && kv_store_transfer(&memory->kv, KV_ROTATE, &turns);
    page_map_truncate(map, sequence, ok ? sequence->length : first);
    return ok;
}

static bool keeps_order(const struct page_map *map, const struct sequence *sequence, struct range range,
                        struct renumbering change) {
    int64_t previous = -1;
    for (int32_t i = 0; i < sequence->length; i++) {
        int64_t position = page_map_position(map, sequence, i);
        if (selects(map, sequence, i, range)) position = (position + change.offset) / change.divisor;
        if (position < 0) continue;
        if (position <= previous) return false;
        previous = position;
    }
    return true;
}

static bool renumber(struct llama_memory_i *memory, llama_seq_id id, struct range range, struct renumbering change) {
    struct sequence *sequence = memory_sequence(memory, id);
    if (!sequence) return false;
    if (change.divisor < 1) return ggml_set_error(GGML_ERROR_INVALID, "cannot divide by %d", (int)change.divisor);
    if (change.offset == 0 && change.divisor == 1) return true;
    if (!llama_memory_can_shift(memory)) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED,
                              "this model's positions are learned or its blocks recurrent, so they cannot be changed");
    }
    if (GGML_MIN(sequence->last, range.end - 1) + change.offset >= INT32_MAX) {
        return ggml_set_error(GGML_ERROR_INVALID, "a position would pass %d", INT32_MAX - 1);
    }
    if (memory->windows.width && !keeps_order(&memory->map, sequence, range, change)) return refuse_disorder();
    const struct range below_zero = {range.begin, GGML_MIN(range.end, -change.offset)};
    return memory_unshare(memory, sequence, find_selection(&memory->map, sequence, range).first, sequence->length) &&
           remove_range(memory, sequence, below_zero) && rotate_range(memory, sequence, range, change);
}

bool llama_memory_can_shift(llama_memory_t mem) { return mem && rope_can_shift(mem->kv.rope); }

void llama_memory_seq_add(llama_memory_t mem, llama_seq_id seq_id, llama_pos p0, llama_pos p1, llama_pos delta) {
    if (!renumber(mem, seq_id, range_of(p0, p1), (struct renumbering){delta, 1})) remember_failure(mem, __func__);
}

void llama_memory_seq_div(llama_memory_t mem, llama_seq_id seq_id, llama_pos p0, llama_pos p1, int d) {
    if (!renumber(mem, seq_id, range_of(p0, p1), (struct renumbering){0, d})) remember_failure(mem, __func__);
}

/* Asking */

llama_pos llama_memory_seq_pos_min(llama_memory_t mem, llama_seq_id seq_id) {
    const struct sequence *sequence = memory_sequence(mem, seq_id);
    if (!sequence) return -1;
    llama_pos lowest = sequence->last;
    for (int32_t i = 0; i < sequence->length; i++) lowest = GGML_MIN(lowest, page_map_position(&mem->map, sequence, i));
    return lowest;
}

llama_pos llama_memory_seq_pos_max(llama_memory_t mem, llama_seq_id seq_id) {
    const struct sequence *sequence = memory_sequence(mem, seq_id);
    return sequence ? sequence->last : -1;
}

int32_t llama_memory_seq_n_ready(llama_memory_t mem, llama_seq_id seq_id) {
    const struct sequence *sequence = memory_sequence(mem, seq_id);
    if (!sequence) return 0;
    return memory_reach(mem, sequence);
}

int32_t llama_memory_n_pages(llama_memory_t mem) { return mem ? mem->map.n_pages : 0; }

int32_t llama_memory_n_free_pages(llama_memory_t mem) { return mem ? mem->map.n_free : 0; }
