#include "support/counting_model.h"

static struct ggml_tensor *cleared(struct tiny_gguf model, const char *name) {
    struct ggml_tensor *tensor = ggml_set_zero(ggml_get_tensor(model.tensors, name));
    assert_ok(tensor);
    return tensor;
}

/* The block adds nothing, so a token's one-hot embedding picks the row of its successor. */
struct tiny_gguf counting_model_build(const char *chat_template) {
    const struct tiny_gguf model =
        tiny_model_build(&(struct tiny_model){.n_blocks = 1, .chat_template = chat_template});
    cleared(model, "blk.0.attn_output.weight");
    cleared(model, "blk.0.ffn_down.weight");
    struct ggml_tensor *input = cleared(model, "token_embd.weight"), *output = cleared(model, "output.weight");
    for (int token = 0; token < TINY_N_VOCAB; token++) {
        const int n_counted = GGML_MAX(token - COUNTING_FIRST + 1, 0);
        const int next = token == COUNTING_LAST ? TINY_EOS : COUNTING_FIRST + n_counted;
        ggml_set_f32_nd(input, n_counted, token, 0, 0, 1);
        ggml_set_f32_nd(output, n_counted, next, 0, 0, 10);
    }
    return model;
}

const char *counting_text(int last) {
    static char text[TINY_N_VOCAB * sizeof " w259"];
    for (int word = COUNTING_FIRST, size = 0; word <= last; word++) size += sprintf(text + size, " w%d", word);
    return text;
}
