"""Checks llama-embedding on real embedding and ranking models, at F16, against transformers."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import runtimes
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

EMBEDDERS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
QUERY = "How many people live in Berlin?"
TEXTS = [
    "Berlin had 3,520,031 registered inhabitants in an area of 891.82 square kilometres.",
    "Der schnelle braune Fuchs springt über den faulen Hund.",
    "京都は日本の古い都です。",
    "yes",
    "A ferry crosses the strait twice a day, weather permitting. " * 9,
]
LOWEST_COSINE = 0.9999
SCORE_TOLERANCE = 0.01


def run_cria(folder: Path, lines: list[str]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as work:
        model = runtimes.convert(folder, Path(work) / "model.gguf", "f16")
        command = [runtimes.ROOT / "build/bin/llama-embedding", "-m", model, "--embd-output-format", "raw"]
        return np.loadtxt(io.StringIO(subprocess.check_output(command, input="\n".join(lines), text=True)))


def check_embedder(name: str) -> bool:
    folder = runtimes.checkpoint(name)
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    want = torch.cat([model(**tokenizer(text, return_tensors="pt"))[0].mean(1) for text in TEXTS])
    cosine = float(torch.cosine_similarity(torch.tensor(run_cria(folder, TEXTS)), want.double()).min())
    print(f"{name}: lowest cosine {cosine:.7f}")
    return cosine >= LOWEST_COSINE


def check_ranker(name: str) -> bool:
    folder = runtimes.checkpoint(name)
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForSequenceClassification.from_pretrained(folder)
    want = np.array([float(model(**tokenizer(QUERY, text, return_tensors="pt")).logits) for text in TEXTS])
    difference = np.abs(run_cria(folder, [f"{QUERY}\t{text}" for text in TEXTS]) - want).max()
    print(f"{name}: scores from {want.min():.2f} to {want.max():.2f} differ by at most {difference:.4f}")
    return bool(difference < SCORE_TOLERANCE)


if __name__ == "__main__":
    with torch.no_grad():
        sys.exit(not all([*map(check_embedder, EMBEDDERS), check_ranker(RANKER)]))
