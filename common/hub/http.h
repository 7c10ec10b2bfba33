/* GET requests to the hub. */
#pragma once

#include "util/text.h"

struct http_get {
    const char *url;
    const char *token; /* optional; never follows a redirect to another host */
    uint64_t offset;   /* the first byte wanted */
    long timeout_s;    /* for the whole request; 0 gives up only when it stalls */

    /* Takes the body's bytes from `offset` on, which starts at 0 if the server ignores the range. */
    bool (*receive)(uint64_t offset, const void *bytes, size_t size, void *user_data);
    void *user_data;

    struct text *next_page; /* optional: gains the URL of a Link header's rel="next" */
};

bool http_get(const struct http_get *get);

/* Appends `path`, percent-encoded but for its slashes. */
bool http_append_path(struct text *url, const char *path);
