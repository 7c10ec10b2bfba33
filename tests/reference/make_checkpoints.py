"""Writes tests/fixtures/checkpoints/: tiny random models saved by transformers, each with the logits that it computes.

logits.f32 holds the last position's logits for the tokens (7 * i + 3) % 64, i < 24.
"""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM

FOLDER = Path(__file__).parent.parent / "fixtures" / "checkpoints"
N_VOCAB = 64
TOKENS = [(7 * i + 3) % N_VOCAB for i in range(24)]
COMMON = {"vocab_size": N_VOCAB, "bos_token_id": 0, "eos_token_id": 0}
ROTARY = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 64,
}


Tensors = dict[str, torch.Tensor]


def as_fp8(tensors: Tensors) -> dict[str, Any]:
    """Blocks of 16 by 8, whose scales differ widely."""
    for name in [name for name in tensors if name.endswith("_proj.weight")]:
        rows, columns = tensors[name].shape
        scales = torch.rand(rows // 16, columns // 8).mul(-4).exp() / 8 + 1 / 256
        codes = tensors[name].float() / scales.repeat_interleave(16, 0).repeat_interleave(8, 1)
        tensors |= {name: codes.to(torch.float8_e4m3fn), name + "_scale_inv": scales}
    return {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [16, 8]}


def as_mxfp4(tensors: Tensors) -> dict[str, Any]:
    """Random codes. Some blocks have only small ones, which an encoder would scale otherwise."""
    for name in [name for name in tensors if name.endswith(("gate_up_proj", "down_proj"))]:
        n_experts, columns, rows = tensors.pop(name).shape
        shape = (n_experts, rows, columns // 32)
        masks = torch.tensor([0xFF, 0xFF, 0xBB, 0x99])[torch.randint(4, (*shape, 1))]
        tensors[name + "_blocks"] = (torch.randint(256, (*shape, 16)) & masks).to(torch.uint8)
        tensors[name + "_scales"] = torch.randint(122, 125, shape, dtype=torch.uint8)
    return {"quant_method": "mxfp4"}


@dataclass
class Case:
    model_type: str
    settings: dict[str, Any]
    dtype: torch.dtype = torch.bfloat16
    save_options: dict[str, Any] = field(default_factory=dict)
    old_spelling: bool = False  # rewrite config.json as transformers 4 wrote it
    quantize: Callable[[Tensors], dict[str, Any]] | None = None  # changes the tensors, and gives its settings


def rope(kind: str, **parameters: float) -> dict[str, Any]:
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 500.0, **parameters}}


ORIGINAL = {"factor": 4.0, "original_max_position_embeddings": 16}
MIXTRAL = ROTARY | {"num_local_experts": 3, "num_experts_per_tok": 2}
QWEN_MOE = MIXTRAL | {"moe_intermediate_size": 64, "norm_topk_prob": True}
STACKED = {"save_original_format": False}
WIDE_HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
CASES = {
    "llama": Case("llama", ROTARY | WIDE_HEADS | rope("default") | {"attention_bias": True, "mlp_bias": True}),
    "llama3-sharded": Case(
        "llama",
        ROTARY | rope("llama3", low_freq_factor=1.0, high_freq_factor=4.0, **ORIGINAL) | {"num_hidden_layers": 2},
        torch.float16,
        {"max_shard_size": "14KB"},
        old_spelling=True,
    ),
    "llama-linear": Case(
        "llama", ROTARY | rope("linear", factor=2.0) | {"tie_word_embeddings": True}, old_spelling=True
    ),
    "mistral": Case("mistral", ROTARY | {"sliding_window": 32, "intermediate_size": 48}),
    "mixtral": Case("mixtral", MIXTRAL),
    "mixtral-stacked": Case("mixtral", MIXTRAL, save_options=STACKED),
    "qwen2-yarn": Case("qwen2", ROTARY | rope("yarn", **ORIGINAL), old_spelling=True),
    "qwen3-yarn": Case("qwen3", ROTARY | WIDE_HEADS | rope("yarn", attention_factor=1.4, **ORIGINAL)),
    "qwen3moe": Case("qwen3_moe", QWEN_MOE, old_spelling=True),
    "qwen3moe-stacked": Case("qwen3_moe", QWEN_MOE, save_options=STACKED),
    "qwen3-fp8": Case("qwen3", ROTARY | WIDE_HEADS, quantize=as_fp8),
    "gpt-oss-mxfp4": Case(
        "gpt_oss", MIXTRAL | rope("default") | {"head_dim": 16, "intermediate_size": 64}, quantize=as_mxfp4
    ),
    "gpt2": Case("gpt2", {"n_embd": 32, "n_head": 2, "n_layer": 1, "n_inner": 64, "n_positions": 64}, torch.float32),
}


def respell(path: Path) -> None:
    config = json.loads(path.read_text())
    scaling = config.pop("rope_parameters")
    config["rope_theta"] = scaling.pop("rope_theta")
    if scaling["rope_type"] != "llama3":
        scaling["type"] = scaling.pop("rope_type")
    config["rope_scaling"] = None if scaling.get("type") == "default" else scaling
    config["torch_dtype"] = config.pop("dtype")
    if "num_local_experts" in config:
        config["num_experts"] = config.pop("num_local_experts")
    path.write_text(json.dumps(config, indent=2) + "\n")


def save_tokenizer(path: Path) -> None:
    pieces = ["<|endoftext|>", "Ġ", "Ċ", "ab", *map(chr, range(ord("?"), ord("z") + 1))]
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, [("a", "b")]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(pieces[:1])
    tokenizer.save(str(path), pretty=False)


def quantize_folder(folder: Path, quantize: Callable[[Tensors], dict[str, Any]]) -> None:
    tensors, config = load_file(folder / "model.safetensors"), json.loads((folder / "config.json").read_text())
    config["quantization_config"] = quantize(tensors) | {"dequantize": True}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")


def write_case(folder: Path, case: Case) -> None:
    torch.manual_seed(1)
    model: Any = AutoModelForCausalLM.from_config(AutoConfig.for_model(case.model_type, **COMMON, **case.settings))
    for name, parameter in model.named_parameters():
        is_norm = parameter.dim() == 1 and name.endswith("weight")
        parameter.normal_(1 if is_norm else 0, 0.25)
    shutil.rmtree(folder, ignore_errors=True)
    model.to(case.dtype).save_pretrained(folder, **case.save_options)
    (folder / "generation_config.json").unlink()
    if case.old_spelling:
        respell(folder / "config.json")
    if case.quantize:
        quantize_folder(folder, case.quantize)
    save_tokenizer(folder / "tokenizer.json")

    saved: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    saved.float()(torch.tensor([TOKENS])).logits[0, -1].numpy().tofile(folder / "logits.f32")


def main() -> None:
    with torch.no_grad():
        for name, case in CASES.items():
            write_case(FOLDER / name, case)


if __name__ == "__main__":
    main()
