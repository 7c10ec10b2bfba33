/* llama-export-lora: a model with its LoRA adapters merged in. */
#include "flags/tool.h"
#include "merge.h"
#include "model/adapters.h"
#include "util/interrupt.h"

struct options {
    const char *model, *output;
    struct adapter_options adapters;
    int32_t n_threads;
};

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {"-m --model", "FILE", "the base model, as GGUF", FIELD(model), .env = "LLAMA_ARG_MODEL"},
    {"--lora", "FILE,...", "adapters, as GGUF", FIELD(adapters.loras)},
    {"--lora-scaled", "FILE:SCALE,...", "the same, each with its strength", FIELD(adapters.scaled_loras)},
    {"-o --output --output-file", "FILE", "where to write", FIELD(output)},
    {"-t --threads", "N", "threads (default: the physical cores)", FIELD(n_threads),
     FLAG_RANGE(-1, GGML_MAX_N_THREADS)},
};

static bool export(const struct options *options) {
    struct adapter adapters[MAX_ADAPTERS] = {0};
    struct adapter_list list = {0};
    struct merge merge = {.adapters = adapters,
                          .n_threads = options->n_threads > 0 ? options->n_threads : ggml_cpu_default_threads()};
    bool ok = adapters_list_loras(&options->adapters, &list) && gguf_source_open(&merge.base, options->model) &&
              gguf_source_check_whole(&merge.base);
    for (size_t i = 0; ok && i < list.count; i++) {
        ok = adapter_load(&adapters[merge.n_adapters++], list.paths[i], list.scales[i], merge.base.gguf);
    }
    ok = ok && merge_write(&merge, options->output);
    if (ok) tool_note("Wrote %s", options->output);
    for (size_t i = 0; i < merge.n_adapters; i++) ggml_free(adapters[i].tensors);
    gguf_source_close(&merge.base);
    adapter_list_release(&list);
    return ok;
}

int main(int argc, char **argv) {
    struct options options = {.output = "ggml-lora-merged-f16.gguf"};
    const struct flag_group groups[] = {FLAG_GROUP("Options", flags, &options)};
    tool_start(&(struct command){"llama-export-lora", "-m MODEL --lora ADAPTER [options]",
                                 "Merges LoRA adapters into a model.", groups, GGML_COUNTOF(groups)},
               argc, argv);
    if (!options.model) return tool_refuse("name the base model with -m");
    if (!options.adapters.loras.count && !options.adapters.scaled_loras.count)
        return tool_refuse("name an adapter with --lora");
    interrupt_catch_with_termination();
    return tool_finish(export(&options));
}
