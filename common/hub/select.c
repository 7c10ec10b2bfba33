#include "hub/listing.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "util/folder.h"
#include "util/text.h"

#define SPLIT_ENDING "-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9].gguf"
enum { SPLIT_ENDING_SIZE = sizeof "-00001-of-00002.gguf" - 1, SPLIT_COUNT_SIZE = sizeof "00002.gguf" - 1 };

/* config.json comes first, so that an unknown architecture is refused before the weights arrive. */
static const char *const checkpoint_patterns[] = {
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "tokenizer.model",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.j*",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "spiece.model",
    "qwen.tiktoken",
    "rwkv_vocab_v20230424.txt",
    "model.safetensors.index.json",
    "1_Pooling/config.json",
    "2_Dense/config.json",
    "model*.safetensors",
};

static bool matches(const char *pattern, const char *path) { return fnmatch(pattern, path, FNM_PATHNAME) == 0; }

/* Empty for a folder. */
static const char *path_at(const json_t *listing, size_t index) {
    const json_t *entry = json_array_get(listing, index);
    const char *type = json_string_value(json_object_get(entry, "type"));
    const char *path = json_string_value(json_object_get(entry, "path"));
    return path && type && strcmp(type, "file") == 0 ? path : "";
}

static bool is_checksum(const char *text, size_t n_digits) {
    return text && strlen(text) == n_digits && strspn(text, "0123456789abcdef") == n_digits;
}

static bool add_entry(const json_t *listing, size_t index, struct hub_selection *selection) {
    const json_t *entry = json_array_get(listing, index), *large = json_object_get(entry, "lfs");
    const json_t *size = json_object_get(entry, "size");
    const char *path = path_at(listing, index);
    const char *checksum = json_string_value(json_object_get(json_is_object(large) ? large : entry, "oid"));
    if (!json_is_integer(size) || json_integer_value(size) < 0 ||
        !is_checksum(checksum, json_is_object(large) ? HUB_SHA256_DIGITS : HUB_GIT_ID_DIGITS)) {
        /* The hub masks the checksums of a gated repository. */
        return ggml_set_error(GGML_ERROR_INVALID,
                              "the hub gives no size and checksum for %s; if it is gated, set HF_TOKEN", path);
    }
    selection->files[selection->n_files++] = (struct hub_file){path, checksum, (uint64_t)json_integer_value(size)};
    return true;
}

static bool add_path(const json_t *listing, const char *path, struct hub_selection *selection) {
    for (size_t i = 0; i < json_array_size(listing); i++) {
        if (strcmp(path_at(listing, i), path) == 0) return add_entry(listing, i, selection);
    }
    return ggml_set_error(GGML_ERROR_INVALID, "the repository has no file %s", path);
}

/* Adds the file at `path`, or all parts of the split model that it belongs to. */
static bool add_gguf(const json_t *listing, const char *path, struct hub_selection *selection) {
    if (!matches("*" SPLIT_ENDING, path_base_name(path))) return add_path(listing, path, selection);
    const size_t size = strlen(path);
    const int n_parts = (int)strtol(path + size - SPLIT_COUNT_SIZE, NULL, 10);
    bool ok = n_parts > 0 || ggml_set_error(GGML_ERROR_INVALID, "%s is split into no parts", path);
    for (int part = 1; ok && part <= n_parts; part++) {
        char *name = ggml_heap_printf("%.*s-%05d-of-%05d.gguf", (int)(size - SPLIT_ENDING_SIZE), path, part, n_parts);
        ok = name && add_path(listing, name, selection);
        free(name);
    }
    return ok;
}

/* Leaves out the companions of a model, and the later parts of a split one. */
static bool is_gguf_model(const char *path) {
    const char *name = path_base_name(path);
    if (!matches("*.gguf", name) || strcasestr(name, "mmproj") || matches("*imatrix.gguf", name)) return false;
    return !matches("*" SPLIT_ENDING, name) || matches("*-00001-of-?????.gguf", name);
}

/* Q4_K is not in Q4_K_M.gguf, nor F16 in BF16.gguf. */
static bool has_quant(const char *path, const char *quant) {
    const char *name = path_base_name(path);
    for (const char *at = name; (at = strcasestr(at, quant)); at++) {
        const char after = at[strlen(quant)];
        if ((at == name || strchr("-._", at[-1])) && (after == '-' || after == '.')) return true;
    }
    return false;
}

static const char *find_gguf(const json_t *listing, const char *quant) {
    for (size_t i = 0; i < json_array_size(listing); i++) {
        const char *path = path_at(listing, i);
        if (is_gguf_model(path) && (!quant || has_quant(path, quant))) return path;
    }
    return NULL;
}

static bool refuse_quant(const json_t *listing, const char *quant) {
    struct text names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(listing); i++) {
        const char *path = path_at(listing, i);
        if (is_gguf_model(path)) ok = text_printf(&names, "%s%s", names.size ? ", " : "", path);
    }
    if (ok) ggml_set_error(GGML_ERROR_INVALID, "no GGUF file is %s; there are %s", quant, text_string(&names));
    text_free(&names);
    return false;
}

static bool add_checkpoint(const json_t *listing, struct hub_selection *selection) {
    for (size_t p = 0; p < GGML_COUNTOF(checkpoint_patterns); p++) {
        for (size_t i = 0; i < json_array_size(listing); i++) {
            if (matches(checkpoint_patterns[p], path_at(listing, i)) && !add_entry(listing, i, selection)) return false;
        }
    }
    selection->is_checkpoint = true;
    return (selection->n_files && matches("config.json", selection->files[0].path) &&
            matches("*.safetensors", selection->files[selection->n_files - 1].path)) ||
           ggml_set_error(GGML_ERROR_UNSUPPORTED,
                          "the repository has neither a GGUF file nor a safetensors checkpoint");
}

bool hub_select(const json_t *listing, const struct hub_request *request, struct hub_selection *selection) {
    *selection = (struct hub_selection){.files = ggml_heap_alloc(json_array_size(listing), sizeof(struct hub_file))};
    if (!selection->files) return false;
    if (request->file) return add_gguf(listing, request->file, selection);

    const char *first = find_gguf(listing, NULL);
    if (!first) return add_checkpoint(listing, selection);
    const char *path = find_gguf(listing, request->quant ? request->quant : "Q4_K_M");
    if (!path && request->quant) return refuse_quant(listing, request->quant);
    if (!path) path = find_gguf(listing, "Q8_0");
    return add_gguf(listing, path ? path : first, selection);
}
