/* The examples from the outside. The expected logits and transcript are those of transformers. */
#include <arpa/inet.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/counting_model.h"
#include "support/program.h"
#include "util/file.h"

#define RESNET TEST_FIXTURE_DIR "/examples/resnet"
#define WHISPER TEST_FIXTURE_DIR "/examples/whisper"

static void the_first_program_computes_a_layer(void **state) {
    (void)state;
    assert_string_equal(output_of(RUN("example-first")), "3.5 0 10\n0.5 10 3\n");
}

static void the_language_examples_generate(void **state) {
    (void)state;
    const char *model = tiny_gguf_write(counting_model_build("chatml"), "counter.gguf");
    char want[1024];
    snprintf(want, sizeof want, "%s\n", counting_text(COUNTING_FIRST + 31));
    assert_string_equal(output_of(RUN("example-generate", model, "Go")), want);
    snprintf(want, sizeof want, "%1$s\n%1$s\n", counting_text(COUNTING_LAST));
    assert_string_equal(output_of(RUN_WITH_INPUT("\xEF\xBB\xBFOne\r\n\r\nTwo\n", "example-chat", model)), want);
    assert_refused(RUN("example-generate", "absent.gguf", "Go"), "absent.gguf");
}

static void a_batch_gives_each_prompt_its_own_text(void **state) {
    (void)state;
    const char *model = tiny_model_write(&(struct tiny_model){0}, "seeded.gguf");
    const struct run first = RUN("example-generate", model, "One"), second = RUN("example-generate", model, "And two");
    const struct run both = RUN("example-batch", model, "One", "And two");
    assert_string_not_equal(output_of(first), output_of(second));
    assert_int_equal(both.out_size, first.out_size + second.out_size);
    assert_memory_equal(both.out, first.out, first.out_size);
    assert_memory_equal(both.out + first.out_size, second.out, second.out_size);

    const char *cosines = output_of(RUN("example-embed", model, "same", "same", "other"));
    assert_contains(cosines, "1.0000 same\n0.");
}

static void expect_logits(const char *picture, const char *logits) {
    struct text expected = {0};
    assert_ok(file_read_text(logits, 1 << 10, &expected));
    char *got = (char *)output_of(RUN("example-resnet", "-l", RESNET, picture));
    for (char *want = expected.data; want[1];) assert_true(fabs(strtod(got, &got) - strtod(want, &want)) < 1e-5);
    assert_string_equal(got, "\n");
    text_free(&expected);
}

static void resnet_agrees_with_transformers(void **state) {
    (void)state;
    expect_logits(RESNET "/wide.png", RESNET "/wide.png.logits");
    expect_logits(RESNET "/tall.jpg", RESNET "/tall.jpg.logits");
    assert_contains(output_of(RUN("example-resnet", RESNET, RESNET "/wide.png")), "%  LABEL_");
    assert_refused(RUN("example-resnet", RESNET, RESNET "/config.json"), "neither a PNG nor a JPEG");
    assert_refused(RUN("example-resnet", RESNET, test_write_file("empty.png", "", 0)), "empty.png");
    assert_refused(RUN("example-resnet", WHISPER, RESNET "/wide.png"), "model_type");
}

/* Silence in Sun's format, whose header is six numbers. */
static const char *write_silence(size_t n_frames, uint32_t rate, uint32_t n_channels) {
    const uint32_t size = n_frames * n_channels * sizeof(int16_t), linear_16 = 3;
    const uint32_t header[] = {htonl(0x2E736E64), htonl(24),   htonl(size),
                               htonl(linear_16),  htonl(rate), htonl(n_channels)};
    void *bytes = memcpy(calloc(1, sizeof header + size), header, sizeof header);
    const char *path = test_write_file("silence.au", bytes, sizeof header + size);
    free(bytes);
    return path;
}

static int count_windows(const char *sound) {
    int count = 0;
    for (const char *at = output_of(RUN("example-whisper", "-t", "1", WHISPER, sound)); *at; at++) count += *at == '\n';
    return count;
}

static void whisper_agrees_with_transformers(void **state) {
    (void)state;
    struct text expected = {0};
    assert_ok(file_read_text(WHISPER "/chirp.txt", 1 << 10, &expected));
    assert_string_equal(output_of(RUN("example-whisper", WHISPER, WHISPER "/chirp.wav")), expected.data);
    text_free(&expected);

    /* This model's window is one second. */
    assert_int_equal(count_windows(write_silence(0, 16000, 1)), 0);
    assert_int_equal(count_windows(write_silence(16000, 16000, 1)), 1);
    assert_int_equal(count_windows(write_silence(16001, 16000, 1)), 2);
    assert_int_equal(count_windows(write_silence(20000, 8000, 2)), 3);
    assert_refused(RUN("example-whisper", WHISPER, WHISPER "/vocab.json"), "vocab.json");
}

/* Noise, with a bright row whose place is the class. zlib also reads files that are not compressed. */
static void write_images(const char *images_name, const char *labels_name, uint64_t seed) {
    enum { COUNT = 100, SIDE = 28 };
    struct test_rng rng = {seed};
    static struct {
        uint32_t header[4];
        uint8_t pixels[COUNT][SIDE][SIDE];
    } images;
    struct {
        uint32_t header[2];
        uint8_t classes[COUNT];
    } labels = {.header = {htonl(0x801), htonl(COUNT)}};
    memcpy(images.header, (uint32_t[]){htonl(0x803), htonl(COUNT), htonl(SIDE), htonl(SIDE)}, sizeof images.header);
    for (int i = 0; i < COUNT; i++) {
        labels.classes[i] = i % 4;
        for (int k = 0; k < SIDE * SIDE; k++)
            images.pixels[i][k / SIDE][k % SIDE] = k / SIDE / 7 == i % 4 ? 255 : test_random_below(&rng, 60);
    }
    test_write_file(images_name, &images, sizeof images);
    test_write_file(labels_name, &labels, sizeof labels);
}

static void the_cnn_learns_and_is_read_back(void **state) {
    (void)state;
    const char *folder = test_scratch_path("."), *model = test_scratch_path("cnn.gguf");
    assert_refused(RUN("example-fashion", folder, model), "train-images-idx3-ubyte.gz");
    write_images("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz", 1);
    write_images("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz", 2);
    const struct run trained = RUN("example-fashion", "-t", "1", folder, model);
    assert_string_equal(output_of(trained), "test accuracy 100.00%\n");
    assert_contains(trained.err, "[####################] 2/2");
    assert_string_equal(output_of(RUN("example-fashion", "-e", "0", folder, model)), trained.out);
    assert_refused(RUN("example-fashion", "-e", "0", folder, tiny_model_write(&(struct tiny_model){0}, "other.gguf")),
                   "fashion.version");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_program_computes_a_layer),     cmocka_unit_test(the_language_examples_generate),
        cmocka_unit_test(a_batch_gives_each_prompt_its_own_text), cmocka_unit_test(resnet_agrees_with_transformers),
        cmocka_unit_test(whisper_agrees_with_transformers),       cmocka_unit_test(the_cnn_learns_and_is_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
