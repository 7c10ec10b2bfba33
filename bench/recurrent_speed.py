#!/usr/bin/env python3
"""Times recurrent models in Cria and in a native llama.cpp, in alternating runs.

The models have the blocks of published ones, with random Q8_0 weights, fewer blocks and a small vocabulary.
"""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import engines
import make_model
from make_model import Shape, Tensor, Value

VOCABULARY = 4096
WORKS = {"512-token prompt": (512, 1), "generation": (1, 64)}


def matrix(name: str, *dims: int) -> Tensor:
    return Tensor(name, list(dims), "Q8_0" if dims[0] % 32 == 0 else "F32")


def floats(name: str, *dims: int, suffix: str = ".weight", fill: float | None = None) -> Tensor:
    return Tensor(name, list(dims), "F32", suffix, fill)


def biased(name: str, size: int) -> list[Tensor]:
    return [floats(name, size), floats(name, size, suffix=".bias", fill=0.01)]


def state_space(channels: int, steps: int, *rates: int) -> list[Tensor]:
    step_bias, decay_rates = (
        floats("ssm_dt", steps, suffix=".bias", fill=-2),
        floats("ssm_a", *rates, suffix="", fill=-1),
    )
    return [floats("ssm_conv1d", 4, channels), step_bias, decay_rates]


def qwen35_block(number: int) -> list[Tensor]:
    block = [floats("attn_norm", 1024), floats("post_attention_norm", 1024), matrix("ffn_down", 3584, 1024)]
    block += [matrix("ffn_gate", 1024, 3584), matrix("ffn_up", 1024, 3584)]
    if number % 4 == 3:
        block += [matrix("attn_q", 1024, 4096), matrix("attn_k", 1024, 512), matrix("attn_v", 1024, 512)]
        return [*block, floats("attn_q_norm", 256), floats("attn_k_norm", 256), matrix("attn_output", 2048, 1024)]
    block += [matrix("attn_qkv", 1024, 6144), matrix("attn_gate", 1024, 2048), matrix("ssm_out", 2048, 1024)]
    block += [matrix("ssm_alpha", 1024, 16), matrix("ssm_beta", 1024, 16), floats("ssm_norm", 128)]
    return block + state_space(6144, 16, 16)


def mamba_block(projected: int, channels: int, *more: Tensor) -> list[Tensor]:
    block = [floats("attn_norm", 768), matrix("ssm_in", 768, projected), matrix("ssm_out", 1536, 768)]
    return [*block, floats("ssm_conv1d", channels, suffix=".bias", fill=0.01), *more]


def rwkv7_block(number: int) -> list[Tensor]:
    block = biased("attn_norm", 768) + biased("attn_norm_2", 768) + biased("time_mix_ln", 768)
    block += [floats("time_mix_lerp_fused", 768, 1, 1, 6, fill=0.5), floats("channel_mix_lerp_k", 768, fill=0.5)]
    block += [floats(f"time_mix_{name}", 768, fill=0.5) for name in ("w0", "a0", "v0", "k_k", "k_a", "r_k")]
    for letter, rank in {"w": 64, "a": 64, "v": 32 if number else 64, "g": 128}.items():
        block += [floats(f"time_mix_{letter}1", 768, rank), floats(f"time_mix_{letter}2", rank, 768)]
    block += [matrix(f"time_mix_{name}", 768, 768) for name in ("receptance", "key", "value", "output")]
    return [*block, matrix("channel_mix_key", 768, 3072), matrix("channel_mix_value", 3072, 768)]


def scan_keys(inner: int, state: int, rank: int, groups: int) -> dict[str, Value]:
    sizes = {"conv_kernel": 4, "inner_size": inner, "state_size": state, "time_step_rank": rank, "group_count": groups}
    return {f"ssm.{name}": size for name, size in sizes.items()}


@dataclass
class Family:
    shape: Shape
    keys: Mapping[str, Value]
    outer: list[Tensor]
    blocks: list[list[Tensor]]

    def write(self, path: Path) -> None:
        keys = make_model.metadata(self.shape, "Q8_0") | {f"{self.shape.arch}.{k}": v for k, v in self.keys.items()}
        listed = [matrix(name, self.shape.embd, VOCABULARY) for name in ("token_embd", "output")] + self.outer
        for i, block in enumerate(self.blocks):
            listed += [Tensor(f"blk.{i}.{t.name}", t.dims, t.kind, t.suffix, t.fill) for t in block]
        make_model.write_tensors(keys, listed, path)


MAMBA = [matrix("ssm_x", 1536, 80), matrix("ssm_dt", 48, 1536), floats("ssm_d", 1536, suffix="")]
MAMBA2 = [floats("ssm_d", 1, 24, suffix=""), floats("ssm_norm", 1536)]
RWKV_RANKS = {"decay": 64, "iclr": 64, "value_residual_mix": 32, "gate": 128}
FAMILIES = {
    "Qwen3.5 0.8B": Family(
        Shape("qwen35", 4, 1024, 3584, 8, 2, 256, VOCABULARY),
        scan_keys(2048, 128, 16, 16) | {"rope.dimension_count": 64, "rope.dimension_sections": [11, 11, 10, 0]},
        [floats("output_norm", 1024)],
        [qwen35_block(i) for i in range(4)],
    ),
    "Mamba 130M": Family(
        Shape("mamba", 12, 768, 0, 0, 0, 0, VOCABULARY),
        scan_keys(1536, 16, 48, 0),
        [floats("output_norm", 768)],
        [mamba_block(3072, 1536, *MAMBA, *state_space(1536, 1536, 16, 1536))] * 12,
    ),
    "Mamba-2 130M": Family(
        Shape("mamba2", 12, 768, 0, 24, 0, 0, VOCABULARY),
        scan_keys(1536, 128, 24, 1),
        [floats("output_norm", 768)],
        [mamba_block(3352, 1792, *MAMBA2, *state_space(1792, 24, 1, 24))] * 12,
    ),
    "RWKV-7 0.1B": Family(
        Shape("rwkv7", 6, 768, 3072, 0, 0, 0, VOCABULARY),
        {"wkv.head_size": 64, "attention.layer_norm_epsilon": 1e-5}
        | {f"attention.{name}_lora_rank": rank for name, rank in RWKV_RANKS.items()},
        biased("token_embd_norm", 768) + biased("output_norm", 768),
        [rwkv7_block(i) for i in range(6)],
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-t", "--threads", type=int, default=2)
    parser.add_argument("-r", "--rounds", type=int, default=5)
    parser.add_argument("--peer", type=Path, required=True, help="a virtual environment that has llama-cpp-python")
    options = parser.parse_args()
    work = engines.ROOT / "build/bench"
    work.mkdir(exist_ok=True)
    programs = [engines.cria_driver(work), engines.peer_driver(work, options.peer, False)]
    print("| Blocks of | Work | Cria, tok/s | llama.cpp, tok/s | Ratio |\n" + "|---" * 5 + "|")
    for name, family in FAMILIES.items():
        path = work / f"{family.shape.arch}-blocks.gguf"
        if not path.exists():
            family.write(path)
        pair = [engines.Engine(program, engines.Setup(path, options.threads)) for program in programs]
        for label, (tokens, steps) in WORKS.items():
            rounds = [[engine.rate(tokens, steps) for engine in pair] for _ in range(options.rounds + 1)][1:]
            ours, theirs = (median(rates) for rates in zip(*rounds, strict=True))
            print(
                f"| {name} | {label} | {ours:.0f} | {theirs:.0f} | {median(a / b for a, b in rounds):.2f} |", flush=True
            )
        for engine in pair:
            engine.close()


if __name__ == "__main__":
    main()
