/* Models: loading GGUF files, and what they say about themselves. A loaded model never changes, so any number of
 * threads and contexts may share it. */
#ifndef LLAMA_MODEL_H
#define LLAMA_MODEL_H

#include "base.h"

GGML_BEGIN_DECLS

/* The values of general.file_type: the type, or mix of types, of a file's matrices. */
enum llama_ftype {
    LLAMA_FTYPE_ALL_F32 = 0,
    LLAMA_FTYPE_MOSTLY_F16 = 1,
    LLAMA_FTYPE_MOSTLY_Q4_0 = 2,
    LLAMA_FTYPE_MOSTLY_Q4_1 = 3,
    LLAMA_FTYPE_MOSTLY_Q8_0 = 7,
    LLAMA_FTYPE_MOSTLY_Q5_0 = 8,
    LLAMA_FTYPE_MOSTLY_Q5_1 = 9,
    LLAMA_FTYPE_MOSTLY_Q2_K = 10,
    LLAMA_FTYPE_MOSTLY_Q3_K_S = 11,
    LLAMA_FTYPE_MOSTLY_Q3_K_M = 12,
    LLAMA_FTYPE_MOSTLY_Q3_K_L = 13,
    LLAMA_FTYPE_MOSTLY_Q4_K_S = 14,
    LLAMA_FTYPE_MOSTLY_Q4_K_M = 15,
    LLAMA_FTYPE_MOSTLY_Q5_K_S = 16,
    LLAMA_FTYPE_MOSTLY_Q5_K_M = 17,
    LLAMA_FTYPE_MOSTLY_Q6_K = 18,
    LLAMA_FTYPE_MOSTLY_IQ2_XXS = 19,
    LLAMA_FTYPE_MOSTLY_IQ2_XS = 20,
    LLAMA_FTYPE_MOSTLY_Q2_K_S = 21,
    LLAMA_FTYPE_MOSTLY_IQ3_XS = 22,
    LLAMA_FTYPE_MOSTLY_IQ3_XXS = 23,
    LLAMA_FTYPE_MOSTLY_IQ1_S = 24,
    LLAMA_FTYPE_MOSTLY_IQ4_NL = 25,
    LLAMA_FTYPE_MOSTLY_IQ3_S = 26,
    LLAMA_FTYPE_MOSTLY_IQ3_M = 27,
    LLAMA_FTYPE_MOSTLY_IQ2_S = 28,
    LLAMA_FTYPE_MOSTLY_IQ2_M = 29,
    LLAMA_FTYPE_MOSTLY_IQ4_XS = 30,
    LLAMA_FTYPE_MOSTLY_IQ1_M = 31,
    LLAMA_FTYPE_MOSTLY_BF16 = 32,
    LLAMA_FTYPE_MOSTLY_TQ1_0 = 36,
    LLAMA_FTYPE_MOSTLY_TQ2_0 = 37,
    LLAMA_FTYPE_MOSTLY_MXFP4_MOE = 38,
    LLAMA_FTYPE_MOSTLY_NVFP4 = 39,
    LLAMA_FTYPE_MOSTLY_Q1_0 = 40,
    LLAMA_FTYPE_GUESSED = 1024,
};

/* Loading */

enum llama_model_kv_override_type {
    LLAMA_KV_OVERRIDE_TYPE_INT,
    LLAMA_KV_OVERRIDE_TYPE_FLOAT,
    LLAMA_KV_OVERRIDE_TYPE_BOOL,
    LLAMA_KV_OVERRIDE_TYPE_STR,
};

/* Replaces or adds one metadata value for this load; the file stays as it is. */
struct llama_model_kv_override {
    enum llama_model_kv_override_type tag;
    char key[128];
    union {
        int64_t val_i64;
        double val_f64;
        bool val_bool;
        char val_str[128];
    };
};

/* Puts the tensors in whose names a regular expression finds a match into a buffer type. */
struct llama_model_tensor_buft_override {
    const char *pattern;
    ggml_backend_buffer_type_t buft;
};

enum llama_split_mode {
    LLAMA_SPLIT_MODE_NONE = 0, /* only main_gpu */
    LLAMA_SPLIT_MODE_LAYER = 1,
    LLAMA_SPLIT_MODE_ROW = 2, /* this and the next are refused if there is a device */
    LLAMA_SPLIT_MODE_TENSOR = 3,
};

/* Called on the loading thread with values from 0 to 1. Returning false cancels the load. */
typedef bool (*llama_progress_callback)(float progress, void *user_data);

struct llama_model_params {
    ggml_backend_dev_t *devices; /* ended by NULL; NULL means every GPU, other machines' first */
    const struct llama_model_tensor_buft_override *tensor_buft_overrides; /* ended by NULL; the first match counts */
    int32_t n_gpu_layers; /* the last ones, of which the output is one; negative means as many as fit */
    enum llama_split_mode split_mode;
    int32_t main_gpu;          /* an index into the devices, for LLAMA_SPLIT_MODE_NONE; negative means the CPU */
    const float *tensor_split; /* each device's share of the layers; NULL or all zero goes by free memory */

    llama_progress_callback progress_callback;
    void *progress_callback_user_data;
    const struct llama_model_kv_override *kv_overrides; /* NULL, or a list ended by an empty key */

    bool vocab_only;      /* loads the metadata and the vocabulary, of any architecture, and no weights */
    bool use_mmap;        /* weights that are not repacked stay in the mapped file */
    bool use_direct_io;   /* not supported */
    bool use_mlock;       /* keeps the weights from being paged out; a refusal by the system is only logged */
    bool check_tensors;   /* refuses weights that are not finite */
    bool use_extra_bufts; /* repacks matrices for speed, unless they would not fit in RAM; results are the same */
    bool no_host;         /* has no effect */
    bool no_alloc;        /* not supported */
};

LLAMA_API struct llama_model_params llama_model_default_params(void);

/* Loads a GGUF file, or a split model given its first file. Returns NULL if a file is unreadable, incomplete or
 * malformed, or its architecture is unknown; ggml_last_error() says which. */
LLAMA_API struct llama_model *llama_model_load_from_file(const char *path_model, struct llama_model_params params);

/* Loads the regular file that `file` has open, and stands at the start of. The caller may then close it. */
LLAMA_API struct llama_model *llama_model_load_from_file_ptr(FILE *file, struct llama_model_params params);

/* Loads a split model whose files, listed in order, may have any names. */
LLAMA_API struct llama_model *llama_model_load_from_splits(const char **paths, size_t n_paths,
                                                           struct llama_model_params params);

/* The same, but leaves room on the devices for a context with these parameters, not for the default one with an n_ctx
 * of 0. With that n_ctx, the model's own length is halved, down to 4096, until the layers fit. */
struct llama_context_params;
LLAMA_API struct llama_model *llama_model_load_for_context(const char **paths, size_t n_paths,
                                                           struct llama_model_params params,
                                                           const struct llama_context_params *context);

/* The devices that hold some of the model, without the CPU; NULL past the last. */
LLAMA_API ggml_backend_dev_t llama_model_device(const struct llama_model *model, size_t index);
LLAMA_API int32_t llama_model_n_gpu_layers(const struct llama_model *model);
/* One line that says which layers went where. It is empty if there was no device to consider. */
LLAMA_API const char *llama_model_placement(const struct llama_model *model);

/* Free the model's contexts first. */
LLAMA_API void llama_model_free(struct llama_model *model);

/* Writes "<prefix>-00002-of-00005.gguf" for a `split_no` of 1, and recovers the prefix from such a path.
 * Both return the length, or 0 if the result does not fit or the path has another ending. */
LLAMA_API int32_t llama_split_path(char *split_path, size_t maxlen, const char *path_prefix, int32_t split_no,
                                   int32_t split_count);
LLAMA_API int32_t llama_split_prefix(char *split_prefix, size_t maxlen, const char *split_path, int32_t split_no,
                                     int32_t split_count);

/* Shape. After a vocab_only load, sizes are zero. */

enum llama_rope_type {
    LLAMA_ROPE_TYPE_NONE = -1,
    LLAMA_ROPE_TYPE_NORM = 0,                   /* rotates adjacent pairs */
    LLAMA_ROPE_TYPE_NEOX = GGML_ROPE_TYPE_NEOX, /* pairs the two halves of a head */
    LLAMA_ROPE_TYPE_MROPE = GGML_ROPE_TYPE_MROPE,
    LLAMA_ROPE_TYPE_IMROPE = GGML_ROPE_TYPE_IMROPE,
    LLAMA_ROPE_TYPE_VISION = GGML_ROPE_TYPE_VISION,
};

/* The vocabulary belongs to the model. */
LLAMA_API const struct llama_vocab *llama_model_get_vocab(const struct llama_model *model);

LLAMA_API int32_t llama_model_n_ctx_train(const struct llama_model *model);
LLAMA_API int32_t llama_model_n_embd(const struct llama_model *model);
LLAMA_API int32_t llama_model_n_embd_inp(const struct llama_model *model); /* a row of llama_batch.embd */
LLAMA_API int32_t llama_model_n_embd_out(const struct llama_model *model); /* a row of llama_get_embeddings */
LLAMA_API int32_t llama_model_n_layer(const struct llama_model *model);
LLAMA_API int32_t llama_model_n_head(const struct llama_model *model);
LLAMA_API int32_t llama_model_n_head_kv(const struct llama_model *model);
LLAMA_API enum llama_rope_type llama_model_rope_type(const struct llama_model *model);
LLAMA_API float llama_model_rope_freq_scale_train(const struct llama_model *model);

/* The scores that rank pooling gives, which is 0 without a scoring head, and a score's label or NULL. */
LLAMA_API uint32_t llama_model_n_cls_out(const struct llama_model *model);
LLAMA_API const char *llama_model_cls_label(const struct llama_model *model, uint32_t i);

/* The bytes and the number of all weights in the files. */
LLAMA_API uint64_t llama_model_size(const struct llama_model *model);
LLAMA_API uint64_t llama_model_n_params(const struct llama_model *model);

/* Every model runs through llama_decode and none has a separate encoder, so the start token is LLAMA_TOKEN_NULL.
 * llama_model_n_swa is the widest window or chunk of any block, or 0. */
LLAMA_API bool llama_model_has_decoder(const struct llama_model *model);
LLAMA_API bool llama_model_has_encoder(const struct llama_model *model);
LLAMA_API bool llama_model_is_recurrent(const struct llama_model *model);
LLAMA_API bool llama_model_is_hybrid(const struct llama_model *model);
LLAMA_API bool llama_model_is_diffusion(const struct llama_model *model);
LLAMA_API int32_t llama_model_n_swa(const struct llama_model *model);
LLAMA_API llama_token llama_model_decoder_start_token(const struct llama_model *model);

/* Metadata, as text and without arrays. Functions with a buffer work like snprintf: they end it with a NUL and return
 * the full length, or -1 if there is no such entry. */

LLAMA_API int32_t llama_model_meta_count(const struct llama_model *model);
LLAMA_API int32_t llama_model_meta_val_str(const struct llama_model *model, const char *key, char *buf,
                                           size_t buf_size);
LLAMA_API int32_t llama_model_meta_key_by_index(const struct llama_model *model, int32_t i, char *buf, size_t buf_size);
LLAMA_API int32_t llama_model_meta_val_str_by_index(const struct llama_model *model, int32_t i, char *buf,
                                                    size_t buf_size);

/* Architecture, size and weight type, as in "llama 1.2B Q4_K_M". */
LLAMA_API int32_t llama_model_desc(const struct llama_model *model, char *buf, size_t buf_size);

/* The Jinja source of the template called `name`, or of the default one if `name` is NULL. NULL if there is none. */
LLAMA_API const char *llama_model_chat_template(const struct llama_model *model, const char *name);

/* Sampling settings that a model's publisher may recommend. */
enum llama_model_meta_key {
    LLAMA_MODEL_META_KEY_SAMPLING_SEQUENCE,
    LLAMA_MODEL_META_KEY_SAMPLING_TOP_K,
    LLAMA_MODEL_META_KEY_SAMPLING_TOP_P,
    LLAMA_MODEL_META_KEY_SAMPLING_MIN_P,
    LLAMA_MODEL_META_KEY_SAMPLING_XTC_PROBABILITY,
    LLAMA_MODEL_META_KEY_SAMPLING_XTC_THRESHOLD,
    LLAMA_MODEL_META_KEY_SAMPLING_TEMP,
    LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_LAST_N,
    LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_REPEAT,
    LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT,
    LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_TAU,
    LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_ETA,
};

/* The metadata key of a setting, such as "general.sampling.temp"; NULL for a value outside the enum. */
LLAMA_API const char *llama_model_meta_key_str(enum llama_model_meta_key key);

GGML_END_DECLS

#endif
