/* The level nearest to each weight. */
#include "quant/search/search.h"

void FOR_ISA(rounder_init)(struct rounder *rounder, const struct scheme *scheme) {
    rounder->scheme = scheme;
    if (scheme->level_kind == LEVELS_GRID) FOR_ISA(index_grid)(rounder);
    if (scheme->level_kind != LEVELS_TABLE) return;
    const int lowest = (int)scheme->lowest, stretch = UINT8_MAX / ((int)scheme->highest - lowest);
    rounder->stretch = (float)stretch;
    for (int i = 0; i < 16; i++) {
        rounder->level_bytes[i] = scheme->levels[i] - lowest;
        rounder->thresholds[i] = i ? (stretch * (rounder->level_bytes[i - 1] + rounder->level_bytes[i]) + 1) / 2 : 0;
    }
}

static void round_evenly(const struct scheme *scheme, struct group group, const struct line *line,
                         vfloat *restrict levels) {
    /* Works on the negated level at first, so that both limits are maxima. */
    const vfloat slope = quotient(splat(-1), line->scale), start = -slope * line->offset;
    const vfloat top = splat(-scheme->highest), bottom = splat(ROUNDING_BIAS + scheme->lowest);
    for (int i = 0; i < group.size; i++) {
        const vfloat negated = max_float(fused(group.values[i], slope, start), top);
        levels[i] = max_float(ROUNDING_BIAS - negated, bottom) - ROUNDING_BIAS;
    }
}

/* A binary search. Both tables start with zero, so the upper bytes of a lane stay clear. */
static void round_to_table(const struct rounder *rounder, struct group group, const struct line *line,
                           vfloat *restrict levels, vuint *restrict codes) {
    const float lowest = rounder->scheme->lowest;
    const vfloat slope = quotient(splat(rounder->stretch), line->scale), start = splat(-lowest * rounder->stretch);
    for (int i = 0; i < group.size; i++) {
        const vint byte = truncated(clamped(fused(group.values[i], slope, start), 0, UINT8_MAX));
        vuint place = {0};
        UNROLLED for (unsigned step = 8; step > 0; step /= 2) {
            place += (vuint)(((vint)lookup(rounder->thresholds, place + step) - 1 - byte) >> 31) & step;
        }
        levels[i] = to_float((vint)lookup(rounder->level_bytes, place)) + lowest;
        if (codes) codes[i] = place;
    }
}

void FOR_ISA(round_group)(const struct rounder *rounder, struct group group, const struct line *line, vfloat *levels,
                          vuint *codes) {
    const struct scheme *scheme = rounder->scheme;
    switch (scheme->level_kind) {
    case LEVELS_TABLE: round_to_table(rounder, group, line, levels, codes); break;
    case LEVELS_GRID: FOR_ISA(round_to_grid)(rounder, group, line, levels, codes); break;
    case LEVELS_EVEN:
        round_evenly(scheme, group, line, levels);
        for (int i = 0; codes && i < group.size; i++) codes[i] = (vuint)truncated(levels[i] - scheme->lowest);
    }
}
