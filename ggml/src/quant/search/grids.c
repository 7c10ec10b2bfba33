/* The grid entry nearest to a run of weights, by trying them all. An entry's error is that of its first half plus that
 * of its second, and halves take few forms, so each entry costs two look-ups. */
#include "quant/codebooks.h"
#include "quant/search/search.h"

enum { MAX_HALF_FORMS = 81, MAX_LEVELS = 8, MAX_SHIFT_SPAN = 32 };

void FOR_ISA(index_grid)(struct rounder *rounder) {
    const struct grid *grid = &rounder->scheme->grid;
    for (int entry = 0; entry < grid->n_entries; entry++) {
        uint8_t *halves = rounder->half_entries[entry];
        halves[0] = halves[1] = 0;
        for (int i = 0; i < grid->width; i++) {
            uint8_t *half = halves + (2 * i >= grid->width);
            *half = *half * grid->n_levels + grid_level_index(grid->entries[entry], i);
        }
    }
}

/* Negated, so that the best is the maximum. */
static void score_half(const struct scheme *scheme, const vfloat *targets, const vfloat *costs, vfloat *scores) {
    const int n_levels = scheme->grid.n_levels;
    scores[0] = splat(0);
    for (int i = 0, n_forms = 1; i < scheme->grid.width / 2; i++, n_forms *= n_levels) {
        vfloat errors[MAX_LEVELS];
        for (int level = 0; level < n_levels; level++) {
            const vfloat difference = targets[i] - (float)scheme->levels[level];
            errors[level] = costs[i] * difference * difference;
        }
        for (int form = n_forms - 1; form >= 0; form--) {
            const vfloat so_far = scores[form];
            for (int level = 0; level < n_levels; level++) scores[form * n_levels + level] = so_far - errors[level];
        }
    }
}

/* Returns the score of the best entry. While entries compete, their numbers ride in the low bits of their scores. */
static vfloat round_entry(const struct rounder *rounder, const vfloat *targets, const vfloat *costs, vfloat *levels,
                          vuint *codes) {
    const struct grid *grid = &rounder->scheme->grid;
    const uint32_t number_bits = MAX_GRID_ENTRIES - 1;
    vfloat first[MAX_HALF_FORMS], second[MAX_HALF_FORMS];
    score_half(rounder->scheme, targets, costs, first);
    score_half(rounder->scheme, targets + grid->width / 2, costs + grid->width / 2, second);

    vfloat best = splat(-__builtin_inff());
    vuint number = {0};
    for (int entry = 0; entry < grid->n_entries; entry += 2, number += 2) {
        const uint8_t *even = rounder->half_entries[entry], *odd = rounder->half_entries[entry + 1];
        const vuint a = ((vuint)(first[even[0]] + second[even[1]]) & ~number_bits) | number;
        const vuint b = ((vuint)(first[odd[0]] + second[odd[1]]) & ~number_bits) | number | 1;
        best = max_float(best, max_float((vfloat)a, (vfloat)b));
    }

    number = (vuint)best & number_bits;
    const vuint entries = gather(grid->entries, number);
    for (int i = 0; i < grid->width; i++) {
        const vuint level = lookup(rounder->scheme->levels, entries >> (i % 4 * 8 + i / 4 * 4) & 0xf);
        levels[i] = to_float((vint)(level << 24) >> 24);
        codes[i] = number;
    }
    return best;
}

/* Where the signs of eight weights must be even and are not, flips the one that matters least. */
static void make_signs_even(const vfloat *targets, const vfloat *costs, vint *negative) {
    vint odd = {0}, cheapest = {0};
    vfloat least = splat(__builtin_inff());
    for (int i = 0; i < 8; i++) {
        const vfloat price = costs[i] * absolute(targets[i]);
        const vint is_cheaper = price < least;
        least = choose(is_cheaper, price, least);
        cheapest = (is_cheaper & i) | (~is_cheaper & cheapest);
        odd ^= negative[i];
    }
    for (int i = 0; i < 8; i++) negative[i] ^= odd & (cheapest == i);
}

static void round_signed_eight(const struct rounder *rounder, const vfloat *targets, const vfloat *costs,
                               vfloat *levels, vuint *codes) {
    const struct grid *grid = &rounder->scheme->grid;
    vint negative[8];
    vfloat magnitudes[8];
    for (int i = 0; i < 8; i++) negative[i] = targets[i] < 0;
    if (grid->even_signs) make_signs_even(targets, costs, negative);
    for (int i = 0; i < 8; i++) magnitudes[i] = choose(negative[i], -targets[i], targets[i]);
    for (int i = 0; i < 8; i += grid->width) round_entry(rounder, magnitudes + i, costs + i, levels + i, codes + i);
    for (int i = 0; i < 8; i++) {
        levels[i] = choose(negative[i], -levels[i], levels[i]);
        codes[i] |= (vuint)negative[i] & CODE_NEGATIVE;
    }
}

static void round_shifted_span(const struct rounder *rounder, const vfloat *targets, const vfloat *costs,
                               vfloat *levels, vuint *codes) {
    const int span = rounder->scheme->grid.shift_span;
    vfloat raised[MAX_SHIFT_SPAN], lowered[MAX_SHIFT_SPAN], down_levels[MAX_SHIFT_SPAN], gain = splat(0);
    vuint down_codes[MAX_SHIFT_SPAN];
    for (int i = 0; i < span; i++) {
        raised[i] = targets[i] + 0.125F;
        lowered[i] = targets[i] - 0.125F;
    }
    for (int i = 0; i < span; i += 8) {
        gain += round_entry(rounder, raised + i, costs + i, down_levels + i, down_codes + i);
        gain -= round_entry(rounder, lowered + i, costs + i, levels + i, codes + i);
    }
    for (int i = 0; i < span; i++) {
        levels[i] = choose(gain > 0, down_levels[i] - 0.125F, levels[i] + 0.125F);
        codes[i] = (vuint)choose(gain > 0, (vfloat)(down_codes[i] | CODE_NEGATIVE), (vfloat)codes[i]);
    }
}

void FOR_ISA(round_to_grid)(const struct rounder *rounder, struct group group, const struct line *line, vfloat *levels,
                            vuint *codes) {
    const int shift_span = rounder->scheme->grid.shift_span, span = shift_span ? shift_span : 8;
    const vfloat slope = quotient(splat(1), line->scale);
    for (int first = 0; first < group.size; first += span) {
        vfloat targets[MAX_SHIFT_SPAN];
        vuint unwanted[MAX_SHIFT_SPAN];
        for (int i = 0; i < span; i++) targets[i] = clamped(group.values[first + i] * slope, -1e4F, 1e4F);
        (shift_span ? round_shifted_span : round_signed_eight)(rounder, targets, group.costs + first, levels + first,
                                                               codes ? codes + first : unwanted);
    }
}
