#!/usr/bin/env python3
"""Times embedding 1,000 sentences in Cria and in a native llama.cpp, in alternating runs.

Cria has its default batch. llama.cpp has the batch size and kind of attention that suit it best on 100 sentences.
"""

import argparse
import subprocess
from pathlib import Path
from statistics import median

import engines

DRIVER = "embedding_driver.c"
OUR_SETTING = (1, 512)
PEER_SETTINGS = [(0, 128), (0, 256), (1, 128), (1, 256), (1, 512), (1, 1024)]


def sentences(path: Path) -> list[str]:
    found = (part.strip() + " ." for line in path.read_text().splitlines() for part in line.split(" . "))
    return [text for text in found if 5 <= len(text.split()) <= 60 and "=" not in text][:1000]


def run(program: Path, model: Path, threads: int, setting: tuple[int, int], texts: list[str]) -> list[float]:
    command = [str(word) for word in (program, model, threads, *setting)]
    return [float(word) for word in subprocess.check_output(command, input="\n".join(texts), text=True).split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--text", type=Path, required=True, help="WikiText-2's test.txt")
    parser.add_argument("-t", "--threads", type=int, default=2)
    parser.add_argument("-r", "--rounds", type=int, default=5)
    parser.add_argument("--peer", type=Path, required=True, help="a virtual environment that has llama-cpp-python")
    options = parser.parse_args()
    work = engines.ROOT / "build/bench"
    work.mkdir(exist_ok=True)
    ours, peer = engines.cria_driver(work, DRIVER), engines.peer_driver(work, options.peer, False, DRIVER)
    texts, threads = sentences(options.text), options.threads
    print("| File | Tokens | Cria, s | llama.cpp, s | Its flash attention and batch | Ratio |\n" + "|---" * 6 + "|")
    for model in options.models:
        best = min((run(peer, model, threads, setting, texts[:100])[0], setting) for setting in 2 * PEER_SETTINGS)[1]
        rounds = [
            (run(ours, model, threads, OUR_SETTING, texts), run(peer, model, threads, best, texts))
            for _ in range(options.rounds)
        ]
        assert all(a[1] == b[1] and abs(a[2] - b[2]) < 0.02 for a, b in rounds), f"the results differ: {rounds[0]}"
        seconds = [f"{median(pair[side][0] for pair in rounds):.2f}" for side in (0, 1)]
        ratio = median(b[0] / a[0] for a, b in rounds)
        print(f"| {model.stem} | {rounds[0][0][1]:.0f} | {' | '.join(seconds)} | {best} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
