/* llama-server's flags. */
#pragma once

#include "chat/template.h"
#include "flags/sampling.h"
#include "generation/options.h"
#include "model/options.h"

struct http_options {
    const char *host;
    int32_t port, timeout;
    const char *key_file, *certificate_file;
};

struct server_options {
    struct http_options http;
    struct model_options model;
    struct sampling_flags sampling;
    struct generator_options generator;
    struct chat_options chat;
    const char *alias, *api_keys, *api_key_file, *cors_origins, *slot_folder;
    int32_t n_parallel, max_queue, max_tokens, n_keep;
    bool context_shift, page, slots, spm_infill, embeds, ranks, adapters_start_off;
};

/* As tool_start, it ends the program after a mistake. */
void server_options_parse(struct server_options *options, int argc, char *const *argv);
