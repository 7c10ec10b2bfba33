/* A model hub on a loopback port, with one repository. Starting it points HF_ENDPOINT and LLAMA_CACHE at it. */
#pragma once

#include "support/test.h"
#include "util/text.h"

#define FAKE_HUB_REPO "owner/model"

/* Change these between runs of a program. */
struct fake_hub {
    const char *token;   /* required, if set */
    int failure;         /* the status of every answer, if set */
    size_t page_size;    /* entries in one page of the file list; 0 is all */
    size_t cut_after;    /* the bytes of a large file that one connection brings; 0 is all */
    size_t stall_at;     /* the offset past which nothing is sent, if set */
    bool ignores_ranges; /* always sends a file from its start */
    bool corrupts;       /* changes a byte of each file */

    size_t n_requests, n_sent;     /* n_sent counts the bytes of files */
    size_t n_tokens_sent_to_store; /* large files come by a redirect to another port */
};

/* Returns the settings of an empty repository, with an empty cache. */
struct fake_hub *fake_hub_start(void);

/* Publishes the file at `source` as `path`, in place of any earlier one. Returns its size. */
size_t fake_hub_publish(const char *path, const char *source);
