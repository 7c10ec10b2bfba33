"""Tiny checkpoints of the families that transformers lacks, with their published tensor names and settings.

Each is turned into GGUF here, apart from Cria's converter: the gguf package names the tensors, and `rewrite` changes
their values. llama.cpp then gives the expected result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gguf
import numpy as np
import seeded
from gguf_cases import ENCODER, EXPERTS, FFN, KV, LAYER, RMS, UNGROUPED, WIDTH, GgufCase, Shapes, biased, norms, weights
from seeded import N_VOCAB

Arrays = dict[str, np.ndarray]
HEAD_SIZE = 8
SQUARE, TABLE, UP, DOWN, ROW = [WIDTH, WIDTH], [N_VOCAB, WIDTH], [FFN, WIDTH], [WIDTH, FFN], [1, 1, WIDTH]


def unchanged(tensors: Arrays) -> Arrays:
    return tensors


@dataclass
class PublishedCase:
    architecture: str
    config: dict[str, Any]
    keys: dict[str, Any]
    outer: Shapes
    prefix: str  # of a block's names, before its number
    blocks: list[Shapes]
    rewrite: Callable[[Arrays], Arrays] = unchanged  # a block, from and to the checkpoint's names or GGUF's
    rewrite_outer: Callable[[Arrays], Arrays] = unchanged
    kind: str = "logits"

    def tensors(self) -> Shapes:
        named = {f"{self.prefix}.{i}.{n}": shape for i, block in enumerate(self.blocks) for n, shape in block.items()}
        return self.outer | named

    def all_keys(self) -> dict[str, Any]:
        keys = {"block_count": len(self.blocks)} | self.keys
        types = {"token_types.weight": []} if self.kind == "tokens" else {}
        return GgufCase(self.architecture, {}, types, keys).all_keys()

    def arrays(self) -> Arrays:
        architecture = next(key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == self.architecture)
        names = gguf.get_tensor_name_map(architecture, len(self.blocks))

        def in_gguf(prefix: str, own_prefix: str, tensors: Arrays) -> Arrays:
            def rename(name: str) -> str:
                for candidate in (own_prefix + name, prefix + name, (prefix + name).removeprefix("model.")):
                    if found := names.get_name(candidate, (".weight", ".bias")):
                        return found if found.endswith((".weight", ".bias")) else found + ".weight"
                return own_prefix + name + ".weight"  # llama.cpp refuses a name that is wrong

            return {rename(name): np.ascontiguousarray(values) for name, values in tensors.items()}

        arrays = in_gguf("", "", self.rewrite_outer({n: seeded.weights(n, shape) for n, shape in self.outer.items()}))
        for i, block in enumerate(self.blocks):
            prefix = f"{self.prefix}.{i}."
            stored = {name: seeded.weights(prefix + name, shape) for name, shape in block.items()}
            arrays |= in_gguf(prefix, f"blk.{i}.", self.rewrite(stored))
        return arrays


def named(shapes: Shapes) -> Shapes:
    return weights(**shapes)


def pair_neighbours(rows: np.ndarray) -> np.ndarray:
    return rows.reshape(-1, 2, HEAD_SIZE // 2, WIDTH).swapaxes(1, 2).reshape(rows.shape)


def rotary_qkv(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> Arrays:
    return {"attn_q": pair_neighbours(q), "attn_k": pair_neighbours(k), "attn_v": v}


def split(tensors: Arrays, source: str, *parts: str) -> Arrays:
    return dict(zip(parts, np.split(tensors.pop(source + ".weight"), len(parts)), strict=True)) | tensors


def llama(block: Arrays) -> Arrays:
    return rotary_qkv(*(block.pop(f"self_attn.{letter}_proj.weight") for letter in "qkv")) | block


def baichuan(block: Arrays) -> Arrays:
    return rotary_qkv(*np.split(block.pop("self_attn.W_pack.weight"), 3)) | block


def unit_head(outer: Arrays) -> Arrays:
    head = outer["lm_head.weight"]
    return outer | {"lm_head.weight": head / np.linalg.norm(head, axis=1, keepdims=True)}


def internlm2(block: Arrays) -> Arrays:
    groups = block.pop("attention.wqkv.weight").reshape(2, 4, HEAD_SIZE, WIDTH)
    return rotary_qkv(*(part.reshape(-1, WIDTH) for part in np.split(groups, [2, 3], axis=1))) | block


def plamo(block: Arrays) -> Arrays:
    q, output = block.pop("self_attn.q_proj.weight"), block.pop("self_attn.o_proj.weight")
    return block | {
        "attn_q": q.reshape(4, 2, -1, WIDTH).swapaxes(0, 1).reshape(SQUARE),
        "attn_output": output.reshape(WIDTH, 4, 2, -1).swapaxes(1, 2).reshape(SQUARE),
    }


def refact(block: Arrays) -> Arrays:
    block["attn_q"] = block.pop("attn.q.weight")
    return split(split(block, "attn.kv", "attn_k", "attn_v"), "mlp.gate_up_proj", "ffn_gate", "ffn_up")


def grok(block: Arrays) -> Arrays:
    parts = ["linear", "linear_v", "linear_1"]
    return {f"moe.{part}": np.stack([block.pop(f"moe.{i}.{part}.weight") for i in range(4)]) for part in parts} | block


def jina(block: Arrays) -> Arrays:
    if "mlp.gated_layers.weight" in block:
        return split(block, "mlp.gated_layers", "ffn_gate", "ffn_up")
    return split(block, "mlp.up_gated_layer", "ffn_up", "ffn_gate")


def neo_bert(block: Arrays) -> Arrays:
    return block | {"qkv.weight": block["qkv.weight"].reshape(4, 3, -1).swapaxes(0, 1).reshape(-1, WIDTH)}


def nomic_experts(block: Arrays) -> Arrays:
    if "mlp.experts.mlp.w1" in block:
        block["mlp.experts.mlp.w1"] = block["mlp.experts.mlp.w1"].reshape(4, FFN, WIDTH)
        block["mlp.experts.mlp.w2"] = block["mlp.experts.mlp.w2"].reshape(4, FFN, WIDTH).swapaxes(1, 2)
    return block


def fuse_blends(block: Arrays, stem: str, order: str) -> None:
    block["time_mix_lerp_fused"] = np.stack([block.pop(stem + letter) for letter in order])


def rwkv6(block: Arrays) -> Arrays:
    fuse_blends(block, "attention.time_maa_", "wkvrg")
    return block | {name: values.swapaxes(-1, -2) for name, values in block.items() if name.endswith(("_w1", "_w2"))}


def rwkv7(block: Arrays) -> Arrays:
    fuse_blends(block, "attn.x_", "rwkvag")
    for letter in "wavg":
        for number, part in (("1", "0.weight"), ("2", "2.weight"), ("0", "2.bias")):
            if (values := block.pop(f"attn.{letter}_lora.lora.{part}", None)) is not None:
                block[f"time_mix_{letter}{number}"] = values
    block["attn.r_k"] = block["attn.r_k"].flatten()
    names = {"attn_norm.weight": "attn_norm", "ffn_norm.weight": "attn_norm_2", "ffn_norm.bias": "attn_norm_2.bias"}
    block = {names.get(name, name.replace("attn.", "attention.")): values for name, values in block.items()}
    names = {"attention.g_norm.": "attention.ln_x.", "ffn.": "feed_forward."}
    names |= {f"attention.{n[0]}_proj": f"attention.{n}" for n in ("receptance", "key", "value", "output")}
    for old, new in names.items():
        block = {name.replace(old, new): values for name, values in block.items()}
    return {f"time_mix_v{number}": block[f"time_mix_a{number}"] for number in "012"} | block


def rwkv7_outer(outer: Arrays) -> Arrays:
    return {name.replace("model.layers.0.pre_norm", "token_embd_norm"): values for name, values in outer.items()}


def low_rank(letter: str, rank: int) -> Shapes:
    up = named({f"attn.{letter}_lora.lora.2": [WIDTH, rank]})
    return named({f"attn.{letter}_lora.lora.0": [rank, WIDTH]}) | (up if letter == "g" else biased(up))


def doubled(shapes: Shapes) -> Shapes:
    """llama.cpp's RWKV-7 needs heads of at least 32 values."""
    return {name: [2 * size if size in (WIDTH, 16) else size for size in shape] for name, shape in shapes.items()}


def self_attention(kv: int = KV) -> Shapes:
    return named({f"self_attn.{n}_proj": [kv, WIDTH] if n in "kv" else SQUARE for n in "qkvo"})


SIZES = {"hidden_size": WIDTH, "vocab_size": N_VOCAB, "num_hidden_layers": 2}
CONFIG = SIZES | {"num_attention_heads": 4, "intermediate_size": FFN, "max_position_embeddings": 2048}
LLAMA_CONFIG = CONFIG | {"rms_norm_eps": 1e-5, "hidden_act": "silu"}
GROUPED = {"num_key_value_heads": 2}
GPT_CONFIG = {"n_embd": WIDTH, "vocab_size": N_VOCAB, "n_layer": 2, "n_head": 4, "n_positions": 2048}
GPT_CONFIG |= {"layer_norm_epsilon": 1e-5}

OUTPUT = named({"lm_head": TABLE})
LLAMA_OUTER = named({"model.embed_tokens": TABLE, "model.norm": [WIDTH]})
GPT_OUTER = named({"transformer.wte": TABLE}) | OUTPUT
LLAMA_NORMS = norms("input_layernorm", "post_attention_layernorm")
MLP = named({"mlp.gate_proj": UP, "mlp.up_proj": UP, "mlp.down_proj": DOWN})
LLAMA = LLAMA_NORMS | self_attention() | MLP
BERT_OUTER = named({"embeddings.word_embeddings": TABLE, "embeddings.token_type_embeddings": [2, WIDTH]})
JINA = biased(
    named({f"attention.{n}": SQUARE for n in ("self.query", "self.key", "self.value", "output.dense")})
    | norms("attention.output.LayerNorm")
)
NOMIC = biased(named({"attn.Wqkv": [3 * WIDTH, WIDTH], "attn.out_proj": SQUARE}) | norms("norm1", "norm2"))
RWKV_KEYS = LAYER | {"wkv.head_size": 16, "attention.head_count": 0, "attention.head_count_kv": 0}
RWKV7 = (
    biased(norms("attn_norm", "ffn_norm", "attn.g_norm"))
    | {f"attn.x_{letter}": ROW for letter in "rwkvag"}
    | {"attn.k_k": [WIDTH], "attn.k_a": [WIDTH], "attn.r_k": [2, 16], "ffn.x_k": [WIDTH]}
    | named({f"attn.{letter}_proj": SQUARE for letter in "rkvo"} | {"ffn.key": UP, "ffn.value": DOWN})
    | low_rank("w", 6)
    | low_rank("a", 5)
    | low_rank("g", 7)
)

CASES = {
    "baichuan-published": PublishedCase(
        "baichuan",
        LLAMA_CONFIG | {"model_type": "baichuan", "num_hidden_layers": 32, "z_loss_weight": 0},
        RMS | UNGROUPED,
        LLAMA_OUTER | OUTPUT,
        "model.layers",
        [LLAMA_NORMS | MLP | named({"self_attn.W_pack": [3 * WIDTH, WIDTH], "self_attn.o_proj": SQUARE})] * 32,
        baichuan,
        unit_head,
    ),
    "xverse-published": PublishedCase(
        "xverse",
        LLAMA_CONFIG | GROUPED | {"model_type": "xverse"},
        RMS,
        LLAMA_OUTER | OUTPUT,
        "model.layers",
        [LLAMA] * 2,
        llama,
    ),
    "internlm2-published": PublishedCase(
        "internlm2",
        LLAMA_CONFIG
        | GROUPED
        | {"model_type": "internlm2", "rope_theta": 500, "rope_scaling": {"type": "dynamic", "factor": 2.0}},
        RMS | {"rope.freq_base": 500.0},
        named({"model.tok_embeddings": TABLE, "model.norm": [WIDTH], "output": TABLE}),
        "model.layers",
        [
            norms("attention_norm", "ffn_norm")
            | named({"attention.wqkv": [WIDTH + 2 * KV, WIDTH], "attention.wo": SQUARE})
            | named({"feed_forward.w1": UP, "feed_forward.w3": UP, "feed_forward.w2": DOWN})
        ]
        * 2,
        internlm2,
    ),
    "minicpm-published": PublishedCase(
        "minicpm",
        LLAMA_CONFIG | GROUPED | {"scale_emb": 3, "scale_depth": 1.1, "dim_model_base": 8},
        RMS | {"embedding_scale": 3.0, "residual_scale": 1.1 / 2**0.5, "logit_scale": WIDTH / 8},
        LLAMA_OUTER,
        "model.layers",
        [LLAMA] * 2,
        llama,
    ),
    "orion-published": PublishedCase(
        "orion",
        LLAMA_CONFIG | GROUPED | {"model_type": "orion"},
        LAYER,
        LLAMA_OUTER | OUTPUT | {"model.norm.bias": [WIDTH]},
        "model.layers",
        [LLAMA | biased(LLAMA_NORMS)] * 2,
    ),
    "plamo-published": PublishedCase(
        "plamo",
        LLAMA_CONFIG | {"model_type": "plamo", "num_attention_heads": 8, "num_key_value_heads": 8, "n_shared_head": 4},
        RMS | {"attention.head_count": 8},
        LLAMA_OUTER | OUTPUT,
        "model.layers.layers",
        [norms("norm") | self_attention(8) | MLP] * 2,
        plamo,
    ),
    "qwen-published": PublishedCase(
        "qwen",
        CONFIG
        | {"model_type": "qwen", "intermediate_size": 2 * FFN, "kv_channels": HEAD_SIZE, "layer_norm_epsilon": 1e-5}
        | {"rotary_emb_base": 500, "rotary_pct": 1.0, "seq_length": 2048},
        RMS | UNGROUPED | {"feed_forward_length": 2 * FFN, "rope.freq_base": 500.0},
        GPT_OUTER | norms("transformer.ln_f"),
        "transformer.h",
        [
            norms("ln_1", "ln_2")
            | biased(named({"attn.c_attn": [3 * WIDTH, WIDTH]}))
            | named({"attn.c_proj": SQUARE, "mlp.w1": UP, "mlp.w2": UP, "mlp.c_proj": DOWN})
        ]
        * 2,
    ),
    "refact-published": PublishedCase(
        "refact",
        GPT_CONFIG | {"model_type": "gpt_refact", "multi_query": True, "n_inner": None},
        RMS | {"attention.head_count_kv": 1, "feed_forward_length": 256},
        GPT_OUTER | norms("ln_f"),
        "transformer.h",
        [
            norms("ln_1", "ln_2")
            | named({"attn.q": SQUARE, "attn.kv": [2 * HEAD_SIZE, WIDTH], "attn.c_proj": SQUARE})
            | named({"mlp.gate_up_proj": [512, WIDTH], "mlp.c_proj": [WIDTH, 256]})
        ]
        * 2,
        refact,
    ),
    "codeshell-published": PublishedCase(
        "codeshell",
        GPT_CONFIG
        | {"model_type": "codeshell", "n_inner": FFN, "group_query_attention": True, "num_query_groups": 2}
        | {"activation_function": "gelu_pytorch_tanh", "position_embedding_type": "rope"},
        LAYER,
        GPT_OUTER | biased(norms("transformer.ln_f")),
        "transformer.h",
        [
            biased(
                norms("ln_1", "ln_2")
                | named(
                    {"attn.c_attn": [WIDTH + 2 * KV, WIDTH], "attn.c_proj": SQUARE, "mlp.c_fc": UP, "mlp.c_proj": DOWN}
                )
            )
        ]
        * 2,
    ),
    "grok-published": PublishedCase(
        "grok",
        CONFIG
        | GROUPED
        | {"model_type": "grok", "rms_norm_eps": 1e-5, "num_experts": 4, "num_experts_per_tok": 2}
        | {
            "embedding_multiplier_scale": 4.0,
            "output_multiplier_scale": 0.7,
            "attn_output_multiplier": 0.5,
            "max_attn_value": 3.0,
        },
        RMS
        | EXPERTS
        | {"embedding_scale": 4.0, "logit_scale": 0.7, "attention.output_scale": 0.5, "attn_logit_softcapping": 3.0},
        named({"transformer.in_out_embed": TABLE, "transformer.rms_norm": [WIDTH]}) | OUTPUT,
        "transformer.decoder_layer",
        [
            norms("rms_norm", "rms_norm_1", "rms_norm_2", "rms_norm_3")
            | named({f"multi_head_attention.{n}": SQUARE for n in ("query", "linear")} | {"router": [4, WIDTH]})
            | named({f"multi_head_attention.{n}": [KV, WIDTH] for n in ("key", "value")})
            | named({f"moe.{i}.linear{n}": DOWN if n == "_1" else UP for i in range(4) for n in ("", "_v", "_1")})
        ]
        * 2,
        grok,
    ),
    "jina-bert-v2-published": PublishedCase(
        "jina-bert-v2",
        CONFIG
        | {
            "model_type": "bert",
            "position_embedding_type": "alibi",
            "feed_forward_type": "geglu",
            "layer_norm_eps": 1e-5,
        },
        LAYER | ENCODER,
        BERT_OUTER | biased(norms("embeddings.LayerNorm")),
        "encoder.layer",
        [
            JINA
            | named({"mlp.gated_layers": [2 * FFN, WIDTH]})
            | biased(named({"mlp.wo": DOWN}) | norms("mlp.layernorm")),
            JINA
            | biased(
                norms("attention.self.layer_norm_q", "attention.self.layer_norm_k", "layer_norm_1", "layer_norm_2")
            )
            | named({"mlp.up_gated_layer": [2 * FFN, WIDTH]})
            | biased(named({"mlp.down_layer": DOWN})),
        ],
        jina,
        kind="tokens",
    ),
    "neo-bert-published": PublishedCase(
        "neo-bert",
        CONFIG | {"model_type": "neobert", "intermediate_size": 3 * FFN // 2, "norm_eps": 1e-5},
        RMS | ENCODER,
        named({"model.encoder": TABLE, "model.layer_norm": [WIDTH]}),
        "model.transformer_encoder",
        [
            norms("attention_norm", "ffn_norm")
            | named({"qkv": [3 * WIDTH, WIDTH], "wo": SQUARE, "ffn.w12": [2 * FFN, WIDTH], "ffn.w3": DOWN})
        ]
        * 2,
        neo_bert,
        kind="tokens",
    ),
    "nomic-bert-moe-published": PublishedCase(
        "nomic-bert-moe",
        GPT_CONFIG
        | {"model_type": "nomic_bert", "n_inner": FFN, "activation_function": "gelu", "type_vocab_size": 2}
        | {"moe_every_n_layers": 2, "num_experts": 4, "moe_top_k": 2, "rotary_emb_base": 500},
        LAYER | ENCODER | EXPERTS | {"moe_every_n_layers": 2, "rope.freq_base": 500.0},
        BERT_OUTER | biased(norms("emb_ln")),
        "encoder.layers",
        [
            NOMIC | biased(named({"mlp.fc1": UP, "mlp.fc2": DOWN})),
            NOMIC | named({"mlp.router.layer": [4, WIDTH]}) | {f"mlp.experts.mlp.w{n}": [4 * FFN, WIDTH] for n in "12"},
        ],
        nomic_experts,
        kind="tokens",
    ),
    "rwkv6-published": PublishedCase(
        "rwkv6",
        SIZES
        | {
            "model_type": "rwkv6",
            "head_size": 16,
            "num_attention_heads": 16,
            "intermediate_size": None,
            "layer_norm_epsilon": 1e-5,
        },
        RWKV_KEYS | {"feed_forward_length": 96, "time_mix_extra_dim": 32, "time_decay_extra_dim": 64},
        named({"rwkv.embeddings": TABLE, "head": TABLE}) | biased(norms("rwkv.blocks.0.pre_ln", "rwkv.ln_out")),
        "rwkv.blocks",
        [
            biased(norms("ln1", "ln2", "attention.ln_x"))
            | {f"attention.time_maa_{letter}": ROW for letter in "xwkvrg"}
            | {"attention.time_maa_w1": [WIDTH, 160], "attention.time_maa_w2": [5, 32, WIDTH]}
            | {"attention.time_decay_w1": [WIDTH, 64], "attention.time_decay_w2": [64, WIDTH]}
            | {"attention.time_decay": ROW, "attention.time_faaaa": [2, 16]}
            | named({f"attention.{n}": SQUARE for n in ("receptance", "key", "value", "gate", "output")})
            | {"feed_forward.time_maa_k": ROW, "feed_forward.time_maa_r": ROW}
            | named(
                {"feed_forward.key": [96, WIDTH], "feed_forward.value": [WIDTH, 96], "feed_forward.receptance": SQUARE}
            )
        ]
        * 2,
        rwkv6,
    ),
    "rwkv7": PublishedCase(
        "rwkv7",
        SIZES
        | {
            "model_type": "rwkv7",
            "num_hidden_layers": 3,
            "hidden_size": 64,
            "head_dim": 32,
            "intermediate_size": FFN,
            "norm_eps": 1e-5,
        }
        | {"decay_low_rank_dim": 6, "a_low_rank_dim": 5, "v_low_rank_dim": 4, "gate_low_rank_dim": 7},
        RWKV_KEYS
        | {"embedding_length": 64, "wkv.head_size": 32, "attention.decay_lora_rank": 6, "attention.iclr_lora_rank": 5}
        | {"attention.value_residual_mix_lora_rank": 4, "attention.gate_lora_rank": 7},
        doubled(named({"model.embeddings": TABLE}) | OUTPUT | biased(norms("model.layers.0.pre_norm", "model.norm"))),
        "model.layers",
        [doubled(RWKV7), *[doubled(RWKV7 | low_rank("v", 4))] * 2],
        rwkv7,
        rwkv7_outer,
    ),
}
