/* Gathers a checkpoint's chat templates from the four places where transformers has kept them. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "convert/tokenizer_draft.h"

static bool set_template(json_t *templates, const char *name, size_t name_size, const char *source) {
    if (!source || json_object_setn_new(templates, name, name_size, json_string(source)) == 0) return true;
    return ggml_set_error(GGML_ERROR_INVALID, "the chat template '%.*s' is not UTF-8", (int)name_size, name);
}

/* The key holds one template, or a list of named ones. */
static bool collect_from_key(const json_t *object, json_t *templates) {
    const json_t *value = json_object_get(object, "chat_template");
    bool ok = set_template(templates, "default", strlen("default"), json_string_value(value));
    for (size_t i = 0; ok && i < json_array_size(value); i++) {
        const char *name = draft_json_string(json_array_get(value, i), "name");
        ok = set_template(templates, name, strlen(name), draft_json_string(json_array_get(value, i), "template"));
    }
    return ok;
}

static bool collect_from_file(const struct tokenizer_draft *draft, const char *file_name, const char *name,
                              size_t name_size, json_t *templates) {
    struct text source = {0};
    const bool ok =
        draft_read_file(draft, file_name, true, &source) && set_template(templates, name, name_size, source.data);
    text_free(&source);
    return ok;
}

static bool collect_from_folder(const struct tokenizer_draft *draft, json_t *templates) {
    static const char subfolder[] = "additional_chat_templates", suffix[] = ".jinja";
    char *path = ggml_heap_printf("%s/%s", draft->folder, subfolder);
    struct dirent **entries = NULL;
    const int count = path ? scandir(path, &entries, NULL, alphasort) : 0;
    bool ok = path != NULL;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name, *dot = strrchr(name, '.');
        if (ok && dot && strcmp(dot, suffix) == 0) {
            char *file_name = ggml_heap_printf("%s/%s", subfolder, name);
            ok = file_name && collect_from_file(draft, file_name, name, dot - name, templates);
            free(file_name);
        }
        free(entries[i]);
    }
    free(entries);
    free(path);
    return ok;
}

static bool write_templates(json_t *templates, struct gguf_context *out) {
    const char **names = ggml_heap_alloc(json_object_size(templates), sizeof *names), *name;
    size_t n_names = 0;
    json_t *source;
    bool ok = names != NULL;
    json_object_foreach(templates, name, source) {
        const bool is_default = strcmp(name, "default") == 0;
        char *key = ggml_heap_printf("tokenizer.chat_template%s%s", is_default ? "" : ".", is_default ? "" : name);
        ok = ok && key;
        if (ok) gguf_set_val_str(out, key, json_string_value(source));
        if (ok && !is_default) names[n_names++] = name;
        free(key);
    }
    if (n_names) gguf_set_arr_str(out, "tokenizer.chat_templates", names, n_names);
    free(names);
    return ok;
}

/* As in transformers, a template in a file of its own replaces the one in the configuration. */
bool draft_write_chat_templates(const struct tokenizer_draft *draft, struct gguf_context *out) {
    json_t *templates = json_object(), *processor = NULL;
    const bool ok = draft_read_json(draft, "chat_template.json", &processor) &&
                    collect_from_key(processor, templates) && collect_from_key(draft->config, templates) &&
                    collect_from_file(draft, "chat_template.jinja", "default", strlen("default"), templates) &&
                    collect_from_folder(draft, templates) && write_templates(templates, out);
    json_decref(processor);
    json_decref(templates);
    return ok;
}
