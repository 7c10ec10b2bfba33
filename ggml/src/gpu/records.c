/* The two records that every kernel can reach: the fault and the code books. */
#include <assert.h>
#include <string.h>

#include "gpu/program.h"
#include "quant/codebooks.h"

bool gpu_check_fault(struct gpu_fault *fault, const char *device_name) {
    static const char *const names[] = {
        [GPU_ROW] = "row",           [GPU_EXPERT] = "expert",         [GPU_SLOT] = "slot",  [GPU_PAGE] = "page",
        [GPU_SEQUENCE] = "sequence", [GPU_SLOT_COUNT] = "slot count", [GPU_STATE] = "state"};
    if (fault->index == GPU_NO_FAULT) return true;
    assert(fault->index < GGML_COUNTOF(names));
    ggml_set_error(GGML_ERROR_INVALID, "%s: %s %d is out of range: it must be below %u", device_name,
                   names[fault->index], fault->value, fault->limit);
    fault->index = GPU_NO_FAULT;
    return false;
}

#define COPY_TABLE(name)                                                                                               \
    static_assert(sizeof codebooks->name == sizeof(name), "the tables must agree in size");                            \
    memcpy(codebooks->name, name, sizeof(name))

void gpu_fill_codebooks(struct gpu_codebooks *codebooks) {
    COPY_TABLE(iq4_levels);
    COPY_TABLE(fp4_levels);
    COPY_TABLE(iq3_s_levels);
    COPY_TABLE(iq3_xxs_levels);
    COPY_TABLE(iq2_levels);
    COPY_TABLE(iq1_levels);
    COPY_TABLE(iq1_grid);
    COPY_TABLE(iq2_xxs_grid);
    COPY_TABLE(iq2_xs_grid);
    COPY_TABLE(iq2_s_grid);
    COPY_TABLE(iq3_xxs_grid);
    COPY_TABLE(iq3_s_grid);
}
