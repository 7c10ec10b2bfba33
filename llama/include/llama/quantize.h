/* Quantizing: writing a GGUF model anew with smaller weights. It works on the tensors' names, for any architecture. */
#ifndef LLAMA_QUANTIZE_H
#define LLAMA_QUANTIZE_H

#include "model.h"

GGML_BEGIN_DECLS

/* Gives a type to the matrices whose names contain a match of the regular expression. */
struct llama_model_tensor_override {
    const char *pattern;
    enum ggml_type type;
};

/* `size` numbers that were measured for the tensor called `name`. */
struct llama_model_imatrix_data {
    const char *name;
    const float *data;
    size_t size;
};

typedef struct llama_model_quantize_params {
    int32_t nthread; /* 0 or less means ggml_cpu_default_threads(); the file is the same with any number */
    enum llama_ftype ftype;
    enum ggml_type output_tensor_type; /* GGML_TYPE_COUNT leaves the choice to the mix */
    enum ggml_type token_embedding_type;
    bool allow_requantize;       /* accepts matrices that are quantized already */
    bool quantize_output_tensor; /* false keeps output.weight as it is */
    bool only_copy;              /* changes no tensor */
    bool pure;                   /* gives every matrix the mix's base type */
    bool keep_split;             /* writes a file for each of the input's; `fname_out` is their prefix */
    bool dry_run;                /* chooses the types, and writes nothing */

    /* Each list may be NULL, and ends with a NULL name, an empty key or a NULL pattern. */
    const struct llama_model_imatrix_data *imatrix; /* the mean squared input of each column, expert after expert */
    const struct llama_model_kv_override *kv_overrides;
    const struct llama_model_tensor_override *tt_overrides; /* the first match counts */
    const int32_t *prune_layers;                            /* not supported: NULL, or only the closing -1 */
} llama_model_quantize_params;

LLAMA_API struct llama_model_quantize_params llama_model_quantize_default_params(void);

/* Returns 0, or 1 on failure, which leaves `fname_out` as it was. A weight that is not finite is a failure. */
LLAMA_API uint32_t llama_model_quantize(const char *fname_inp, const char *fname_out,
                                        const llama_model_quantize_params *params);

struct llama_quantized_tensor {
    const char *name;
    int64_t shape[4];
    enum ggml_type old_type, new_type;
    size_t old_size, new_size;
};

/* Zero means none of it. */
struct llama_quantize_extras {
    /* Covariances of inputs, laid out as GGML_COVARIANCE_SPAN describes. Such a matrix is rounded with feedback. */
    const struct llama_model_imatrix_data *covariances;

    /* The most bytes that the file may take. The matrices that have a sensitivity get the types that do the least harm
     * within it. A sensitivity is one number: the harm per unit of mean squared error in the matrix's outputs. */
    uint64_t target_size;
    const struct llama_model_imatrix_data *sensitivities;

    /* Called on the caller's thread: for each tensor before anything is written, and then with the input bytes done.
     * Returning false cancels, with GGML_ERROR_CANCELLED. */
    void (*on_tensor)(const struct llama_quantized_tensor *tensor, void *user_data);
    bool (*on_progress)(uint64_t done, uint64_t total, void *user_data);
    void *user_data;
};

/* llama_model_quantize, with more to say. */
LLAMA_API bool llama_model_quantize_with(const char *fname_inp, const char *fname_out,
                                         const llama_model_quantize_params *params,
                                         const struct llama_quantize_extras *extras);

/* Such as "Q4_K_M"; NULL for a value outside the enum. */
LLAMA_API const char *llama_ftype_name(enum llama_ftype ftype);

/* Takes a name in either case, Q3_K, Q4_K or Q5_K for their _M mixes, or a number. Fails for anything else. */
LLAMA_API bool llama_ftype_from_name(const char *name, enum llama_ftype *ftype);

GGML_END_DECLS

#endif
