/* -hf against a hub on loopback. */
#include <stdlib.h>
#include <string.h>

#include "support/counting_model.h"
#include "support/fake_hub.h"
#include "support/program.h"

#define CHECKPOINT TEST_FIXTURE_DIR "/checkpoints/llama"
#define COMPLETE(...) RUN("llama-completion", "-t", "1", "-p", "ABC", "-n", "2", "--temp", "0", __VA_ARGS__)
#define FETCH(...) COMPLETE("-hf", FAKE_HUB_REPO, __VA_ARGS__)
#define assert_counts(run) assert_string_equal(output_of(run), "ABC w259 w260")

static const char *counter, *junk;
static struct fake_hub *hub;
static size_t size;

static int write_files(void **state) {
    (void)state;
    counter = tiny_gguf_write(counting_model_build(NULL), "counter.gguf");
    junk = test_write_file("junk", "junk", 4);
    return 0;
}

static void publish_counter(void) {
    hub = fake_hub_start();
    size = fake_hub_publish("model-Q8_0.gguf", counter);
}

static void downloads_once_and_then_works_offline(void **state) {
    (void)state;
    publish_counter();
    assert_refused(FETCH("--offline"), "not in the cache");
    assert_int_equal(hub->n_requests, 0);
    assert_counts(FETCH(NULL));
    assert_counts(FETCH(NULL));
    assert_int_equal(hub->n_sent, size);

    hub->n_requests = 0;
    assert_counts(FETCH("--offline"));
    assert_int_equal(hub->n_requests, 0);
    hub->failure = 503;
    const struct run run = FETCH(NULL);
    assert_counts(run);
    assert_contains(run.err, "using the cached copy");
}

static void a_new_revision_replaces_the_old(void **state) {
    (void)state;
    publish_counter();
    fake_hub_publish("model-Q8_0.gguf", junk);
    assert_refused(FETCH(NULL), "GGUF");
    fake_hub_publish("model-Q8_0.gguf", counter);
    assert_counts(FETCH(NULL));
    assert_counts(FETCH("--offline"));
}

static void broken_connections_lose_no_byte(void **state) {
    (void)state;
    publish_counter();
    hub->cut_after = size / 7;
    hub->stall_at = size / 2;
    assert_refused(FETCH(NULL), "the next run resumes");
    hub->stall_at = 0;
    assert_counts(FETCH(NULL));
    assert_int_equal(hub->n_sent, size);
}

static void resuming_survives_a_server_without_ranges_and_a_bad_start(void **state) {
    (void)state;
    for (int bad_start = 0; bad_start < 2; bad_start++) {
        publish_counter();
        *hub = (struct fake_hub){.stall_at = size / 2, .corrupts = bad_start, .ignores_ranges = true};
        assert_refused(FETCH(NULL), "the next run resumes");
        *hub = (struct fake_hub){.ignores_ranges = !bad_start};
        assert_counts(FETCH(NULL));
        assert_int_equal(hub->n_sent, bad_start ? size - size / 2 + size : size);
    }
}

static void a_wrong_checksum_is_never_kept(void **state) {
    (void)state;
    publish_counter();
    fake_hub_publish("small.gguf", junk);
    hub->corrupts = true;
    assert_refused(FETCH(NULL), "checksum");
    assert_refused(FETCH("-hff", "small.gguf"), "checksum");
    hub->corrupts = false;
    assert_counts(FETCH(NULL));
}

static void the_token_goes_to_the_hub_alone(void **state) {
    (void)state;
    publish_counter();
    hub->token = "open-sesame";
    assert_refused(FETCH(NULL), "set HF_TOKEN");
    assert_refused(FETCH("-hft", "wrong"), "that HF_TOKEN may read it");
    assert_refused(FETCH("-hft", "a\r\nX-Other: b"), "line break");
    setenv("HF_TOKEN", hub->token, true);
    assert_counts(FETCH(NULL));
    unsetenv("HF_TOKEN");
    assert_int_equal(hub->n_tokens_sent_to_store, 0);
}

static void a_quant_picks_its_file_from_any_page(void **state) {
    (void)state;
    hub = fake_hub_start();
    hub->page_size = 2;
    static const char *const others[] = {"mmproj-F16.gguf", "m-BF16.gguf", "m-Q8_0.gguf", "m-Q4_K_M_L.gguf"};
    for (size_t i = 0; i < GGML_COUNTOF(others); i++) fake_hub_publish(others[i], junk);
    fake_hub_publish("big/m.F16.gguf", counter);
    fake_hub_publish("m-q4_k_m.gguf", counter);
    assert_counts(FETCH(NULL));
    assert_counts(COMPLETE("-hf", FAKE_HUB_REPO ":f16"));
    assert_refused(COMPLETE("-hf", FAKE_HUB_REPO ":Q2_K"), "there are m-BF16.gguf, m-Q8_0.gguf");
}

static void a_split_model_needs_all_its_parts(void **state) {
    (void)state;
    hub = fake_hub_start();
    fake_hub_publish("m-00001-of-00002.gguf", counter);
    assert_refused(FETCH(NULL), "no file m-00002-of-00002.gguf");
    assert_int_equal(hub->n_sent, 0);
}

static void a_checkpoint_converts_once(void **state) {
    (void)state;
    hub = fake_hub_start();
    size = fake_hub_publish("model.safetensors", CHECKPOINT "/model.safetensors") +
           fake_hub_publish("config.json", CHECKPOINT "/config.json") +
           fake_hub_publish("tokenizer.json", CHECKPOINT "/tokenizer.json");
    fake_hub_publish("pytorch_model.bin", counter);
    const struct run first = FETCH(NULL), second = FETCH(NULL), folder = COMPLETE("-m", CHECKPOINT);
    assert_contains(first.err, "Converting model to Q8_0");
    assert_string_equal(second.err, "");
    assert_contains(folder.err, "Converting llama to Q8_0");
    assert_string_equal(output_of(first), output_of(folder));
    assert_string_equal(output_of(second), output_of(folder));
    assert_contains(COMPLETE("-hf", FAKE_HUB_REPO ":F32").err, "to F32");
    const struct run mixed = COMPLETE("-hf", FAKE_HUB_REPO ":q4_k_m");
    assert_contains(mixed.err, "to Q4_K_M");
    assert_string_equal(output_of(COMPLETE("-hf", FAKE_HUB_REPO ":Q4_K_M")), output_of(mixed));
    assert_int_equal(hub->n_sent, size);
}

static void what_cannot_run_is_refused_before_the_weights_arrive(void **state) {
    (void)state;
    static const char config[] = "{\"architectures\": [\"ZebraForCausalLM\"], \"model_type\": \"zebra\"}";
    hub = fake_hub_start();
    assert_refused(FETCH(NULL), "neither a GGUF file nor a safetensors checkpoint");
    fake_hub_publish("model.safetensors", CHECKPOINT "/model.safetensors");
    fake_hub_publish("config.json", test_write_file("config.json", config, strlen(config)));
    assert_refused(COMPLETE("-hf", FAKE_HUB_REPO ":Q3_K_Z"), "'Q3_K_Z' is no quantization type");
    assert_refused(FETCH(NULL), "ebra");
    assert_int_equal(hub->n_sent, strlen(config));
}

static void failures_name_their_cause(void **state) {
    (void)state;
    publish_counter();
    assert_refused(COMPLETE("-hf", "owner/other"), "owner/other: not found");
    assert_refused(COMPLETE("-hf", "../model"), "OWNER/NAME");
    assert_refused(FETCH("-m", counter), "name one model");
    setenv("LLAMA_CACHE", junk, true);
    assert_refused(FETCH(NULL), "Not a directory");
    hub->failure = 500;
    assert_refused(FETCH(NULL), "HTTP 500");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(downloads_once_and_then_works_offline),
        cmocka_unit_test(a_new_revision_replaces_the_old),
        cmocka_unit_test(broken_connections_lose_no_byte),
        cmocka_unit_test(resuming_survives_a_server_without_ranges_and_a_bad_start),
        cmocka_unit_test(a_wrong_checksum_is_never_kept),
        cmocka_unit_test(the_token_goes_to_the_hub_alone),
        cmocka_unit_test(a_quant_picks_its_file_from_any_page),
        cmocka_unit_test(a_split_model_needs_all_its_parts),
        cmocka_unit_test(a_checkpoint_converts_once),
        cmocka_unit_test(what_cannot_run_is_refused_before_the_weights_arrive),
        cmocka_unit_test(failures_name_their_cause),
    };
    return cmocka_run_group_tests(tests, write_files, NULL);
}
