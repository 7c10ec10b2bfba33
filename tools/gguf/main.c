/* llama-gguf: shows, checks and edits any GGUF file. */
#include "actions.h"
#include "flags/tool.h"
#include "util/interrupt.h"

enum byte_order { ORDER_KEPT, ORDER_LITTLE, ORDER_BIG };

struct options {
    const char *path, *output;
    bool json, validate;
    struct edits edits;
    int32_t byte_order;
};

static const struct flag_choice orders[] = {{"little", ORDER_LITTLE}, {"big", ORDER_BIG}, {0}};

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {NULL, "FILE", "the GGUF file; without other options it is shown as a table", FIELD(path)},
    {"--json", NULL, "show it as JSON, with whole arrays", FIELD(json)},
    {"--validate", NULL, "check that it is whole, its strings are UTF-8 and its weights are finite", FIELD(validate)},
    {"--set", "KEY=[TYPE:]VALUE", "set a key; a new one needs a type: str, bool, f32, f64, u8 to u64 or i8 to i64",
     FIELD(edits.values)},
    {"--set-file", "KEY=PATH", "set a key to the text of a file", FIELD(edits.files)},
    {"--remove", "KEY", "remove a key", FIELD(edits.removals)},
    {"--byte-order", "ORDER", "convert it", FIELD(byte_order), .choices = orders},
    {"-o --output", "FILE", "where a changed file goes (default: it replaces the original)", FIELD(output)},
};

static bool has_edits(const struct edits *edits) {
    return edits->values.count || edits->files.count || edits->removals.count;
}

static bool act(const struct options *options, const struct gguf_source *source, const char *output) {
    if (has_edits(&options->edits)) return write_edited(source, &options->edits, output);
    if (!options->validate) return (options->json ? show_json : show_table)(source->gguf);
    const bool ok = validate(source);
    if (ok) printf("%s is valid\n", source->path);
    return ok;
}

int main(int argc, char **argv) {
    struct options options = {0};
    const struct flag_group groups[] = {FLAG_GROUP("Options", flags, &options)};
    tool_start(&(struct command){"llama-gguf", "FILE [options]", "Shows, checks and edits a GGUF file.", groups,
                                 GGML_COUNTOF(groups)},
               argc, argv);
    const int n_changes = has_edits(&options.edits) + (options.byte_order != ORDER_KEPT);
    if (!options.path) return tool_refuse("name a GGUF file; see --help");
    if (n_changes + options.json + options.validate > 1)
        return tool_refuse("show, validate, edit or convert, but only one at a time");
    if (options.output && !n_changes) return tool_refuse("-o needs a change to make");

    const char *output = options.output ? options.output : options.path;
    if (n_changes) interrupt_catch_with_termination();
    if (options.byte_order)
        return tool_finish(write_in_byte_order(options.path, output, options.byte_order == ORDER_BIG));
    struct gguf_source source;
    const bool ok = gguf_source_open(&source, options.path) && act(&options, &source, output);
    gguf_source_close(&source);
    return tool_finish(ok);
}
