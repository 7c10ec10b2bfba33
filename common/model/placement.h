/* The flags that say which devices get which parts of a model. */
#pragma once

#include "flags/flags.h"
#include "llama.h"

enum { PLACEMENT_MAX_DEVICES = 16, PLACEMENT_MAX_BLOCKS = 1024 };

/* Devices are still names, because workers' devices appear only after the flags are read. */
struct placement_options {
    int32_t n_gpu_layers;
    const char *devices;
    const char *shares;
    enum llama_split_mode split_mode;
    int32_t main_gpu;
    struct flag_strings tensor_overrides;
    bool experts_on_cpu;
    int32_t n_blocks_with_experts_on_cpu;
};

extern const struct flag_choice placement_split_modes[];

struct placement_options placement_options_default(void);
struct flag_group placement_flags(struct placement_options *options);

/* Reads a number, "auto" or "all". */
bool placement_set_layers(void *options, const char *text);

/* Loads a model as the options say, with room for the context, and tells the user where it went. Without named devices
 * it takes those of `params`. */
struct llama_model *placement_load(const struct placement_options *options, const char *path,
                                   struct llama_model_params params, const struct llama_context_params *context);
