/* The members that every generating route shares: sampling, limits and stop strings. */
#pragma once

#include "server.h"

enum { MAX_STOPS = 64, MAX_CHOICES = 128, MAX_TOP_TOKENS = 100 };

/* Its strings point into the body that it was read from. */
struct settings {
    struct sampling_options sampling;
    struct text sampler_names;
    const char *stops[MAX_STOPS];
    size_t n_stops;
    int32_t max_tokens, n_keep, n_choices;
    int32_t n_top;        /* the alternatives to report for each token; -1 reports no probabilities */
    const json_t *schema; /* optional: what the reply must satisfy */
    json_t *any_object;   /* owns it, if the request gave none of its own */
    struct adapter_scales scales;
    int32_t slot; /* -1 is any */
    bool reuses, stream, truncate;
};

/* Starts from the server's flags. Free it even if this fails. */
bool settings_read(struct settings *settings, struct server *server, const json_t *body);
void settings_free(struct settings *settings);

/* Makes `grammar`, which is borrowed, the only constraint. */
void settings_constrain(struct settings *settings, const char *grammar);

json_t *settings_describe(const struct settings *settings);
