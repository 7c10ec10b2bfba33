/* The flags that make generation faster without changing its text. */
#pragma once

#include "drafting/options.h"

/* All zero turns everything off. */
struct generator_options {
    int32_t cache_ram; /* in MiB; -1 is no limit */
    struct draft_options draft;
};

struct generator_options generator_options_default(void);
struct flag_group generator_reuse_flags(struct generator_options *options);

#define GENERATOR_FLAG_GROUPS(options) generator_reuse_flags(options), draft_flags(&(options)->draft)
