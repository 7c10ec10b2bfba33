/* Looks up the grids of the 2-bit and 3-bit types. A lane holds two indices, in its halves, and `half` picks one: where
 * registers can serve as the table, both entries come at the price of one. */
#pragma once

#include "cpu/kernels/decoder.h"

enum grid_name { IQ2_XXS, IQ2_XS, IQ2_S, IQ3_XXS, IQ3_S, N_GRIDS };

/* Shifting an entry's upper half down by `fold` lands its bits in the gaps of the lower half. */
static const struct grid {
    const uint32_t *entries;
    int size;
    int fold;
    uint32_t used_bits;
} grids[N_GRIDS] = {
    [IQ2_XXS] = {iq2_xxs_grid, 256, 14, 0x33333333}, [IQ2_XS] = {iq2_xs_grid, 512, 14, 0x33333333},
    [IQ2_S] = {iq2_s_grid, 1024, 14, 0x33333333},    [IQ3_XXS] = {iq3_xxs_grid, 256, 12, 0x07070707},
    [IQ3_S] = {iq3_s_grid, 512, 12, 0x07070707},
};

INLINE vuint pick_half(vuint halves, unsigned half) { return half ? halves >> 16 : halves & 0xFFFF; }

#ifdef PERMUTES_HALVES
enum { MAX_FOLDED_SIZE = 512 }; /* past it, gathers are faster */

static _Alignas(CACHE_LINE) uint16_t folded_grids[N_GRIDS][MAX_FOLDED_SIZE];

INLINE void prepare_grids(void) {
    for (int name = 0; name < N_GRIDS; name++) {
        for (int i = 0; grids[name].size <= MAX_FOLDED_SIZE && i < grids[name].size; i++) {
            const uint32_t entry = grids[name].entries[i];
            folded_grids[name][i] = (uint16_t)(entry | (entry & 0xFFFF0000) >> grids[name].fold);
        }
    }
}

INLINE vuint grid_entry(enum grid_name name, vuint indices, unsigned half) {
    if (grids[name].size > MAX_FOLDED_SIZE) return gather(grids[name].entries, pick_half(indices, half));
    const vuint folded = pick_half(permute_halves(folded_grids[name], grids[name].size, indices), half);
    return (folded | folded << grids[name].fold) & grids[name].used_bits;
}
#else
INLINE void prepare_grids(void) {}

INLINE vuint grid_entry(enum grid_name name, vuint indices, unsigned half) {
    return gather(grids[name].entries, pick_half(indices, half));
}
#endif
