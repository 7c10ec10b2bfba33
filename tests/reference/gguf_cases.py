"""Tiny models that only llama.cpp knows, as the keys and tensors of their GGUF files."""

from dataclasses import dataclass
from typing import Any

from seeded import N_VOCAB

WIDTH, KV, FFN = 32, 16, 48
Shapes = dict[str, list[int]]  # outermost size first


@dataclass
class GgufCase:
    architecture: str
    block: Shapes
    outer: Shapes
    keys: dict[str, Any]
    kind: str = "logits"
    odd_block: Shapes | None = None

    def all_keys(self) -> dict[str, Any]:
        usual = {"block_count": 2, "context_length": 2048, "embedding_length": WIDTH, "vocab_size": N_VOCAB}
        usual |= {"feed_forward_length": FFN, "attention.head_count": 4, "attention.head_count_kv": 2}
        named = {f"{self.architecture}.{key}": value for key, value in (usual | self.keys).items()}
        return (
            named
            | {"tokenizer.ggml.model": "none"}
            | ({"tokenizer.ggml.token_type_count": 2} if "token_types.weight" in self.outer else {})
        )

    def tensors(self) -> Shapes:
        tensors = {"token_embd.weight": [N_VOCAB, WIDTH]} | self.outer
        for i in range(self.keys.get("block_count", 2)):
            block = self.odd_block if i % 2 and self.odd_block else self.block
            tensors |= {f"blk.{i}.{name}": shape for name, shape in block.items()}
        return tensors


def weights(**shapes: list[int]) -> Shapes:
    return {f"{name}.weight": shape for name, shape in shapes.items()}


def biased(shapes: Shapes) -> Shapes:
    return shapes | {name.replace(".weight", ".bias"): shape[:1] for name, shape in shapes.items()}


def norms(*names: str) -> Shapes:
    return weights(**dict.fromkeys(names, [WIDTH]))


def attention(kv: int = KV) -> Shapes:
    return weights(attn_q=[WIDTH, WIDTH], attn_k=[kv, WIDTH], attn_v=[kv, WIDTH], attn_output=[WIDTH, WIDTH])


def fused_attention(kv: int = KV) -> Shapes:
    return weights(attn_qkv=[WIDTH + 2 * kv, WIDTH], attn_output=[WIDTH, WIDTH])


PLAIN = weights(ffn_up=[FFN, WIDTH], ffn_down=[WIDTH, FFN])
GATED = PLAIN | weights(ffn_gate=[FFN, WIDTH])
PLAIN_EXPERTS = weights(ffn_gate_inp=[4, WIDTH], ffn_up_exps=[4, FFN, WIDTH], ffn_down_exps=[4, WIDTH, FFN])
NORMS = norms("attn_norm", "ffn_norm")
LLAMA = NORMS | attention() | GATED
OUTPUT = weights(output=[N_VOCAB, WIDTH])
HEAD = norms("output_norm") | OUTPUT
QWEN_EXPERTS = norms("attn_norm", "post_attention_norm", "ffn_gate_inp_shexp") | PLAIN_EXPERTS
QWEN_EXPERTS |= weights(ffn_gate_exps=[4, FFN, WIDTH]) | {
    n.replace(".", "_shexp."): shape for n, shape in GATED.items()
}
BERT_NORMS = biased(norms("attn_output_norm", "layer_output_norm"))
BERT_OUTER = biased(norms("token_embd_norm")) | weights(token_types=[2, WIDTH])

RMS = {"attention.layer_norm_rms_epsilon": 1e-5}
LAYER = {"attention.layer_norm_epsilon": 1e-5}
UNGROUPED = {"attention.head_count_kv": 4}
EXPERTS = {"expert_count": 4, "expert_used_count": 2}
ENCODER = UNGROUPED | {"attention.causal": False}

CASES = {
    "baichuan": GgufCase("baichuan", LLAMA, HEAD, RMS | {"block_count": 32}),
    "baichuan-alibi": GgufCase("baichuan", LLAMA, HEAD, RMS | {"block_count": 40}),
    "codeshell": GgufCase(
        "codeshell", biased(NORMS | fused_attention() | PLAIN), biased(norms("output_norm")) | OUTPUT, LAYER
    ),
    "grok": GgufCase(
        "grok",
        LLAMA | PLAIN_EXPERTS | weights(ffn_gate_exps=[4, FFN, WIDTH]) | norms("attn_output_norm", "post_ffw_norm"),
        HEAD,
        RMS | EXPERTS | {"embedding_scale": 4.0, "attention.output_scale": 0.5, "attn_logit_softcapping": 3.0},
    ),
    "internlm2": GgufCase("internlm2", LLAMA, HEAD, RMS),
    "minicpm": GgufCase("minicpm", LLAMA, HEAD, RMS),
    "orion": GgufCase("orion", LLAMA | biased(NORMS), biased(norms("output_norm")) | OUTPUT, LAYER),
    "plamo": GgufCase("plamo", norms("attn_norm") | attention() | GATED, HEAD, RMS),
    "qwen": GgufCase(
        "qwen",
        NORMS | fused_attention(WIDTH) | {"attn_qkv.bias": [3 * WIDTH]} | GATED,
        HEAD,
        RMS | UNGROUPED | {"feed_forward_length": 2 * FFN},
    ),
    "deepseek2-old": GgufCase(
        "deepseek2",
        NORMS
        | GATED
        | weights(
            attn_q=[4 * 18, WIDTH],
            attn_kv_a_mqa=[28, WIDTH],
            attn_kv_a_norm=[20],
            attn_kv_b=[4 * 24, 20],
            attn_output=[WIDTH, 4 * 14],
        ),
        HEAD,
        RMS
        | UNGROUPED
        | EXPERTS
        | {"leading_dense_block_count": 2, "expert_feed_forward_length": 24, "expert_shared_count": 1}
        | {"attention.key_length": 18, "attention.value_length": 14, "rope.dimension_count": 8}
        | {"attention.kv_lora_rank": 20, "attention.q_lora_rank": 0},
    ),
    "qwen3next-early": GgufCase(
        "qwen3next",
        QWEN_EXPERTS
        | weights(
            ssm_in=[2 * 16 + 2 * 48, WIDTH], ssm_ba=[12, WIDTH], ssm_conv1d=[80, 4], ssm_norm=[8], ssm_out=[WIDTH, 48]
        )
        | {"ssm_a": [1, 6], "ssm_dt.bias": [6]},
        HEAD,
        RMS
        | EXPERTS
        | {"full_attention_interval": 2, "expert_feed_forward_length": FFN, "expert_shared_feed_forward_length": FFN}
        | {
            "ssm.conv_kernel": 4,
            "ssm.state_size": 8,
            "ssm.group_count": 2,
            "ssm.time_step_rank": 6,
            "ssm.inner_size": 48,
        },
        odd_block=QWEN_EXPERTS | attention() | weights(attn_q=[2 * WIDTH, WIDTH], attn_q_norm=[8], attn_k_norm=[8]),
    ),
    "rwkv6": GgufCase(
        "rwkv6",
        biased(norms("attn_norm", "attn_norm_2", "time_mix_ln"))
        | weights(
            **{f"time_mix_{name}": [1, 1, WIDTH] for name in ["decay", *(f"lerp_{letter}" for letter in "xwkvrg")]}
        )
        | weights(**{f"time_mix_{name}": [WIDTH, WIDTH] for name in ("receptance", "key", "value", "gate", "output")})
        | weights(time_mix_w1=[15, WIDTH], time_mix_w2=[5, WIDTH, 3], time_mix_first=[4, 8])
        | weights(time_mix_decay_w1=[6, WIDTH], time_mix_decay_w2=[WIDTH, 6], channel_mix_receptance=[WIDTH, WIDTH])
        | weights(channel_mix_key=[FFN, WIDTH], channel_mix_value=[WIDTH, FFN])
        | norms("channel_mix_lerp_k", "channel_mix_lerp_r"),
        biased(norms("token_embd_norm", "output_norm")) | OUTPUT,
        LAYER
        | {"block_count": 3, "attention.head_count": 0, "attention.head_count_kv": 0, "wkv.head_size": 8}
        | {"time_mix_extra_dim": 3, "time_decay_extra_dim": 6, "rescale_every_n_layers": 2},
    ),
    "refact": GgufCase("refact", LLAMA, HEAD, RMS),
    "xverse": GgufCase("xverse", LLAMA, HEAD, RMS),
    "neo-bert": GgufCase(
        "neo-bert",
        NORMS | fused_attention(WIDTH) | PLAIN | weights(ffn_up=[2 * FFN, WIDTH]),
        norms("enc.output_norm"),
        RMS | ENCODER,
        "tokens",
    ),
    "nomic-bert-moe": GgufCase(
        "nomic-bert-moe",
        BERT_NORMS | biased(fused_attention(WIDTH) | PLAIN),
        BERT_OUTER,
        LAYER | ENCODER | EXPERTS | {"moe_every_n_layers": 2},
        "tokens",
        BERT_NORMS | biased(fused_attention(WIDTH)) | PLAIN_EXPERTS,
    ),
    "jina-bert-v2": GgufCase(
        "jina-bert-v2",
        BERT_NORMS | biased(attention(WIDTH)) | GATED | {"ffn_down.bias": [WIDTH]},
        BERT_OUTER,
        LAYER | ENCODER,
        "tokens",
        BERT_NORMS
        | biased(attention(WIDTH) | norms("attn_q_norm", "attn_k_norm", "attn_norm_2"))
        | PLAIN
        | {"ffn_up.weight": [2 * FFN, WIDTH], "ffn_down.bias": [WIDTH]},
    ),
}
