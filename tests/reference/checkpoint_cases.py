"""Tiny models that transformers knows, with settings that exercise each architecture's features within 24 tokens."""

from dataclasses import dataclass, field
from typing import Any

from seeded import N_VOCAB


@dataclass
class Case:
    model_type: str
    settings: dict[str, Any]
    kind: str = "logits"  # or "tokens", for final hidden states, or "pooled", for class scores
    departure: str = ""  # why llama.cpp computes something else
    auto_class: str = ""
    lora: dict[str, Any] = field(default_factory=dict)  # peft's settings


def rope(kind: str = "default", **parameters: Any) -> dict[str, Any]:
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 500.0, **parameters}}


def layers(count: int, **more: Any) -> dict[str, Any]:
    return {"num_hidden_layers": count, **more}


BASE = layers(
    2, vocab_size=N_VOCAB, hidden_size=32, num_attention_heads=4, bos_token_id=0, eos_token_id=0, pad_token_id=0
)
LLAMA = BASE | {"intermediate_size": 48, "num_key_value_heads": 2, "max_position_embeddings": 2048}
HEADS = LLAMA | {"head_dim": 16}
WINDOW = {"sliding_window": 5}
YARN = {"factor": 128.0, "original_max_position_embeddings": 16}
EXPERTS = {"moe_intermediate_size": 24, "num_experts_per_tok": 2}
QWEN_EXPERTS = EXPERTS | {"num_experts": 4, "shared_expert_intermediate_size": 40}
ROUTED = EXPERTS | {"n_routed_experts": 6, "first_k_dense_replace": 1, "routed_scaling_factor": 1.5}
LATENT = (
    LLAMA
    | ROUTED
    | {"num_key_value_heads": 4, "kv_lora_rank": 20, "qk_rope_head_dim": 8, "qk_nope_head_dim": 10, "v_head_dim": 14}
)
GROUPS = {"n_group": 3, "topk_group": 1}
GRANITE = LLAMA | {
    "embedding_multiplier": 3.0,
    "logits_scaling": 2.0,
    "residual_multiplier": 0.6,
    "attention_multiplier": 0.5,
}
FACTORS = {"long_factor": [1.0, 2.5, 7.0], "short_factor": [1.1, 1.3, 1.7], "partial_rotary_factor": 0.75}
LLAMA4 = HEADS | layers(4, num_local_experts=3, intermediate_size_mlp=40, interleave_moe_layer_step=2)
GEMMA4 = (
    LLAMA | WINDOW | layers(4, head_dim=8, global_head_dim=16, layer_types=["sliding_attention", "full_attention"] * 2)
)
DELTA_NET = HEADS | layers(3, layer_types=["linear_attention", "full_attention", "linear_attention"])
DELTA_NET |= {
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
}
SECTIONS = rope(mrope_section=[2, 1, 1], partial_rotary_factor=0.5)
ENCODER = BASE | {"intermediate_size": 48, "max_position_embeddings": 64}
LABELS = {"id2label": {0: "no", 1: "maybe", 2: "yes"}, "sep_token_id": 38}
LORA = {"r": 4, "lora_alpha": 6, "target_modules": "all-linear"}
T5 = {"vocab_size": N_VOCAB, "d_model": 32, "d_kv": 6, "d_ff": 48, "num_heads": 4, "num_layers": 2, "eos_token_id": 0}
GATED_T5 = T5 | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
SEQ2SEQ = "AutoModelForSeq2SeqLM"
IGNORED_WINDOW = "it ignores the window"
ORIGINAL = "original_max_position_embeddings"

CASES = {
    "llama": Case("llama", HEADS | {"attention_bias": True, "mlp_bias": True}),
    "llama-wide-heads": Case("llama", HEADS),
    "llama-window": Case("mistral", LLAMA | WINDOW, departure=IGNORED_WINDOW),
    "mistral3": Case(
        "ministral3", HEADS | rope("yarn", **YARN, mscale=1.0, mscale_all_dim=0.7, llama_4_scaling_beta=0.4)
    ),
    "llama4": Case("llama4_text", LLAMA4),
    "llama4-chunks": Case(
        "llama4_text",
        LLAMA4 | {"attention_chunk_size": 9, "floor_scale": 6, "attn_scale": 0.3, "num_experts_per_tok": 2},
        departure="it takes 8192 for both lengths",
    ),
    "smollm3": Case("smollm3", LLAMA | layers(4)),
    "granite": Case("granite", GRANITE),
    "granitemoe": Case("granitemoe", GRANITE | {"num_local_experts": 4}),
    "qwen2vl": Case(
        "qwen2_vl",
        {"text_config": LLAMA | rope(mrope_section=[2, 1, 1])}
        | {"vision_config": {"depth": 0, "embed_dim": 4, "hidden_size": 4, "num_heads": 1, "patch_size": 1}},
        auto_class="AutoModelForImageTextToText",
    ),
    "qwen2": Case("qwen2", LLAMA),
    "qwen3": Case("qwen3", HEADS),
    "qwen3moe": Case("qwen3_moe", HEADS | EXPERTS | {"num_experts": 4, "norm_topk_prob": True}),
    "gpt2": Case("gpt2", BASE | {"n_positions": 64}),
    "qwen2moe": Case("qwen2_moe", LLAMA | QWEN_EXPERTS),
    "qwen3next": Case("qwen3_next", DELTA_NET | QWEN_EXPERTS),
    "qwen35": Case("qwen3_5_text", DELTA_NET | SECTIONS),
    "qwen35moe": Case("qwen3_5_moe_text", DELTA_NET | SECTIONS | QWEN_EXPERTS),
    "lfm2": Case("lfm2", LLAMA | layers(3, layer_types=["conv", "full_attention", "conv"], block_multiple_of=16)),
    "mamba": Case("mamba", BASE | {"state_size": 8}),
    "mamba-falcon": Case("falcon_mamba", BASE | {"state_size": 8, "time_step_rank": 6, "mixer_rms_eps": 1e-5}),
    "mamba2": Case("mamba2", BASE | {"state_size": 8, "num_heads": 8, "head_dim": 8, "n_groups": 1}),
    "mamba2-groups": Case("mamba2", BASE | {"state_size": 8, "num_heads": 8, "head_dim": 8, "n_groups": 2}),
    "lora-qwen35": Case("qwen3_5_text", DELTA_NET | SECTIONS, lora=LORA),
    "gemma": Case("gemma", HEADS),
    "gemma2": Case(
        "gemma2",
        HEADS | WINDOW | {"query_pre_attn_scalar": 16, "attn_logit_softcapping": 5.0, "final_logit_softcapping": 3.0},
    ),
    "gemma3": Case(
        "gemma3_text",
        HEADS
        | WINDOW
        | layers(6, query_pre_attn_scalar=16)
        | {
            "rope_parameters": {
                "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 500.0},
                "sliding_attention": {"rope_type": "default", "rope_theta": 50.0},
            }
        },
    ),
    "gemma3-multimodal": Case(
        "gemma3",
        {"text_config": HEADS | WINDOW | layers(6, query_pre_attn_scalar=16), "mm_tokens_per_image": 1}
        | {
            "vision_config": layers(
                1, hidden_size=2, intermediate_size=2, num_attention_heads=1, image_size=1, patch_size=1
            )
        },
    ),
    "gemma4": Case(
        "gemma4_text",
        GEMMA4
        | {"num_kv_shared_layers": 2, "use_double_wide_mlp": True, "final_logit_softcapping": 3.0}
        | {"vocab_size_per_layer_input": N_VOCAB, "hidden_size_per_layer_input": 6},
    ),
    "gemma4-experts": Case(
        "gemma4_text",
        GEMMA4
        | {"enable_moe_block": True, "num_experts": 4, "top_k_experts": 2, "moe_intermediate_size": 24}
        | {"hidden_size_per_layer_input": 0, "attention_k_eq_v": True, "num_global_key_value_heads": 1},
    ),
    "gpt-oss": Case(
        "gpt_oss", HEADS | WINDOW | rope() | {"num_local_experts": 4, "num_experts_per_tok": 2, "hidden_size": 256}
    ),
    "gpt-oss-yarn": Case(
        "gpt_oss",
        HEADS | WINDOW | rope("yarn", **YARN, truncate=False) | {"num_local_experts": 4, "num_experts_per_tok": 2},
        departure="it rounds the ends of YaRN's ramp",
    ),
    "phi3-long": Case("phi3", LLAMA | rope("longrope", **FACTORS) | {ORIGINAL: 16}),
    "phi3-short": Case("phi3", LLAMA | rope("longrope", **FACTORS) | {ORIGINAL: 512}),
    "phi3-window": Case("phi3", LLAMA | WINDOW, departure=IGNORED_WINDOW),
    "deepseek2": Case("deepseek_v2", LATENT | {"q_lora_rank": 12}),
    "deepseek2-lite": Case("deepseek_v2", LATENT | {"q_lora_rank": None}),
    "deepseek2-groups": Case(
        "deepseek_v2",
        LATENT | GROUPS | {"q_lora_rank": None, "topk_method": "group_limited_greedy"},
        departure="it scores a group by its two best experts",
    ),
    "deepseek2-v3": Case(
        "deepseek_v3", LATENT | GROUPS | {"q_lora_rank": 12} | rope("yarn", **YARN, mscale=1.0, mscale_all_dim=1.0)
    ),
    "glm4moe": Case("glm4_moe", HEADS | ROUTED | {"use_qk_norm": True, "attention_bias": True}),
    "olmo": Case("olmo", LLAMA | {"clip_qkv": 1.0}),
    "olmo2": Case("olmo2", LLAMA),
    "olmo2-window": Case(
        "olmo3",
        LLAMA
        | WINDOW
        | layers(4)
        | {
            "rope_parameters": {
                "full_attention": {"rope_type": "yarn", "rope_theta": 500.0, **YARN},
                "sliding_attention": {"rope_type": "default", "rope_theta": 500.0},
            }
        },
    ),
    "command-r": Case("cohere", LLAMA),
    "command-r-norms": Case(
        "cohere", LLAMA | {"use_qk_norm": True}, departure="it needs 64 blocks to take these norms"
    ),
    "stablelm": Case("stablelm", LLAMA | {"use_qkv_bias": True} | rope(partial_rotary_factor=0.5)),
    "stablelm-parallel": Case("stablelm", LLAMA | {"qk_layernorm": True, "use_parallel_residual": True}),
    "phi2": Case("phi", LLAMA),
    "starcoder": Case("gpt_bigcode", BASE | {"n_positions": 64}),
    "starcoder2": Case("starcoder2", LLAMA),
    "dbrx": Case(
        "dbrx",
        BASE
        | {"d_model": 32, "attn_config": {"clip_qkv": 1.0, "kv_n_heads": 2, "rope_theta": 500.0}}
        | {"ffn_config": {"hidden_size": 32, "ffn_hidden_size": 48, "moe_top_k": 2}},
    ),
    "gptj": Case("gptj", BASE | {"rotary_dim": 4}, departure="it lacks the architecture"),
    "gptneox": Case("gpt_neox", BASE | {"intermediate_size": 48}),
    "gptneox-sequential": Case("gpt_neox", BASE | {"intermediate_size": 48, "use_parallel_residual": False}),
    "falcon": Case("falcon", BASE),
    "falcon-grouped": Case("falcon", BASE | {"new_decoder_architecture": True, "num_kv_heads": 2}),
    "bloom": Case("bloom", BASE | {"hidden_size": 48, "num_attention_heads": 6}),
    "mpt": Case("mpt", BASE | {"attn_config": {"clip_qkv": 1.0}}),
    "lora-llama": Case("llama", HEADS, lora=LORA | {"target_modules": r".*(_proj|embed_tokens|lm_head)"}),
    "lora-phi3": Case("phi3", LLAMA, lora=LORA | {"use_rslora": True}),
    "lora-gptneox": Case("gpt_neox", BASE | {"intermediate_size": 48}, lora=LORA),
    "lora-gpt2": Case("gpt2", BASE | {"n_positions": 64}, lora=LORA | {"fan_in_fan_out": True}),
    "t5": Case(
        "t5",
        T5 | {"num_decoder_layers": 3},
        auto_class=SEQ2SEQ,
        departure="it takes no deeper decoder, nor scales a tied head",
    ),
    "t5-gated": Case("t5", GATED_T5 | {"num_layers": 3, "num_decoder_layers": 2}, auto_class=SEQ2SEQ),
    "t5-umt5": Case("umt5", GATED_T5 | {"relative_attention_num_buckets": 12}, auto_class=SEQ2SEQ),
    "t5encoder": Case("t5", T5, "tokens", auto_class="AutoModelForTextEncoding"),
    "lora-t5": Case("t5", T5 | {"tie_word_embeddings": False}, auto_class=SEQ2SEQ, lora=LORA),
    "bert": Case("bert", ENCODER, "tokens"),
    "bert-classifier": Case("bert", ENCODER | LABELS, "pooled", departure="it gives every token type 0"),
    "bert-roberta": Case("xlm-roberta", ENCODER | LABELS | {"pad_token_id": 4, "type_vocab_size": 1}, "pooled"),
    "bert-distilled": Case(
        "distilbert", BASE | LABELS | {"hidden_dim": 48}, "pooled", departure="its pooler has tanh for ReLU"
    ),
    "nomic-bert": Case("nomic_bert", ENCODER | {"head_dim": 8}, "tokens"),
    "jina-bert-v3": Case("jina_embeddings_v3", ENCODER, "tokens"),
}
