#include "runtime/limits.h"

#include "llama.h"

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

bool llama_supports_mmap(void) { return true; }

bool llama_supports_mlock(void) { return true; }

bool llama_supports_gpu_offload(void) { return false; }

bool llama_supports_rpc(void) { return false; }
