#pragma once

#include "remote/protocol.h"

#include <openssl/sha.h>

struct digest {
    uint8_t bytes[DIGEST_SIZE];
};

static inline struct digest digest_of(struct bytes content) {
    struct digest digest = {0};
    SHA256(content.data, content.size, digest.bytes);
    return digest;
}
