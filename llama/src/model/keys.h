/* Reading checked values from GGUF metadata. The first failure sets the error and `failed`; from then on getters return
 * harmless values, so one check at the end is enough. */
#pragma once

#include "llama.h"

struct keys {
    const struct gguf_context *gguf;
    const char *prefix; /* the names below follow "<prefix>." */
    bool failed;
};

bool keys_has(struct keys *keys, const char *name);
bool keys_is_array(struct keys *keys, const char *name);

bool keys_bool_or(struct keys *keys, const char *name, bool fallback);

/* Integers of any width, from `min` to `max`. */
int32_t keys_int(struct keys *keys, const char *name, int32_t min, int32_t max);
int32_t keys_int_or(struct keys *keys, const char *name, int32_t min, int32_t max, int32_t fallback);

/* An integer that is given once, or as an array with an entry per block. A `fallback` below `min` requires it. */
int32_t keys_per_block(struct keys *keys, const char *name, int32_t block, int32_t min, int32_t max, int32_t fallback);

/* Finite numbers that are not negative. */
float keys_float(struct keys *keys, const char *name);
float keys_float_or(struct keys *keys, const char *name, float fallback);

const char *keys_string(struct keys *keys, const char *name);
const char *keys_string_or(struct keys *keys, const char *name, const char *fallback);

/* Entry `index` of `data`, if `type` is a number or a truth value. Integers beyond 2^53 are rounded. */
bool gguf_number(enum gguf_type type, const void *data, size_t index, double *value);
