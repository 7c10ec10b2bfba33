/* A repository's folder in the cache holds:
 *     listing.json         the hub's file list at the last successful fetch
 *     blobs/CHECKSUM       each file's bytes, so that a new revision downloads only what changed
 *     models/DIGEST/NAME   links that give the blobs of one model their names */
#include "hub/hub.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hub/download.h"
#include "hub/http.h"
#include "util/digest.h"
#include "util/folder.h"

enum { CACHE_VERSION = 1, LISTING_TIMEOUT_S = 60, REFRESH_TIMEOUT_S = 5 };

struct repository {
    const struct hub_request *request;
    struct text endpoint, folder, listing_path;
};

static size_t name_length(const char *text) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
    return *text == '.' ? 0 : strspn(text, letters);
}

static bool check_name(const char *repo) {
    const size_t owner = name_length(repo), name = repo[owner] == '/' ? name_length(repo + owner + 1) : 0;
    return (owner && name && !repo[owner + 1 + name]) ||
           ggml_set_error(GGML_ERROR_INVALID, "expected a repository as OWNER/NAME or OWNER/NAME:QUANT");
}

static bool locate(struct repository *repository) {
    const char *endpoint = getenv("HF_ENDPOINT");
    if (!endpoint || !*endpoint) endpoint = "https://huggingface.co";
    size_t size = strlen(endpoint);
    while (size && endpoint[size - 1] == '/') size--;
    char *cache = folder_cache();
    const bool ok =
        cache && text_append(&repository->endpoint, endpoint, size) &&
        text_printf(&repository->folder, "%s/hub-v%d/%s", cache, CACHE_VERSION, repository->request->repo) &&
        text_printf(&repository->listing_path, "%s/listing.json", repository->folder.data);
    free(cache);
    return ok;
}

static bool link_blob(const struct hub_file *file, const char *folder) {
    struct text target = {0}, link = {0};
    /* Only the settings of a sentence-transformers module keep their folder. */
    const bool is_module = fnmatch("[0-9]_*/config.json", file->path, FNM_PATHNAME) == 0;
    const bool ok = text_printf(&target, "%s../../blobs/%s", is_module ? "../" : "", file->checksum) &&
                    text_printf(&link, "%s/%s", folder, is_module ? file->path : path_base_name(file->path)) &&
                    folder_create_parents(link.data) &&
                    (symlink(target.data, link.data) == 0 || errno == EEXIST || path_error(link.data));
    text_free(&target);
    text_free(&link);
    return ok;
}

static bool fetch_blob(const struct repository *repository, const struct hub_file *file, bool offline) {
    const struct hub_request *request = repository->request;
    struct text url = {0}, blob = {0};
    bool ok = text_printf(&blob, "%s/blobs/%s", repository->folder.data, file->checksum) &&
              text_printf(&url, "%s/%s/resolve/main/", text_string(&repository->endpoint), request->repo) &&
              http_append_path(&url, file->path);
    if (ok && offline) {
        ok = hub_is_downloaded(file, blob.data) || ggml_set_error(GGML_ERROR_IO, "not in the cache");
    } else if (ok) {
        ok = hub_download(url.data, request->token, file, blob.data);
    }
    text_free(&url);
    text_free(&blob);
    return ok || ggml_prefix_error("%s", file->path);
}

static bool name_model_folder(const struct repository *repository, const struct hub_selection *selection,
                              struct text *folder) {
    struct text contents = {0};
    struct digest digest;
    bool ok = true;
    for (size_t i = 0; ok && i < selection->n_files; i++) {
        ok = text_printf(&contents, "%s %s\n", selection->files[i].checksum, selection->files[i].path);
    }
    ok = ok && digest_short(contents.data, contents.size, &digest) &&
         text_printf(folder, "%s/models/%s", repository->folder.data, digest.hex);
    text_free(&contents);
    return ok;
}

static char *fetch_model(const struct repository *repository, const json_t *listing, bool offline) {
    struct hub_selection selection;
    struct text path = {0};
    bool ok = hub_select(listing, repository->request, &selection) && name_model_folder(repository, &selection, &path);
    for (size_t i = 0; ok && i < selection.n_files; i++) {
        ok = fetch_blob(repository, &selection.files[i], offline) && link_blob(&selection.files[i], path.data) &&
             (i > 0 || !selection.is_checkpoint || repository->request->accepts(repository->request, path.data));
    }
    ok = ok && (selection.is_checkpoint || text_printf(&path, "/%s", path_base_name(selection.files[0].path)));
    free(selection.files);
    if (!ok) text_free(&path);
    return path.data;
}

static void save_listing(const struct repository *repository, const json_t *listing) {
    char *text = json_dumps(listing, JSON_COMPACT);
    if (text && !folder_replace_file(repository->listing_path.data, text, strlen(text))) {
        ggml_log_line(GGML_LOG_LEVEL_WARN, "the model will not be found offline: %s", ggml_last_error()->message);
    }
    free(text);
}

static char *fetch_online(const struct repository *repository, const json_t *saved) {
    const struct hub_request *request = repository->request;
    json_t *listing =
        hub_listing_fetch(text_string(&repository->endpoint), request, saved ? REFRESH_TIMEOUT_S : LISTING_TIMEOUT_S);
    char *path = listing ? fetch_model(repository, listing, false) : NULL;
    if (path && !json_equal(listing, saved)) save_listing(repository, listing);
    json_decref(listing);
    if (path || !saved) return path;

    const struct ggml_error cause = *ggml_last_error();
    path = fetch_model(repository, saved, true);
    if (path) ggml_log_line(GGML_LOG_LEVEL_WARN, "%s: using the cached copy: %s", request->repo, cause.message);
    if (!path) ggml_set_error(cause.kind, "%s", cause.message);
    return path;
}

static char *fetch_offline(const struct repository *repository, const json_t *saved) {
    if (!saved) ggml_set_error(GGML_ERROR_IO, "not in the cache");
    char *path = saved ? fetch_model(repository, saved, true) : NULL;
    if (!path) ggml_prefix_error("--offline");
    return path;
}

char *hub_fetch(const struct hub_request *request) {
    struct repository repository = {.request = request};
    char *path = NULL;
    if (check_name(request->repo) && locate(&repository)) {
        json_t *saved = json_load_file(repository.listing_path.data, 0, NULL);
        path = request->offline ? fetch_offline(&repository, saved) : fetch_online(&repository, saved);
        json_decref(saved);
    }
    if (!path) ggml_prefix_error("%s", request->repo);
    text_free(&repository.endpoint);
    text_free(&repository.folder);
    text_free(&repository.listing_path);
    return path;
}
