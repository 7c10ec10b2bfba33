/* The model families that convert, as rows of a table. */
#pragma once

#include <jansson.h>

#include "convert/rules.h"
#include "ggml.h"

struct model_config;

enum rotary_pairs {
    ROTARY_NONE,
    ROTARY_HALVES,
    ROTARY_PERMUTED, /* halves in the checkpoint, and adjacent in GGUF */
    ROTARY_ADJACENT,
};

struct convert_arch {
    const char *model_types; /* in config.json, separated by '|' */
    const char *name;        /* in GGUF */

    /* Where several rows have a model type, the first is taken whose mark the settings have, or that has none. */
    bool (*is_marked)(const json_t *settings);

    /* JSON objects */
    const char *defaults; /* what transformers assumes for settings that config.json leaves out */
    const char *accepted; /* for settings that GGUF cannot express, the values that it implies */
    const char *floats;   /* from a GGUF key to the setting that it copies, unless that is null */
    const char *counts;   /* likewise, for whole numbers and truth values */
    /* Works out the sizes and keys that are particular to the family. */
    bool (*adjust)(struct model_config *config);

    enum rotary_pairs rotary;
    bool partial_rotary, long_rope, proportional_rope, unrounded_yarn;
    bool dynamic_rope; /* is accepted, as it changes nothing within the trained length */
    bool layer_norm;   /* instead of RMS norm */
    bool offset_norms; /* are applied as 1 + weight */
    bool has_gelu;     /* "gelu" then means the exact form */
    bool experts;
    bool is_encoder, may_rerank;
    bool sliding_window;           /* the setting of that name counts */
    uint32_t full_attention_every; /* which blocks are spared it, unless the settings say */

    const char *prefix; /* of every name but the output head's; a model saved without its head has none */
    const char *block_prefix;
    const char *embedding;
    const struct tensor_rule *outer[2]; /* what else lies outside the blocks, besides the output head */
    const struct tensor_rule *block[8];
};

static inline struct tensor_rule embedding_rule(const struct convert_arch *arch) {
    return (struct tensor_rule){"token_embd", arch->embedding, DIM_VOCAB, DIM_WIDTH, .traits = 0};
}

/* Returns NULL, with an error, if no row fits these normalised settings. */
const struct convert_arch *convert_find_arch(const json_t *settings);

/* NULL past the last row. */
const struct convert_arch *convert_arch_at(size_t index);
