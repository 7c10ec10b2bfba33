/* Model files and checkpoints. An input holds only their descriptions, and the weights are zeros. */
#include <string.h>

#include "convert/convert.h"
#include "support/seeded_model.h"
#include "target.h"
#include "util/file.h"

enum { WEIGHT_BYTES = 2 << 20, MAX_SEED = 16 << 20, N_TOKENS = 3 };

#define ARCHITECTURES TEST_FIXTURE_DIR "/architectures/*.json"

static bool load_and_decode(const char *path) {
    struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
    struct llama_context_params params = tiny_context_params();
    params.n_ctx = GGML_PAGE_SLOTS;
    params.n_batch = params.n_ubatch = N_TOKENS;
    params.n_seq_max = 1;
    struct llama_context *ctx = model ? llama_init_from_model(model, params) : NULL;
    llama_token tokens[N_TOKENS] = {0, 1, 2};
    const struct llama_batch batch = llama_batch_get_one(tokens, N_TOKENS);
    const bool ok = ctx && (!llama_model_has_encoder(model) || llama_encode(ctx, batch) == 0) &&
                    (!llama_model_has_decoder(model) || llama_decode(ctx, batch) == 0);
    llama_free(ctx);
    llama_model_free(model);
    return ok;
}

static void seed_model(const char *fixture_path, seed_sink *sink) {
    json_t *fixture = json_load_file(fixture_path, 0, NULL);
    const char *path = seeded_gguf(fixture);
    struct gguf_context *gguf = gguf_init_from_file(path, (struct gguf_init_params){.no_alloc = true});
    struct text bytes = {0};
    assert_ok(gguf && file_read(path, MAX_SEED, &bytes));
    if (bytes.size < WEIGHT_BYTES) sink(bytes.data, gguf_get_data_offset(gguf));
    text_free(&bytes);
    gguf_free(gguf);
    json_decref(fixture);
}

static void seed_models(seed_sink *sink) { for_each_file(ARCHITECTURES, seed_model, sink); }

static bool run_model(const char *data, size_t size) {
    static const char *path;
    if (!path) path = test_scratch_path("fuzzed.gguf");
    write_padded(path, data, size, WEIGHT_BYTES);
    return load_and_decode(path);
}

const struct target model_target = {"model", seed_models, run_model};

/* config.json, and then the header of model.safetensors. */
static void seed_checkpoint(const char *fixture_path, seed_sink *sink) {
    json_t *fixture = json_load_file(fixture_path, 0, NULL);
    struct text config = {0}, weights = {0};
    if (!json_object_get(fixture, "keys")) {
        seeded_checkpoint(fixture);
        assert_ok(file_read(test_scratch_path("checkpoint/config.json"), MAX_SEED, &config) &&
                  file_read(test_scratch_path("checkpoint/model.safetensors"), MAX_SEED, &weights));
        uint64_t header_size;
        memcpy(&header_size, weights.data, sizeof header_size);
        if (weights.size < WEIGHT_BYTES)
            seed_printf(sink, "%s" PART_BREAK "%.*s", config.data, (int)header_size, weights.data + sizeof header_size);
    }
    text_free(&config);
    text_free(&weights);
    json_decref(fixture);
}

static void seed_checkpoints(seed_sink *sink) { for_each_file(ARCHITECTURES, seed_checkpoint, sink); }

static bool run_checkpoint(const char *data, size_t size) {
    static const char *folder, *config, *weights, *output;
    if (!folder) {
        json_t *fixture = seeded_fixture("llama");
        folder = seeded_checkpoint(fixture); /* for its tokenizer */
        json_decref(fixture);
        config = test_scratch_path("checkpoint/config.json");
        weights = test_scratch_path("checkpoint/model.safetensors");
        output = test_scratch_path("converted.gguf");
    }
    const size_t config_size = strcspn(data, PART_BREAK);
    if (config_size == size) return false;
    const uint64_t header_size = size - config_size - 1;
    struct text header = {0};
    assert_ok(text_append(&header, &header_size, sizeof header_size) &&
              text_append(&header, data + config_size + 1, header_size));
    write_padded(config, data, config_size, 0);
    write_padded(weights, header.data, header.size, WEIGHT_BYTES);
    text_free(&header);
    return convert_checkpoint(folder, output, &(struct convert_options){.type = GGML_TYPE_F16}) &&
           load_and_decode(output);
}

const struct target checkpoint_target = {"checkpoint", seed_checkpoints, run_checkpoint};
