/* Saved states. The first byte picks the model and the kind of state, and the checksum is put right. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "support/seeded_model.h"
#include "target.h"

static const char *const fixtures[] = {"llama", "gemma3", "lfm2"};
enum { N_CHOICES = 2 * GGML_COUNTOF(fixtures) };

static struct llama_context *context_for(size_t choice) {
    static struct llama_context *contexts[GGML_COUNTOF(fixtures)];
    struct llama_context **ctx = &contexts[choice / 2];
    if (!*ctx) *ctx = context_new(seeded_model_load(fixtures[choice / 2]), tiny_context_params());
    llama_memory_clear(llama_get_memory(*ctx), false);
    return *ctx;
}

static void seed_states(seed_sink *sink) {
    for (size_t choice = 0; choice < N_CHOICES; choice++) {
        struct llama_context *ctx = context_for(choice);
        decode_tokens(ctx, 0, (llama_token[]){5, 6, 7}, 3, NULL);
        llama_memory_seq_cp(llama_get_memory(ctx), 0, 1, -1, -1);
        decode_tokens(ctx, 1, (llama_token[]){8}, 1, NULL);
        const size_t room = llama_state_get_size(ctx);
        uint8_t *input = ggml_heap_alloc(1 + room, 1);
        input[0] = (uint8_t)choice;
        sink(input, 1 + (choice % 2 ? llama_state_seq_get_data(ctx, input + 1, room, 1)
                                    : llama_state_get_data(ctx, input + 1, room)));
        free(input);
    }
}

static bool run_state(const char *data, size_t size) {
    uint32_t crc;
    if (size <= sizeof crc) return false;
    const size_t choice = (uint8_t)data[0] % N_CHOICES;
    uint8_t *state = ggml_heap_copy(data + 1, --size);
    crc = crc32_z(0, state, size - sizeof crc);
    memcpy(state + size - sizeof crc, &crc, sizeof crc);
    struct llama_context *ctx = context_for(choice);
    const bool ok =
        (choice % 2 ? llama_state_seq_set_data(ctx, state, size, 0) : llama_state_set_data(ctx, state, size)) &&
        llama_decode(ctx, llama_batch_get_one((llama_token[]){9}, 1)) == 0;
    free(state);
    return ok;
}

const struct target state_target = {"state", seed_states, run_state};
