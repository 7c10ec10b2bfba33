#include "model/tensor_overrides.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "runtime/limits.h"

enum { ERROR_TEXT_SIZE = 128 };

static bool refuse(const char *pattern, int error) {
    PCRE2_UCHAR reason[ERROR_TEXT_SIZE];
    pcre2_get_error_message(error, reason, sizeof reason);
    return ggml_set_error(GGML_ERROR_INVALID, "the tensor pattern '%.128s': %s", pattern, (const char *)reason);
}

static bool apply(const struct llama_model_tensor_buft_override *override, struct weight_source *sources,
                  size_t n_sources) {
    if (!override->buft)
        return ggml_set_error(GGML_ERROR_INVALID, "the tensor pattern '%.128s' has no buffer type", override->pattern);
    int result;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR) override->pattern, PCRE2_ZERO_TERMINATED, 0, &result, &offset, NULL);
    if (!code) return refuse(override->pattern, result);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    result = match ? PCRE2_ERROR_NOMATCH : PCRE2_ERROR_NOMEMORY;
    for (size_t i = 0; result >= PCRE2_ERROR_NOMATCH && i < n_sources; i++) {
        if (sources[i].type) continue;
        result = pcre2_match(code, (PCRE2_SPTR)sources[i].tensor->name, PCRE2_ZERO_TERMINATED, 0, 0, match, NULL);
        if (result >= 0) sources[i].type = override->buft;
    }
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return result >= PCRE2_ERROR_NOMATCH || refuse(override->pattern, result);
}

bool tensor_overrides_match(const struct llama_model_tensor_buft_override *overrides, struct weight_source *sources,
                            size_t n_sources) {
    for (size_t i = 0; overrides && overrides[i].pattern; i++) {
        if (i == MAX_TENSOR_OVERRIDES)
            return ggml_set_error(GGML_ERROR_LIMIT, "there are over %d tensor overrides", MAX_TENSOR_OVERRIDES);
        if (!apply(&overrides[i], sources, n_sources)) return false;
    }
    return true;
}
