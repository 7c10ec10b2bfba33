/* Hashes as lower-case hexadecimal text. */
#pragma once

#include <openssl/evp.h>

#include "ggml.h"

struct digest {
    char hex[2 * EVP_MAX_MD_SIZE + 1];
};

/* SHA-256, cut to a length that suits a file name. */
bool digest_short(const void *data, size_t size, struct digest *out);

/* Hashes `prefix` and then the whole of the open `file`. */
bool digest_file(const EVP_MD *kind, const void *prefix, size_t prefix_size, int file, struct digest *out);
