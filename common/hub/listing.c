#include "hub/listing.h"

#include <string.h>

#include "hub/http.h"

enum { MAX_PAGE_SIZE = 16 << 20, MAX_PAGES = 100 };

static bool collect(uint64_t offset, const void *bytes, size_t size, void *body) {
    if (offset + size > MAX_PAGE_SIZE) {
        return ggml_set_error(GGML_ERROR_LIMIT, "a page of the file list is over %d bytes", MAX_PAGE_SIZE);
    }
    return text_append(body, bytes, size);
}

/* Adds the page at `url` to the listing, and replaces `url` with the next page's, or empties it. */
static bool add_page(json_t *listing, struct text *url, const char *token, long timeout_s) {
    struct text body = {0}, next = {0};
    bool ok = http_get(&(struct http_get){.url = url->data,
                                          .token = token,
                                          .timeout_s = timeout_s,
                                          .receive = collect,
                                          .user_data = &body,
                                          .next_page = &next});
    json_t *page = ok ? json_loadb(text_string(&body), body.size, 0, NULL) : NULL;
    if (ok && json_array_extend(listing, page) != 0) {
        ok = ggml_set_error(GGML_ERROR_INVALID, "the answer of %s is not a list of files", url->data);
    }
    json_decref(page);
    text_free(&body);
    text_free(url);
    *url = next;
    return ok;
}

json_t *hub_listing_fetch(const char *endpoint, const struct hub_request *request, long timeout_s) {
    json_t *listing = json_array();
    struct text url = {0};
    const size_t base = strlen(endpoint);
    bool ok = text_printf(&url, "%s/api/models/%s/tree/main?recursive=true", endpoint, request->repo);
    for (int page = 0; ok && url.size; page++) {
        if (page == MAX_PAGES) ok = ggml_set_error(GGML_ERROR_LIMIT, "the file list has over %d pages", MAX_PAGES);
        const bool on_hub = strncmp(url.data, endpoint, base) == 0 && url.data[base] == '/';
        ok = ok && add_page(listing, &url, on_hub ? request->token : NULL, timeout_s);
    }
    text_free(&url);
    if (ok) return listing;
    json_decref(listing);
    return NULL;
}
