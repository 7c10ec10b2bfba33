/* A conversion lies at converted-v1/DIGEST OF THE FOLDER'S PATH-TYPE/NAME-DIGEST OF ITS CONTENTS.gguf. */
#include "model/converted.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "convert/convert.h"
#include "flags/tool.h"
#include "util/digest.h"
#include "util/folder.h"
#include "util/interrupt.h"
#include "util/progress.h"

enum { CACHE_VERSION = 1 };

static bool is_gguf(const char *name) { return fnmatch("*.gguf", name, 0) == 0; }

static int is_input(const struct dirent *entry) { return entry->d_name[0] != '.' && !is_gguf(entry->d_name); }

static bool describe_file(const char *folder, const char *name, struct text *out) {
    char *path = ggml_heap_printf("%s/%s", folder, name);
    struct stat status;
    const bool ok = path && (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
                             text_printf(out, "%s %lld %lld.%ld\n", name, (long long)status.st_size,
                                         (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec));
    free(path);
    return ok;
}

static bool digest_contents(const char *folder, struct digest *digest) {
    struct dirent **entries;
    const int n_entries = scandir(folder, &entries, is_input, alphasort);
    if (n_entries < 0) return path_error(folder);
    struct text contents = {0};
    bool ok = text_printf(&contents, "%d\n", CONVERT_VERSION);
    for (int i = 0; i < n_entries; i++) {
        ok = ok && describe_file(folder, entries[i]->d_name, &contents);
        free(entries[i]);
    }
    free(entries);
    ok = ok && digest_short(contents.data, contents.size, digest);
    text_free(&contents);
    return ok;
}

static void remove_others(const char *home, const char *kept) {
    DIR *folder = opendir(home);
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (is_gguf(entry->d_name) && strcmp(entry->d_name, kept) != 0) unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}

static bool show_progress(uint64_t done, uint64_t total, void *progress) {
    progress_update(progress, done, total);
    return !interrupt_pending();
}

static bool convert(const char *folder, const char *name, enum ggml_type type, const char *path) {
    struct progress progress = {.label = "Converting"};
    const bool ok = convert_checkpoint(
        folder, path,
        &(struct convert_options){.type = type, .name = name, .progress = show_progress, .user_data = &progress});
    progress_end(&progress);
    return ok;
}

char *converted_for_mix(const char *folder, const char *name, enum llama_ftype mix, const char *beside) {
    const enum ggml_type type = mix == LLAMA_FTYPE_ALL_F32       ? GGML_TYPE_F32
                                : mix == LLAMA_FTYPE_MOSTLY_BF16 ? GGML_TYPE_BF16
                                                                 : GGML_TYPE_F16;
    char *path = ggml_heap_printf("%s.%d.source", beside, (int)getpid());
    if (path && convert(folder, name, type, path)) return path;
    free(path);
    return NULL;
}

static bool convert_and_quantize(const char *folder, const char *name, enum llama_ftype mix, const char *path) {
    char *source = converted_for_mix(folder, name, mix, path);
    if (!source) return false;
    struct llama_model_quantize_params params = llama_model_quantize_default_params();
    params.ftype = mix;
    struct progress progress = {.label = "Quantizing"};
    const bool ok = llama_model_quantize_with(
        source, path, &params, &(struct llama_quantize_extras){.on_progress = show_progress, .user_data = &progress});
    progress_end(&progress);
    unlink(source);
    free(source);
    return ok;
}

struct target {
    const char *name;
    bool is_mix;
    enum ggml_type type;
    enum llama_ftype mix;
};

static bool make(const char *folder, const char *name, const struct target *target, const char *path) {
    if (!convert_check_config(folder) || !folder_create_parents(path)) return false;
    char label[16];
    snprintf(label, sizeof label, "%s", target->name);
    for (char *c = label; *c; c++) *c = (char)toupper((unsigned char)*c);
    tool_note("Converting %s to %s, once%s", name, label, target->is_mix ? "" : " (--convert-type chooses the type)");

    /* Caught, so that the unfinished files are removed. */
    interrupt_catch();
    const bool ok = target->is_mix ? convert_and_quantize(folder, name, target->mix, path)
                                   : convert(folder, name, target->type, path);
    interrupt_release();
    interrupt_clear();
    return ok;
}

static char *find_or_make(const char *folder, const char *name, const struct target *target) {
    char *absolute = realpath(folder, NULL);
    if (!absolute) {
        path_error(folder);
        return NULL;
    }
    if (!name) name = path_base_name(absolute);
    char *cache = folder_cache();
    struct digest place, contents;
    struct text home = {0}, path = {0};
    bool ok = cache && digest_short(absolute, strlen(absolute), &place) && digest_contents(folder, &contents) &&
              text_printf(&home, "%s/converted-v%d/%s-%s", cache, CACHE_VERSION, place.hex, target->name) &&
              text_printf(&path, "%s/%s-%s.gguf", home.data, name, contents.hex);
    if (ok && access(path.data, F_OK) != 0) {
        ok = make(folder, name, target, path.data);
        if (ok) remove_others(home.data, path_base_name(path.data));
    }
    if (!ok) text_free(&path);
    text_free(&home);
    free(cache);
    free(absolute);
    return path.data;
}

char *converted_model(const char *folder, const char *name, enum ggml_type type) {
    return find_or_make(folder, name, &(struct target){ggml_type_name(type), .type = type});
}

char *converted_model_quantized(const char *folder, const char *name, enum llama_ftype mix) {
    return find_or_make(folder, name, &(struct target){llama_ftype_name(mix), .is_mix = true, .mix = mix});
}
