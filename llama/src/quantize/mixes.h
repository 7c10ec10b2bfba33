/* The usual mixes: which type each matrix gets under a name such as Q4_K_M. */
#pragma once

#include "llama.h"

enum role {
    ROLE_KEPT, /* never quantized */
    ROLE_OTHER,
    ROLE_EMBEDDING,
    ROLE_OUTPUT, /* also an embedding that serves as the output */
    ROLE_QUERY,
    ROLE_KEY,
    ROLE_VALUE,
    ROLE_ATTENTION_OUTPUT,
    ROLE_FFN_IN,
    ROLE_FFN_DOWN,
};

/* What the rules ask about a matrix and its model. */
struct matrix_facts {
    enum role role;
    int32_t place, n_places; /* its block among all; for values, among those that have such a matrix */
    bool is_experts;
    int32_t n_blocks, n_experts, heads_per_kv_head;
    bool is_falcon, has_importance;
};

enum role role_of(const char *name, const int64_t shape[4], enum ggml_type type);

/* GGML_TYPE_COUNT if there is no such mix. */
enum ggml_type mix_base_type(enum llama_ftype mix);
enum ggml_type mix_type(enum llama_ftype mix, const struct matrix_facts *facts);

/* `type` if a row is whole blocks of it, and otherwise a type of shorter blocks that is no coarser. */
enum ggml_type type_that_fits(enum ggml_type type, int64_t row_length);
