#include "flags/value.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 64 };

/* One spelling of a flag. */
struct spelling {
    const struct flag *flag;
    void *options;
    const char *name;
    size_t size;
    bool negated;
    size_t index; /* of the flag within the command */
};

/* The fewest insertions, deletions, changes and swaps of neighbours that turn one name into the other. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    if (a_size >= MAX_NAME || b_size >= MAX_NAME) return MAX_NAME;
    uint8_t cost[MAX_NAME][MAX_NAME];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            const bool same = a[i - 1] == b[j - 1] || (a[i - 1] == '_' && b[j - 1] == '-' && i > 2);
            const int changed = cost[i - 1][j - 1] + !same, resized = GGML_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            const int best = GGML_MIN(changed, resized);
            cost[i][j] = (uint8_t)(swapped ? GGML_MIN(best, cost[i - 2][j - 2] + 1) : best);
        }
    }
    return cost[a_size][b_size];
}

struct search {
    const char *typed;
    size_t size;
    struct spelling nearest;
    size_t distance;
};

static void compare_names(struct search *search, struct spelling spelling, const char *names) {
    for (; names && *names; names += spelling.size + strspn(names + spelling.size, " ")) {
        spelling.name = names;
        spelling.size = strcspn(names, " ");
        const size_t distance = edit_distance(search->typed, search->size, spelling.name, spelling.size);
        if (distance >= search->distance) continue;
        search->nearest = spelling;
        search->distance = distance;
    }
}

static bool find_flag(const struct command *command, const char *typed, size_t size, struct spelling *found) {
    struct search search = {.typed = typed, .size = size, .distance = MAX_NAME};
    size_t index = 0;
    for (const struct flag_group *group = command->groups; group < command->groups + command->n_groups; group++) {
        for (const struct flag *flag = group->flags; flag < group->flags + group->n_flags; flag++) {
            struct spelling spelling = {.flag = flag, .options = group->options, .index = index++};
            compare_names(&search, spelling, flag->names);
            spelling.negated = true;
            compare_names(&search, spelling, flag->negations);
        }
    }
    *found = search.nearest;
    if (search.distance == 0) return true;
    if (found->flag && search.distance <= size / 3) {
        ggml_set_error(GGML_ERROR_INVALID, "unknown flag '%.*s'; did you mean '%.*s'?", (int)size, typed,
                       (int)found->size, found->name);
    } else {
        ggml_set_error(GGML_ERROR_INVALID, "unknown flag '%.*s'; see %s --help", (int)size, typed, command->name);
    }
    return false;
}

/* Fills the first operand row that is still empty, or that takes any number. */
static bool take_operand(const struct command *command, const char *text, bool *given) {
    for (const struct flag_group *group = command->groups; group < command->groups + command->n_groups; group++) {
        for (const struct flag *flag = group->flags; flag < group->flags + group->n_flags; flag++, given++) {
            if (flag->names || (*given && flag->kind != FLAG_STRINGS)) continue;
            *given = true;
            return flag_set(flag, group->options, text) || ggml_prefix_error("%s", flag->value);
        }
    }
    return ggml_set_error(GGML_ERROR_INVALID, "unexpected argument '%s'; see %s --help", text, command->name);
}

/* Takes the flag at argv[*at], and moves `at` to its value if that is the next argument. */
static bool take_flag(const struct command *command, int argc, char *const *argv, int *at, bool *given) {
    const char *typed = argv[*at], *next = *at + 1 < argc ? argv[*at + 1] : NULL, *value;
    const int size = (int)strcspn(typed, "=");
    struct spelling found;
    if (!find_flag(command, typed, size, &found)) return false;
    const struct flag *flag = found.flag;
    given[found.index] = true;

    if (!flag->value) {
        if (typed[size]) return ggml_set_error(GGML_ERROR_INVALID, "%.*s takes no value", size, typed);
        value = found.negated ? "off" : "on";
    } else if (typed[size]) {
        value = typed + size + 1;
    } else if (flag->value[0] == '[' && (!next || next[0] == '-')) {
        value = flag->choices[0].name;
    } else if (next) {
        value = argv[++*at];
    } else {
        return ggml_set_error(GGML_ERROR_INVALID, "%s needs a value: %s", typed, flag->value);
    }
    const bool takes_two = flag->value && strchr(flag->value, ' ');
    if (takes_two && *at + 1 == argc)
        return ggml_set_error(GGML_ERROR_INVALID, "%s needs two values: %s", typed, flag->value);
    return (flag_set(flag, found.options, value) && (!takes_two || flag_set(flag, found.options, argv[++*at]))) ||
           ggml_prefix_error("%.*s", size, typed);
}

static bool take_environment(const struct command *command, const bool *given) {
    for (const struct flag_group *group = command->groups; group < command->groups + command->n_groups; group++) {
        for (const struct flag *flag = group->flags; flag < group->flags + group->n_flags; flag++, given++) {
            const char *value = flag->env && !*given ? getenv(flag->env) : NULL;
            if (value && *value && !flag_set(flag, group->options, value)) return ggml_prefix_error("%s", flag->env);
            if (group->given) group->given[flag - group->flags] = *given || (value && *value);
        }
    }
    return true;
}

bool flags_parse(const struct command *command, int argc, char *const *argv) {
    size_t n_flags = 0;
    for (size_t i = 0; i < command->n_groups; i++) n_flags += command->groups[i].n_flags;
    bool *given = ggml_heap_alloc(n_flags, sizeof *given);
    bool ok = given, flags_ended = false;
    for (int at = 1; ok && at < argc; at++) {
        if (flags_ended || argv[at][0] != '-' || !argv[at][1]) {
            ok = take_operand(command, argv[at], given);
        } else if (strcmp(argv[at], "--") == 0) {
            flags_ended = true;
        } else {
            ok = take_flag(command, argc, argv, &at, given);
        }
    }
    ok = ok && take_environment(command, given);
    free(given);
    return ok;
}
