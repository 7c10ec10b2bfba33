#include "generation/options.h"

#define FIELD(name) FLAG_FIELD(struct generator_options, name)
static const struct flag flags[] = {
    {"-cram --cache-ram", "MIB", "RAM for conversations that had to leave the context; -1 is no limit",
     FIELD(cache_ram), FLAG_AT_LEAST(-1), .env = "LLAMA_ARG_CACHE_RAM"},
    {"-ctxcp --ctx-checkpoints --swa-checkpoints -cpent --checkpoint-every-n-tokens", "N",
     "no effect: recurrent states have checkpoints anyway", FLAG_IGNORED},
};

struct generator_options generator_options_default(void) {
    return (struct generator_options){.cache_ram = 1024, .draft = draft_options_default()};
}

struct flag_group generator_reuse_flags(struct generator_options *options) {
    return (struct flag_group)FLAG_GROUP("Reuse", flags, options);
}
