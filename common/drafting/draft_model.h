/* A small model that follows the texts of a larger one, and continues them greedily. */
#pragma once

#include "drafting/options.h"
#include "util/tokens.h"

struct draft_model;

/* Fails if its tokens are not those of the target's model. */
struct draft_model *draft_model_load(const struct draft_options *options, struct llama_context *target);
void draft_model_free(struct draft_model *model);

/* Returns how many tokens it wrote, which is 0 if it is unsure; or -1 while it is still reading a long text, or fails.
 */
int draft_model_continue(struct draft_model *model, const struct tokens *text, size_t limit, llama_token *draft);
