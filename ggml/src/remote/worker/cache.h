/* Pieces of weights on disk, each in a file named after the digest of its content. Any file may be deleted at any time.
 */
#pragma once

#include "remote/digest.h"

/* Creates the folder, whose parent must exist, and checks that it can be written. */
bool cache_prepare(const char *folder);

/* False, with no error, unless a file holds `size` bytes that have this digest. */
bool cache_load(const char *folder, const struct digest *digest, void *data, size_t size);

/* A failure only costs a transfer later, so the first is logged and that is all. */
void cache_store(const char *folder, struct bytes content);
