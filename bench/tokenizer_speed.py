#!/usr/bin/env python3
"""Compare Cria's tokenizers with a native llama.cpp and `tokenizers` on WikiText, and time runs of one character.

Figures are CPU time on one thread, as medians of alternating rounds. Needs `pip install tokenizers`.
"""

import argparse
import os
import statistics
import subprocess
import time
from pathlib import Path

import engines
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

REPOSITORIES = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
]
DATA = engines.ROOT.parent / "shared/data"
MEGABYTE = 1_000_000


def driver_seconds(driver: Path, model: Path, text: str) -> float:
    return float(subprocess.check_output([driver, model], input=text.encode()).split()[1])


def tokenizers_seconds(tokenizer: Tokenizer, text: str) -> float:
    """Its fastest way on one thread: line by line, without offsets."""
    lines = text.splitlines(keepends=True)
    start = time.process_time()
    tokenizer.encode_batch_fast(lines, add_special_tokens=False)
    return time.process_time() - start


def convert(repository: str, work: Path) -> tuple[Path, Tokenizer]:
    folder = Path(snapshot_download(repository, allow_patterns=["*.json"]))
    model = work / f"{Path(repository).name}.gguf"
    program = engines.ROOT / "build/bin/llama-convert"
    subprocess.run([program, folder, "--vocab-only", "--log-disable", "-o", model], check=True)
    return model, Tokenizer.from_file(str(folder / "tokenizer.json"))


def slowest_run(driver: Path, model: Path, size: int) -> float:
    return max(driver_seconds(driver, model, unit * (size // len(unit.encode()))) for unit in "a \n中")


def compare(model: Path, tokenizer: Tokenizer | None, ours: Path, peer: Path, rounds: int) -> list[str]:
    text = (DATA / "wikitext-2/test.txt").read_text()
    times: list[list[float]] = [[], [], []]
    for _ in range(rounds):
        times[0].append(driver_seconds(ours, model, text))
        times[1].append(driver_seconds(peer, model, text))
        if tokenizer:
            times[2].append(tokenizers_seconds(tokenizer, text))
    rates = [len(text.encode()) / MEGABYTE / statistics.median(seconds) for seconds in times if seconds]
    ratios = [statistics.median(b / a for a, b in zip(times[0], side, strict=True)) for side in times[1:] if side]
    others = [f"{rate:.2f} ({ratio:.1f}×)" for rate, ratio in zip(rates[1:], ratios, strict=True)]
    others += [] if tokenizer else [""]
    runs = [f"{slowest_run(ours, model, size * MEGABYTE):.2f}" for size in (1, 10)]
    return [model.stem, f"{rates[0]:.0f}", *others, *runs]


def main() -> None:
    work = engines.ROOT / "build/bench"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-r", "--rounds", type=int, default=3)
    parser.add_argument("--peer", type=Path, default=work / "peer", help="a virtual environment for llama-cpp-python")
    options = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    work.mkdir(parents=True, exist_ok=True)
    ours = engines.cria_driver(work, "tokenize_driver.c")
    peer = engines.peer_driver(work, options.peer, False, "tokenize_driver.c")

    models: list[tuple[Path, Tokenizer | None]] = [convert(repository, work) for repository in REPOSITORIES]
    models += [(DATA / f"vocab/ggml-vocab-{name}.gguf", None) for name in ("llama-spm", "deepseek-coder", "falcon")]
    print("| Vocabulary | Cria, MB/s | llama.cpp | `tokenizers` | 1 MB run, s | 10 MB run, s |\n" + "|---" * 6 + "|")
    for model, tokenizer in models:
        print("| " + " | ".join(compare(model, tokenizer, ours, peer, options.rounds)) + " |", flush=True)


if __name__ == "__main__":
    main()
