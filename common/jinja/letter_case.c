/* Upper and lower case, by Unicode's one-to-one mappings. */
#include <string.h>
#include <utf8proc.h>

#include "jinja/builtins.h"

enum { SHARP_S = 0xDF };

static bool is_upper(int32_t c) { return utf8proc_category(c) == UTF8PROC_CATEGORY_LU; }
static bool is_lower(int32_t c) { return utf8proc_category(c) == UTF8PROC_CATEGORY_LL; }

/* `previous` is negative at the start. */
static bool wants_upper(enum jinja_case style, int32_t previous, int32_t c) {
    switch (style) {
    case JINJA_CAPITALIZED: return previous < 0;
    case JINJA_TITLE: return previous < 0 || (!is_upper(previous) && !is_lower(previous));
    case JINJA_TITLE_WORDS:
        return previous < 0 || jinja_is_space(previous) || (previous && previous < 0x80 && strchr("-({[<", previous));
    case JINJA_SWAPPED: return is_lower(c);
    default: return style == JINJA_UPPER;
    }
}

jinja_value jinja_change_case(jinja_run *run, jinja_str str, enum jinja_case style) {
    jinja_builder *out = jinja_build(run);
    int32_t previous = -1;
    for (size_t i = 0; i < str.size;) {
        const bool mark = jinja_mark_at(str, i);
        const int32_t c = jinja_next_char(str, &i);
        if (!wants_upper(style, previous, c)) {
            jinja_put_char(out, utf8proc_tolower(c), mark);
        } else if (c == SHARP_S) {
            jinja_put_marked(out, "SS", 2, mark);
        } else {
            jinja_put_char(out, utf8proc_toupper(c), mark);
        }
        previous = c;
    }
    return jinja_string(run, jinja_built(out));
}

bool jinja_has_case(jinja_str str, enum jinja_case style) {
    bool has_letter = false;
    int32_t previous = -1;
    for (size_t i = 0; i < str.size;) {
        const int32_t c = jinja_next_char(str, &i);
        if (wants_upper(style, previous, c) ? is_lower(c) : is_upper(c)) return false;
        has_letter |= is_lower(c) || is_upper(c);
        previous = c;
    }
    return has_letter;
}
