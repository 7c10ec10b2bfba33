#include "util/digest.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { SHORT_BYTES = 8 };

static bool spell(bool hashed, const unsigned char *bytes, unsigned size, struct digest *out) {
    if (!hashed) return ggml_set_error(GGML_ERROR_UNSUPPORTED, "OpenSSL cannot compute a checksum");
    for (size_t i = 0; i < size; i++) snprintf(out->hex + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

bool digest_short(const void *data, size_t size, struct digest *out) {
    unsigned char bytes[EVP_MAX_MD_SIZE];
    return spell(EVP_Digest(data, size, bytes, NULL, EVP_sha256(), NULL), bytes, SHORT_BYTES, out);
}

bool digest_file(const EVP_MD *kind, const void *prefix, size_t prefix_size, int file, struct digest *out) {
    unsigned char chunk[1 << 16];
    EVP_MD_CTX *state = EVP_MD_CTX_new();
    bool ok = state && EVP_DigestInit(state, kind) && EVP_DigestUpdate(state, prefix, prefix_size);
    ssize_t n = 0;
    for (off_t at = 0; ok && (n = pread(file, chunk, sizeof chunk, at)) > 0; at += n) {
        ok = EVP_DigestUpdate(state, chunk, n);
    }
    if (n < 0) ggml_set_error(GGML_ERROR_IO, "%s", strerror(errno));
    unsigned size = 0;
    ok = ok && EVP_DigestFinal(state, chunk, &size);
    EVP_MD_CTX_free(state);
    return n >= 0 && spell(ok, chunk, size, out);
}
