/* The flags of speculative decoding. */
#pragma once

#include "model/placement.h"
#include "model/source.h"

enum { MAX_DRAFT = 64 };

struct draft_options {
    bool by_lookup;
    bool without_model; /* even if one is named */
    struct model_source model;
    struct placement_options placement;
    int32_t n_max, n_min;
    float p_min;
    int32_t n_threads; /* 0: as the main model */
    enum ggml_type type_k, type_v;
};

struct draft_options draft_options_default(void);
struct flag_group draft_flags(struct draft_options *options);

/* Has the draft model fetched and converted as the main one is. */
void draft_options_fetch_like(struct draft_options *options, const struct model_source *main_model);
