#include "hub/http.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { CONNECT_TIMEOUT_S = 20, STALL_TIMEOUT_S = 120, MAX_REDIRECTS = 10 };
enum { HTTP_PARTIAL = 206, HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404 };

struct transfer {
    const struct http_get *get;
    CURL *curl;
    uint64_t received;
    bool refused; /* by our side, which has set the error */
};

static long status_of(CURL *curl) {
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t take_body(char *bytes, size_t one, size_t size, void *user_data) {
    struct transfer *transfer = user_data;
    const struct http_get *get = transfer->get;
    const uint64_t start = status_of(transfer->curl) == HTTP_PARTIAL ? get->offset : 0;
    transfer->refused = !get->receive(start + transfer->received, bytes, size, get->user_data);
    transfer->received += size;
    return transfer->refused ? 0 : one * size;
}

static size_t take_header(char *line, size_t one, size_t size, void *user_data) {
    static const char name[] = "link:", relation[] = "rel=\"next\"";
    struct transfer *transfer = user_data;
    if (size > strlen(name) && strncasecmp(line, name, strlen(name)) == 0) {
        const char *next = memmem(line, size, relation, strlen(relation));
        const char *end = next ? memrchr(line, '>', next - line) : NULL;
        const char *start = end ? memrchr(line, '<', end - line) : NULL;
        if (start) transfer->refused = !text_append(transfer->get->next_page, start + 1, end - start - 1);
    }
    return transfer->refused ? 0 : one * size;
}

static bool explain_status(long status, bool has_token) {
    const char *cause = "the hub failed";
    if (status == HTTP_NOT_FOUND) {
        cause = "not found";
    } else if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN) {
        cause = has_token ? "access denied; check the name, and that HF_TOKEN may read it"
                          : "access denied; check the name, and set HF_TOKEN if it is private or gated";
    }
    return ggml_set_error(GGML_ERROR_IO, "%s (HTTP %ld)", cause, status);
}

static void configure(CURL *curl, const struct http_get *get, struct transfer *transfer) {
    curl_easy_setopt(curl, CURLOPT_URL, get->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "cria/" CRIA_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, get->timeout_s);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    if (get->next_page) {
        curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
        curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    }
    if (get->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, get->token);
    }
    if (get->offset) {
        char range[32];
        snprintf(range, sizeof range, "%" PRIu64 "-", get->offset);
        curl_easy_setopt(curl, CURLOPT_RANGE, range);
    }
}

bool http_get(const struct http_get *get) {
    if (get->token && strpbrk(get->token, "\r\n")) {
        return ggml_set_error(GGML_ERROR_INVALID, "the access token contains a line break");
    }
    CURL *curl = curl_easy_init();
    if (!curl) return ggml_set_error(GGML_ERROR_NO_MEMORY, "cannot start libcurl");
    struct transfer transfer = {.get = get, .curl = curl};
    char detail[CURL_ERROR_SIZE] = "";
    configure(curl, get, &transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);

    const CURLcode result = curl_easy_perform(curl);
    if (result == CURLE_HTTP_RETURNED_ERROR) {
        explain_status(status_of(curl), get->token);
    } else if (result != CURLE_OK && !transfer.refused) {
        ggml_set_error(GGML_ERROR_IO, "%s", *detail ? detail : curl_easy_strerror(result));
    }
    curl_easy_cleanup(curl);
    return result == CURLE_OK;
}

bool http_append_path(struct text *url, const char *path) {
    bool ok = true;
    while (ok && *path) {
        const size_t size = strcspn(path, "/"), slashes = strspn(path + size, "/");
        char *escaped = curl_easy_escape(NULL, path, (int)size);
        if (!escaped) return ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
        ok = text_append_string(url, size ? escaped : "") && text_append(url, path + size, slashes);
        curl_free(escaped);
        path += size + slashes;
    }
    return ok;
}
