/* Each quantized type is one function here, which decodes 16 weights of a row: the first or the second `part` of its
 * 32 weights number `group`. The offsets are those of the structs in quant/blocks.h. */

/* weight = scale * level + offset, where levels are signed bytes */
struct Piece {
    uvec4 levels;
    float scale, offset;
};

const uint EACH_BYTE = 0x01010101u;

/* Where blocks are not aligned this reads whole words around them, for which every buffer has room at its end. */
uvec4 sixteen_bytes(uint64_t address, uint alignment) {
    if (alignment == 16) return FourWords(address).at;
    if (alignment == 4) return LooseFourWords(address).at;
    const uint64_t start = address & ~uint64_t(3);
    const uvec4 words = LooseFourWords(start).at, next = uvec4(words.yzw, Word(start + 16).at);
    const uint shift = uint(address) % 4 * 8;
    return words >> shift | next << 1 << 31 - shift;
}

uint four_bytes(uint64_t address) { return short_at(address) | short_at(address + 2) << 16; }
uint bits(uint word, uint first, uint count) { return bitfieldExtract(word, int(first), int(count)); }
uvec4 bits_of_bytes(uvec4 words, uint first, uint count) { return words >> first & ((1u << count) - 1) * EACH_BYTE; }

/* Four bits, as the lowest of four bytes. */
uint spread(uint nibble) { return (nibble & 0xf) * 0x00204081u & EACH_BYTE; }
uvec4 spread_sixteen(uint word) { return uvec4(spread(word), spread(word >> 4), spread(word >> 8), spread(word >> 12)); }

uint packed_field(uint64_t bytes, uint n_bits, uint run, uint i) {
    const uint per_byte = 8 / n_bits;
    return bits(byte_at(bytes + (i / (run * per_byte) * run + i % run)), i / run % per_byte * n_bits, n_bits);
}

/* Fields i to i + 15, of a run of 16 or more. */
uvec4 packed_fields(uint64_t bytes, uint alignment, uint n_bits, uint run, uint i) {
    const uint per_byte = 8 / n_bits;
    const uvec4 words = sixteen_bytes(bytes + (i / (run * per_byte) * run + i % run), alignment);
    return bits_of_bytes(words, i / run % per_byte * n_bits, n_bits);
}

Piece centred(uvec4 levels, float scale, float centre) { return Piece(levels, scale, -centre * scale); }

/* ---- 32 weights, evenly spaced ---- */

Piece q4_0(uint64_t block, uint part) { return centred(packed_fields(block + 2, 2, 4, 16, 16 * part), half_at(block), 8); }

Piece q4_1(uint64_t block, uint part) {
    const vec2 factors = unpackHalf2x16(Word(block).at);
    return Piece(packed_fields(block + 4, 4, 4, 16, 16 * part), factors.x, factors.y);
}

uvec4 five_bit_levels(uint64_t high, uint alignment, uint part) {
    return packed_fields(high + 4, alignment, 4, 16, 16 * part) | spread_sixteen(short_at(high + 2 * part)) << 4;
}

Piece q5_0(uint64_t block, uint part) { return centred(five_bit_levels(block + 2, 2, part), half_at(block), 16); }

Piece q5_1(uint64_t block, uint part) {
    const vec2 factors = unpackHalf2x16(Word(block).at);
    return Piece(five_bit_levels(block + 4, 4, part), factors.x, factors.y);
}

Piece q8_0(uint64_t block, uint part) { return Piece(sixteen_bytes(block + (2 + 16 * part), 2), half_at(block), 0); }

/* ---- 256 weights, evenly spaced. From here on `group` counts within the block. ---- */

#define FIRST (32 * group + 16 * part)
#define PIECE (2 * group + part)

Piece q2_k(uint64_t block, uint group, uint part) {
    const vec2 factors = unpackHalf2x16(Word(block + 80).at);
    const uint own = byte_at(block + PIECE);
    return Piece(packed_fields(block + 16, 4, 2, 32, FIRST), factors.x * float(own & 0xf), -factors.y * float(own >> 4));
}

Piece q3_k(uint64_t block, uint group, uint part) {
    const uint own = packed_field(block + 96, 4, 8, PIECE) | packed_field(block + 104, 2, 4, PIECE) << 4;
    const uvec4 levels = packed_fields(block + 32, 2, 2, 32, FIRST) | packed_fields(block, 2, 1, 32, FIRST) << 2;
    return centred(levels, half_at(block + 108) * (float(own) - 32), 4);
}

Piece with_six_bit_groups(uint64_t block, uint group, uvec4 levels) {
    const uvec4 header = FourWords(block).at;
    const uvec3 bytes = header.yzw >> group % 4 * 8 & 0xff;
    const uvec2 own = group < 4 ? bytes.xy & 63 : bytes.xy >> 6 << 4 | uvec2(bytes.z & 0xf, bytes.z >> 4);
    const vec2 factors = unpackHalf2x16(header.x) * vec2(own);
    return Piece(levels, factors.x, -factors.y);
}

Piece q4_k(uint64_t block, uint group, uint part) {
    return with_six_bit_groups(block, group, packed_fields(block + 16, 16, 4, 32, FIRST));
}

Piece q5_k(uint64_t block, uint group, uint part) {
    const uvec4 high = packed_fields(block + 16, 16, 1, 32, FIRST);
    return with_six_bit_groups(block, group, packed_fields(block + 48, 16, 4, 32, FIRST) | high << 4);
}

Piece q6_k(uint64_t block, uint group, uint part) {
    const uvec4 levels = packed_fields(block, 2, 4, 64, FIRST) | packed_fields(block + 128, 2, 2, 32, FIRST) << 4;
    const int own = bitfieldExtract(int(short_at(block + (192 + 2 * group))), int(8 * part), 8);
    return centred(levels, half_at(block + 208) * float(own), 32);
}

/* ---- Indices into a table of levels ---- */

layout(buffer_reference, buffer_reference_align = 16, std430) readonly buffer Codebooks { gpu_codebooks books; };
#define BOOKS Codebooks(launch.codebooks).books
#define LEVELS(name) uvec4(BOOKS.name[0], BOOKS.name[1], BOOKS.name[2], BOOKS.name[3])

/* Replaces each byte, which is below `n_levels`, with its level. Four bytes share each choice between two levels. */
uvec4 look_up(uvec4 table, uint n_levels, uvec4 indices) {
    uvec4 choices[16];
    [[unroll]] for (uint n = 0; n < n_levels; n++) choices[n] = uvec4(bits(table[n / 4], n % 4 * 8, 8) * EACH_BYTE);
    [[unroll]] for (uint bit = 0; bit < 4; bit++) {
        const uvec4 takes_second = bits_of_bytes(indices, bit, 1) * 0xff;
        [[unroll]] for (uint n = 0; n < 8; n++) {
            if (n < n_levels >> bit + 1) choices[n] = choices[2 * n] & ~takes_second | choices[2 * n + 1] & takes_second;
        }
    }
    return choices[0];
}

Piece iq4_nl(uint64_t block, uint part) {
    return Piece(look_up(LEVELS(iq4_levels), 16, packed_fields(block + 2, 2, 4, 16, 16 * part)), half_at(block), 0);
}

Piece iq4_xs(uint64_t block, uint group, uint part) {
    const uvec2 header = TwoWords(block).at;
    const uint own = bits(header.y, 4 * group, 4) | bits(header.x, 16 + 2 * group, 2) << 4;
    const uvec4 indices = packed_fields(block + (8 + 16 * group), 4, 4, 16, 16 * part);
    return Piece(look_up(LEVELS(iq4_levels), 16, indices), unpackHalf2x16(header.x).x * (float(own) - 32), 0);
}

Piece mxfp4(uint64_t block, uint part) {
    const uint exponent = byte_at(block);
    const float scale = uintBitsToFloat(exponent < 2 ? 0x00200000u << exponent : exponent - 1 << 23);
    return Piece(look_up(LEVELS(fp4_levels), 16, packed_fields(block + 1, 1, 4, 16, 16 * part)), scale, 0);
}

Piece nvfp4(uint64_t block, uint group, uint part) {
    const uint code = byte_at(block + PIECE), magnitude = code & 0x7f;
    const float scale = magnitude < 8 ? float(magnitude) / 1024 : uintBitsToFloat((magnitude << 20) + (119u << 23));
    const uvec2 words = uvec2(int_at(block, 1 + 2 * PIECE), int_at(block, 2 + 2 * PIECE));
    const uvec4 indices = bits_of_bytes(uvec4(words, words >> 4), 0, 4);
    return Piece(look_up(LEVELS(fp4_levels), 16, indices), code == 0x7f ? 0 : scale, 0);
}

/* ---- Indices into a grid ---- */

uint with_parity_bit(uint signs) { return signs | (bitCount(signs) & 1) << 7; }

/* The 16 signs of one part, from a signs_and_scale. */
uint signs_of_part(uint word, uint part) {
    return with_parity_bit(bits(word, 14 * part, 7)) | with_parity_bit(bits(word, 14 * part + 7, 7)) << 8;
}

/* No level is zero, so negating one carries nothing into the next. */
uvec4 with_signs(uvec4 levels, uint signs) {
    const uvec4 negated = spread_sixteen(signs);
    return (levels ^ negated * 0xff) + negated;
}

uvec4 grid_indices(uint first, uint second) { return bits_of_bytes(uvec4(first, first >> 4, second, second >> 4), 0, 4); }

float odd(uint n) { return float(2 * n + 1); }

Piece iq2_piece(uint64_t block, uint own, uint signs, uint first, uint second) {
    const uvec4 levels = look_up(LEVELS(iq2_levels), 4, grid_indices(first, second));
    return Piece(with_signs(levels, signs), half_at(block) * odd(own) / 8, 0);
}

Piece iq2_xxs(uint64_t block, uint group, uint part) {
    const uint indices = short_at(block + (2 + 8 * group + 2 * part)), word = four_bytes(block + (6 + 8 * group));
    return iq2_piece(block, word >> 28, signs_of_part(word, part), BOOKS.iq2_xxs_grid[indices & 0xff],
                     BOOKS.iq2_xxs_grid[indices >> 8]);
}

Piece iq2_xs(uint64_t block, uint group, uint part) {
    const uint codes = four_bytes(block + (2 + 4 * PIECE));
    const uint signs = with_parity_bit(bits(codes, 9, 7)) | with_parity_bit(codes >> 25) << 8;
    return iq2_piece(block, packed_field(block + 66, 4, 1, PIECE), signs, BOOKS.iq2_xs_grid[bits(codes, 0, 9)],
                     BOOKS.iq2_xs_grid[bits(codes, 16, 9)]);
}

Piece iq2_s(uint64_t block, uint group, uint part) {
    const uint low = short_at(block + (2 + 2 * PIECE)), high = packed_field(block + 66, 4, 1, PIECE);
    return iq2_piece(block, packed_field(block + 74, 4, 1, PIECE), short_at(block + (34 + 2 * PIECE)),
                     BOOKS.iq2_s_grid[low & 0xff | (high & 3) << 8], BOOKS.iq2_s_grid[low >> 8 | high >> 2 << 8]);
}

Piece iq3_xxs(uint64_t block, uint group, uint part) {
    const uint indices = four_bytes(block + (2 + 4 * PIECE)), word = four_bytes(block + (66 + 4 * group));
    uvec4 entries;
    [[unroll]] for (uint n = 0; n < 4; n++) entries[n] = BOOKS.iq3_xxs_grid[bits(indices, 8 * n, 8)];
    const uvec4 levels = with_signs(look_up(LEVELS(iq3_xxs_levels), 8, entries), signs_of_part(word, part));
    return Piece(levels, half_at(block) * odd(word >> 28) / 4, 0);
}

Piece iq3_s(uint64_t block, uint group, uint part) {
    const uint low = four_bytes(block + (2 + 4 * PIECE)), high = packed_field(block + 66, 4, 1, PIECE);
    uvec4 entries;
    [[unroll]] for (uint n = 0; n < 4; n++) entries[n] = BOOKS.iq3_s_grid[bits(low, 8 * n, 8) | bits(high, n, 1) << 8];
    const uvec4 levels = with_signs(look_up(LEVELS(iq3_s_levels), 8, entries), short_at(block + (74 + 2 * PIECE)));
    return Piece(levels, half_at(block) * odd(packed_field(block + 106, 4, 1, group)), 0);
}

/* Each of two eights has 8 bits of `low` and 4 of `high`: 3 of its index, and one that turns its shift down. Levels
 * count eighths, raised by 9 so that none is negative. */
Piece iq1_piece(float scale, uint own, uint low, uint high) {
    const uvec4 indices = grid_indices(BOOKS.iq1_grid[low & 0xff | bits(high, 0, 3) << 8],
                                       BOOKS.iq1_grid[low >> 8 | bits(high, 4, 3) << 8]);
    const uvec4 raised = bits_of_bytes(bits_of_bytes(LEVELS(iq1_levels), 0, 2) + EACH_BYTE, 0, 2);
    const uvec2 shifts = (~uvec2(high >> 3, high >> 7) & 1) * 2 * EACH_BYTE;
    return centred(look_up(raised << 3, 4, indices) + shifts.xxyy, scale * odd(own) / 8, 9);
}

Piece iq1_s(uint64_t block, uint group, uint part) {
    const uint word = short_at(block + (34 + 2 * group));
    const uint high = bits(word, 6 * part, 3) | bits(word, 6 * part + 3, 3) << 4 | (word >> 15) * 0x88;
    return iq1_piece(half_at(block), bits(word, 12, 3), short_at(block + (2 + 2 * PIECE)), high);
}

Piece iq1_m(uint64_t block, uint group, uint part) {
    const uvec2 words = TwoWords(block + 48).at, scale_bytes = words >> 12 & 0xf | words >> 28 << 4;
    const uint own = bits(group < 4 ? words.x : words.y, group / 2 % 2 * 16 + PIECE % 4 * 3, 3);
    return iq1_piece(unpackHalf2x16(scale_bytes.x | scale_bytes.y << 8).x, own, short_at(block + 2 * PIECE),
                     byte_at(block + (32 + PIECE)));
}

/* ---- Ternary and binary ---- */

/* Of the even bytes of each word. */
uvec4 ternary_digits(uvec4 words, uvec4 powers) {
    return ((words & 0x00ff00ffu) * powers & 0x00ff00ffu) * 3 >> 8 & 0x00030003u;
}

Piece tq1_0(uint64_t block, uint group, uint part) {
    const uint digit = group < 5 ? group : PIECE - 10;
    const uint power = digit < 4 ? bits(0x1b090301u, 8 * digit, 8) : 81;
    const uvec4 words = PIECE == 15 ? uvec4(four_bytes(block + 48)) : sixteen_bytes(block + (group < 5 ? 16 * part : 32), 2);
    const uvec4 powers = PIECE == 15 ? uvec4(1, 3, 9, 27) : uvec4(power);
    return centred(ternary_digits(words, powers) | ternary_digits(words >> 8, powers) << 8, half_at(block + 52), 1);
}

Piece tq2_0(uint64_t block, uint group, uint part) {
    return centred(packed_fields(block, 2, 2, 32, FIRST), half_at(block + 64), 1);
}

Piece q1_0(uint64_t block, uint group, uint part) {
    return centred(spread_sixteen(short_at(block + (2 + 2 * PIECE))) << 1, half_at(block), 1);
}

#define SMALL(id, decode, n_bytes) case id: return decode(row + group * n_bytes, part)
#define LARGE(id, decode, n_groups, n_bytes) case id: return decode(row + group / n_groups * n_bytes, group % n_groups, part)

Piece piece_at(int type, uint64_t row, uint group, uint part) {
    switch (type) {
    SMALL(GGML_TYPE_Q4_0, q4_0, 18);
    SMALL(GGML_TYPE_Q4_1, q4_1, 20);
    SMALL(GGML_TYPE_Q5_0, q5_0, 22);
    SMALL(GGML_TYPE_Q5_1, q5_1, 24);
    SMALL(GGML_TYPE_Q8_0, q8_0, 34);
    SMALL(GGML_TYPE_IQ4_NL, iq4_nl, 18);
    SMALL(GGML_TYPE_MXFP4, mxfp4, 17);
    LARGE(GGML_TYPE_NVFP4, nvfp4, 2, 36);
    LARGE(GGML_TYPE_Q1_0, q1_0, 4, 18);
    LARGE(GGML_TYPE_Q2_K, q2_k, 8, 84);
    LARGE(GGML_TYPE_Q3_K, q3_k, 8, 110);
    LARGE(GGML_TYPE_Q4_K, q4_k, 8, 144);
    LARGE(GGML_TYPE_Q5_K, q5_k, 8, 176);
    LARGE(GGML_TYPE_Q6_K, q6_k, 8, 210);
    LARGE(GGML_TYPE_IQ4_XS, iq4_xs, 8, 136);
    LARGE(GGML_TYPE_IQ2_XXS, iq2_xxs, 8, 66);
    LARGE(GGML_TYPE_IQ2_XS, iq2_xs, 8, 74);
    LARGE(GGML_TYPE_IQ2_S, iq2_s, 8, 82);
    LARGE(GGML_TYPE_IQ3_XXS, iq3_xxs, 8, 98);
    LARGE(GGML_TYPE_IQ3_S, iq3_s, 8, 110);
    LARGE(GGML_TYPE_IQ1_S, iq1_s, 8, 50);
    LARGE(GGML_TYPE_IQ1_M, iq1_m, 8, 56);
    LARGE(GGML_TYPE_TQ1_0, tq1_0, 8, 54);
    LARGE(GGML_TYPE_TQ2_0, tq2_0, 8, 66);
    }
    return Piece(uvec4(0), 0, 0);
}
