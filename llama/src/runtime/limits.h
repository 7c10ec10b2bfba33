/* The runtime's limits of size. They lie far above real models, and keep products of sizes from overflowing. */
#pragma once

enum {
    MAX_DEVICES = 16,
    MAX_TENSOR_OVERRIDES = 4096,
    MAX_SEQUENCES = 256,
    MAX_CONTEXT = 1 << 26, /* tokens */
    MAX_BLOCKS = 1024,
    MAX_WIDTH = 1 << 20, /* of the embedding and of a feed-forward layer */
    MAX_TAPS = 64,       /* of a convolution over time */
    MAX_HEADS = 4096,
    MAX_EXPERTS = 4096,
    MAX_SHARED_EXPERTS = 1024,
};
