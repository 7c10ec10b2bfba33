/* The calls to other libraries that loading and freeing a model make. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <utf8proc.h>
#include <zlib.h>

void pcre2_code_free(pcre2_code *code) { (void)code; }
void pcre2_match_data_free(pcre2_match_data *data) { (void)data; }
void pcre2_match_context_free(pcre2_match_context *context) { (void)context; }

/* Only for the letters that stand for bytes, which are all below U+0800. */
utf8proc_ssize_t utf8proc_encode_char(utf8proc_int32_t codepoint, utf8proc_uint8_t *dst) {
    dst[0] = codepoint < 0x80 ? codepoint : 0xC0 | codepoint >> 6;
    if (codepoint < 0x80) return 1;
    dst[1] = 0x80 | (codepoint & 0x3F);
    return 2;
}

/* Only saved states read the weights' fingerprint. */
uLong crc32_z(uLong crc, const Bytef *buf, z_size_t len) {
    (void)buf;
    (void)len;
    return crc;
}
