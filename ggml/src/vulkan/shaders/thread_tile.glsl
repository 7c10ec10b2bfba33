/* Gives each of 16 by 16 threads every 16th row and token of a tile, so that neighbours write neighbouring values. */
const uint THREAD_ROWS = TILE_ROWS / 16, THREAD_TOKENS = TILE_TOKENS / 16, THREAD_SUMS = THREAD_ROWS * THREAD_TOKENS;

float sums[THREAD_SUMS];

uint own_row(uint n) { return 16 * n + (TOKENS_ARE_NEIGHBOURS ? THREAD / 16 : THREAD % 16); }
uint own_token(uint n) { return 16 * n + (TOKENS_ARE_NEIGHBOURS ? THREAD % 16 : THREAD / 16); }

void clear_sums() {
    [[unroll]] for (uint n = 0; n < THREAD_SUMS; n++) sums[n] = 0;
}

/* The loops index a copy, so that the sums themselves can stay in registers. */
void finish_sums() {
    float values[THREAD_SUMS];
    [[unroll]] for (uint n = 0; n < THREAD_SUMS; n++) values[n] = sums[n];
    [[dont_unroll]] for (uint token = 0; token < THREAD_TOKENS; token++) {
        const uvec4 i = index_of_token(own_token(token));
        [[dont_unroll]] for (uint row = 0; row < THREAD_ROWS; row++) {
            if (is_in_result(own_row(row), own_token(token))) finish(with_row(i, own_row(row)), values[token * THREAD_ROWS + row]);
        }
    }
}
