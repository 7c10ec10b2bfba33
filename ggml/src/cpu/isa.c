/* Chooses the instruction set, once. */
#include "cpu/kernels.h"

#include "ggml.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct isa {
    const char *name;
    bool (*is_present)(void);
    void (*fill)(struct cpu_kernels *kernels);
};

void fill_kernels_portable(struct cpu_kernels *kernels);
static bool always(void) { return true; }

#if defined(__x86_64__)
#include <cpuid.h>

void fill_kernels_avx2(struct cpu_kernels *kernels);
void fill_kernels_avx_vnni(struct cpu_kernels *kernels);
void fill_kernels_avx512(struct cpu_kernels *kernels);
void fill_bf16_dot_avx512(struct cpu_kernels *kernels);

static bool has_avx2(void) {
    unsigned a, b, c, d;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __get_cpuid(1, &a, &b, &c, &d) &&
           (c & bit_F16C);
}

static bool has_avx_vnni(void) {
    unsigned a, b, c, d;
    return has_avx2() && __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & bit_AVXVNNI);
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
}

static void fill_avx512(struct cpu_kernels *kernels) {
    fill_kernels_avx512(kernels);
    if (__builtin_cpu_supports("avx512bf16")) fill_bf16_dot_avx512(kernels);
}

#define VECTOR_ISAS                                                                                                    \
    {"avx2", has_avx2, fill_kernels_avx2}, {"avx_vnni", has_avx_vnni, fill_kernels_avx_vnni},                          \
        {"avx512", has_avx512, fill_avx512},

#elif defined(__aarch64__)
#include <sys/auxv.h>

void fill_kernels_neon(struct cpu_kernels *kernels);
void fill_kernels_i8mm(struct cpu_kernels *kernels);

static bool has_neon(void) { return getauxval(AT_HWCAP) & HWCAP_ASIMDDP; }
static bool has_i8mm(void) { return has_neon() && (getauxval(AT_HWCAP2) & HWCAP2_I8MM); }

#define VECTOR_ISAS {"neon", has_neon, fill_kernels_neon}, {"i8mm", has_i8mm, fill_kernels_i8mm},

#else
#define VECTOR_ISAS
#endif

static const struct isa isas[] = {{"portable", always, fill_kernels_portable}, VECTOR_ISAS};

static void fill(const struct isa *isa, struct cpu_kernels *kernels) {
    *kernels = (struct cpu_kernels){.name = isa->name};
    isa->fill(kernels);
}

bool cpu_kernels_at(size_t index, struct cpu_kernels *kernels) {
    for (size_t i = 0; i < GGML_COUNTOF(isas); i++) {
        if (!isas[i].is_present() || index-- > 0) continue;
        fill(&isas[i], kernels);
        return true;
    }
    return false;
}

static struct cpu_kernels chosen;

static void choose(void) {
    const char *cap = getenv("GGML_CPU_ISA");
    const struct isa *best = isas;
    bool capped = !cap || !*cap;
    for (size_t i = 0; i < GGML_COUNTOF(isas); i++) {
        if (isas[i].is_present()) best = &isas[i];
        if (!cap || strcmp(cap, isas[i].name) != 0) continue;
        capped = true;
        break;
    }
    if (!capped) ggml_log_line(GGML_LOG_LEVEL_WARN, "GGML_CPU_ISA=%s is unknown here; using %s", cap, best->name);
    fill(best, &chosen);
}

const struct cpu_kernels *cpu_kernels(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return &chosen;
}

void ggml_cpu_init(void) { cpu_kernels(); }
const char *ggml_cpu_isa_name(void) { return cpu_kernels()->name; }
