#include "quant/search/search.h"

/* The nearest finite 16-bit float. */
static vfloat as_half(vfloat x) {
    uint16_t halves[LANES];
    store_f16(halves, clamped(x, -65504, 65504));
    return load_f16(halves);
}

/* As a factor of group codes, a scale had better be too large than vanish. */
static vfloat as_factor(vfloat x) {
    const vfloat half = as_half(x);
    return choose((half == 0) & (x != 0), choose(x < 0, splat(-0x1p-24F), splat(0x1p-24F)), half);
}

/* What the block's scale is multiplied by. The FP4 types have none, which counts as 1. */
static vfloat code_value(const struct scheme *scheme, vfloat code) {
    switch (scheme->scale_kind) {
    case SCALE_HALF: return splat(1);
    case SCALE_MULTIPLE: return code;
    case SCALE_ODD: return (2 * code + 1) * scheme->scale_factor;
    case SCALE_POWER_OF_2: return (vfloat)((truncated(code) - 1) << 23);
    default: return choose(code < 8, code * 0x1p-10F, (vfloat)((truncated(code) << 20) + ((127 - 8) << 23)));
    }
}

/* The inverse, before rounding. */
static vfloat code_near(const struct scheme *scheme, vfloat value) {
    const vfloat bits = to_float((vint)absolute(value));
    switch (scheme->scale_kind) {
    case SCALE_ODD: return (value / scheme->scale_factor - 1) / 2;
    case SCALE_POWER_OF_2: return bits * 0x1p-23F + 1;
    case SCALE_FLOAT8: return choose(value < 0x1p-7F, value * 0x1p10F, bits * 0x1p-20F - (127 - 8) * 8);
    default: return value;
    }
}

static bool has_block_factor(const struct scheme *scheme) {
    return scheme->scale_kind == SCALE_MULTIPLE || scheme->scale_kind == SCALE_ODD;
}

static struct line line_of(const struct block_search *block, vfloat scale_code, vfloat min_code) {
    const struct scheme *scheme = block->rounder->scheme;
    return (struct line){block->scale * code_value(scheme, scale_code),
                         scheme->scale_kind == SCALE_HALF ? block->min_scale : -block->min_scale * min_code};
}

struct line FOR_ISA(stored_line)(const struct block_search *block, int group) {
    return line_of(block, block->group_scales[group], block->group_mins[group]);
}

void FOR_ISA(choose_block_scales)(struct block_search *block, const struct line *ideals) {
    const struct scheme *scheme = block->rounder->scheme;
    if (!has_block_factor(scheme)) {
        block->scale = scheme->scale_kind == SCALE_HALF ? as_half(ideals->scale) : splat(1);
        block->min_scale = as_half(ideals->offset);
        return;
    }
    vfloat extreme = {0}, deepest = {0};
    for (int g = 0; g < block->n_groups; g++) {
        extreme = choose(absolute(ideals[g].scale) > absolute(extreme), ideals[g].scale, extreme);
        deepest = max_float(deepest, -ideals[g].offset);
    }
    const int last_code = scheme->lowest_code < 0 ? scheme->lowest_code : scheme->highest_code;
    block->scale = as_factor(extreme / code_value(scheme, splat((float)last_code)));
    block->min_scale = as_factor(deepest / (float)scheme->highest_code);
}

static vfloat error_along(const struct rounder *rounder, struct group group, const struct line *line) {
    vfloat levels[SUPER_BLOCK], errors[2] = {0};
    FOR_ISA(round_group)(rounder, group, line, levels, NULL);
    for (int i = 0; i < group.size; i += 2) {
        UNROLLED for (int j = 0; j < 2; j++) {
            const vfloat difference = fused(levels[i + j], line->scale, line->offset) - group.values[i + j];
            errors[j] = fused(difference * group.costs[i + j], difference, errors[j]);
        }
    }
    return errors[0] + errors[1];
}

void FOR_ISA(choose_group_codes)(struct block_search *block, int group, const struct line *ideal) {
    const struct scheme *scheme = block->rounder->scheme;
    vfloat *best_scale = &block->group_scales[group], *best_min = &block->group_mins[group];
    *best_scale = *best_min = splat(0);
    if (scheme->scale_kind == SCALE_HALF) return;

    const float lowest = (float)scheme->lowest_code, highest = (float)scheme->highest_code;
    const int radius = scheme->code_radius, min_radius = scheme->offset_kind == OFFSET_NONE ? 0 : radius;
    const vfloat nearest = nearest_in(code_near(scheme, quotient(ideal->scale, block->scale)), lowest, highest);
    vfloat least_error = splat(__builtin_inff());
    for (int i = -radius; i <= radius; i++) {
        const vfloat scale_code = clamped(nearest + (float)i, lowest, highest);
        /* The offset that leaves the middle level where the ideal line has it. */
        const vfloat offset = ideal->offset + (ideal->scale - block->scale * scale_code) * (scheme->highest / 2);
        const vfloat nearest_min = nearest_in(quotient(-offset, block->min_scale), 0, highest);
        for (int j = -min_radius; j <= min_radius; j++) {
            const vfloat min_code = clamped(nearest_min + (float)j, 0, highest);
            const struct line line = line_of(block, scale_code, min_code);
            const vfloat error = error_along(block->rounder, group_of(block, group), &line);
            const vint is_better = error < least_error;
            least_error = choose(is_better, error, least_error);
            *best_scale = choose(is_better, scale_code, *best_scale);
            *best_min = choose(is_better, min_code, *best_min);
        }
    }
}

/* Least squares over the whole block, for weight = scale * u + min_scale * v with the codes and levels fixed. */
void FOR_ISA(refit_block_scales)(struct block_search *block) {
    const struct scheme *scheme = block->rounder->scheme;
    if (!has_block_factor(scheme)) return;
    vfloat uu = {0}, uv = {0}, vv = {0}, ux = {0}, vx = {0};
    for (int g = 0, i = 0; g < block->n_groups; g++) {
        const vfloat multiple = code_value(scheme, block->group_scales[g]), v = -block->group_mins[g];
        for (; i < (g + 1) * scheme->group_size; i++) {
            const vfloat u = multiple * block->levels[i], cost_u = block->costs[i] * u, cost_v = block->costs[i] * v;
            uu = fused(cost_u, u, uu);
            uv = fused(cost_u, v, uv);
            vv = fused(cost_v, v, vv);
            ux = fused(cost_u, block->values[i], ux);
            vx = fused(cost_v, block->values[i], vx);
        }
    }
    const vfloat overlap = quotient(uv, vv), spread = uu - overlap * uv;
    block->scale = choose(spread > 1e-3F * uu, as_factor(quotient(ux - overlap * vx, spread)), block->scale);
    block->min_scale = as_factor(quotient(vx - block->scale * uv, vv));
}
