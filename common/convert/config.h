/* A model as config.json describes it. */
#pragma once

#include "convert/archs.h"
#include "convert/rope.h"

enum {
    CONFIG_MAX_SIZE = 1 << 26, /* the width, the vocabulary and the feed-forward sizes */
    CONFIG_MAX_BLOCKS = 4096,
    CONFIG_MAX_HEADS = 4096,
    CONFIG_MAX_HEAD_SIZE = 4096,
    CONFIG_MAX_EXPERTS = 4096,
    OUTSIDE_BLOCKS = -1,
};

struct block_config {
    unsigned kinds; /* IN_DENSE and its like */
    bool slides;
    uint32_t head_size, n_kv_heads, n_ff; /* 0 takes the model's */
};

struct model_config {
    const struct convert_arch *arch;
    json_t *settings; /* normalised, with the architecture's defaults */
    json_t *keys;     /* further GGUF keys, without the architecture's prefix; reals become f32, and integers u32 */
    uint32_t sizes[DIM_COUNT];
    uint32_t n_blocks;
    struct block_config *blocks;
    uint32_t n_skipped_positions;
    bool tied_embeddings;
    bool has_unit_head; /* each row of the output head is divided by its length */
    struct rope_config rope;
};

/* Release it even after a failure. */
bool model_config_read(struct model_config *config, const char *folder);
void model_config_release(struct model_config *config);

/* A size in a block, or OUTSIDE_BLOCKS. */
int64_t config_size(const struct model_config *config, int block, enum model_dim dim);

/* Takes `value`, also if it fails. */
bool config_set_key(struct model_config *config, const char *key, json_t *value);

static inline bool config_set_count(struct model_config *config, const char *key, uint32_t count) {
    return config_set_key(config, key, json_integer(count));
}

static inline bool config_set_float(struct model_config *config, const char *key, double value) {
    return config_set_key(config, key, json_real(value));
}

/* Reads the numbers and widths of the experts, and gives them to the blocks after the leading dense ones. */
bool config_read_experts(struct model_config *config);
