/* Qwen3's rerankers: language models whose score is their chance of answering "yes" rather than "no". */
#pragma once

#include "convert/plan.h"

/* If the model's name says that it is one, adds the scoring head, its keys and the prompt. Their settings are those of
 * any language model, so only the name can tell. The plan has its weights and its tokenizer already. */
bool reranker_plan(struct plan *plan, struct model_config *config);
