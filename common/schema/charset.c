#include "schema/charset.h"

#include <string.h>

bool charset_add(struct charset *set, uint32_t low, uint32_t high) {
    if (!GGML_RESERVE(set->ranges, set->capacity, set->count + 1)) return false;
    size_t end = set->count;
    while (end > 0 && set->ranges[end - 1].low > high + 1) end--;
    size_t start = end;
    for (; start > 0 && set->ranges[start - 1].high + 1 >= low; start--) {
        low = GGML_MIN(low, set->ranges[start - 1].low);
        high = GGML_MAX(high, set->ranges[start - 1].high);
    }
    memmove(set->ranges + start + 1, set->ranges + end, (set->count - end) * sizeof *set->ranges);
    set->ranges[start] = (struct code_range){low, high};
    set->count += 1 - (end - start);
    return true;
}

bool charset_add_all(struct charset *set, const struct code_range *ranges, size_t count, bool outside) {
    uint32_t gap = 0;
    for (size_t i = 0; i < count; gap = ranges[i++].high + 1) {
        if (!outside && !charset_add(set, ranges[i].low, ranges[i].high)) return false;
        if (outside && gap < ranges[i].low && !charset_add(set, gap, ranges[i].low - 1)) return false;
    }
    return !outside || gap > LAST_CODE || charset_add(set, gap, LAST_CODE);
}

bool charset_has(const struct charset *set, uint32_t code) {
    for (size_t i = 0; i < set->count && set->ranges[i].low <= code; i++) {
        if (code <= set->ranges[i].high) return true;
    }
    return false;
}
