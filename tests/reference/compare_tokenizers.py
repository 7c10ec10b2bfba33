"""Compares Cria with `tokenizers` and `sentencepiece` on seeded random texts, for published tokenizers.

Each is converted with llama-convert and run through libllama. Exits with 1 if any text gets other ids.
"""

import argparse
import ctypes
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import snapshot_download
from random_texts import random_texts
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

REPOSITORIES = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "openai/whisper-tiny",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "intfloat/e5-small-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "google-t5/t5-small",
    "google/flan-t5-small",
]
Encode = Callable[[str], list[int]]


class ModelParams(ctypes.Structure):
    _fields_ = [("before", ctypes.c_void_p * 8), ("vocab_only", ctypes.c_bool), ("after", ctypes.c_bool * 7)]


def load_ours(build: Path, folder: Path, special: bool) -> Encode:
    library = ctypes.CDLL(str(build / "lib" / "libllama.so"))
    library.llama_model_default_params.restype = ModelParams
    library.llama_model_load_from_file.restype = library.llama_model_get_vocab.restype = ctypes.c_void_p
    params = library.llama_model_default_params()
    params.vocab_only = True
    with tempfile.NamedTemporaryFile() as file:
        command = [build / "bin" / "llama-convert", folder, "--vocab-only", "--log-disable", "-o", file.name]
        subprocess.run(command, check=True)
        model = ctypes.c_void_p(library.llama_model_load_from_file(file.name.encode(), params))
    vocab = ctypes.c_void_p(library.llama_model_get_vocab(model))
    ids = (ctypes.c_int32 * 65536)()

    def encode(text: str) -> list[int]:
        data = text.encode()
        count = library.llama_tokenize(vocab, data, len(data), ids, len(ids), special, special)
        if count < 0:
            raise RuntimeError(f"cannot tokenize {text!r}")
        return ids[:count]

    return encode


def count_differences(name: str, ours: Encode, reference: Encode, texts: list[str], allow_ties: bool = False) -> int:
    unequal = sorted((text for text in texts if ours(text) != reference(text)), key=len)
    different = [text for text in unequal if not allow_ties or sorted(ours(text)) != sorted(reference(text))]
    ties = f"; {len(unequal) - len(different)} have the same tokens in another order" if allow_ties else ""
    print(f"{name}: {len(texts) - len(unequal)} of {len(texts)} texts match{ties}", flush=True)
    for text in different[:2]:
        print(f"  {text!a}\n    ours      {ours(text)}\n    reference {reference(text)}")
    return len(different)


def compare_json(name: str, folder: Path, options: argparse.Namespace) -> int:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    specials = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    texts = random_texts(options.seed, options.count, specials)
    ours = load_ours(options.build, folder, special=True)
    return count_differences(name, ours, lambda text: tokenizer.encode(text).ids, texts)


def compare_sentencepiece(name: str, path: Path, options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as alone:
        shutil.copy(path, alone)
        ours = load_ours(options.build, Path(alone), special=False)
    reference = SentencePieceProcessor(model_file=str(path))
    texts = random_texts(options.seed, options.count)
    # Of equally good cuts, such as x|xx and xx|x, it takes the one that the rounding of its float sums favours.
    return count_differences(f"{name}/{path.name}", ours, reference.encode, texts, allow_ties=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizers", nargs="*", default=REPOSITORIES, help="repositories or folders")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    differences = 0
    for name in options.tokenizers:
        folder = Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=["*.json", "*.model"]))
        differences += compare_json(name, folder, options)
        differences += sum(compare_sentencepiece(name, path, options) for path in folder.glob("*.model"))
    sys.exit(differences > 0)


if __name__ == "__main__":
    main()
