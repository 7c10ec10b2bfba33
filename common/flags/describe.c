#include "flags/value.h"

#include <string.h>

enum { HELP_COLUMN = 36, HELP_WIDTH = 110 };

/* Appends space-separated names with `separator` between them. */
static bool append_names(struct text *out, const char *names, const char *separator) {
    for (; *names; names++) {
        if (!(*names == ' ' ? text_append_string(out, separator) : text_append(out, names, 1))) return false;
    }
    return true;
}

static bool append_synopsis(struct text *out, const struct flag *flag) {
    if (!flag->names) return text_printf(out, "  %s", flag->value);
    return text_append_string(out, "  ") && append_names(out, flag->names, ", ") &&
           (!flag->negations || (text_append_string(out, ", ") && append_names(out, flag->negations, ", "))) &&
           (!flag->value || text_printf(out, " %s", flag->value));
}

static bool append_explanation(struct text *out, const struct flag *flag, const void *options) {
    struct text shown = {0};
    const bool lists_choices = flag->choices && flag->value[0] != '[';
    const bool ok =
        text_append_string(out, flag->help) &&
        (!lists_choices || (text_append_string(out, ": ") && flag_list_choices(flag->choices, ", ", out))) &&
        (strstr(flag->help, "default") || flag_show(flag, options, &shown)) &&
        (!shown.size || text_printf(out, " (default: %s)", shown.data)) &&
        (!flag->env || text_printf(out, " [%s]", flag->env));
    text_free(&shown);
    return ok;
}

/* Wraps `words` into the right-hand column of a line that is filled up to `column`. */
static bool append_wrapped(struct text *out, size_t column, const char *words) {
    bool breaks = column + 2 > HELP_COLUMN;
    for (size_t size = 0; *words; words += size + strspn(words + size, " ")) {
        size = strcspn(words, " ");
        if (breaks || column + 1 + size > HELP_WIDTH) {
            if (!text_append_string(out, "\n")) return false;
            column = 0;
            breaks = false;
        }
        const size_t gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        if (!text_printf(out, "%*s%.*s", (int)gap, "", (int)size, words)) return false;
        column += gap + size;
    }
    return text_append_string(out, "\n");
}

static bool append_flag(struct text *out, const struct flag *flag, const void *options) {
    struct text explanation = {0};
    const size_t start = out->size;
    const bool ok = append_synopsis(out, flag) && append_explanation(&explanation, flag, options) &&
                    append_wrapped(out, out->size - start, text_string(&explanation));
    text_free(&explanation);
    return ok;
}

bool flags_write_help(const struct command *command, struct text *out) {
    if (!text_printf(out, "usage: %s %s\n\n%s\n", command->name, command->usage, command->summary)) return false;
    for (const struct flag_group *group = command->groups; group < command->groups + command->n_groups; group++) {
        if (group->title && !text_printf(out, "\n%s\n", group->title)) return false;
        for (size_t i = 0; i < group->n_flags; i++) {
            if (!append_flag(out, &group->flags[i], group->options)) return false;
        }
    }
    return true;
}

/* After a flag that takes a value, offers its choices, or else leaves it to bash's file names. */
static bool append_value_case(struct text *out, const struct flag *flag) {
    if (!flag->names || !flag->value) return true;
    if (!text_append_string(out, "        ") || !append_names(out, flag->names, "|")) return false;
    if (!flag->choices) return text_append_string(out, ") return ;;\n");
    return text_append_string(out, ") words='") && flag_list_choices(flag->choices, " ", out) &&
           text_append_string(out, "' ;;\n");
}

bool flags_write_bash_completion(const struct command *command, struct text *out) {
    struct text names = {0}, cases = {0};
    bool ok = true;
    for (const struct flag_group *group = command->groups; group < command->groups + command->n_groups; group++) {
        for (const struct flag *flag = group->flags; ok && flag < group->flags + group->n_flags; flag++) {
            ok = append_value_case(&cases, flag) && (!flag->names || text_printf(&names, " %s", flag->names)) &&
                 (!flag->negations || text_printf(&names, " %s", flag->negations));
        }
    }
    ok = ok && text_printf(out,
                           "_%s() {\n"
                           "    local words='%s'\n"
                           "    COMPREPLY=()\n"
                           "    case $3 in\n"
                           "%s"
                           "        *) [[ $2 == -* ]] || return ;;\n"
                           "    esac\n"
                           "    COMPREPLY=($(compgen -W \"$words\" -- \"$2\"))\n"
                           "}\n"
                           "complete -o default -F _%s %s\n",
                           command->name, text_string(&names), text_string(&cases), command->name, command->name);
    text_free(&names);
    text_free(&cases);
    return ok;
}
