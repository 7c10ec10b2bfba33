/* The flags about the machine that every program with a model shares: NUMA, repacking, devices and the profile. */
#pragma once

#include "model/remote.h"

struct machine_options {
    enum ggml_numa_strategy numa;
    bool repack;
    bool profile;
    bool list_devices;
    struct remote_options remote;
};

struct machine_options machine_options_default(void);
struct flag_group machine_flags(struct machine_options *options);

/* Call it once, before loading a model. With --list-devices it prints them and ends the program. */
bool machine_start(const struct machine_options *options);

/* With --profile, prints to stderr what each op has cost since counting began. */
void machine_print_profile(const struct machine_options *options);
