/* The flags that lead to a loaded model and a context for it. */
#pragma once

#include "llama.h"
#include "model/adapters.h"
#include "model/machine.h"
#include "model/placement.h"
#include "model/source.h"

struct model_options {
    struct model_source source;
    struct machine_options machine;
    struct placement_options placement;
    struct llama_model_params load;
    struct flag_strings overrides;
    struct adapter_options adapters;
    struct llama_context_params context;
};

/* The types that the KV cache can hold. */
extern const struct flag_choice model_cache_types[];

struct model_options model_options_default(void);

struct flag_group model_load_flags(struct model_options *options);
struct flag_group model_context_flags(struct model_options *options);

/* All groups of a program that runs one model, for its array of groups. */
#define MODEL_FLAG_GROUPS(options)                                                                                     \
    model_name_flags(&(options)->source), model_fetch_flags(&(options)->source), model_load_flags(options),            \
        model_context_flags(options), adapter_flags(&(options)->adapters), placement_flags(&(options)->placement),     \
        machine_flags(&(options)->machine)

/* Resolves the source and loads it, with room on the devices for `context` as it stands. */
struct llama_model *model_options_load(const struct model_options *options);

/* Both apply the adapters that the flags name. The second also lists them; release that list even after a failure. */
struct llama_context *model_options_create_context(const struct model_options *options, struct llama_model *model);
struct llama_context *model_options_create_adapted_context(const struct model_options *options,
                                                           struct llama_model *model, struct adapter_list *loras);
