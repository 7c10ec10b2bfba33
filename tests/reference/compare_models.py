"""Checks real language models against transformers, and exchanges their GGUF files with llama.cpp.

Each model is a checkpoint's folder or a name on the Hugging Face hub. Build Cria into build/ first.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import runtimes
import torch
from runtimes import Result, relative_error
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPT = (
    "A lighthouse keeper on the northern coast wrote down the weather every morning for 41 years. "
    "When the notebooks were found in 1962, a historian read them all and explained that"
)
N_GREEDY = 64
TOLERANCE = 1e-3
CONVERTED_TYPES = ["f16", "bf16", "q8_0"]
MIXES = ["Q8_0", "Q4_0", "Q4_K_M"]
# Both runtimes round the activations of a quantized product, each in its own way.
MARGIN = 1.25
NEGLIGIBLE = 0.002


@torch.no_grad()
def run_transformers(folder: Path, ids: list[int]) -> Result:
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    step = model(torch.tensor([ids]))
    result = Result(step.logits[0].numpy(), [])
    for _ in range(N_GREEDY):
        result.greedy.append(int(step.logits[0, -1].argmax()))
        step = model(torch.tensor([result.greedy[-1:]]), past_key_values=step.past_key_values)
    return result


def divergence(got: np.ndarray, want: np.ndarray) -> float:
    """The mean Kullback-Leibler divergence of the predictions, in nats."""
    ours, theirs = (torch.tensor(logits.reshape(want.shape)).double().log_softmax(-1) for logits in (got, want))
    return float((theirs.exp() * (theirs - ours)).sum(-1).mean())


def check(folder: Path, peer_prefix: Path, work: Path) -> bool:
    ids = AutoTokenizer.from_pretrained(folder)(PROMPT).input_ids
    want = run_transformers(folder, ids)
    converted = runtimes.convert(folder, work / "f32.gguf")
    engines = {"Cria": runtimes.cria(work), "llama.cpp": runtimes.llama_cpp(work, peer_prefix)}

    passed = True
    for name, engine in engines.items():
        got = engine.evaluate(converted, [ids], "logits", N_GREEDY)
        error = relative_error(got.values, want.values)
        n_same = sum(a == b for a, b in zip(got.greedy, want.greedy, strict=True))
        print(f"  F32 in {name}: error {error:.1e}, {n_same} of {N_GREEDY} greedy tokens", flush=True)
        passed &= n_same == N_GREEDY and error < (TOLERANCE if name == "Cria" else 10 * TOLERANCE)

    ids += want.greedy
    exact = engines["Cria"].evaluate(converted, [ids]).values.reshape(len(ids), -1)
    for kind in CONVERTED_TYPES + MIXES:
        rounded = work / "rounded.gguf"
        if kind in MIXES:
            subprocess.run(
                [peer_prefix / "bin/llama-quantize", converted, rounded, kind, "1"], check=True, capture_output=True
            )
        else:
            runtimes.convert(folder, rounded, kind)
        ours, theirs = (divergence(engine.evaluate(rounded, [ids]).values, exact) for engine in engines.values())
        maker = "llama.cpp" if kind in MIXES else "Cria"
        print(f"  {maker}'s {kind}: divergence from F32 {ours:.2g} in Cria, {theirs:.2g} in llama.cpp", flush=True)
        passed &= max(ours, theirs) < max(MARGIN * min(ours, theirs), NEGLIGIBLE)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="its prefix, with bin, include and lib")
    parser.add_argument("models", nargs="*", default=["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    failed = []
    for model in arguments.models:
        print(model, flush=True)
        with tempfile.TemporaryDirectory() as work:
            if not check(runtimes.checkpoint(model), arguments.llama_cpp, Path(work)):
                failed.append(model)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
