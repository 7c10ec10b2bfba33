"""Runs evaluate.c on Cria's build and on an installation of llama.cpp."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


@dataclass
class Result:
    values: np.ndarray
    greedy: list[int]


class Runtime:
    def __init__(self, program: Path, includes: list[Path], libraries: Path) -> None:
        self.program = program
        flags = [f"-I{folder}" for folder in includes] + [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lllama"]
        subprocess.run(["cc", "-O1", HERE / "evaluate.c", "-o", program, *flags], check=True)

    def evaluate(
        self, model: Path, sequences: list[list[int]], kind: str = "logits", n_greedy: int = 0, *adapter: Path
    ) -> Result:
        out = self.program.with_suffix(".f32")
        lines = "".join(" ".join(map(str, ids)) + "\n" for ids in sequences)
        printed = subprocess.check_output(
            [self.program, model, out, kind, str(n_greedy), *adapter], input=lines.encode()
        )
        return Result(np.fromfile(out, np.float32), [int(word) for word in printed.split()])


def cria(work: Path) -> Runtime:
    return Runtime(work / "cria", [ROOT / "ggml/include", ROOT / "llama/include"], ROOT / "build/lib")


def llama_cpp(work: Path, prefix: Path) -> Runtime:
    return Runtime(work / "peer", [prefix / "include"], prefix / "lib")


def convert(folder: Path, out: Path, kind: str = "f32", *flags: str | Path) -> Path:
    command = [ROOT / "build/bin/llama-convert", folder, "--outtype", kind, "-o", out, "--log-disable", *flags]
    subprocess.run(command, check=True)
    return out


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    """The relative L2 error of the worst row."""
    difference = got.reshape(want.shape).astype(np.float64) - want
    return float((np.linalg.norm(difference, axis=-1) / np.linalg.norm(want, axis=-1)).max())


def checkpoint(name: str) -> Path:
    """A folder as it is, or a repository of the hub."""
    if Path(name).is_dir():
        return Path(name)
    return Path(
        snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.model"], ignore_patterns="onnx/*")
    )
