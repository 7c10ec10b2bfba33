/* llama-gguf-split: a GGUF file into parts, and back. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "flags/size.h"
#include "flags/tool.h"
#include "llama.h"
#include "util/folder.h"
#include "util/gguf_source.h"
#include "util/interrupt.h"
#include "util/progress.h"

enum { DEFAULT_MAX_TENSORS = 128 };

struct options {
    struct flag_strings paths;
    bool split, merge, dry_run, empty_first;
    int32_t max_tensors;
    uint64_t max_size;
};

static bool set_max_size(void *options, const char *text) {
    return size_parse(text, &((struct options *)options)->max_size);
}

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {NULL, "IN OUT", "a file and the prefix of its parts, or the first part and the file to make", FIELD(paths)},
    {"--split", NULL, "split, which is the default", FIELD(split)},
    {"--merge", NULL, "merge", FIELD(merge)},
    {"--split-max-tensors", "N", "most tensors in a part (default: 128, unless a size is given)", FIELD(max_tensors),
     FLAG_AT_LEAST(1)},
    {"--split-max-size", "SIZE", "most bytes of tensors in a part, such as 500M or 4G", .apply = set_max_size},
    {"--no-tensor-first-split", NULL, "keep only metadata in the first part", FIELD(empty_first)},
    {"--dry-run", NULL, "print the plan, and write nothing", FIELD(dry_run)},
};

struct part {
    const struct gguf_source *source;
    int64_t first, count;
    uint64_t size;
};

/* Returns the number of parts. A tensor over the size limit gets a part to itself. */
static int32_t plan_parts(const struct options *options, const struct gguf_source *source, struct part *parts) {
    const int64_t max_tensors = options->max_tensors ? options->max_tensors
                                : options->max_size  ? INT64_MAX
                                                     : DEFAULT_MAX_TENSORS;
    struct part *part = parts;
    *part = (struct part){.source = source};
    for (int64_t id = 0; id < gguf_get_n_tensors(source->gguf); id++) {
        const uint64_t size = GGML_PAD(gguf_get_tensor_size(source->gguf, id), GGUF_DEFAULT_ALIGNMENT);
        const bool is_full =
            part->count == max_tensors || (options->max_size && part->count && part->size + size > options->max_size);
        if (is_full || (id == 0 && options->empty_first)) *++part = (struct part){.source = source, .first = id};
        part->count++;
        part->size += size;
    }
    return (int32_t)(part - parts) + 1;
}

static bool copy_tensor(struct gguf_output *output, int64_t id, void *user_data) {
    const struct part *part = user_data;
    return gguf_source_copy(part->source, part->first + id, output);
}

static bool write_part(struct part *part, int32_t number, int32_t count, const char *path) {
    struct gguf_context *gguf = gguf_init_empty();
    if (!gguf) return false;
    if (number == 0) gguf_set_kv(gguf, part->source->gguf);
    gguf_set_val_u16(gguf, "split.no", (uint16_t)number);
    gguf_set_val_u16(gguf, "split.count", (uint16_t)count);
    gguf_set_val_i32(gguf, "split.tensors.count", (int32_t)gguf_get_n_tensors(part->source->gguf));
    for (int64_t i = 0; i < part->count; i++) gguf_source_declare(part->source, part->first + i, gguf);
    const bool ok = gguf_write_from_source(gguf, path, copy_tensor, part);
    gguf_free(gguf);
    return ok;
}

struct part_names {
    char final[PATH_MAX], waiting[PATH_MAX + 32];
};

static bool name_part(const char *prefix, int32_t number, int32_t count, struct part_names *names) {
    if (!llama_split_path(names->final, sizeof names->final, prefix, number, count)) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the output's path is too long");
    }
    snprintf(names->waiting, sizeof names->waiting, "%s.%d.part", names->final, (int)getpid());
    return true;
}

/* No part takes its name until all are complete. */
static bool write_parts(const struct options *options, struct part *parts, int32_t count) {
    const char *prefix = options->paths.values[1];
    struct part_names names;
    bool ok = count <= UINT16_MAX || ggml_set_error(GGML_ERROR_LIMIT, "%d parts are more than %d", count, UINT16_MAX);
    for (int32_t i = 0; ok && i < count; i++) {
        ok =
            name_part(prefix, i, count, &names) && (options->dry_run || write_part(&parts[i], i, count, names.waiting));
        if (ok) printf("%s: %" PRId64 " tensors, %.2f MB\n", names.final, parts[i].count, (double)parts[i].size / 1e6);
    }
    for (int32_t i = 0; !options->dry_run && i < count && name_part(prefix, i, count, &names); i++) {
        ok = ok && (rename(names.waiting, names.final) == 0 || path_error(names.final));
        if (!ok) unlink(names.waiting);
    }
    return ok;
}

static bool split(const struct options *options) {
    struct gguf_source source;
    struct part *parts = NULL;
    if (gguf_source_open(&source, options->paths.values[0]) && gguf_source_check_whole(&source)) {
        parts = ggml_heap_alloc(gguf_get_n_tensors(source.gguf) + 1, sizeof *parts);
    }
    const bool ok = parts && write_parts(options, parts, plan_parts(options, &source, parts));
    free(parts);
    gguf_source_close(&source);
    return ok;
}

static bool show_progress(uint64_t done, uint64_t total, void *progress) {
    progress_update(progress, done, total);
    return !interrupt_pending();
}

static bool merge(const struct options *options) {
    struct llama_model_quantize_params params = llama_model_quantize_default_params();
    params.only_copy = true;
    params.dry_run = options->dry_run;
    struct progress progress = {.label = "Merging"};
    const bool ok = llama_model_quantize_with(
        options->paths.values[0], options->paths.values[1], &params,
        &(struct llama_quantize_extras){.on_progress = show_progress, .user_data = &progress});
    progress_end(&progress);
    if (ok)
        tool_note("%s %s", options->dry_run ? "The parts are complete, and would make" : "Wrote",
                  options->paths.values[1]);
    return ok;
}

int main(int argc, char **argv) {
    struct options options = {0};
    const struct flag_group groups[] = {FLAG_GROUP("Options", flags, &options)};
    tool_start(&(struct command){"llama-gguf-split", "[options] IN OUT",
                                 "Splits a GGUF file into parts, or merges them.", groups, GGML_COUNTOF(groups)},
               argc, argv);
    if (options.paths.count != 2) return tool_refuse("expected IN and OUT; see --help");
    if (options.split && options.merge) return tool_refuse("give --split or --merge, not both");
    interrupt_catch_with_termination();
    return tool_finish(options.merge ? merge(&options) : split(&options));
}
