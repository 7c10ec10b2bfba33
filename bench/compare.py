#!/usr/bin/env python3
"""Compare Cria with a native llama.cpp and with the machine's ceilings, in alternating runs.

Figures are medians, and a ratio is the median of the rounds' ratios. docs/performance.md gives the method.
"""

import argparse
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import engines
import make_model
from engines import Engine, Setup


@dataclass(frozen=True)
class Work:
    tokens: int
    steps: int
    depth: int = 0
    sequences: int = 1


WORKS = {
    "prompt": Work(512, 1),
    "short-prompt": Work(128, 1),
    "generate": Work(1, 32),
    "4-tokens": Work(4, 16),
    "8-sequences": Work(1, 16, sequences=8),
    "deep-prompt": Work(512, 1, depth=4096),
    "deep-generate": Work(1, 32, depth=4096),
}
START = "start"
BOTH = ["prompt", "generate"]
OTHER_TYPES = [kind for kind in make_model.TYPES if kind not in make_model.MIXES]
SUITES = {
    "main": [(f"llama-1b-{mix}", BOTH) for mix in ("Q4_K_M", "Q4_0", "Q8_0")],
    "loads": [("llama-1b-Q4_K_M", [*list(WORKS)[3:], START])],
    "models": [(name, BOTH) for name in ("llama-1b-BF16", "llama-1b-F16", "qwen3moe-6l-Q4_K_M", "llama-8b-Q4_K_M")],
    "types": [(f"llama-4l-{kind}", ["short-prompt", "generate"]) for kind in OTHER_TYPES],
}


@dataclass(frozen=True)
class Model:
    name: str
    path: Path
    giga_multiply_adds: float = 0  # of a token, without attention and logits; 0 where that is not known
    gigabytes: float = 0  # that generating a token reads


def find_model(name: str, folder: Path) -> Model:
    """`name` is a GGUF file, or SHAPE-MIX of make_model.py."""
    shape_name, _, mix = name.rpartition("-")
    if shape_name not in make_model.SHAPES or mix not in make_model.MIXES | make_model.TYPES:
        return Model(Path(name).stem, Path(name))
    shape, path = make_model.SHAPES[shape_name], folder / f"{name}.gguf"
    if not path.exists():
        make_model.write(shape, mix, path)
    if shape.experts or shape_name == "llama-4l":  # these read only a part, or fit the caches in part
        return Model(name, path)
    read = [tensor for tensor in make_model.tensors(shape, mix) if shape.tied or tensor.name != "token_embd"]
    products = sum(t.dims[0] * t.dims[1] for t in read if t.name.startswith("blk") and len(t.dims) == 2)
    return Model(name, path, 0 if "F" in mix[:2] else products / 1e9, sum(tensor.size for tensor in read) / 1e9)


def print_row(model: Model, work: str, ours: list[float], theirs: list[float], note: str = "") -> None:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    spread = f" ({min(ratios):.2f}-{max(ratios):.2f})" if len(ratios) > 1 else ""
    cells = [model.name, work, f"{median(ours):.4g}", f"{median(theirs):.4g}", f"{median(ratios):.2f}{spread}", note]
    print("| " + " | ".join(cells) + " |", flush=True)


class Comparison:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.folder = engines.ROOT / "build" / ("bench-avx2" if options.avx2 else "bench")
        self.folder.mkdir(parents=True, exist_ok=True)
        target = ["-mavx2"] if options.avx2 else ["-march=native"]
        engines.compile_program("limits.c", self.folder / "limits", "-D_GNU_SOURCE", "-pthread", *target)
        self.ours = engines.cria_driver(self.folder)
        self.theirs = engines.peer_driver(self.folder, options.peer or self.folder / "peer", options.avx2)

    def ceiling(self, name: str) -> float:
        read, multiply = engines.ceilings(self.folder, self.options.threads)
        return multiply if name == "prompt" else read

    def compare_work(self, model: Model, name: str, ours: Engine, peers: list[Engine]) -> Engine:
        """Returns the peer that was faster, with flash attention or without."""
        work = WORKS[name]
        for engine in (ours, *peers):
            engine.rate(min(work.tokens, 8), 2)
        peer = max(peers, key=lambda engine: engine.rate(work.tokens, work.steps))
        need = {"prompt": model.giga_multiply_adds, "generate": model.gigabytes}.get(name, 0)
        our_rates, their_rates, single_rates, ceilings = [], [], [], []
        for _ in range(self.options.rounds):
            if need:  # in every round, since a shared machine's ceilings change by the minute
                ceilings.append(self.ceiling(name))
            our_rates.append(ours.rate(work.tokens, work.steps))
            if name == "4-tokens":
                single_rates.append(ours.rate(1, work.steps))
            their_rates.append(peer.rate(work.tokens, work.steps))
        note = ""
        if need:
            share = median(rate * need / ceiling for rate, ceiling in zip(our_rates, ceilings, strict=True))
            note = f"{share:.0%} of {median(ceilings):.0f} {'G multiply-adds/s' if name == 'prompt' else 'GB/s'}"
        if single_rates:
            cost = median(work.tokens * one / several for one, several in zip(single_rates, our_rates, strict=True))
            note = f"a step costs {cost:.2f} of one token's"
        print_row(model, f"{name}, tok/s", our_rates, their_rates, note)
        return peer

    def seconds_to_first_token(self, program: Path, setup: Setup) -> float:
        start = time.monotonic()
        engine = Engine(program, setup)
        engine.rate(16, 1)
        seconds = time.monotonic() - start
        engine.close()
        return seconds

    def compare_start(self, model: Model, setup: Setup) -> None:
        programs = (self.ours, self.theirs)
        rounds = [[self.seconds_to_first_token(p, setup) for p in programs] for _ in range(self.options.rounds + 1)]
        print_row(model, "first token, s", [pair[0] for pair in rounds[1:]], [pair[1] for pair in rounds[1:]])

    def compare_model(self, model: Model, names: list[str]) -> None:
        plain = Setup(model.path, self.options.threads)
        groups: dict[Setup, list[str]] = {}
        for name in filter(WORKS.__contains__, names):
            setup = replace(plain, depth=WORKS[name].depth, sequences=WORKS[name].sequences)
            groups.setdefault(setup, []).append(name)
        for setup, group in groups.items():
            ours, peers = Engine(self.ours, setup), [Engine(self.theirs, setup, flash) for flash in (True, False)]
            used = [self.compare_work(model, name, ours, peers) for name in group]
            if "prompt" in group:
                print_row(model, "peak memory, MiB", [ours.peak_mib], [min(peer.peak_mib for peer in used)])
            for engine in (ours, *peers):
                engine.close()
        if START in names:
            self.compare_start(model, plain)

    def print_heading(self, tiny: Model) -> None:
        for label, program in (("Cria", self.ours), ("llama.cpp", self.theirs)):
            engine = Engine(program, Setup(tiny.path, self.options.threads))
            print(f"{label}: {engine.system_info}")
            engine.close()
        print("\n| Model | Work | Cria | llama.cpp | Ratio (range) | Note |\n|---|---|---|---|---|---|")


def chosen(options: argparse.Namespace) -> Iterator[tuple[str, list[str]]]:
    for target in options.targets:
        for name, works in SUITES.get(target, [(target, BOTH)]):
            yield name, options.work or works


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    targets = f"suites ({', '.join(SUITES)}), GGUF files, or names such as llama-1b-Q4_0"
    parser.add_argument("targets", nargs="*", default=["main"], help=targets)
    parser.add_argument("-w", "--work", action="append", choices=[*WORKS, START], help="measure only this")
    parser.add_argument("-t", "--threads", type=int, default=2)
    parser.add_argument("-r", "--rounds", type=int, default=5)
    parser.add_argument("--avx2", action="store_true", help="limit both programs to AVX2")
    parser.add_argument("--peer", type=Path, help="a virtual environment that has llama-cpp-python")
    parser.add_argument("--models", type=Path, default=engines.ROOT / "build/bench", help="where models are made")
    options = parser.parse_args()
    if options.avx2:
        os.environ["GGML_CPU_ISA"] = "avx2"
    options.models.mkdir(parents=True, exist_ok=True)

    comparison = Comparison(options)
    comparison.print_heading(find_model("tiny-Q4_0", options.models))
    for name, works in chosen(options):
        comparison.compare_model(find_model(name, options.models), works)


if __name__ == "__main__":
    main()
