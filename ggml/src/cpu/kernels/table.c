#include "cpu/kernels/vector.h"

void FOR_ISA(fill_kernels)(struct cpu_kernels *kernels) {
    FOR_ISA(fill_float_weights)(kernels);
    FOR_ISA(fill_simple_weights)(kernels);
    FOR_ISA(fill_k_weights)(kernels);
    FOR_ISA(fill_grid_weights)(kernels);
    FOR_ISA(fill_scan)(kernels);
    FOR_ISA(fill_rows)(kernels);
    FOR_ISA(fill_encoder)(kernels);
    FOR_ISA(fill_activations)(kernels);
}
