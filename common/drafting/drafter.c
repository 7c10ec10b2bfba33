#include "drafting/drafter.h"

#include <stdlib.h>

#include "drafting/draft_model.h"

enum {
    MIN_MATCH = 3,
    MAX_DOUBT = 6,
    LONGEST_MATCH = MIN_MATCH + MAX_DOUBT + MAX_DRAFT,
    FIRST_MODEL_LENGTH = 3,
    MAX_PAUSE = 32,
};

struct drafter {
    bool by_lookup;
    size_t n_max, n_min;
    struct draft_model *model;
};

struct drafter *drafter_create(const struct draft_options *options, struct llama_context *target) {
    const bool wants_model = !options->without_model && (options->model.path || options->model.repo);
    /* Taking a draft back from a recurrent state means evaluating again from a checkpoint. */
    const struct llama_model *model = llama_get_model(target);
    const bool rewinds_freely = !llama_model_is_recurrent(model) && !llama_model_is_hybrid(model);
    struct drafter *drafter = ggml_heap_alloc(1, sizeof *drafter);
    if (!drafter) return NULL;
    *drafter = (struct drafter){options->by_lookup && rewinds_freely, (size_t)options->n_max, (size_t)options->n_min,
                                wants_model ? draft_model_load(options, target) : NULL};
    if (drafter->model || !wants_model) return drafter;
    ggml_prefix_error("draft model");
    free(drafter);
    return NULL;
}

void drafter_free(struct drafter *drafter) {
    if (drafter) draft_model_free(drafter->model);
    free(drafter);
}

/* Finds the latest of the longest earlier matches of the text's end, and copies what followed. The longer the match,
 * the likelier it goes on, and so the more is copied. */
static void look_up(const struct tokens *text, size_t limit, struct draft *draft) {
    const llama_token *tokens = text->data;
    size_t longest = 0, follower = 0;
    for (size_t end = text->size - 1; end > longest && longest < LONGEST_MATCH; end--) {
        size_t length = 0;
        while (length < GGML_MIN(end, LONGEST_MATCH) && tokens[end - 1 - length] == tokens[text->size - 1 - length])
            length++;
        if (length <= longest) continue;
        longest = length;
        follower = end;
    }
    const size_t needed = MIN_MATCH + draft->lookup_doubt;
    const size_t size = longest < needed ? 0 : GGML_MIN(limit, longest - needed + 1);
    for (draft->size = 0; draft->size < size; draft->size++, follower++)
        draft->tokens[draft->size] = follower < text->size ? tokens[follower] : draft->tokens[follower - text->size];
}

/* A call that gains one token barely pays for itself, so only more than that ends the pauses. */
static void judge_model(struct draft *draft, size_t n_accepted) {
    draft->pause = n_accepted > 1 ? 0 : draft->next_pause;
    draft->next_pause = n_accepted > 1 ? draft->next_pause / 4 : GGML_MIN(2 * draft->next_pause + 1, MAX_PAUSE);
}

void drafter_propose(struct drafter *drafter, const struct tokens *text, size_t limit, size_t n_rivals,
                     struct draft *draft) {
    /* Checking a draft is cheap only while a step is bound by memory, which many sequences together are not. So the
     * step's allowance shrinks with their number, before they share it. */
    limit = GGML_MIN(limit, drafter->n_max / n_rivals / n_rivals);
    draft->size = 0;
    if (drafter->by_lookup && limit > 0) look_up(text, limit, draft);
    if (draft->size < drafter->n_min) draft->size = 0;
    draft->from_model = drafter->model && draft->size == 0 && limit > 0;
    if (!draft->from_model) return;
    if (draft->pause) {
        draft->pause--;
        return;
    }
    const size_t earned = GGML_MAX(FIRST_MODEL_LENGTH + draft->model_length, drafter->n_min);
    const int size = draft_model_continue(drafter->model, text, GGML_MIN(limit, earned), draft->tokens);
    draft->size = size >= (int)drafter->n_min ? (size_t)size : 0;
    if (size >= 0 && draft->size == 0) judge_model(draft, 0);
}

void draft_settle(struct draft *draft, size_t n_accepted) {
    if (draft->size && draft->from_model) {
        draft->model_length =
            n_accepted == draft->size ? GGML_MIN(draft->model_length + 2, MAX_DRAFT) : draft->model_length / 2;
        judge_model(draft, n_accepted);
    } else if (draft->size) {
        draft->lookup_doubt = n_accepted ? draft->lookup_doubt - GGML_MIN(draft->lookup_doubt, n_accepted)
                                         : GGML_MIN(draft->lookup_doubt + 1, MAX_DOUBT);
    }
    draft->size = 0;
}
