/* Cria's tensor engine. This is the one header to include; each topic has a header of its own under ggml/. */
#ifndef GGML_H
#define GGML_H

#include "ggml/error.h"
#include "ggml/gguf.h"
#include "ggml/heap.h"
#include "ggml/log.h"
#include "ggml/macros.h"
#include "ggml/paged.h"
#include "ggml/types.h"

#endif
