#include "quantize/mixes.h"

#include <strings.h>

/* clang-format off */
#define MIX(name, base) [LLAMA_FTYPE_MOSTLY_##name] = {#name, GGML_TYPE_##base}
static const struct {
    const char *name;
    enum ggml_type base;
} mixes[] = {
    [LLAMA_FTYPE_ALL_F32] = {"F32", GGML_TYPE_F32}, MIX(F16, F16), MIX(BF16, BF16),
    MIX(Q8_0, Q8_0), MIX(Q5_1, Q5_1), MIX(Q5_0, Q5_0), MIX(Q4_1, Q4_1), MIX(Q4_0, Q4_0),
    MIX(Q6_K, Q6_K), MIX(Q5_K_M, Q5_K), MIX(Q5_K_S, Q5_K), MIX(Q4_K_M, Q4_K), MIX(Q4_K_S, Q4_K),
    MIX(Q3_K_L, Q3_K), MIX(Q3_K_M, Q3_K), MIX(Q3_K_S, Q3_K), MIX(Q2_K, Q2_K), MIX(Q2_K_S, Q2_K),
    MIX(IQ4_NL, IQ4_NL), MIX(IQ4_XS, IQ4_XS),
    MIX(IQ3_M, IQ3_S), MIX(IQ3_S, IQ3_S), MIX(IQ3_XS, IQ3_S), MIX(IQ3_XXS, IQ3_XXS),
    MIX(IQ2_M, IQ2_S), MIX(IQ2_S, IQ2_XS), MIX(IQ2_XS, IQ2_XS), MIX(IQ2_XXS, IQ2_XXS),
    MIX(IQ1_M, IQ1_M), MIX(IQ1_S, IQ1_S),
    MIX(TQ2_0, TQ2_0), MIX(TQ1_0, TQ1_0), MIX(Q1_0, Q1_0), MIX(MXFP4_MOE, MXFP4), MIX(NVFP4, NVFP4),
};

enum condition {
    ALWAYS = 0,
    FIRST_2 = 1 << 0, FIRST_4 = 1 << 1, FIRST_16TH = 1 << 2, FIRST_8TH = 1 << 3,
    INNER = 1 << 4,    /* in neither the first nor the last eighth */
    FAVOURED = 1 << 5, /* not inner, or every third of those that are */
    EXPERTS = 1 << 6,
    GROUPS_OF_4 = 1 << 7, /* or more query heads for each KV head */
    EXPERTS_4_UP = 1 << 8, EXPERTS_8 = 1 << 9,
    WEIGHTED = 1 << 10, UNWEIGHTED = 1 << 11,
    FALCON = 1 << 12,
};

#define M(name) (UINT64_C(1) << LLAMA_FTYPE_MOSTLY_##name)
#define ANY UINT64_MAX
#define IQ1 (M(IQ1_S) | M(IQ1_M))
#define IQ_LOWEST (IQ1 | M(IQ2_XXS) | M(IQ2_XS))
#define IQ2_UPPER (M(IQ2_S) | M(IQ2_M))
#define IQ_LOW (IQ_LOWEST | IQ2_UPPER)
#define IQ3 (M(IQ3_XXS) | M(IQ3_XS) | M(IQ3_S) | M(IQ3_M))
#define IQ4 (M(IQ4_NL) | M(IQ4_XS))
#define RULE(role, mixes, conditions, type) {mixes, ROLE_##role, conditions, GGML_TYPE_##type}
#define ANY_ROLE ROLE_KEPT

/* The first rule whose conditions all hold counts. Without one, a matrix gets the base type. */
static const struct rule {
    uint64_t mixes;
    enum role role;
    unsigned conditions;
    enum ggml_type type;
} rules[] = {
    {M(MXFP4_MOE), ANY_ROLE, EXPERTS, GGML_TYPE_MXFP4},
    {M(MXFP4_MOE) | M(Q8_0), ANY_ROLE, ALWAYS, GGML_TYPE_Q8_0},

    RULE(OUTPUT, ANY, FALCON, Q8_0),
    RULE(OUTPUT, IQ_LOW | M(IQ3_XXS), ALWAYS, Q5_K),
    RULE(OUTPUT, ANY, ALWAYS, Q6_K),

    RULE(EMBEDDING, IQ_LOWEST, ALWAYS, Q2_K),
    RULE(EMBEDDING, IQ2_UPPER | M(IQ3_XXS), ALWAYS, IQ3_S),
    RULE(EMBEDDING, M(TQ1_0) | M(TQ2_0), ALWAYS, Q4_K),

    RULE(QUERY, M(IQ3_XS), ALWAYS, IQ3_XXS),
    RULE(QUERY, M(IQ3_XXS), ALWAYS, IQ2_S),

    RULE(KEY, IQ_LOW, EXPERTS_8, Q4_K),
    RULE(KEY, ANY, EXPERTS_8, Q8_0),
    RULE(KEY, M(IQ3_XS), ALWAYS, IQ3_XXS),
    RULE(KEY, M(IQ3_XXS), ALWAYS, IQ2_S),

    RULE(VALUE, IQ_LOW, EXPERTS_4_UP, Q4_K),
    RULE(VALUE, ANY, EXPERTS_8, Q8_0),
    RULE(VALUE, IQ_LOW | IQ3 | M(Q2_K) | M(Q2_K_S), GROUPS_OF_4, Q4_K),
    RULE(VALUE, IQ4, GROUPS_OF_4, Q5_K),
    RULE(VALUE, IQ_LOWEST, ALWAYS, Q2_K),
    RULE(VALUE, IQ2_UPPER, ALWAYS, IQ3_S),
    RULE(VALUE, M(IQ3_XXS), UNWEIGHTED, IQ3_S),
    RULE(VALUE, M(Q2_K), ALWAYS, Q3_K),
    RULE(VALUE, M(Q3_K_M), FIRST_2, Q5_K),
    RULE(VALUE, M(Q3_K_M) | M(IQ3_M), ALWAYS, Q4_K),
    RULE(VALUE, M(Q3_K_L), ALWAYS, Q5_K),
    RULE(VALUE, M(Q4_K_S), FIRST_4, Q5_K),
    RULE(VALUE, M(Q4_K_M) | M(Q5_K_M), FAVOURED, Q6_K),

    RULE(ATTENTION_OUTPUT, IQ_LOW | IQ3 | IQ4 | M(Q2_K) | M(Q3_K_S) | M(Q3_K_M) | M(Q4_K_S) | M(Q4_K_M), EXPERTS_8, Q5_K),
    RULE(ATTENTION_OUTPUT, M(Q3_K_L), EXPERTS_8, Q3_K),
    RULE(ATTENTION_OUTPUT, M(Q3_K_L), FALCON, Q4_K),
    RULE(ATTENTION_OUTPUT, M(Q3_K_M), FALCON, Q3_K),
    RULE(ATTENTION_OUTPUT, M(IQ3_M), FALCON, IQ3_S),
    RULE(ATTENTION_OUTPUT, M(IQ3_XXS), FALCON, IQ3_XXS),
    RULE(ATTENTION_OUTPUT, M(Q2_K), FALCON, Q2_K),
    RULE(ATTENTION_OUTPUT, IQ1, ALWAYS, IQ2_XXS),
    RULE(ATTENTION_OUTPUT, IQ2_UPPER | M(IQ3_XXS), ALWAYS, IQ3_S),
    RULE(ATTENTION_OUTPUT, M(Q2_K), ALWAYS, Q3_K),
    RULE(ATTENTION_OUTPUT, M(Q3_K_M) | M(IQ3_M), ALWAYS, Q4_K),
    RULE(ATTENTION_OUTPUT, M(Q3_K_L), ALWAYS, Q5_K),

    RULE(FFN_IN, M(IQ3_XS), INNER, IQ3_XXS),

    RULE(FFN_DOWN, IQ_LOWEST, FIRST_8TH, Q2_K),
    RULE(FFN_DOWN, IQ2_UPPER, FIRST_8TH, IQ3_S),
    RULE(FFN_DOWN, M(Q2_K_S) | M(IQ3_M), FIRST_8TH, Q4_K),
    RULE(FFN_DOWN, M(IQ3_M), EXPERTS_8 | FAVOURED, Q4_K),
    RULE(FFN_DOWN, M(IQ3_XXS), UNWEIGHTED | FIRST_8TH, Q4_K),
    RULE(FFN_DOWN, M(IQ3_XXS), UNWEIGHTED, Q3_K),
    RULE(FFN_DOWN, M(Q2_K), ALWAYS, Q3_K),
    RULE(FFN_DOWN, M(Q3_K_M), FIRST_16TH, Q5_K),
    RULE(FFN_DOWN, M(Q3_K_M), FAVOURED, Q4_K),
    RULE(FFN_DOWN, M(Q3_K_M), FALCON, Q3_K),
    RULE(FFN_DOWN, M(Q3_K_M), ALWAYS, Q4_K),
    RULE(FFN_DOWN, M(Q3_K_L) | M(Q4_K_S), FALCON, Q4_K),
    RULE(FFN_DOWN, M(Q3_K_L), ALWAYS, Q5_K),
    RULE(FFN_DOWN, M(Q4_K_S), FIRST_8TH, Q5_K),
    RULE(FFN_DOWN, M(Q4_K_M), FIRST_16TH, Q6_K),
    RULE(FFN_DOWN, M(Q4_K_M), FALCON | FAVOURED, Q5_K),
    RULE(FFN_DOWN, M(Q4_K_M) | M(Q5_K_M), FAVOURED, Q6_K),
    RULE(FFN_DOWN, IQ4, UNWEIGHTED | FIRST_8TH, Q5_K),
    RULE(FFN_DOWN, M(Q4_0), WEIGHTED | FIRST_8TH, Q4_1),
    RULE(FFN_DOWN, M(Q5_0), WEIGHTED | FIRST_8TH, Q5_1),
};
/* clang-format on */

static unsigned conditions_of(const struct matrix_facts *facts) {
    const int64_t i = facts->place, n = facts->n_places;
    const bool is_inner = i >= n / 8 && i < 7 * n / 8;
    return (i < 2) * FIRST_2 | (i < 4) * FIRST_4 | (i < n / 16) * FIRST_16TH | (i < n / 8) * FIRST_8TH |
           is_inner * INNER | (!is_inner || (i - n / 8) % 3 == 2) * FAVOURED | facts->is_experts * EXPERTS |
           (facts->heads_per_kv_head >= 4) * GROUPS_OF_4 | (facts->n_experts >= 4) * EXPERTS_4_UP |
           (facts->n_experts == 8) * EXPERTS_8 | (facts->has_importance ? WEIGHTED : UNWEIGHTED) |
           facts->is_falcon * FALCON;
}

static enum ggml_type type_by_rules(enum llama_ftype mix, const struct matrix_facts *facts) {
    const unsigned holding = conditions_of(facts);
    for (const struct rule *rule = rules; rule < rules + GGML_COUNTOF(rules); rule++) {
        const bool is_about_it = rule->mixes >> mix & 1 && (rule->role == ANY_ROLE || rule->role == facts->role);
        if (is_about_it && !(rule->conditions & ~holding)) return rule->type;
    }
    return mixes[mix].base;
}

enum ggml_type mix_type(enum llama_ftype mix, const struct matrix_facts *facts) {
    if (!ggml_is_quantized(mixes[mix].base)) return mixes[mix].base;
    const enum ggml_type type = type_by_rules(mix, facts);
    /* In models of the 70B class the values are a small part of the whole. */
    const bool is_cheap = facts->role == ROLE_VALUE && facts->n_blocks == 80 && facts->heads_per_kv_head > 1;
    return is_cheap && !(IQ_LOW >> mix & 1) && (type == GGML_TYPE_Q3_K || type == GGML_TYPE_Q4_K) ? GGML_TYPE_Q5_K
                                                                                                  : type;
}

static enum ggml_type with_short_blocks(enum ggml_type type) {
    switch (type) {
    case GGML_TYPE_Q6_K: return GGML_TYPE_Q8_0;
    case GGML_TYPE_Q5_K: return GGML_TYPE_Q5_1;
    case GGML_TYPE_Q4_K: return GGML_TYPE_Q5_0;
    case GGML_TYPE_TQ1_0:
    case GGML_TYPE_TQ2_0:
    case GGML_TYPE_Q1_0: return GGML_TYPE_Q4_0; /* which holds their levels exactly */
    default: return GGML_TYPE_IQ4_NL;
    }
}

enum ggml_type type_that_fits(enum ggml_type type, int64_t row_length) {
    if (row_length % ggml_blck_size(type) == 0) return type;
    type = with_short_blocks(type);
    return row_length % ggml_blck_size(type) == 0 ? type : GGML_TYPE_F16;
}

const char *llama_ftype_name(enum llama_ftype ftype) {
    return (unsigned)ftype < GGML_COUNTOF(mixes) ? mixes[ftype].name : NULL;
}

enum ggml_type mix_base_type(enum llama_ftype mix) { return llama_ftype_name(mix) ? mixes[mix].base : GGML_TYPE_COUNT; }

bool llama_ftype_from_name(const char *name, enum llama_ftype *ftype) {
    for (size_t i = 0; name && i < GGML_COUNTOF(mixes); i++) {
        if (!mixes[i].name) continue;
        char number[8];
        snprintf(number, sizeof number, "%zu", i);
        const bool has_alias = (M(Q3_K_M) | M(Q4_K_M) | M(Q5_K_M)) >> i & 1;
        if (strcasecmp(name, mixes[i].name) == 0 || strcasecmp(name, number) == 0 ||
            (has_alias && strcasecmp(name, ggml_type_name(mixes[i].base)) == 0)) {
            *ftype = (enum llama_ftype)i;
            return true;
        }
    }
    return ggml_set_error(GGML_ERROR_INVALID, "'%s' is no quantization type, such as Q4_K_M or Q8_0", name ? name : "");
}
