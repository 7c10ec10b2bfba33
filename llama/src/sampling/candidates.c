#include "sampling/candidates.h"

enum {
    SCAN_BLOCK = 32,  /* logits compared with one branch */
    FIRST_SORT = 128, /* candidates sorted at first in search of a probability mass */
    SORT_GROWTH = 16,
};

static float rank_of(float logit) { return logit_is_allowed(logit) ? logit : -INFINITY; }

static bool is_better(llama_token_data a, llama_token_data b) {
    const float rank_a = rank_of(a.logit), rank_b = rank_of(b.logit);
    return rank_a > rank_b || (rank_a == rank_b && a.id < b.id);
}

/* The heap has its worst item on top. */
static void heap_place(llama_token_data *heap, size_t size, size_t hole, llama_token_data item) {
    for (size_t child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
        if (child + 1 < size && is_better(heap[child], heap[child + 1])) child++;
        if (!is_better(item, heap[child])) break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = item;
}

static void heap_build(llama_token_data *heap, size_t size) {
    for (size_t i = size / 2; i-- > 0;) heap_place(heap, size, i, heap[i]);
}

static void heap_sort(llama_token_data *heap, size_t size) {
    while (size-- > 1) {
        const llama_token_data last = heap[size];
        heap[size] = heap[0];
        heap_place(heap, size, 0, last);
    }
}

void candidates_from_row(llama_token_data_array *candidates, const float *logits, size_t n_vocab, bool allowed_only) {
    size_t size = 0;
    for (size_t i = 0; i < n_vocab; i++) {
        candidates->data[size] = (llama_token_data){(llama_token)i, logits[i], 0};
        size += !allowed_only || logit_is_allowed(logits[i]);
    }
    *candidates = (llama_token_data_array){candidates->data, size, -1, false};
}

static bool block_exceeds(const float *logits, float threshold) {
    int any = 0;
    for (size_t i = 0; i < SCAN_BLOCK; i++) any |= logits[i] > threshold ? -1 : 0;
    return any;
}

void candidates_from_best_of_row(llama_token_data_array *candidates, const float *logits, size_t n_vocab, size_t k) {
    llama_token_data *heap = candidates->data;
    size_t size = 0;
    float threshold = -INFINITY;
    for (size_t start = 0; start < n_vocab; start += SCAN_BLOCK) {
        const size_t end = GGML_MIN(start + SCAN_BLOCK, n_vocab);
        if (end - start == SCAN_BLOCK && !block_exceeds(logits + start, threshold)) continue;
        for (size_t i = start; i < end; i++) {
            if (!(logits[i] > threshold)) continue;
            const llama_token_data item = {(llama_token)i, logits[i], 0};
            if (size == k) {
                heap_place(heap, size, 0, item);
            } else {
                heap[size++] = item;
                if (size < k) continue;
                heap_build(heap, size);
            }
            threshold = heap[0].logit;
        }
    }
    if (size < k) heap_build(heap, size);
    heap_sort(heap, size);
    *candidates = (llama_token_data_array){heap, size, -1, true};
}

void candidates_sort_front(llama_token_data_array *candidates, size_t k) {
    if (candidates->sorted || k == 0) return;
    llama_token_data *data = candidates->data;
    k = GGML_MIN(k, candidates->size);
    heap_build(data, k);
    for (size_t i = k; i < candidates->size; i++) {
        const llama_token_data item = data[i];
        if (!is_better(item, data[0])) continue;
        data[i] = data[0];
        heap_place(data, k, 0, item);
    }
    heap_sort(data, k);
    candidates->sorted = k == candidates->size;
}

void candidates_keep_best(llama_token_data_array *candidates, size_t k) {
    candidates_sort_front(candidates, k);
    candidates->size = GGML_MIN(k, candidates->size);
    candidates->sorted = true;
}

void candidates_keep_from(llama_token_data_array *candidates, float threshold, size_t min_keep) {
    min_keep = GGML_MAX(min_keep, 1);
    size_t n_kept = 0;
    for (size_t i = 0; i < candidates->size; i++) n_kept += candidates->data[i].logit >= threshold;
    if (n_kept < min_keep) {
        candidates_keep_best(candidates, min_keep);
        return;
    }
    for (size_t from = 0, to = 0; to < n_kept; from++) {
        if (candidates->data[from].logit >= threshold) candidates->data[to++] = candidates->data[from];
    }
    candidates->size = n_kept;
}

void candidates_keep_mass(llama_token_data_array *candidates, float mass, size_t min_keep) {
    size_t n_kept = 0, n_sorted = 0;
    double sum = 0;
    while (n_kept < candidates->size && (sum < mass || n_kept < GGML_MAX(min_keep, 1))) {
        if (n_kept == n_sorted) {
            n_sorted = n_sorted ? n_sorted * SORT_GROWTH : FIRST_SORT;
            candidates_sort_front(candidates, n_sorted);
        }
        sum += candidates->data[n_kept++].p;
    }
    candidates->size = n_kept;
    candidates->sorted = true;
}

size_t candidates_best(const llama_token_data_array *candidates) {
    size_t best = 0;
    for (size_t i = 1; i < candidates->size && !candidates->sorted; i++) {
        if (is_better(candidates->data[i], candidates->data[best])) best = i;
    }
    return best;
}

void candidates_softmax(llama_token_data_array *candidates) {
    llama_token_data *data = candidates->data;
    const float max = data[candidates_best(candidates)].logit;
    double sum = 0;
    for (size_t i = 0; i < candidates->size; i++) {
        /* Comparing first lets infinite logits share all of the mass. */
        const float shifted = data[i].logit == max ? 0 : data[i].logit - max;
        data[i].p = logit_is_allowed(data[i].logit) ? expf(shifted) : 0;
        sum += data[i].p;
    }
    const double scale = sum > 0 ? 1 / sum : 0;
    for (size_t i = 0; i < candidates->size; i++) data[i].p = (float)(data[i].p * scale);
}

double candidates_entropy(const llama_token_data_array *candidates) {
    double entropy = 0;
    for (size_t i = 0; i < candidates->size; i++) {
        const float p = candidates->data[i].p;
        if (p > 0) entropy -= (double)p * logf(p);
    }
    return entropy;
}

static bool fail_without_tokens(void) {
    return ggml_set_error(GGML_ERROR_INVALID, "no token can be sampled: every logit is excluded or not a number");
}

bool candidates_select(llama_token_data_array *candidates, double uniform) {
    candidates->selected = -1;
    for (size_t i = 0; i < candidates->size && uniform >= 0; i++) {
        if (!(candidates->data[i].p > 0)) continue;
        candidates->selected = (int64_t)i;
        uniform -= candidates->data[i].p;
    }
    return candidates->selected >= 0 || fail_without_tokens();
}

bool candidates_check_selected(const llama_token_data_array *candidates) {
    if (candidates->size == 0) return fail_without_tokens();
    if ((uint64_t)candidates->selected >= candidates->size) {
        return ggml_set_error(GGML_ERROR_INVALID, "no token was selected: end the chain with greedy, dist or the like");
    }
    return logit_is_allowed(candidates->data[candidates->selected].logit) || fail_without_tokens();
}
