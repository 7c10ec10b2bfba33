#include <math.h>

#include "ggml.h"
#include "quant/blocks.h"

bool ggml_validate_row_data(enum ggml_type type, const void *data, size_t nbytes) {
    const struct ggml_type_traits *traits = ggml_get_type_traits(type);
    if (!traits->type_size || nbytes % traits->type_size != 0 || (nbytes && !data))
        return ggml_set_error(GGML_ERROR_INVALID, "%zu bytes are not whole blocks of %s", nbytes, ggml_type_name(type));
    const size_t step = ggml_row_size(type, SUPER_BLOCK);
    float values[SUPER_BLOCK];
    for (size_t offset = 0; traits->to_float && offset < nbytes; offset += step) {
        const int64_t count = (int64_t)(GGML_MIN(step, nbytes - offset) / traits->type_size) * traits->blck_size;
        traits->to_float((const char *)data + offset, values, count);
        for (int64_t i = 0; i < count; i++) {
            if (!isfinite(values[i])) return ggml_set_error(GGML_ERROR_INVALID, "a value is not finite");
        }
    }
    return true;
}
