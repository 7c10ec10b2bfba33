/* The lists of rules that model families share. */
#include "convert/rule_macros.h"

/* clang-format off */

RULES(output_head, MATRIX("output", "lm_head|embed_out|output|head", VOCAB, WIDTH, 0));
RULES(final_norm, NORM("output_norm", "norm|ln_f|norm_f|final_layer_norm|final_layernorm|rms_norm"));
RULES(lfm2_final_norm, NORM("token_embd_norm", "embedding_norm"));
RULES(learned_positions, MATRIX("position_embd", "wpe", CONTEXT, WIDTH, TENSOR_KEEP_F32));
RULES(bloom_embedding_norm, NORM("token_embd_norm", "word_embeddings_layernorm"));

RULES(gemma4_inputs,
    MATRIX("per_layer_token_embd", "embed_tokens_per_layer", VOCAB, BLOCK_INPUTS, TENSOR_OPTIONAL),
    MATRIX("per_layer_model_proj", "per_layer_model_projection", BLOCK_INPUTS, WIDTH, TENSOR_OPTIONAL),
    VECTOR("per_layer_proj_norm", "per_layer_projection_norm", BLOCK_INPUT, TENSOR_OPTIONAL));

RULES(bert_embedding,
    MATRIX("position_embd", "embeddings.position_embeddings", CONTEXT, WIDTH, TENSOR_OPTIONAL | TENSOR_KEEP_F32,
           .layout = LAYOUT_POSITIONS),
    MATRIX("token_types", "embeddings.token_type_embeddings", TOKEN_TYPES, WIDTH, TENSOR_OPTIONAL | TENSOR_KEEP_F32),
    NORM("token_embd_norm", "embeddings.LayerNorm|emb_ln"));

RULES(bert_classifier,
    MATRIX("cls", "classifier.dense|pre_classifier|pooler.dense", WIDTH, WIDTH, IN_CLASSIFIER),
    MATRIX("cls.output", "classifier|classifier.out_proj", CLASSES, WIDTH, IN_CLASSIFIER));

/* Norms */

RULES(attention_norm, NORM("attn_norm", "input_layernorm|ln_1"));
RULES(optional_ffn_norm, VECTOR("ffn_norm", "post_attention_layernorm", WIDTH, TENSOR_OPTIONAL));
RULES(llama_norms, NORM("attn_norm", "input_layernorm"), NORM("ffn_norm", "post_attention_layernorm"));
RULES(literal_norms, NORM("attn_norm", "input_layernorm"), NORM("post_attention_norm", "post_attention_layernorm"));
RULES(gpt_norms, NORM("attn_norm", "ln_1|norm_1"), NORM("ffn_norm", "ln_2|norm_2"));
RULES(falcon_norms, NORM("attn_norm", "input_layernorm|ln_mlp"), VECTOR("attn_norm_2", "ln_attn", WIDTH, TENSOR_OPTIONAL));

RULES(olmo2_norms,
    NORM("post_attention_norm", "post_attention_layernorm"),
    NORM("post_ffw_norm", "post_feedforward_layernorm"));

RULES(gemma_norms,
    NORM("attn_norm", "input_layernorm"),
    NORM("post_attention_norm", "post_attention_layernorm"),
    NORM("ffn_norm", "pre_feedforward_layernorm"),
    NORM("post_ffw_norm", "post_feedforward_layernorm"));

RULES(bert_norms,
    NORM("attn_output_norm", "attention.output.LayerNorm|sa_layer_norm|norm1"),
    NORM("layer_output_norm", "output.LayerNorm|output_layer_norm|norm2"));

/* Attention */

RULES(llama_attention,
    MATRIX("attn_q", "self_attn.q_proj", QUERY, WIDTH, IN_ATTENTION | TENSOR_ROTARY),
    MATRIX("attn_k", "self_attn.k_proj", KV, WIDTH, IN_ATTENTION | TENSOR_ROTARY),
    MATRIX("attn_v", "self_attn.v_proj", KV, WIDTH, IN_ATTENTION),
    MATRIX("attn_output", "self_attn.o_proj|self_attn.out_proj|self_attn.dense", WIDTH, QUERY, IN_ATTENTION));

RULES(gated_attention,
    MATRIX("attn_q", "self_attn.q_proj", GATED_QUERY, WIDTH, IN_ATTENTION),
    MATRIX("attn_k", "self_attn.k_proj", KV, WIDTH, IN_ATTENTION),
    MATRIX("attn_v", "self_attn.v_proj", KV, WIDTH, IN_ATTENTION),
    MATRIX("attn_output", "self_attn.o_proj", WIDTH, QUERY, IN_ATTENTION));

RULES(gemma4_attention,
    MATRIX("attn_q", "self_attn.q_proj", QUERY, WIDTH, 0),
    MATRIX("attn_k", "self_attn.k_proj", KV, WIDTH, TENSOR_OPTIONAL),
    MATRIX("attn_v", "self_attn.v_proj", KV, WIDTH, TENSOR_OPTIONAL),
    MATRIX("attn_output", "self_attn.o_proj", WIDTH, QUERY, 0));

RULES(gptj_attention,
    MATRIX("attn_q", "attn.q_proj", QUERY, WIDTH, 0),
    MATRIX("attn_k", "attn.k_proj", KV, WIDTH, 0),
    MATRIX("attn_v", "attn.v_proj", KV, WIDTH, 0),
    MATRIX("attn_output", "attn.out_proj", WIDTH, QUERY, 0));

RULES(bert_attention,
    MATRIX("attn_q", "attention.self.query|attention.q_lin", QUERY, WIDTH, 0),
    MATRIX("attn_k", "attention.self.key|attention.k_lin", KV, WIDTH, 0),
    MATRIX("attn_v", "attention.self.value|attention.v_lin", KV, WIDTH, 0),
    MATRIX("attn_output", "attention.output.dense|attention.out_lin", WIDTH, QUERY, 0));

RULES(fused_attention,
    MATRIX("attn_qkv", "self_attn.qkv_proj|attn.c_attn|attn.Wqkv|mixer.Wqkv", QKV, WIDTH, 0),
    MATRIX("attn_output", "self_attn.o_proj|attn.c_proj|attn.out_proj|mixer.out_proj", WIDTH, QUERY, 0));

RULES(grouped_attention,
    MATRIX("attn_qkv", "self_attention.query_key_value|attention.query_key_value", QKV, WIDTH, 0,
           .layout = LAYOUT_GROUPED_QKV),
    MATRIX("attn_output", "self_attention.dense|attention.dense", WIDTH, QUERY, 0));

RULES(gpt2_attention,
    MATRIX("attn_qkv", "attn.c_attn", QKV, WIDTH, TENSOR_TRANSPOSED),
    MATRIX("attn_output", "attn.c_proj", WIDTH, QUERY, TENSOR_TRANSPOSED));

RULES(latent_attention,
    MATRIX("attn_q", "self_attn.q_proj", QUERY, WIDTH, TENSOR_OPTIONAL),
    MATRIX("attn_q_a", "self_attn.q_a_proj", Q_RANK, WIDTH, TENSOR_OPTIONAL),
    VECTOR("attn_q_a_norm", "self_attn.q_a_layernorm", Q_RANK, TENSOR_OPTIONAL),
    MATRIX("attn_q_b", "self_attn.q_b_proj", QUERY, Q_RANK, TENSOR_OPTIONAL),
    MATRIX("attn_kv_a_mqa", "self_attn.kv_a_proj_with_mqa", LATENT_KEY, WIDTH, 0),
    VECTOR("attn_kv_a_norm", "self_attn.kv_a_layernorm", KV_RANK, 0),
    MATRIX("attn_k_b", "self_attn.kv_b_proj", KV_RANK, UNROTATED, 0, .count = DIM_HEADS, .layout = LAYOUT_LATENT_KEYS),
    MATRIX("attn_v_b", "self_attn.kv_b_proj", VALUE_HEAD, KV_RANK, 0, .count = DIM_HEADS,
           .layout = LAYOUT_LATENT_VALUES),
    MATRIX("attn_output", "self_attn.o_proj", WIDTH, VALUES, 0));

RULES(head_norms,
    VECTOR("attn_q_norm", "self_attn.q_norm|self_attn.q_layernorm", HEAD, IN_ATTENTION),
    VECTOR("attn_k_norm", "self_attn.k_norm|self_attn.k_layernorm", HEAD, IN_ATTENTION));

RULES(optional_head_norms,
    VECTOR("attn_q_norm", "self_attn.q_norm", HEAD, TENSOR_OPTIONAL),
    VECTOR("attn_k_norm", "self_attn.k_norm", HEAD, TENSOR_OPTIONAL));

RULES(each_head_norms,
    VECTOR("attn_q_norm", "self_attn.q_norm|self_attn.q_layernorm.norms.#", HEAD, TENSOR_OPTIONAL, .count = DIM_HEADS),
    VECTOR("attn_k_norm", "self_attn.k_norm|self_attn.k_layernorm.norms.#", HEAD, TENSOR_OPTIONAL,
           .count = DIM_KV_HEADS));

RULES(whole_norms, VECTOR("attn_q_norm", "self_attn.q_norm", QUERY, 0), VECTOR("attn_k_norm", "self_attn.k_norm", KV, 0));
RULES(attention_sinks, VECTOR("attn_sinks", "self_attn.sinks", HEADS, 0));

/* Feed-forward layers */

RULES(gated_ffn,
    MATRIX("ffn_gate", "mlp.gate_proj|feed_forward.gate_proj|feed_forward.w1", FFN, WIDTH, IN_DENSE),
    MATRIX("ffn_up", "mlp.up_proj|feed_forward.up_proj|feed_forward.w3", FFN, WIDTH, IN_DENSE),
    MATRIX("ffn_down", "mlp.down_proj|feed_forward.down_proj|feed_forward.w2", WIDTH, FFN, IN_DENSE));

RULES(plain_ffn,
    MATRIX("ffn_up", "mlp.c_fc|mlp.fc1|mlp.fc_in|mlp.dense_h_to_4h|ffn.up_proj|ffn.lin1|intermediate.dense", FFN, WIDTH, 0),
    MATRIX("ffn_down", "mlp.c_proj|mlp.fc2|mlp.fc_out|mlp.dense_4h_to_h|ffn.down_proj|ffn.lin2|output.dense", WIDTH, FFN, 0));

RULES(phi3_ffn,
    MATRIX("ffn_up", "mlp.gate_up_proj", GATE_AND_UP, WIDTH, 0),
    MATRIX("ffn_down", "mlp.down_proj", WIDTH, FFN, 0));

RULES(gpt2_ffn,
    MATRIX("ffn_up", "mlp.c_fc", FFN, WIDTH, TENSOR_TRANSPOSED),
    MATRIX("ffn_down", "mlp.c_proj", WIDTH, FFN, TENSOR_TRANSPOSED));

RULES(nomic_ffn,
    MATRIX("ffn_gate", "mlp.fc12", FFN, WIDTH, 0),
    MATRIX("ffn_up", "mlp.fc11", FFN, WIDTH, 0),
    MATRIX("ffn_down", "mlp.fc2", WIDTH, FFN, 0));

#define STACKED_GATE_AND_UP "mlp.experts.gate_up_proj|experts.gate_up_proj|block_sparse_moe.input_linear"
RULES(usual_experts,
    ROUTER("mlp.gate|block_sparse_moe.gate|block_sparse_moe.router.layer|router.proj"),
    VECTOR("exp_probs_b.bias", "mlp.gate.e_score_correction_bias", EXPERTS, TENSOR_OPTIONAL | TENSOR_WHOLE_NAME),
    EXPERTS("ffn_gate_exps", "mlp.experts.#.gate_proj|block_sparse_moe.experts.#.w1|" STACKED_GATE_AND_UP,
            EXPERT_FFN, WIDTH, TENSOR_FIRST_HALF),
    EXPERTS("ffn_up_exps", "mlp.experts.#.up_proj|block_sparse_moe.experts.#.w3|" STACKED_GATE_AND_UP,
            EXPERT_FFN, WIDTH, TENSOR_SECOND_HALF),
    EXPERTS("ffn_down_exps", "mlp.experts.#.down_proj|block_sparse_moe.experts.#.w2|mlp.experts.down_proj|"
            "experts.down_proj|block_sparse_moe.output_linear", WIDTH, EXPERT_FFN, 0));

RULES(transposed_experts,
    ROUTER("feed_forward.router"),
    EXPERTS("ffn_gate_exps", "feed_forward.experts.gate_up_proj", EXPERT_FFN, WIDTH, TENSOR_TRANSPOSED | TENSOR_FIRST_HALF),
    EXPERTS("ffn_up_exps", "feed_forward.experts.gate_up_proj", EXPERT_FFN, WIDTH, TENSOR_TRANSPOSED | TENSOR_SECOND_HALF),
    EXPERTS("ffn_down_exps", "feed_forward.experts.down_proj", WIDTH, EXPERT_FFN, TENSOR_TRANSPOSED));

RULES(gpt_oss_experts,
    ROUTER("mlp.router"),
    EXPERTS("ffn_gate_exps", "mlp.experts.gate_up_proj", EXPERT_FFN, WIDTH,
            TENSOR_TRANSPOSED | TENSOR_ALTERNATING | TENSOR_FIRST_HALF),
    EXPERTS("ffn_up_exps", "mlp.experts.gate_up_proj", EXPERT_FFN, WIDTH,
            TENSOR_TRANSPOSED | TENSOR_ALTERNATING | TENSOR_SECOND_HALF),
    EXPERTS("ffn_down_exps", "mlp.experts.down_proj", WIDTH, EXPERT_FFN, TENSOR_TRANSPOSED));

#define SHARED(part) "mlp.shared_expert." part "|mlp.shared_experts." part "|feed_forward.shared_expert." part
RULES(shared_expert,
    MATRIX("ffn_gate_shexp", SHARED("gate_proj"), SHARED_FFN, WIDTH, IN_EXPERTS),
    MATRIX("ffn_up_shexp", SHARED("up_proj"), SHARED_FFN, WIDTH, IN_EXPERTS),
    MATRIX("ffn_down_shexp", SHARED("down_proj"), WIDTH, SHARED_FFN, IN_EXPERTS));

RULES(shared_expert_gate, VECTOR("ffn_gate_inp_shexp", "mlp.shared_expert_gate", WIDTH, IN_EXPERTS));
