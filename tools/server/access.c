#include "access.h"

#include <openssl/crypto.h>
#include <string.h>
#include <strings.h>

#include "util/file.h"

#define SEPARATORS ", \t\r\n"
enum { MAX_KEY_FILE = 1 << 20 };

bool access_init(struct access *access, const struct server_options *options) {
    *access = (struct access){.origins = options->cors_origins};
    struct text *keys = &access->keys;
    if (!options->api_keys && !options->api_key_file) return true;
    return text_printf(keys, "%s,", options->api_keys ? options->api_keys : "") &&
           (!options->api_key_file || file_read_text(options->api_key_file, MAX_KEY_FILE, keys)) &&
           (keys->data[strspn(keys->data, SEPARATORS)] ||
            ggml_set_error(GGML_ERROR_INVALID, "--api-key or --api-key-file is given, but holds no key"));
}

void access_free(struct access *access) { text_free(&access->keys); }

/* The time that this takes does not show how much of a key was right. */
static bool is_listed(const char *list, const char *item) {
    bool found = false;
    while (list && item && *(list += strspn(list, SEPARATORS))) {
        const size_t size = strcspn(list, SEPARATORS);
        found |= size == strlen(item) && CRYPTO_memcmp(list, item, size) == 0;
        list += size;
    }
    return found;
}

bool access_has_key(const struct access *access, const struct http_request *request) {
    static const char scheme[] = "Bearer ";
    const char *credentials = http_header(request, "Authorization");
    if (credentials && strncasecmp(credentials, scheme, strlen(scheme)) == 0) credentials += strlen(scheme);
    return !access->keys.size || is_listed(access->keys.data, credentials) ||
           is_listed(access->keys.data, http_header(request, "X-Api-Key"));
}

/* Behind a proxy the Host header may not be the page's, but browsers also say so themselves. */
static bool is_own(const struct http_request *request, const char *origin) {
    const char *host = http_header(request, "Host"), *site = http_header(request, "Sec-Fetch-Site");
    const char *authority = strstr(origin, "://");
    return (site && strcmp(site, "same-origin") == 0) || (host && authority && strcasecmp(authority + 3, host) == 0);
}

bool access_admits_origin(const struct access *access, const struct http_request *request,
                          struct http_response *response) {
    const char *origin = http_header(request, "Origin");
    if (!origin) return true;
    if (!is_listed(access->origins, origin) && !is_listed(access->origins, "*")) return is_own(request, origin);
    const char *wanted_headers = http_header(request, "Access-Control-Request-Headers");
    http_add_header(response, "Access-Control-Allow-Origin", origin);
    http_add_header(response, "Vary", "Origin");
    if (wanted_headers) http_add_header(response, "Access-Control-Allow-Headers", wanted_headers);
    return true;
}
