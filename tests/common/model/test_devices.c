/* The flags that place a model, and calibration, on stand-in devices. */
#include <stdlib.h>
#include <string.h>

#include "calibration/collector.h"
#include "model/options.h"
#include "support/decoding.h"
#include "support/stand_in.h"

enum { N_BLOCKS = 5, MAX_WORDS = 16, N_TOKENS = 12 };

static const char *model_path;
static struct stand_in *stand_ins[2];

/* Returns false with the error if the flags, the model or the context are refused. */
static bool decode_with(const char *flags, struct collector *collector) {
    for (int i = 0; i < 2; i++) stand_ins[i] = stand_in_reset(i, 0);
    ggml_backend_register(stand_in_reg(2));
    char words[256], *argv[MAX_WORDS] = {"test", "-t", "1"}, *rest = words;
    int argc = 3;
    snprintf(words, sizeof words, "%s", flags);
    while (rest && *rest) argv[argc++] = strsep(&rest, " ");

    struct model_options options = model_options_default();
    options.source.path = model_path;
    options.context.cb_eval = collector ? collector_observe : NULL;
    options.context.cb_eval_user_data = collector;
    const struct flag_group groups[] = {MODEL_FLAG_GROUPS(&options)};
    const struct command command = {"test", "", "", groups, GGML_COUNTOF(groups)};
    struct llama_model *model = flags_parse(&command, argc, argv) ? model_options_load(&options) : NULL;
    if (!model) return false;
    struct llama_context *ctx = model_options_create_context(&options, model);
    llama_token tokens[N_TOKENS];
    tiny_logits logits[N_TOKENS];
    random_tokens(1, tokens, N_TOKENS);
    decode_tokens(ctx, 0, tokens, N_TOKENS, logits);
    llama_free(ctx);
    llama_model_free(model);
    return true;
}

/* A block has one attention and three products with experts. */
static void flags_place_attention_and_experts(void **state) {
    (void)state;
    static const struct {
        const char *flags;
        int attention[2], experts[2];
    } cases[] = {
        {"-ngl 0", {0, 0}, {0, 0}},
        {"-dev none", {0, 0}, {0, 0}},
        {"-ngl 3", {1, 1}, {3, 3}},
        {"-ngl all -ts 1,2", {2, 3}, {6, 9}},
        {"-ngl auto -dev StandIn1,standin0 -ts 1/2", {3, 2}, {9, 6}},
        {"-sm none -mg 1", {0, 5}, {0, 15}},
        {"-dev StandIn0 --cpu-moe", {5, 0}, {0, 0}},
        {"-dev StandIn0 --n-cpu-moe 2", {5, 0}, {9, 0}},
        {"-dev StandIn0 -nkvo", {0, 0}, {15, 0}},
        {"-dev StandIn0 -ot blk\\.[0,1]\\.ffn_up_exps=StandIn1,up_exps=CPU -ot down_exps=CPU", {5, 0}, {5, 2}},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        assert_ok(decode_with(cases[i].flags, NULL));
        for (int k = 0; k < 2; k++) {
            const int64_t *n_ops = stand_ins[k]->n_ops;
            if (n_ops[GGML_OP_PAGED_ATTN] == cases[i].attention[k] && n_ops[GGML_OP_MUL_MAT_ID] == cases[i].experts[k])
                continue;
            test_fail("with %s, device %d had %d and %d", cases[i].flags, k, (int)n_ops[GGML_OP_PAGED_ATTN],
                      (int)n_ops[GGML_OP_MUL_MAT_ID]);
        }
    }
}

static void wrong_flags_name_their_fault(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"-dev StandIn0,CUDA7", "--device: there is no device 'CUDA7'"},
        {"-ts 3,x", "--tensor-split: expected shares as in 3,1, found '3,x'"},
        {"-ts 1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1", "at most 16"},
        {"-ot exps", "expected PATTERN=DEVICE, found 'exps'"},
        {"-ot exps=GPU", "there is no device 'GPU'"},
        {"-ot [=CPU", "the tensor pattern '['"},
        {"-ngl some", "'some'"},
        {"-sm row", "'row'"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        assert_false(decode_with(cases[i][0], NULL));
        if (!strstr(ggml_last_error()->message, cases[i][1]))
            test_fail("%s: %s", cases[i][0], ggml_last_error()->message);
    }
}

static void calibration_sees_the_same_inputs_on_devices(void **state) {
    (void)state;
    struct imatrix want = {0}, got = {0};
    assert_ok(decode_with("-ngl 0", &(struct collector){&want, .with_output = true}));
    assert_ok(decode_with("-ngl all", &(struct collector){&got, .with_output = true}));
    assert_true(want.n_entries > N_BLOCKS && got.n_entries == want.n_entries);
    for (size_t i = 0; i < want.n_entries; i++) {
        assert_string_equal(got.entries[i].name, want.entries[i].name);
        for (int64_t k = 0; k < want.entries[i].n_columns; k++)
            assert_true(imatrix_mean(&got.entries[i], k) == imatrix_mean(&want.entries[i], k));
    }
    imatrix_free(&want);
    imatrix_free(&got);
}

int main(void) {
    model_path =
        tiny_model_write(&(struct tiny_model){.arch = "qwen3moe", .n_blocks = N_BLOCKS, .tied = true}, "model.gguf");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_place_attention_and_experts),
        cmocka_unit_test(wrong_flags_name_their_fault),
        cmocka_unit_test(calibration_sees_the_same_inputs_on_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
