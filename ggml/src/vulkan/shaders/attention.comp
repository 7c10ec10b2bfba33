#version 450
/* Attention in F32, a page at a time, with a running softmax. Rows go in fours, as the components of a vector.
 * For the scores a slot's key is shared out among a few threads. For the values a thread has four columns of every nth
 * slot. */
#define ARGUMENTS gpu_attention_args
#include "kernel.glsl"
#include "attention_options.glsl"
#include "weights.glsl"

const uint SLOTS = GGML_PAGE_SLOTS, QUADS = (TILE_HEADS * TILE_TOKENS + 3) / 4, ROWS = 4 * QUADS;
const uint KEY_FOURS = (KEY_SIZE + 15) / 16 * 4, KEY_PARTS = (GROUP_SIZE + SLOTS - 1) / SLOTS;
const uint VALUE_FOURS = (VALUE_SIZE + 3) / 4, PHASES = VALUE_FOURS * 8 < GROUP_SIZE ? 8 : GROUP_SIZE / VALUE_FOURS;

#include "attention_rows.glsl"

shared vec4 queries[ROWS * KEY_FOURS];
shared vec4 scores[QUADS * GROUP_SIZE]; /* for each four rows: by part and slot, then by slot alone, then weights */
shared vec4 eighths[QUADS][8];          /* peaks of eight slots each, and in the end each phase's totals */

vec4 peaks[QUADS], totals[QUADS], weighted[ROWS];

void load_queries() {
    for (uint n = THREAD; n < ROWS * KEY_FOURS; n += GROUP_SIZE) {
        const Row row = rows[n / KEY_FOURS];
        const uint n_columns = is_in_result(row) ? KEY_SIZE : 0;
        queries[n] = four_floats(GGML_TYPE_F32, false, row_address(args.q, row.i), n % KEY_FOURS * 4, n_columns);
    }
}

void multiply_keys(Page page) {
    const uint slot = THREAD % SLOTS;
    const uint64_t key = page.keys + uint64_t(min(slot, page.n_slots - 1)) * args.keys.nb[1];
    vec4 products[QUADS];
    [[unroll]] for (uint quad = 0; quad < QUADS; quad++) products[quad] = vec4(0);
    for (uint column = THREAD / SLOTS * 16; column < KEY_SIZE; column += KEY_PARTS * 16) {
        const mat4 values = sixteen_weights(KEY_TYPE, IS_ALIGNED, key, column, KEY_SIZE);
        [[unroll]] for (uint row = 0; row < ROWS; row++) {
            [[unroll]] for (uint n = 0; n < 4; n++) {
                products[row / 4][row % 4] = add_products(products[row / 4][row % 4], values[n], queries[row * KEY_FOURS + column / 4 + n]);
            }
        }
    }
    [[unroll]] for (uint quad = 0; quad < QUADS; quad++) scores[quad * GROUP_SIZE + THREAD] = products[quad];
}

void make_scores(Page page) {
    const uint slot = THREAD % SLOTS;
    const int position = position_of(page, slot);
    for (uint quad = THREAD / SLOTS; quad < QUADS; quad += KEY_PARTS) {
        vec4 own = vec4(0);
        for (uint part = 0; part < KEY_PARTS; part++) own += scores[quad * GROUP_SIZE + part * SLOTS + slot];
        [[dont_unroll]] for (uint n = 0; n < 4; n++) own = vec4(own.yzw, score_of(own.x, 4 * quad + n, page, slot, position));
        scores[quad * GROUP_SIZE + slot] = own;
    }
}

void find_peaks() {
    if (THREAD >= QUADS * 8) return;
    vec4 peak = vec4(LOWEST);
    for (uint slot = THREAD % 8; slot < SLOTS; slot += 8) peak = max(peak, scores[THREAD / 8 * GROUP_SIZE + slot]);
    eighths[THREAD / 8][THREAD % 8] = peak;
}

void make_weights() {
    [[unroll]] for (uint quad = 0; quad < QUADS; quad++) {
        vec4 peak = peaks[quad];
        for (uint n = 0; n < 8; n++) peak = max(peak, eighths[quad][n]);
        const vec4 factors = exp(peaks[quad] - peak);
        peaks[quad] = peak;
        totals[quad] *= factors;
        [[unroll]] for (uint n = 0; n < 4; n++) weighted[4 * quad + n] *= factors[n];
        const uint own = quad * GROUP_SIZE + THREAD % SLOTS;
        if (quad % KEY_PARTS == THREAD / SLOTS) scores[own] = exp(scores[own] - peak);
    }
}

void add_values(Page page) {
    if (THREAD >= PHASES * VALUE_FOURS) return;
    for (uint slot = THREAD / VALUE_FOURS; slot < page.n_slots; slot += PHASES) {
        const uint64_t row = page.values + uint64_t(slot) * args.values.nb[1];
        const vec4 values = four_weights(VALUE_TYPE, IS_ALIGNED, row, THREAD % VALUE_FOURS * 4, VALUE_SIZE);
        [[unroll]] for (uint quad = 0; quad < QUADS; quad++) {
            const vec4 weights = scores[quad * GROUP_SIZE + slot];
            totals[quad] += weights;
            [[unroll]] for (uint n = 0; n < 4; n++) weighted[4 * quad + n] += weights[n] * values;
        }
    }
}

void attend_to_page(Page page) {
    barrier();
    multiply_keys(page);
    barrier();
    make_scores(page);
    barrier();
    find_peaks();
    barrier();
    make_weights();
    barrier();
    add_values(page);
}

/* Adds up the phases of one row. */
void finish_row(uint row) {
    float peak;
    barrier();
    [[unroll]] for (uint n = 0; n < ROWS; n++) {
        if (n != row) continue;
        scores[THREAD] = weighted[n];
        peak = peaks[n / 4][n % 4];
    }
    barrier();
    for (uint column = THREAD; column < VALUE_SIZE && is_in_result(rows[row]); column += GROUP_SIZE) {
        float value = 0, total = 0;
        for (uint phase = 0; phase < PHASES; phase++) {
            value += scores[phase * VALUE_FOURS + column / 4][column % 4];
            total += eighths[row / 4][phase][row % 4];
        }
        finish_value(rows[row], column, value, peak, total);
    }
}

void main() {
    if (!find_rows()) return;
    load_queries();
    [[unroll]] for (uint row = 0; row < ROWS; row++) {
        weighted[row] = totals[row / 4] = vec4(0);
        peaks[row / 4] = vec4(LOWEST);
    }
    attend_to_pages();
    [[unroll]] for (uint quad = 0; quad < QUADS; quad++) {
        if (THREAD % VALUE_FOURS == 0 && THREAD < PHASES * VALUE_FOURS) eighths[quad][THREAD / VALUE_FOURS] = totals[quad];
    }
    [[dont_unroll]] for (uint row = 0; row < TILE_HEADS * TILE_TOKENS; row++) finish_row(row);
}
