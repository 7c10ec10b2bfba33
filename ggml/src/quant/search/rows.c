/* Encodes LANES rows at a time, a block of each after another. */
#include <float.h>

#include "quant/search/search.h"

/* Far beyond what a block's 16-bit scale can express, and small enough that no sum of squares overflows. */
#define LARGEST_WEIGHT 1e9F
/* Keeps the fits determined where an importance is zero. */
#define LEAST_IMPORTANCE 1e-7F
/* What a weight of typical size adds to its cost of 1. */
#define LARGE_WEIGHT_STRESS 0.5F

struct pass {
    const struct encoder_rows *rows;
    int64_t first_row, column;
    int n_lanes;
    struct block_search block;
};

static void load_values(struct pass *pass) {
    struct block_search *block = &pass->block;
    float(*values)[LANES] = (void *)block->values;
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t row = pass->first_row + GGML_MIN(lane, pass->n_lanes - 1);
        const float *source = pass->rows->values + row * pass->rows->n_columns + pass->column;
        for (int i = 0; i < block->size; i++) values[i][lane] = source[i];
    }
    for (int i = 0; i < block->size; i++) block->values[i] = clamped(block->values[i], -LARGEST_WEIGHT, LARGEST_WEIGHT);
}

static float usable_importance(float importance) { return importance > 0 && importance <= FLT_MAX ? importance : 0; }

static void set_costs(struct block_search *block, const float *importance, int64_t stride) {
    float largest = 0;
    for (int i = 0; importance && i < block->size; i++) {
        largest = GGML_MAX(largest, usable_importance(importance[i * stride]));
    }
    for (int i = 0; i < block->size; i++) {
        block->costs[i] = splat(
            importance && largest > 0 ? usable_importance(importance[i * stride]) / largest + LEAST_IMPORTANCE : 1);
    }
}

/* Plain least squares shrinks a block's largest weights, which hurts a model more than their share of the error says.
 * Real importances serve better than this guess, and gain from it only where levels are very few. */
static void stress_large_weights(struct block_search *block) {
    vfloat square_sum = {0};
    for (int i = 0; i < block->size; i++) square_sum = fused(block->values[i], block->values[i], square_sum);
    const vfloat factor = quotient(splat(LARGE_WEIGHT_STRESS * (float)block->size), square_sum);
    for (int i = 0; i < block->size; i++)
        block->costs[i] *= fused(block->values[i] * block->values[i], factor, splat(1));
}

static void store_blocks(const struct pass *pass) {
    const struct block_search *block = &pass->block;
    const struct encoder_rows *rows = pass->rows;
    const size_t block_bytes = ggml_type_size(rows->type);
    for (int lane = 0; lane < pass->n_lanes; lane++) {
        struct block_codes codes;
        codes.scale = float_to_f16(block->scale[lane]);
        codes.min_scale = float_to_f16(block->min_scale[lane]);
        for (int g = 0; g < block->n_groups; g++) {
            codes.group_scales[g] = (int)block->group_scales[g][lane];
            codes.group_mins[g] = (int)block->group_mins[g][lane];
        }
        for (int i = 0; i < block->size; i++) codes.weights[i] = (uint16_t)block->codes[i][lane];
        const int64_t number = ((pass->first_row + lane) * rows->n_columns + pass->column) / block->size;
        void *stored = memset((char *)rows->blocks + number * block_bytes, 0, block_bytes);
        block->rounder->scheme->pack(&codes, stored);
    }
}

/* Rounds `size` weights from `first` on, which lie in one group. */
static void round_weights(struct block_search *block, int first, int size, const struct line *line) {
    const struct group run = {block->values + first, block->costs + first, size};
    FOR_ISA(round_group)(block->rounder, run, line, block->levels + first, block->codes + first);
}

static void round_block(struct block_search *block) {
    const int size = block->rounder->scheme->group_size;
    for (int g = 0; g < block->n_groups; g++) {
        const struct line line = FOR_ISA(stored_line)(block, g);
        round_weights(block, g * size, size, &line);
    }
}

static void fit_block(struct block_search *block, struct line *ideals) {
    for (int g = 0; g < block->n_groups; g++) ideals[g] = FOR_ISA(fit_group)(block->rounder, group_of(block, g));
    FOR_ISA(choose_block_scales)(block, ideals);
}

static void encode_block(struct pass *pass) {
    struct block_search *block = &pass->block;
    struct line ideals[MAX_GROUPS];
    set_costs(block, pass->rows->importance ? pass->rows->importance + pass->column : NULL, 1);
    if (!pass->rows->importance || block->rounder->scheme->shrinks_much) stress_large_weights(block);
    fit_block(block, ideals);
    for (int g = 0; g < block->n_groups; g++) FOR_ISA(choose_group_codes)(block, g, &ideals[g]);
    round_block(block);
    if (block->n_groups == 1) return;
    FOR_ISA(refit_block_scales)(block);
    round_block(block);
}

/* Takes from each of `n_values`, a multiple of 8, its shares of `n_errors` rounding errors. */
static void absorb_errors(vfloat *values, int n_values, const vfloat *errors, int n_errors, const float *shares,
                          int64_t stride) {
    for (int first = 0; first < n_values; first += 8) {
        vfloat sums[8] = {0};
        for (int e = 0; e < n_errors; e++) {
            UNROLLED for (int j = 0; j < 8; j++) sums[j] =
                fused(errors[e], splat(shares[e * stride + first + j]), sums[j]);
        }
        UNROLLED for (int j = 0; j < 8; j++) {
            values[first + j] = clamped(values[first + j] - sums[j], -LARGEST_WEIGHT, LARGEST_WEIGHT);
        }
    }
}

/* `errors` and `shares` are for the block's first weight. */
static void round_group_with_feedback(struct block_search *block, int group, vfloat *errors, const float *shares,
                                      int64_t stride) {
    const struct scheme *scheme = block->rounder->scheme;
    const int run = scheme->level_kind == LEVELS_GRID ? GGML_MAX(8, scheme->grid.shift_span) : 1;
    const int first = group * scheme->group_size, end = first + scheme->group_size;
    const struct line line = FOR_ISA(stored_line)(block, group);
    for (int i = first; i < end; i++) {
        if (i % run == 0) round_weights(block, i, run, &line);
        errors[i] = block->values[i] - fused(block->levels[i], line.scale, line.offset);
        for (int j = i + 1; j < end; j++) block->values[j] -= errors[i] * shares[i * stride + j];
    }
    absorb_errors(block->values + end, block->size - end, errors + first, end - first, shares + first * stride + end,
                  stride);
}

/* `span_errors` has the rounding error of each column so far in the block's span. */
static void encode_block_with_feedback(struct pass *pass, vfloat *span_errors) {
    struct block_search *block = &pass->block;
    const int64_t stride = span_width(pass->rows->n_columns);
    const int place = (int)(pass->column % stride);
    const float *shares = pass->rows->feedback + pass->column * stride + place;
    struct line ideals[MAX_GROUPS];
    absorb_errors(block->values, block->size, span_errors, place, shares - place * stride, stride);
    set_costs(block, shares, stride + 1);
    fit_block(block, ideals);
    for (int g = 0; g < block->n_groups; g++) {
        /* The groups before it have moved its weights. */
        if (g > 0) ideals[g] = FOR_ISA(fit_group)(block->rounder, group_of(block, g));
        FOR_ISA(choose_group_codes)(block, g, &ideals[g]);
        round_group_with_feedback(block, g, span_errors + place, shares, stride);
    }
}

static void encode_rows(const struct encoder_rows *rows) {
    struct rounder rounder;
    struct pass pass;
    vfloat span_errors[GGML_COVARIANCE_SPAN];
    FOR_ISA(rounder_init)(&rounder, scheme_for(rows->type));
    pass.rows = rows;
    pass.block.rounder = &rounder;
    pass.block.size = (int)ggml_blck_size(rows->type);
    pass.block.n_groups = pass.block.size / rounder.scheme->group_size;
    for (pass.first_row = 0; pass.first_row < rows->n_rows; pass.first_row += LANES) {
        pass.n_lanes = (int)GGML_MIN(LANES, rows->n_rows - pass.first_row);
        for (pass.column = 0; pass.column < rows->n_columns; pass.column += pass.block.size) {
            load_values(&pass);
            if (rows->feedback) {
                encode_block_with_feedback(&pass, span_errors);
            } else {
                encode_block(&pass);
            }
            store_blocks(&pass);
        }
    }
}

void FOR_ISA(fill_encoder)(struct cpu_kernels *kernels) { kernels->encode_rows = encode_rows; }
