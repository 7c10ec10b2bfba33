#!/usr/bin/env python3
"""Compare the cost of JSON grammars with llguidance and a native llama.cpp, on Llama 3's 128,000 tokens.

Needs `pip install llguidance transformers tiktoken` and `pip install --no-deps llama-models`, which has the vocabulary.
"""

import argparse
import ctypes
import json
import random
import statistics
import subprocess
import time
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import engines
import llguidance  # type: ignore[import-not-found, unused-ignore]
from llguidance.gbnf_to_lark import gbnf_to_lark  # type: ignore[import-not-found, unused-ignore]
from transformers.convert_slow_tokenizer import TikTokenConverter  # type: ignore[import-not-found, unused-ignore]

DATA = engines.ROOT.parent / "shared/data"
END = "<|eot_id|>"
Json = dict[str, Any]
Times = list[list[float]]  # for each text, microseconds to start and then for each token


def record(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def schema(text: Json) -> Json:
    year = {"type": "integer", "minimum": 1000, "maximum": 2100}
    tags = {"type": "array", "items": text}
    entry = record({"title": text, "year": year, "score": {"type": "number"}, "tags": tags, "summary": text})
    return record({"kind": {"enum": ["article", "review"]}, "entries": {"type": "array", "items": entry}})


def documents(count: int) -> list[str]:
    rng = random.Random(1)
    words = (DATA / "wikitext-2/test.txt").read_text().replace("<unk>", "").split()

    def phrase(length: int) -> str:
        start = rng.randrange(len(words) - length)
        return " ".join(words[start : start + length])

    def entry() -> Json:
        numbers = {"year": rng.randint(1000, 2100), "score": round(rng.random(), 3)}
        return {"title": phrase(4), **numbers, "tags": [phrase(1), phrase(2)], "summary": phrase(20)}

    return [
        json.dumps({"kind": "article", "entries": [entry(), entry(), entry()]}, ensure_ascii=False)
        for _ in range(count)
    ]


def write_vocabulary(work: Path) -> tuple[Path, Any]:
    ranks = distribution("llama-models").locate_file("llama_models/llama3/tokenizer.model")
    converter: Any = TikTokenConverter
    tokenizer = converter(str(ranks), extra_special_tokens=[END]).converted()
    folder, model = work / "llama3-vocabulary", work / "llama3-vocabulary.gguf"
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text('{"model_type": "llama"}')
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": END}))
    program = engines.ROOT / "build/bin/llama-convert"
    subprocess.run([program, folder, "--vocab-only", "--log-disable", "-o", model], check=True)
    return model, tokenizer


def driver_times(driver: Path, model: Path, gbnf: Path, texts: list[list[int]], n_candidates: int) -> Times:
    tokens = " ".join(str(token) for text in texts for token in [*text, -1])
    command = [str(driver), str(model), str(gbnf), str(n_candidates)]
    output = subprocess.check_output(command, input=tokens, text=True, stderr=subprocess.DEVNULL)
    return [[float(word) for word in line.split()] for line in output.splitlines()]


def llguidance_times(tokenizer: llguidance.LLTokenizer, grammar: str, text: list[int]) -> list[float]:
    mask = memoryview(bytearray(4 * ((tokenizer.vocab_size + 31) // 32)))
    address, marks = ctypes.addressof(ctypes.c_char.from_buffer(mask)), [time.thread_time()]
    matcher = llguidance.LLMatcher(tokenizer, grammar)
    for token in text:
        marks.append(time.thread_time())
        matcher.unsafe_compute_mask_ptr(address, len(mask))
        matcher.consume_token(token)
    marks.append(time.thread_time())
    assert not matcher.is_error(), matcher.get_error()
    return [(end - start) * 1e6 for start, end in zip(marks, marks[1:], strict=False)]


def mean(times: Times, part: slice = slice(1, None)) -> float:
    return statistics.mean(value for text in times for value in text[part])


def report(name: str, ours: list[Times], theirs: list[Times]) -> None:
    """Medians over the rounds."""
    figures = [[mean(times) for times in side] for side in (ours, theirs)]
    ratio = statistics.median(b / a for a, b in zip(*figures, strict=True))
    cria, peer = map(statistics.median, figures)
    first, last = (statistics.median(mean(times, part) for times in ours) for part in (slice(1, 51), slice(-50, None)))
    starts = " / ".join(f"{statistics.median(text[0] for text in side[-1]) / 1000:.2f}" for side in (ours, theirs))
    print(f"| {name} | {cria:.1f} | {peer:.0f} | {ratio:.1f}× | {first:.1f}, {last:.1f} | {starts} |", flush=True)


def main() -> None:
    work = engines.ROOT / "build/bench"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-r", "--rounds", type=int, default=3)
    parser.add_argument("--peer", type=Path, default=work / "peer", help="a virtual environment for llama-cpp-python")
    options = parser.parse_args()
    work.mkdir(parents=True, exist_ok=True)
    ours = engines.cria_driver(work, "grammar_driver.c")
    peer = engines.peer_driver(work, options.peer, False, "grammar_driver.c")
    root, libraries = engines.ROOT, engines.ROOT / "build/lib"
    flags = [f"-I{root}/common", f"-I{root}/ggml/include", f"{root}/build/common/libcommon.a", f"-L{libraries}"]
    flags += [f"-Wl,-rpath,{libraries}", "-lggml", "-ljansson", "-lutf8proc", "-lm"]
    compiler = engines.compile_program("schema_driver.c", work / "schema_driver", *flags)

    model, tokenizer = write_vocabulary(work)
    guide = llguidance.LLTokenizer(tokenizer.to_str(), eos_token=tokenizer.token_to_id(END))
    texts = [tokenizer.encode(document).ids for document in documents(20)]
    any_json = DATA / "grammars/json.gbnf"
    grammars = [("json.gbnf", any_json, gbnf_to_lark(any_json.read_text()))]
    for name, text in (("schema", {}), ("schema with maxLength", {"maxLength": 200})):
        source, path = json.dumps(schema({"type": "string", **text})), work / f"{name}.gbnf"
        path.write_bytes(subprocess.check_output([compiler], input=source.encode()))
        grammars.append((name, path, llguidance.LLMatcher.grammar_from_json_schema(source)))

    print(f"{statistics.mean(map(len, texts)):.0f} tokens a text")
    print("| Grammar, peer | Cria, µs | Peer, µs | Ratio | Cria's first and last 50 | Start, ms |\n" + "|---" * 6 + "|")
    for name, path, grammar in grammars:
        rounds = [
            (driver_times(ours, model, path, texts, 1), [llguidance_times(guide, grammar, text) for text in texts])
            for _ in range(options.rounds)
        ]
        report(f"{name}, llguidance", *map(list, zip(*rounds, strict=True)))
    pairs = [
        [driver_times(side, model, any_json, texts[:1], 0) for side in (ours, peer)] for _ in range(options.rounds)
    ]
    report("json.gbnf on a full list, llama.cpp", *map(list, zip(*pairs, strict=True)))


if __name__ == "__main__":
    main()
