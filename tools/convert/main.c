/* llama-convert: a Hugging Face checkpoint to GGUF. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "convert/adapter.h"
#include "convert/tokenizer.h"
#include "flags/tool.h"
#include "model/architectures.h"
#include "util/interrupt.h"
#include "util/progress.h"

struct options {
    const char *folder;
    const char *outfile;
    const char *name;
    const char *base;
    int32_t type;
    bool vocab_only;
};

static const struct flag_choice types[] = {
    {"f32", GGML_TYPE_F32}, {"f16", GGML_TYPE_F16}, {"bf16", GGML_TYPE_BF16}, {"q8_0", GGML_TYPE_Q8_0}, {0},
};

static const struct flag flags[] = {
    {NULL, "FOLDER", "the checkpoint: config.json, safetensors and a tokenizer", FLAG_FIELD(struct options, folder)},
    {"-o --outfile", "FILE", "where to write (default: NAME-TYPE.gguf in the current folder)",
     FLAG_FIELD(struct options, outfile)},
    {"--outtype", "TYPE", "the type of the matrices", FLAG_FIELD(struct options, type), .choices = types},
    {"--model-name", "NAME", "the name stored in the file (default: the folder's)", FLAG_FIELD(struct options, name)},
    {"--base", "FILE", "the GGUF model that a PEFT adapter in FOLDER is for", FLAG_FIELD(struct options, base)},
    {"--vocab-only", NULL, "write only the tokenizer, of any architecture", FLAG_FIELD(struct options, vocab_only)},
    ARCHITECTURES_FLAG,
};

static char *default_outfile(const struct options *options) {
    char *name = convert_folder_name(options->folder);
    const char *kind = options->vocab_only ? "vocab" : ggml_type_name(options->type);
    char *path = name ? ggml_heap_printf("%s-%s.gguf", name, kind) : NULL;
    for (char *c = path ? path + strlen(name) : "."; *c != '.'; c++) *c = (char)toupper(*c);
    free(name);
    return path;
}

static bool show_progress(uint64_t done, uint64_t total, void *progress) {
    progress_update(progress, done, total);
    return !interrupt_pending();
}

static bool convert_weights(const struct options *options, const char *path, const struct convert_options *settings) {
    if (!options->base && !convert_is_adapter(options->folder))
        return convert_checkpoint(options->folder, path, settings);
    if (!options->base)
        return ggml_set_error(GGML_ERROR_INVALID, "%s is an adapter; name its model with --base", options->folder);
    struct llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    struct llama_model *base = llama_model_load_from_file(options->base, params);
    const bool ok = base && convert_adapter(options->folder, base, path, settings);
    llama_model_free(base);
    return ok;
}

static bool convert(const struct options *options) {
    char *path = options->outfile ? ggml_heap_strdup(options->outfile) : default_outfile(options);
    struct progress progress = {.label = "Converting"};
    const struct convert_options settings = {options->type, options->name, show_progress, &progress};
    interrupt_catch();
    const bool ok = path && (options->vocab_only ? convert_vocabulary(options->folder, path)
                                                 : convert_weights(options, path, &settings));
    progress_end(&progress);
    if (ok) tool_note("Wrote %s, with %s weights", path, options->vocab_only ? "no" : ggml_type_name(options->type));
    free(path);
    return ok;
}

int main(int argc, char **argv) {
    struct options options = {.type = GGML_TYPE_Q8_0};
    const struct flag_group groups[] = {FLAG_GROUP("Options", flags, &options)};
    const struct command command = {"llama-convert", "FOLDER [options]", "Converts a Hugging Face checkpoint to GGUF.",
                                    groups, GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);
    if (options.folder) return tool_finish(convert(&options));
    ggml_set_error(GGML_ERROR_INVALID, "name the checkpoint's folder; see --help");
    tool_print_error();
    return TOOL_EXIT_USAGE;
}
