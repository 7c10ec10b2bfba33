#!/usr/bin/env python3
"""Compare the default sampler chain's cost with a decode step, in Cria and in a native llama.cpp."""

import argparse
import statistics
import subprocess
from pathlib import Path

import engines


def measure(driver: Path, model: Path, threads: int) -> list[float]:
    output = subprocess.check_output([str(driver), str(model), str(threads)], stderr=subprocess.DEVNULL)
    return [float(word) for word in output.split()]


def main() -> None:
    work = engines.ROOT / "build/bench"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("-t", "--threads", type=int, default=2)
    parser.add_argument("-r", "--rounds", type=int, default=3)
    parser.add_argument("--peer", type=Path, default=work / "peer", help="a virtual environment for llama-cpp-python")
    options = parser.parse_args()
    work.mkdir(parents=True, exist_ok=True)
    source = "sampler_driver.c"
    drivers = [engines.cria_driver(work, source), engines.peer_driver(work, options.peer, False, source)]
    rounds = [[measure(driver, options.model, options.threads) for driver in drivers] for _ in range(options.rounds)]
    for side, name in enumerate(("Cria", "llama.cpp")):
        draw = statistics.median(both[side][1] for both in rounds)
        share = statistics.median(both[side][1] / both[side][0] for both in rounds)
        print(f"{name}: {draw:.0f} µs a draw, {share:.2%} of a step")
    print(f"ratio: {statistics.median(peer[1] / ours[1] for ours, peer in rounds):.1f}×")


if __name__ == "__main__":
    main()
