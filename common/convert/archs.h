/* The model families that convert, as rows of a table. */
#pragma once

#include "ggml.h"

/* The sizes that a tensor's shape is made of. config.json gives each a value. */
enum model_dim {
    DIM_NONE, /* the second size of a vector */
    DIM_WIDTH,
    DIM_VOCAB,
    DIM_CONTEXT,
    DIM_HEAD,
    DIM_QUERY, /* all heads together */
    DIM_KV,
    DIM_QKV,
    DIM_FFN,
    DIM_EXPERT_FFN,
    DIM_EXPERTS,
    DIM_COUNT,
};

enum tensor_trait {
    TENSOR_TRANSPOSED = 1,  /* stored with rows and columns swapped */
    TENSOR_ROTARY = 2,      /* takes the architecture's order of rotary pairs */
    TENSOR_BIAS = 4,        /* has a .bias beside its .weight */
    TENSOR_MAYBE_BIAS = 8,  /* may have one */
    TENSOR_KEEP_F32 = 16,   /* a matrix that is never rounded */
    TENSOR_EXPERTS = 32,    /* a matrix for each expert, stacked in GGUF */
    TENSOR_FIRST_HALF = 64, /* of the rows of each expert in `respelled` */
    TENSOR_SECOND_HALF = 128,
};

/* One module of a model. Names lack the block's prefix and ".weight". A list ends with a NULL name. */
struct tensor_rule {
    const char *name;   /* in GGUF */
    const char *source; /* in the checkpoint; '#' stands for an expert's number */
    enum model_dim rows, columns;
    unsigned traits;
    const char
        *respelled; /* what transformers 5 may write instead; for experts one stacked tensor, without ".weight" */
};

enum rotary_pairs { ROTARY_NONE, ROTARY_HALVES, ROTARY_ADJACENT };

struct convert_arch {
    const char *model_type; /* in config.json */
    const char *name;       /* in GGUF */
    const char *defaults;   /* JSON: what transformers assumes for keys that config.json leaves out */
    const char *accepted;   /* JSON: for options that GGUF cannot express, the values that it implies */
    enum rotary_pairs rotary;
    bool layer_norm; /* instead of RMS norm */
    bool experts;
    bool sliding_window; /* the key of that name applies to every block */
    const char *prefix;  /* of every name but the output head's; a model saved without its head has none */
    const char *block_prefix;
    const char *embedding;
    const struct tensor_rule *outer; /* what else lies outside the blocks, besides the output head */
    const struct tensor_rule *block[3];
};

/* Returns NULL, with an error that lists the known types, if there is no such row. */
const struct convert_arch *convert_find_arch(const char *model_type);
