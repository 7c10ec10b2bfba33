"""Checks llama-completion's greedy text on real T5 models, at F16, against transformers."""

import subprocess
import sys
import tempfile
from pathlib import Path

import runtimes
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODELS = ["google/flan-t5-small", "google-t5/t5-small"]
N_TOKENS = 48
STORY = (
    "The lighthouse on the northern cape was built in 1874, after two ships were lost on the reef in a single winter. "
    "Its first keeper kept a diary for thirty years, in which he noted the weather, the birds and every passing ship. "
    "The lamp burned oil until 1931, when a cable was laid from the mainland. The last keeper left in 1988, and the "
    "house stood empty until a group of neighbours bought it. They mended the roof, opened a small museum, and now let "
    "the upper rooms to walkers in summer. The diary lies open in the hall, and a page is turned every morning."
)
PROMPTS = [
    "translate English to German: The house is wonderful, and the garden is even larger than we expected.",
    "translate English to French: How many people live in Berlin?",
    "Please answer the question step by step. What is the boiling point of water?",
    f"summarize: {STORY}",  # longer than the reach of the position biases
]


def check(name: str, work: Path) -> bool:
    folder = runtimes.checkpoint(name)
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForSeq2SeqLM.from_pretrained(folder)
    path = runtimes.convert(folder, work / "model.gguf", "f16")
    n_equal = 0
    for prompt in PROMPTS:
        ids = model.generate(**tokenizer(prompt, return_tensors="pt"), max_new_tokens=N_TOKENS, do_sample=False)[0]
        want = tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False).strip()
        command = [runtimes.ROOT / "build/bin/llama-completion", "-m", path, "-p", prompt, "-n", str(N_TOKENS)]
        got = subprocess.check_output([*command, "--temp", "0", "-t", "1", "--no-display-prompt"], text=True).strip()
        n_equal += got == want
        print(f"  {got}" if got == want else f"  {got!r} instead of {want!r}")
    print(f"{name}: {n_equal} of {len(PROMPTS)} texts are equal")
    return n_equal == len(PROMPTS)


if __name__ == "__main__":
    with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
        results = [check(name, Path(folder)) for name in MODELS]
    sys.exit(not all(results))
