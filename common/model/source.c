#include "model/source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "convert/convert.h"
#include "flags/value.h"
#include "hub/hub.h"
#include "model/converted.h"
#include "util/folder.h"

#define PATH_VARIABLE "LLAMA_ARG_MODEL"
#define REPO_VARIABLE "LLAMA_ARG_HF_REPO"

static const struct flag_choice convert_types[] = {
    {"q8_0", GGML_TYPE_Q8_0}, {"f16", GGML_TYPE_F16}, {"bf16", GGML_TYPE_BF16}, {"f32", GGML_TYPE_F32}, {NULL, 0},
};

#define FIELD(name) FLAG_FIELD(struct model_source, name)
static const struct flag name_flags[] = {
    {"-m --model", "PATH", "a GGUF file, or a folder with a safetensors checkpoint", FIELD(path), .env = PATH_VARIABLE},
    {"-hf -hfr --hf-repo", "OWNER/NAME[:QUANT]", "a Hugging Face repository of GGUF files or safetensors", FIELD(repo),
     .env = REPO_VARIABLE},
};

static const struct flag fetch_flags[] = {
    {"-hff --hf-file", "FILE", "the GGUF file to take from the repository", FIELD(file), .env = "LLAMA_ARG_HF_FILE"},
    {"-hft --hf-token", "TOKEN", "for private and gated repositories", FIELD(token), .env = "HF_TOKEN"},
    {"--offline", NULL, "use the cache and never the network", FIELD(offline), .env = "LLAMA_OFFLINE"},
    {"--convert-type", "TYPE", "what a checkpoint's matrices become", FIELD(convert_type), .choices = convert_types,
     .env = "LLAMA_ARG_CONVERT_TYPE"},
};

struct model_source model_source_default(void) {
    return (struct model_source){.convert_type = GGML_TYPE_Q8_0};
}

struct flag_group model_name_flags(struct model_source *source) {
    return (struct flag_group)FLAG_GROUP("Model", name_flags, source);
}

struct flag_group model_fetch_flags(struct model_source *source) {
    return (struct flag_group)FLAG_GROUP(NULL, fetch_flags, source);
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static const struct flag_choice *requested_type(const struct hub_request *request) {
    return request->quant ? flag_find_choice(convert_types, request->quant, strlen(request->quant)) : NULL;
}

static bool can_convert(const struct hub_request *request, const char *folder) {
    enum llama_ftype mix;
    return (!request->quant || llama_ftype_from_name(request->quant, &mix)) && convert_check_config(folder);
}

static char *convert_as_requested(const struct hub_request *request, const char *folder, enum ggml_type usual) {
    const char *name = path_base_name(request->repo);
    const struct flag_choice *type = requested_type(request);
    enum llama_ftype mix;
    if (type || !request->quant) return converted_model(folder, name, type ? (enum ggml_type)type->value : usual);
    return llama_ftype_from_name(request->quant, &mix) ? converted_model_quantized(folder, name, mix) : NULL;
}

static char *resolve_repo(const struct model_source *source) {
    const size_t size = strcspn(source->repo, ":");
    char *repo = ggml_heap_copy(source->repo, size);
    const struct hub_request request = {
        .repo = repo,
        .quant = source->repo[size] && source->repo[size + 1] ? source->repo + size + 1 : NULL,
        .file = source->file,
        .token = source->token,
        .offline = source->offline,
        .accepts = can_convert,
    };
    char *path = repo ? hub_fetch(&request) : NULL;
    if (path && is_folder(path)) {
        char *folder = path;
        path = convert_as_requested(&request, folder, source->convert_type);
        free(folder);
    }
    free(repo);
    return path;
}

char *model_source_resolve(const struct model_source *source) {
    const char *path = source->path, *repo = source->repo;
    /* Either flag overrides the other's variable. */
    if (path && repo == getenv(REPO_VARIABLE)) repo = NULL;
    if (repo && path == getenv(PATH_VARIABLE)) path = NULL;
    if (!path == !repo) {
        ggml_set_error(GGML_ERROR_INVALID, "name one model, with either -m PATH or -hf OWNER/NAME");
        return NULL;
    }
    if (repo) return resolve_repo(source);
    return is_folder(path) ? converted_model(path, NULL, source->convert_type) : ggml_heap_strdup(path);
}
