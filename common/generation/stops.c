#include "generation/stops.h"

#include <stdlib.h>
#include <string.h>

#include "util/utf8_stream.h"

bool stops_init(struct stops *stops, const char *const *strings, size_t count) {
    stops->strings = ggml_heap_alloc(count, sizeof *stops->strings);
    if (!stops->strings) return false;
    stops->count = count;
    for (size_t i = 0; i < count; i++) {
        const size_t size = strlen(strings[i]);
        if (size == 0 || size > STOPS_MAX_SIZE) {
            return ggml_set_error(GGML_ERROR_INVALID, "a stop string needs 1 to %d bytes, found %zu", STOPS_MAX_SIZE,
                                  size);
        }
        /* Made valid, so that no match starts or ends inside a character. */
        if (!utf8_append_valid(&stops->strings[i], strings[i], size)) return false;
    }
    return true;
}

void stops_free(struct stops *stops) {
    for (size_t i = 0; i < stops->count; i++) text_free(&stops->strings[i]);
    free(stops->strings);
    text_free(&stops->held);
}

/* Returns the size of the longest stop string that ends at `end`, or 0. */
static size_t match_at(struct stops *stops, size_t end) {
    size_t longest = 0;
    for (size_t i = 0; i < stops->count; i++) {
        const struct text *stop = &stops->strings[i];
        if (stop->size <= longest || stop->size > end) continue;
        if (memcmp(stops->held.data + end - stop->size, stop->data, stop->size) != 0) continue;
        longest = stop->size;
        stops->found = true;
        stops->found_index = i;
    }
    return longest;
}

static bool may_start_at(const struct stops *stops, size_t start) {
    const size_t size = stops->held.size - start;
    for (size_t i = 0; i < stops->count; i++) {
        const struct text *stop = &stops->strings[i];
        if (stop->size > size && memcmp(stops->held.data + start, stop->data, size) == 0) return true;
    }
    return false;
}

bool stops_feed(struct stops *stops, const char *bytes, size_t size, struct text *out) {
    struct text *held = &stops->held;
    if (stops->found || size == 0) return true;
    if (!text_append(held, bytes, size)) return false;
    for (size_t end = held->size - size + 1; end <= held->size; end++) {
        const size_t matched = match_at(stops, end);
        if (!matched) continue;
        text_truncate(held, end - matched);
        return stops_finish(stops, out);
    }
    size_t certain = 0;
    while (certain < held->size && !may_start_at(stops, certain)) certain++;
    if (!text_append(out, held->data, certain)) return false;
    memmove(held->data, held->data + certain, held->size - certain);
    text_truncate(held, held->size - certain);
    return true;
}

bool stops_finish(struct stops *stops, struct text *out) {
    if (!text_append(out, text_string(&stops->held), stops->held.size)) return false;
    text_truncate(&stops->held, 0);
    return true;
}
