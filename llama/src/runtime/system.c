#include "runtime/limits.h"

#include "runtime/devices.h"

void llama_backend_init(void) { ggml_cpu_init(); }

void llama_backend_free(void) {}

void llama_numa_init(enum ggml_numa_strategy numa) { ggml_numa_init(numa); }

int64_t llama_time_us(void) { return ggml_time_us(); }

const char *llama_print_system_info(void) {
    static _Thread_local char line[128];
    snprintf(line, sizeof line, "CPU : ISA = %s | THREADS = %d | NUMA = %d | ", ggml_cpu_isa_name(),
             ggml_cpu_default_threads(), ggml_is_numa());
    return line;
}

size_t llama_max_devices(void) { return MAX_DEVICES; }

size_t llama_max_parallel_sequences(void) { return MAX_SEQUENCES; }

size_t llama_max_tensor_buft_overrides(void) { return MAX_TENSOR_OVERRIDES; }

bool llama_supports_mmap(void) { return true; }

bool llama_supports_mlock(void) { return true; }

bool llama_supports_gpu_offload(void) { return ggml_backend_dev_count() > 1 || llama_supports_rpc(); }

bool llama_supports_rpc(void) {
    for (size_t i = 0; i < ggml_backend_reg_count(); i++) {
        if (is_remote(ggml_backend_reg_get(i))) return true;
    }
    return false;
}
