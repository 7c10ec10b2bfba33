/* Instructions of a whole warp, as NVIDIA's PTX manual defines them. */
#include "warps.h"

#include "quant/half.h"

struct shuffle {
    uint32_t value, lane, result;
};

static void shuffle(void *const operands[SHIM_WARP]) {
    for (int lane = 0; lane < SHIM_WARP; lane++) {
        struct shuffle *own = operands[lane];
        own->result = ((const struct shuffle *)operands[own->lane % SHIM_WARP])->value;
    }
}

uint32_t shim_shuffle(uint32_t value, uint32_t lane) {
    struct shuffle own = {value, lane, 0};
    meet_warp(shuffle, &own);
    return own.result;
}

static void vote_any(void *const operands[SHIM_WARP]) {
    bool any = false;
    for (int lane = 0; lane < SHIM_WARP; lane++) any |= *(bool *)operands[lane];
    for (int lane = 0; lane < SHIM_WARP; lane++) *(bool *)operands[lane] = any;
}

bool shim_any(bool vote) {
    meet_warp(vote_any, &vote);
    return vote;
}

struct load {
    uint16_t row[8];
    bool transposes;
    uint32_t *words;
};

static void load_matrices(void *const operands[SHIM_WARP]) {
    for (int lane = 0; lane < SHIM_WARP; lane++) {
        const struct load *own = operands[lane];
        for (int matrix = 0; matrix < 4; matrix++) {
            own->words[matrix] = 0;
            for (int half = 0; half < 2; half++) {
                const int row = lane / 4, column = lane % 4 * 2 + half;
                const struct load *giver = operands[8 * matrix + (own->transposes ? column : row)];
                own->words[matrix] |= (uint32_t)giver->row[own->transposes ? row : column] << 16 * half;
            }
        }
    }
}

void shim_load_matrices(const void *row, bool transposes, uint32_t words[4]) {
    struct load own = {.transposes = transposes, .words = words};
    if ((uintptr_t)row % sizeof own.row != 0) shim_fail("a matrix's row is misaligned");
    memcpy(own.row, row, sizeof own.row);
    meet_warp(load_matrices, &own);
}

struct product {
    float *sums;
    const uint32_t *a, *b;
};

static float half_of(const uint32_t *words, int i) { return f16_to_float((uint16_t)(words[i / 2] >> i % 2 * 16)); }

/* A is 16 by 16, and B 16 by 8. */
static void multiply_matrices(void *const operands[SHIM_WARP]) {
    float a[16][16], b[16][8], sums[16][8] = {{0}};
    for (int lane = 0; lane < SHIM_WARP; lane++) {
        const struct product *own = operands[lane];
        const int group = lane / 4, pair = lane % 4 * 2;
        for (int i = 0; i < 8; i++) a[group + (i & 2 ? 8 : 0)][pair + (i & 1) + (i >= 4 ? 8 : 0)] = half_of(own->a, i);
        for (int i = 0; i < 4; i++) b[pair + (i & 1) + (i >= 2 ? 8 : 0)][group] = half_of(own->b, i);
    }
    for (int row = 0; row < 16; row++) {
        for (int k = 0; k < 16; k++) {
            for (int column = 0; column < 8; column++) sums[row][column] += a[row][k] * b[k][column];
        }
    }
    for (int lane = 0; lane < SHIM_WARP; lane++) {
        const struct product *own = operands[lane];
        for (int i = 0; i < 4; i++) own->sums[i] += sums[lane / 4 + (i >= 2 ? 8 : 0)][lane % 4 * 2 + (i & 1)];
    }
}

void shim_multiply_matrices(float sums[4], const uint32_t a[4], const uint32_t b[2]) {
    meet_warp(multiply_matrices, &(struct product){sums, a, b});
}
