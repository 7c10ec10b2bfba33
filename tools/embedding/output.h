/* Printing embeddings and ranking scores. */
#pragma once

#include "embedding/embed.h"

enum output_format { FORMAT_TEXT, FORMAT_ARRAY, FORMAT_JSON, FORMAT_JSON_WITH_SIMILARITY, FORMAT_RAW };

void print_embeddings(const struct llama_context *ctx, const struct embeddings *embeddings, enum output_format format);
