/* Printing a model's text. */
#pragma once

#include "ggml.h"

/* Writes and flushes. A terminal gets no control character but newline and tab, so that text cannot command it;
 * a pipe or file gets every byte. */
bool print_model_text(FILE *stream, const char *text, size_t size);
