#include <string.h>

#include "generation/stops.h"
#include "support/test.h"

static void random_word(struct test_rng *rng, char *word, size_t size) {
    for (size_t i = 0; i < size; i++) word[i] = "abc"[test_random_below(rng, 3)];
    word[size] = '\0';
}

/* The size of the text before the string that ends first, or of all of it. */
static size_t plain_cut(const char *text, const char *const *strings, size_t count) {
    size_t start = strlen(text), end = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const char *found = strstr(text, strings[i]);
        if (!found) continue;
        const size_t found_start = found - text, found_end = found_start + strlen(strings[i]);
        if (found_end > end || (found_end == end && found_start > start)) continue;
        start = found_start;
        end = found_end;
    }
    return start;
}

static void any_chunking_cuts_where_a_plain_search_does(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct test_rng rng = {seed};
        char text[41], words[3][8];
        const char *const strings[] = {words[0], words[1], words[2]};
        random_word(&rng, text, 40);
        for (int i = 0; i < 3; i++) random_word(&rng, words[i], 3 + test_random_below(&rng, 4));

        struct stops stops = {0};
        struct text out = {0};
        assert_ok(stops_init(&stops, strings, 3));
        for (size_t at = 0, size; at < 40; at += size) {
            size = test_random_below(&rng, GGML_MIN(40 - at, 6) + 1);
            assert_ok(stops_feed(&stops, text + at, size, &out));
        }
        assert_ok(stops_finish(&stops, &out));
        text[plain_cut(text, strings, 3)] = '\0';
        if (strcmp(text_string(&out), text) != 0) test_fail("seed %d: got %s, want %s", (int)seed, out.data, text);
        stops_free(&stops);
        text_free(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_chunking_cuts_where_a_plain_search_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
