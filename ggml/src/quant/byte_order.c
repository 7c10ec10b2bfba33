/* Elements in the other byte order. Of a block, only the floats are reversed; its packed codes stay as they are. */
#include "ggml/types.h"
#include "quant/blocks.h"

#define FIELD(name, field)                                                                                             \
    { offsetof(struct block_##name, field), sizeof(((struct block_##name *)0)->field) }

static const struct field {
    size_t offset, size;
} float_fields[GGML_TYPE_COUNT][2] = {
    [GGML_TYPE_Q4_0] = {FIELD(q4_0, scale)},
    [GGML_TYPE_Q4_1] = {FIELD(q4_1, scale), FIELD(q4_1, offset)},
    [GGML_TYPE_Q5_0] = {FIELD(q5_0, scale)},
    [GGML_TYPE_Q5_1] = {FIELD(q5_1, scale), FIELD(q5_1, offset)},
    [GGML_TYPE_Q8_0] = {FIELD(q8_0, scale)},
    [GGML_TYPE_Q8_1] = {FIELD(q8_1, scale), FIELD(q8_1, sum)},
    [GGML_TYPE_Q2_K] = {FIELD(q2_k, scale), FIELD(q2_k, min_scale)},
    [GGML_TYPE_Q3_K] = {FIELD(q3_k, scale)},
    [GGML_TYPE_Q4_K] = {FIELD(q4_k, scale), FIELD(q4_k, min_scale)},
    [GGML_TYPE_Q5_K] = {FIELD(q5_k, scale), FIELD(q5_k, min_scale)},
    [GGML_TYPE_Q6_K] = {FIELD(q6_k, scale)},
    [GGML_TYPE_Q8_K] = {FIELD(q8_k, scale)},
    [GGML_TYPE_IQ1_S] = {FIELD(iq1_s, scale)},
    [GGML_TYPE_IQ2_XXS] = {FIELD(iq2_xxs, scale)},
    [GGML_TYPE_IQ2_XS] = {FIELD(iq2_xs, scale)},
    [GGML_TYPE_IQ2_S] = {FIELD(iq2_s, scale)},
    [GGML_TYPE_IQ3_XXS] = {FIELD(iq3_xxs, scale)},
    [GGML_TYPE_IQ3_S] = {FIELD(iq3_s, scale)},
    [GGML_TYPE_IQ4_NL] = {FIELD(iq4_nl, scale)},
    [GGML_TYPE_IQ4_XS] = {FIELD(iq4_xs, scale)},
    [GGML_TYPE_TQ1_0] = {FIELD(tq1_0, scale)},
    [GGML_TYPE_TQ2_0] = {FIELD(tq2_0, scale)},
    [GGML_TYPE_Q1_0] = {FIELD(q1_0, scale)},
};

static void reverse(uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size / 2; i++) {
        const uint8_t byte = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = byte;
    }
}

void ggml_swap_byte_order(enum ggml_type type, void *data, size_t size) {
    const struct ggml_type_traits *traits = ggml_get_type_traits(type);
    if (traits->type_size == 0) return;
    const struct field whole[2] = {{0, traits->type_size}}, *fields = traits->is_quantized ? float_fields[type] : whole;
    for (uint8_t *block = data; size >= traits->type_size; block += traits->type_size, size -= traits->type_size) {
        for (int i = 0; i < 2; i++) reverse(block + fields[i].offset, fields[i].size);
    }
}
