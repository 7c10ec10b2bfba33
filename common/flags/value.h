/* Reads one flag's value into its field, and shows it again. */
#pragma once

#include "flags/flags.h"

bool flag_set(const struct flag *flag, void *options, const char *text);

/* Appends the field's value, or nothing if it is unset. */
bool flag_show(const struct flag *flag, const void *options, struct text *out);

const struct flag_choice *flag_find_choice(const struct flag_choice *choices, const char *name, size_t size);
bool flag_list_choices(const struct flag_choice *choices, const char *separator, struct text *out);
