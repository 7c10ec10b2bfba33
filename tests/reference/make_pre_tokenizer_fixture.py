"""Writes tests/fixtures/tokenizers/pre-tokenizers.json: what `tokenizers` gives under each value of tokenizer.ggml.pre.

The patterns come from the table in ../shared/GGUF-FACTS.md, and the vocabulary from the fixture "qwen2", whose merges
span every kind of border. A digest is the first 16 hex digits of the SHA-256 of the ids as little-endian int32.
"""

import hashlib
import json
import re
import struct
from pathlib import Path

from make_tokenizer_fixtures import FOLDER, write_json
from random_texts import random_texts
from tokenizers import Regex, Tokenizer
from tokenizers import pre_tokenizers as pre

FACTS = Path(__file__).parents[3] / "shared" / "GGUF-FACTS.md"
TEXT = "".join(text for text in random_texts(3, 300, max_parts=6) if len(text) < 60)
RUNS = [character * 200_000 for character in "a \n中"]


def read_rows():
    facts = FACTS.read_text()
    patterns = dict(re.findall(r"^(\w+) +⟦(.*)⟧$", facts, re.MULTILINE))
    table = facts.split("| Values | Patterns | Flags |\n|---|---|---|\n")[1].split("\n\n")[0]
    for line in table.splitlines():
        names, steps, flags = line[2:-2].split(" | ")
        names = re.split("[,;] ", re.sub(r" \(.*?\)", "", names))
        if names == ["kimi-k2"]:
            continue
        steps = [patterns.get(step, step.strip("`")) for step in steps.split(", ")]
        yield [name for name in names if name != "viking"], steps, "W" in flags
        if "viking" in names:
            yield ["viking"], [*steps, r"\p{N}"], False


def digest(tokenizer, text):
    ids = tokenizer.encode(text).ids
    return hashlib.sha256(struct.pack(f"<{len(ids)}i", *ids)).hexdigest()[:16]


def main():
    description = json.loads((FOLDER / "qwen2" / "tokenizer.json").read_text()) | {"normalizer": None}
    rows, seen = [], []
    for names, steps, whole_words in read_rows():
        description["model"]["ignore_merges"] = whole_words
        tokenizer = Tokenizer.from_str(json.dumps(description))
        cuts = [pre.Split(Regex(step), "isolated") for step in steps]
        tokenizer.pre_tokenizer = pre.Sequence([*cuts, pre.ByteLevel(add_prefix_space=False, use_regex=False)])
        runs = [] if steps in seen else [digest(tokenizer, run) for run in RUNS]
        seen.append(steps)
        rows.append({"names": names, "text": digest(tokenizer, TEXT), "runs": runs})
    write_json(FOLDER / "pre-tokenizers.json", {"text": TEXT, "rows": rows})


if __name__ == "__main__":
    main()
