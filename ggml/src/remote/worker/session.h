/* A worker's answers to one driver. It sees only bytes, and trusts none of them. */
#pragma once

#include "remote/worker/worker.h"

struct session;

struct session *session_new(struct worker *worker);

/* Frees the driver's buffers and plans too. */
void session_free(struct session *session);

/* Handles one message, header and body, of any content. Returns the reply, which lasts until the next call, and is
 * empty for a request that has none. */
struct bytes session_handle(struct session *session, struct bytes message);
