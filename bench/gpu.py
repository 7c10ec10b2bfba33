#!/usr/bin/env python3
"""Build, check and time the GPU backends on their first devices. It needs no network, and installs nothing."""

import argparse
import os
import re
import sys
import time
from pathlib import Path

from compare import find_model
from engines import BENCH, ROOT
from programs import divergence, numbers, run

BACKENDS = ["CUDA", "Vulkan"]
TESTS = ["ggml-ops-reference", "llama-gpu-models"]
TESTS += [f"ggml-gpu-{topic}" for topic in ("shapes", "graphs", "indices", "memory")]
TOOLS = ["llama-bench", "llama-perplexity", "llama-quantize"]
SANITIZED = [("memcheck", "ggml-gpu-graphs"), ("memcheck", "llama-gpu-models"), ("racecheck", "llama-gpu-models")]
MOST_F16_DIVERGENCE = 1e-3


class Survey:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.folder: Path = options.folder
        self.tools = self.folder / "bin"
        self.backends: list[str] = options.backend or BACKENDS

    def build(self) -> None:
        switches = [f"-DGGML_{name.upper()}={'ON' if name in self.backends else 'OFF'}" for name in BACKENDS]
        run("cmake", "-S", ROOT, "-B", self.folder, "-DCRIA_BUILD_TESTS=ON", *switches)
        modules = [f"ggml-{name.lower()}" for name in self.backends]
        run("cmake", "--build", self.folder, "--parallel", os.cpu_count(), "--target", *modules, *TOOLS, *TESTS)

    def check(self) -> None:
        devices = run(self.tools / "llama-bench", "--list-devices")
        print(devices)
        for backend in self.backends:
            if f"{backend}0" not in devices:
                sys.exit(f"error: {backend} has no device; name the other backend with --backend")
            for test in TESTS:
                run(self.folder / "tests" / test, backend)
                print(f"passed on {backend}: {test}", flush=True)

    def sanitize(self) -> None:
        for tool, test in SANITIZED if "CUDA" in self.backends else []:
            run("compute-sanitizer", "--tool", tool, "--error-exitcode", 1, self.folder / "tests" / test, "CUDA")
            print(f"passed under {tool}: {test}", flush=True)

    def accuracy(self) -> None:
        if not self.options.model:
            print("skipped, for want of --model")
            return
        base, files = self.folder / "base.kld", {mix: self.folder / f"real-{mix}.gguf" for mix in ("F16", "Q4_K_M")}
        for mix, file in files.items():
            run(self.tools / "llama-quantize", self.options.model, file, mix)
        scoring = [self.tools / "llama-perplexity", "--kl-divergence-base", base]
        text = ["-f", self.options.text, "-c", 256, "--chunks", self.options.chunks]
        run(*scoring, "-m", files["F16"], "-ngl", 0, *text)

        places = {"CPU": ["-ngl", "0"]}
        for backend in self.backends:
            places[backend] = ["-dev", f"{backend}0", "-ngl", "all"]
            places[f"{backend}, 15 layers"] = ["-dev", f"{backend}0", "-ngl", "15"]
            places[f"{backend}, token by token"] = [*places[backend], "-ub", "1"]
        print("| KL divergence from F16 on the CPU | F16 | Q4_K_M |\n|---|---|---|")
        for place, flags in places.items():
            whole, shrunk = (
                divergence(run(*scoring, "--kl-divergence", "-m", file, *flags)) for file in files.values()
            )
            print(f"| {place} | {whole[0]:.6f} | {shrunk[0]:.4f} ± {shrunk[1]:.4f} |", flush=True)
            if not whole[0] < MOST_F16_DIVERGENCE:
                sys.exit(f"error: {place} is too far from the CPU")

    def speed(self) -> None:
        model = find_model(self.options.timed, self.folder)
        shares = "CUDA" in self.backends and model.gigabytes > 0
        if shares:
            run("nvcc", BENCH / "cuda/limits.c", "-lcublas", "-o", self.folder / "limits")
            bandwidth, products = numbers(r"(\S+) (\S+)", run(self.folder / "limits"))
        print(f"| {model.name} | Prompt, tok/s | Generation, tok/s | Note |\n|---|---|---|---|")
        for backend in self.backends:
            sizes = ["-dev", f"{backend}0", "-ngl", 99, "-p", 512, "-n", 128, "-o", "json"]
            report = run(self.tools / "llama-bench", "-m", model.path, *sizes)
            prompt, generation = map(float, re.findall(r'"avg_ts": *([\d.]+)', report))
            note = ""
            if shares:
                note = f"{prompt * model.giga_multiply_adds / products:.0%} of {products:.0f} G multiply-adds/s, "
                note += f"{generation * model.gigabytes / bandwidth:.0%} of {bandwidth:.0f} GB/s"
            print(f"| {backend} | {prompt:.1f} | {generation:.1f} | {note} |", flush=True)


def main() -> None:
    steps = ["build", "check", "accuracy", "speed", "sanitize"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", action="append", choices=steps, help="run only this")
    parser.add_argument("--backend", action="append", choices=BACKENDS, help="use only this")
    parser.add_argument("--model", type=Path, help="a real model for accuracy: a checkpoint folder or an F16 file")
    parser.add_argument("--text", type=Path, default=ROOT / "../shared/data/wikitext-2/test.txt")
    parser.add_argument("--chunks", type=int, default=4, help="of 256 tokens of the text")
    parser.add_argument("--timed", default="llama-8b-Q4_K_M", help="a GGUF file, or SHAPE-MIX of make_model.py")
    parser.add_argument("--folder", type=Path, default=ROOT / "build-gpu")
    survey = Survey(parser.parse_args())
    for step in survey.options.step or steps:
        start = time.monotonic()
        getattr(survey, step)()
        print(f"== {step} took {time.monotonic() - start:.0f} s\n", flush=True)


if __name__ == "__main__":
    main()
