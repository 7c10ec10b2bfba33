/* Each trial rounds a group along a guessed line, then takes the least-squares line through the levels that it got. */
#include "quant/search/search.h"

struct fit {
    const struct rounder *rounder;
    struct group group;
    vfloat total_cost, value_sum; /* every sum is weighted by the costs */
    struct line best;
    vfloat best_gain; /* the error of all zeros, less that of the best line */
};

static void try_line(struct fit *fit, const struct line *guess) {
    const struct group group = fit->group;
    vfloat levels[SUPER_BLOCK], level_sum = {0}, square_sum = {0}, product_sum = {0};
    FOR_ISA(round_group)(fit->rounder, group, guess, levels, NULL);
    for (int i = 0; i < group.size; i++) {
        const vfloat weighted = group.costs[i] * levels[i];
        level_sum += weighted;
        square_sum = fused(weighted, levels[i], square_sum);
        product_sum = fused(weighted, group.values[i], product_sum);
    }

    struct line line = {quotient(product_sum, square_sum), splat(0)};
    const enum offset_kind offset_kind = fit->rounder->scheme->offset_kind;
    if (offset_kind != OFFSET_NONE) {
        const vfloat mean_level = quotient(level_sum, fit->total_cost), spread = square_sum - mean_level * level_sum;
        const vfloat slope = quotient(product_sum - mean_level * fit->value_sum, spread);
        const vfloat scale = choose(spread > 1e-4F * square_sum, slope, guess->scale);
        const vfloat offset = quotient(fit->value_sum, fit->total_cost) - scale * mean_level;
        const vint allowed = offset <= (offset_kind == OFFSET_NEGATIVE ? 0 : __builtin_inff());
        line = (struct line){choose(allowed, scale, line.scale), choose(allowed, offset, line.offset)};
    }

    const vfloat gain = fused(line.scale, product_sum, line.offset * fit->value_sum);
    const vint is_better = gain > fit->best_gain;
    fit->best_gain = choose(is_better, gain, fit->best_gain);
    fit->best.scale = choose(is_better, line.scale, fit->best.scale);
    fit->best.offset = choose(is_better, line.offset, fit->best.offset);
}

/* Where the levels reach further on one side of zero, the scale's sign decides which weights get that side. */
static void try_scales(struct fit *fit, vfloat least, vfloat most) {
    const struct scheme *scheme = fit->rounder->scheme;
    const bool is_symmetric = scheme->lowest == -scheme->highest;
    const vfloat extreme = is_symmetric ? max_float(most, -least) : choose(most > -least, most, least);
    for (int i = -scheme->reach.below; i <= scheme->reach.above; i++) {
        const float reach = 1 + (float)i * scheme->reach.step;
        if (!is_symmetric) try_line(fit, &(struct line){.scale = extreme / (reach * scheme->lowest)});
        try_line(fit, &(struct line){.scale = extreme / (reach * scheme->highest)});
    }
}

static void try_ranges(struct fit *fit, vfloat least, vfloat most) {
    const struct scheme *scheme = fit->rounder->scheme;
    if (scheme->offset_kind == OFFSET_NEGATIVE) least = smaller(least, splat(0));
    const vfloat step = (most - least) * scheme->reach.step;
    for (int i = -scheme->reach.below; i <= scheme->reach.above; i++) {
        for (int j = -scheme->reach.below; j <= scheme->reach.above; j++) {
            const vfloat bottom = least + (float)i * step, top = most - (float)j * step;
            try_line(fit, &(struct line){(top - bottom) / scheme->highest, bottom});
        }
    }
}

struct line FOR_ISA(fit_group)(const struct rounder *rounder, struct group group) {
    struct fit fit = {.rounder = rounder, .group = group};
    vfloat least = group.values[0], most = least;
    for (int i = 0; i < group.size; i++) {
        least = smaller(least, group.values[i]);
        most = max_float(most, group.values[i]);
        fit.total_cost += group.costs[i];
        fit.value_sum = fused(group.costs[i], group.values[i], fit.value_sum);
    }
    if (rounder->scheme->offset_kind == OFFSET_NONE) {
        try_scales(&fit, least, most);
    } else {
        try_ranges(&fit, least, most);
    }
    const struct line so_far = fit.best;
    try_line(&fit, &so_far);
    return fit.best;
}
