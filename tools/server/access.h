/* Who may use the server: API keys, and the origins of web pages. */
#pragma once

#include "http.h"

struct access {
    struct text keys;    /* separated by commas or white space; empty lets everyone in */
    const char *origins; /* likewise; may be NULL */
};

bool access_init(struct access *access, const struct server_options *options);
void access_free(struct access *access);

bool access_has_key(const struct access *access, const struct http_request *request);

/* Whether the request comes from no page, from our own, or from one of a listed origin, which the response then says.
 */
bool access_admits_origin(const struct access *access, const struct http_request *request,
                          struct http_response *response);
