/* The gated short convolution of LFM2. */
#include "blocks/recurrent.h"

#include "model/loader.h"
#include "model/model.h"

union mixer short_conv_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    GGML_UNUSED(block);
    const int64_t n = model->shape.n_embd;
    struct short_conv conv;
    conv.in_gate = linear_load_part(loader, "shortconv.in_proj", n, (struct part){0, n, 3 * n}, false);
    conv.out_gate = linear_load_part(loader, "shortconv.in_proj", n, (struct part){n, n, 3 * n}, false);
    conv.input = linear_load_part(loader, "shortconv.in_proj", n, (struct part){2 * n, n, 3 * n}, false);
    conv.convolution = convolution_load(loader, model, "shortconv.conv");
    conv.output = linear_load(loader, "shortconv.out_proj", n, n, false);
    return (union mixer){.short_conv = conv};
}

struct ggml_tensor *short_conv_apply(const struct builder *b, const union mixer *mixer, int32_t block,
                                     struct ggml_tensor *x, const struct token_rows *rows) {
    const struct short_conv *conv = &mixer->short_conv;
    struct ggml_tensor *out_gate = rows->count > 0 ? linear_apply(b, &conv->out_gate, select_rows(b, x, rows)) : NULL;
    struct ggml_tensor *in_gate = linear_apply(b, &conv->in_gate, x);
    x = convolution_apply(b, &conv->convolution, block, ggml_mul(b->ctx, linear_apply(b, &conv->input, x), in_gate));
    return rows->count > 0 ? linear_apply(b, &conv->output, ggml_mul(b->ctx, select_rows(b, x, rows), out_gate)) : NULL;
}
