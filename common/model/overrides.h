/* The values of --override-kv. */
#pragma once

#include "flags/flags.h"
#include "llama.h"

/* Each text is KEY=TYPE:VALUE, or several joined by commas. Returns a list to free, ended by an empty key. */
struct llama_model_kv_override *model_overrides_parse(const struct flag_strings *texts);
