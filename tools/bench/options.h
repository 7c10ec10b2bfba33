/* llama-bench's flags. */
#pragma once

#include "model/options.h"
#include "report.h"

struct bench_options {
    struct model_options model;
    struct flag_strings paths, repos;
    struct flag_numbers n_prompt, n_gen, prompt_gen_pairs, n_depth;
    struct flag_numbers n_batch, n_ubatch, type_k, type_v, n_threads;
    struct flag_numbers n_gpu_layers, n_cpu_moe, split_mode, main_gpu, no_kv_offload, no_op_offload;
    struct flag_strings devices, shares, tensor_overrides; /* each a setting, once the lists are parted */
    int32_t repetitions;
    bool no_warmup;
    enum report_format format;
};

void bench_options_release(struct bench_options *options);

/* As tool_start, it ends the program after a mistake. */
void bench_options_parse(struct bench_options *options, int argc, char *const *argv);
