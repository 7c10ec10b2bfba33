/* Which tensor of a checkpoint becomes which tensor of a GGUF file, as lists that the model families share. */
#pragma once

/* The sizes that a tensor's shape is made of. config.json gives each a value. */
enum model_dim {
    DIM_NONE, /* the second size of a vector, and the count of a lone tensor */
    DIM_ONE,
    DIM_WIDTH,
    DIM_VOCAB,
    DIM_CONTEXT,
    DIM_TOKEN_TYPES,
    DIM_CLASSES,

    DIM_HEADS,
    DIM_KV_HEADS,
    DIM_HEAD,
    DIM_QUERY, /* all heads together */
    DIM_GATED_QUERY,
    DIM_KV,
    DIM_QKV,

    DIM_FFN,
    DIM_GATE_AND_UP,
    DIM_HALF_FFN,
    DIM_EXPERTS,
    DIM_EXPERT_FFN,
    DIM_SHARED_FFN,

    /* Latent attention */
    DIM_Q_RANK,
    DIM_KV_RANK,
    DIM_LATENT_KEY,
    DIM_UNROTATED,
    DIM_VALUE_HEAD,
    DIM_VALUES,

    /* Recurrent blocks */
    DIM_KERNEL,
    DIM_CHANNELS, /* of the convolution */
    DIM_INNER,
    DIM_INNER_HEADS,
    DIM_INNER_HEAD,
    DIM_GROUPS,
    DIM_GROUP,
    DIM_STATE,
    DIM_PROJECTED, /* the outputs of the first projection */
    DIM_SELECTORS, /* the outputs of the one that steers the recurrence */

    /* RWKV */
    DIM_BLENDS,
    DIM_BLEND_RANK,
    DIM_BLEND_CODES,
    DIM_DECAY_RANK,
    DIM_RATE_RANK,
    DIM_VALUE_RANK,
    DIM_GATE_RANK,

    DIM_BUCKETS,
    DIM_BLOCK_INPUT,
    DIM_BLOCK_INPUTS,
    DIM_COUNT,
};

enum tensor_trait {
    /* The rule applies only in blocks of these kinds. */
    IN_DENSE = 1 << 0,
    IN_EXPERTS = 1 << 1,
    IN_ATTENTION = 1 << 2,
    IN_RECURRENT = 1 << 3,
    IN_CLASSIFIER = 1 << 4,
    IN_FIRST = 1 << 5,
    IN_LATER = 1 << 6,
    IN_ENCODER = 1 << 7, /* these two also lead the names on both sides */
    IN_DECODER = 1 << 8,
    TENSOR_CONDITIONS = (1 << 9) - 1,

    TENSOR_OPTIONAL = 1 << 9,
    TENSOR_WHOLE_NAME = 1 << 10, /* the GGUF name takes no ".weight" */
    TENSOR_KEEP_F32 = 1 << 11,   /* a matrix that is never rounded */
    TENSOR_TRANSPOSED = 1 << 12, /* stored with rows and columns swapped */
    TENSOR_ROTARY = 1 << 13,     /* takes the architecture's order of rotary pairs */
    TENSOR_FIRST_HALF = 1 << 14, /* of the stored rows, unless the source is numbered */
    TENSOR_SECOND_HALF = 1 << 15,
    TENSOR_ALTERNATING = 1 << 16, /* the halves take turns */
    TENSOR_FLAT = 1 << 17,        /* the stack has no dimension of its own */
    TENSOR_NEGATIVE_EXP = 1 << 18,
    TENSOR_NO_OFFSET = 1 << 19,         /* a norm that is stored as it is applied, in a model whose others are not */
    TENSOR_NO_BIAS = 1 << 20,           /* the source's bias has a rule of its own */
    TENSOR_ONE_ROW = 1 << 21,           /* GGUF has all values in one row */
    TENSOR_STACKED_OUTERMOST = 1 << 22, /* GGUF has the stack in its fourth dimension */
};

enum tensor_layout {
    LAYOUT_PLAIN,
    LAYOUT_GROUPED_QKV, /* for each KV head: its queries, key and value */
    LAYOUT_FUSED_QKV,   /* all queries, keys and values */
    LAYOUT_LATENT_KEYS, /* for each head: the unrotated key, then the value */
    LAYOUT_LATENT_VALUES,
    LAYOUT_DELTA_QKV, /* for each key head: query, key, its values and their gates */
    LAYOUT_DELTA_GATES,
    LAYOUT_VALUE_ROWS, /* value heads lie by key head; GGUF deals them out in turn */
    LAYOUT_VALUE_COLUMNS,
    LAYOUT_POSITIONS, /* the first rows belong to no position */
};

/* One module of a model, with its bias if it has one. Names lack the block's prefix and ".weight". A list ends with a
 * NULL name. */
struct tensor_rule {
    const char *name;    /* in GGUF */
    const char *sources; /* in the checkpoint, separated by '|'; '#' numbers the members of a stack */
    enum model_dim rows, columns;
    unsigned traits;
    enum model_dim count; /* of a stack */
    enum tensor_layout layout;
    enum { PART_ALL, PART_QUERIES, PART_KEYS, PART_VALUES } part; /* of the two QKV layouts */
    const char *letters; /* unless NULL, these stand for the numbers of the stack's members */
};

typedef const struct tensor_rule tensor_rules[];

/* Outside the blocks */
extern tensor_rules output_head, final_norm, learned_positions, bloom_embedding_norm, gemma4_inputs, lfm2_final_norm,
    bert_embedding, bert_classifier, rwkv_outer, t5_final_norms, neo_bert_final_norm;

/* Norms of a block */
extern tensor_rules llama_norms, attention_norm, optional_ffn_norm, literal_norms, gemma_norms, olmo2_norms, gpt_norms,
    falcon_norms, bert_norms;

/* Attention */
extern tensor_rules llama_attention, gated_attention, fused_attention, grouped_attention, gpt2_attention,
    gptj_attention, latent_attention, gemma4_attention, bert_attention, head_norms, optional_head_norms,
    each_head_norms, whole_norms, attention_sinks;

/* Feed-forward layers */
extern tensor_rules gated_ffn, plain_ffn, phi3_ffn, gpt2_ffn, nomic_ffn, usual_experts, transposed_experts,
    gpt_oss_experts, shared_expert, shared_expert_gate;

/* Whole blocks, or what one family adds to its blocks */
extern tensor_rules dbrx_block, gemma4_block, lfm2_block, qwen3next_mixer, qwen35_mixer, mamba_block, mamba2_block,
    rwkv6_block, rwkv7_block, t5_blocks, baichuan_attention, internlm2_block, plamo_block, qwen_ffn, refact_block,
    grok_block, jina_block, neo_bert_block, nomic_experts;
