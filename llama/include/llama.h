/* Cria's model runtime. This is the one header to include; each topic has a header of its own under llama/. */
#ifndef LLAMA_H
#define LLAMA_H

#include "llama/adapter.h"
#include "llama/base.h"
#include "llama/batch.h"
#include "llama/chat.h"
#include "llama/context.h"
#include "llama/deprecated.h"
#include "llama/memory.h"
#include "llama/model.h"
#include "llama/quantize.h"
#include "llama/sampling.h"
#include "llama/state.h"
#include "llama/system.h"
#include "llama/vocab.h"

#endif
