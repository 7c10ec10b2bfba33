#version 450
/* Attention for prompts, with cooperative matrices. A page's keys and then its values pass through shared memory 64
 * columns at a time. Each subgroup has some blocks of a band of rows, and keeps that band's queries. */
#define ARGUMENTS gpu_attention_args
#include "kernel.glsl"
#include "attention_options.glsl"
#include "matrices.glsl"
#include "weights.glsl"

const uint ROWS = VULKAN_MATRIX_ATTENTION_ROWS, SIDE = GGML_PAGE_SLOTS; /* slots of a page, and columns of a part */
const uint KEY_PARTS = (KEY_SIZE + SIDE - 1) / SIDE, VALUE_PARTS = (VALUE_SIZE + SIDE - 1) / SIDE;
const uint BANDS = ROWS / M, BLOCKS = SIDE / N * BANDS / VULKAN_MATRIX_SUBGROUPS, DEPTH = SIDE / K;
const uint LINE_SIZE = 9, SCORES_SIZE = SIDE + 4; /* with gaps that keep neighbours in different banks */

#include "attention_rows.glsl"

shared uvec4 lines[SIDE * LINE_SIZE], weights[ROWS * LINE_SIZE];
shared float scores[ROWS * SCORES_SIZE];
shared float factors[ROWS * N]; /* by which a row's sums shrink, repeated to fill a block */

/* For each eighth of each row: its own peak in this page, the row's peak so far, and its own total. */
shared float page_peaks[ROWS * 8], peaks[ROWS * 8], totals[ROWS * 8];

LEFT queries[KEY_PARTS * DEPTH];
SUMS weighted[VALUE_PARTS * BLOCKS];

uint band_row() { return gl_SubgroupID % BANDS * M; }
uint block_column(uint block) { return (gl_SubgroupID / BANDS * BLOCKS + block) * N; }

void store_piece(uint piece, mat4 values) {
    lines[piece / 4 * LINE_SIZE + piece % 4 * 2] = eight_halves(values[0], values[1]);
    lines[piece / 4 * LINE_SIZE + piece % 4 * 2 + 1] = eight_halves(values[2], values[3]);
}

void load_queries(uint part) {
    barrier();
    for (uint piece = THREAD; piece < 4 * ROWS; piece += GROUP_SIZE) {
        const Row row = rows[piece / 4];
        const uint column = part * SIDE + piece % 4 * 16, n_columns = is_in_result(row) ? KEY_SIZE : 0;
        store_piece(piece, sixteen_floats(GGML_TYPE_F32, false, row_address(args.q, row.i), column, n_columns));
    }
    barrier();
    [[unroll]] for (uint n = 0; n < DEPTH; n++)
        coopMatLoad(queries[part * DEPTH + n], lines, band_row() * LINE_SIZE + n * K / 8, LINE_SIZE, BY_ROW);
}

/* Slots that were never written may hold anything, so they become zeros. */
void fetch(int type, uint64_t start, uint stride, uint n_slots, uint size, uint part) {
    barrier();
    for (uint piece = THREAD; piece < 4 * SIDE; piece += GROUP_SIZE) {
        const uint slot = piece / 4, column = part * SIDE + piece % 4 * 16;
        store_piece(piece, slot < n_slots && column < size
                               ? sixteen_weights(type, IS_ALIGNED, start + uint64_t(slot) * stride, column, size)
                               : mat4(0));
    }
    barrier();
}

void store_block(SUMS sums, uint block) {
    coopMatStore(sums, scores, band_row() * SCORES_SIZE + block_column(block), SCORES_SIZE, BY_ROW);
}

void multiply_keys(Page page) {
    SUMS products[BLOCKS];
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) products[block] = SUMS(0);
    [[unroll]] for (uint part = 0; part < KEY_PARTS; part++) {
        fetch(KEY_TYPE, page.keys, args.keys.nb[1], page.n_slots, KEY_SIZE, part);
        [[unroll]] for (uint n = 0; n < BLOCKS * DEPTH; n++) {
            RIGHT keys;
            coopMatLoad(keys, lines, block_column(n / DEPTH) * LINE_SIZE + n % DEPTH * K / 8, LINE_SIZE, BY_COLUMN);
            products[n / DEPTH] = coopMatMulAdd(queries[part * DEPTH + n % DEPTH], keys, products[n / DEPTH]);
        }
    }
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) store_block(products[block], block);
}

void make_scores(Page page, uint eighth) {
    const uint row = eighth / 8;
    float peak = LOWEST;
    for (uint slot = eighth % 8; slot < SIDE; slot += 8) {
        const float score = score_of(scores[row * SCORES_SIZE + slot], row, page, slot, position_of(page, slot));
        scores[row * SCORES_SIZE + slot] = score;
        peak = max(peak, score);
    }
    page_peaks[eighth] = peak;
}

void make_weights(uint eighth) {
    const uint row = eighth / 8;
    float peak = peaks[eighth];
    for (uint n = 0; n < 8; n++) peak = max(peak, page_peaks[8 * row + n]);
    const float factor = exp(peaks[eighth] - peak);
    mat2x4 own;
    [[unroll]] for (uint n = 0; n < 8; n++) own[n / 4][n % 4] = exp(scores[row * SCORES_SIZE + eighth % 8 * 8 + n] - peak);
    weights[row * LINE_SIZE + eighth % 8] = eight_halves(own[0], own[1]);
    peaks[eighth] = peak;
    totals[eighth] = totals[eighth] * factor + dot(own[0] + own[1], vec4(1));
    for (uint n = eighth % 8; n < N; n += 8) factors[row * N + n] = factor;
}

void add_values(Page page, uint part) {
    fetch(VALUE_TYPE, page.values, args.values.nb[1], page.n_slots, VALUE_SIZE, part);
    SUMS shrinking;
    coopMatLoad(shrinking, factors, band_row() * N, N, BY_ROW);
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) {
        SUMS sums = weighted[part * BLOCKS + block] * shrinking;
        [[unroll]] for (uint slot = 0; slot < SIDE; slot += K) {
            LEFT left;
            RIGHT values;
            coopMatLoad(left, weights, band_row() * LINE_SIZE + slot / 8, LINE_SIZE, BY_ROW);
            coopMatLoad(values, lines, slot * LINE_SIZE + block_column(block) / 8, LINE_SIZE, BY_ROW);
            sums = coopMatMulAdd(left, values, sums);
        }
        weighted[part * BLOCKS + block] = sums;
    }
}

void attend_to_page(Page page) {
    multiply_keys(page);
    barrier();
    for (uint eighth = THREAD; eighth < 8 * ROWS; eighth += GROUP_SIZE) make_scores(page, eighth);
    barrier();
    for (uint eighth = THREAD; eighth < 8 * ROWS; eighth += GROUP_SIZE) make_weights(eighth);
    [[unroll]] for (uint part = 0; part < VALUE_PARTS; part++) add_values(page, part);
}

void finish_part(uint part) {
    barrier();
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) store_block(weighted[part * BLOCKS + block], block);
    barrier();
    for (uint n = THREAD; n < ROWS * SIDE; n += GROUP_SIZE) {
        const uint row = n / SIDE, column = part * SIDE + n % SIDE;
        if (!is_in_result(rows[row]) || column >= VALUE_SIZE) continue;
        float total = 0;
        for (uint eighth = 8 * row; eighth < 8 * row + 8; eighth++) total += totals[eighth];
        finish_value(rows[row], column, scores[row * SCORES_SIZE + n % SIDE], peaks[8 * row], total);
    }
}

void main() {
    if (!find_rows()) return;
    for (uint eighth = THREAD; eighth < 8 * ROWS; eighth += GROUP_SIZE) {
        peaks[eighth] = LOWEST;
        totals[eighth] = 0;
    }
    [[unroll]] for (uint part = 0; part < KEY_PARTS; part++) load_queries(part);
    [[unroll]] for (uint n = 0; n < VALUE_PARTS * BLOCKS; n++) weighted[n] = SUMS(0);
    attend_to_pages();
    [[unroll]] for (uint part = 0; part < VALUE_PARTS; part++) finish_part(part);
}
