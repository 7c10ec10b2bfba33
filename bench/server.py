"""Measures llama-server on loopback, with the programs in build/bin.

speed   eight streams at once against llama-batched-bench, and the time to the first token after a repeated prefix
soak    64 clients that hang up at random: replies must equal their solo runs, and no memory or page may leak
"""

import argparse
import contextlib
import http.client
import json
import random
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).parents[1] / "build" / "bin"
N_STREAMS, PROMPT, REPLY, PREFIX = 8, 16, 128, 2000
N_CLIENTS, SOAK_CONTEXT = 64, 2048

Json = dict[str, Any]


class Server:
    def __init__(self, model: str, *flags: str) -> None:
        command = [str(PROGRAMS / "llama-server"), "-m", model, "--port", "0", *flags]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert self.process.stderr
        self.address = next(line.split("//")[1].strip() for line in self.process.stderr if "Listening on" in line)

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()

    def send(self, body: Json) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(self.address)
        connection.request("POST", "/completion", json.dumps({**body, "ignore_eos": True, "stream": True}))
        return connection

    def events(self, body: Json) -> Iterator[Json]:
        with contextlib.closing(self.send(body)) as connection:
            yield from (json.loads(line[6:]) for line in connection.getresponse() if line.startswith(b"data: "))

    def tokens(self, body: Json) -> list[int]:
        return [token for event in self.events(body) for token in event["tokens"]]

    def resident_mb(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def random_prompt(rng: random.Random, size: int) -> list[int]:
    return [rng.randrange(100, 250) for _ in range(size)]


def served_rate(server: Server, rng: random.Random) -> float:
    bodies = [{"prompt": random_prompt(rng, PROMPT), "n_predict": REPLY} for _ in range(N_STREAMS)]
    start = time.perf_counter()
    with ThreadPoolExecutor(N_STREAMS) as pool:
        n_tokens = sum(PROMPT + len(tokens) for tokens in pool.map(server.tokens, bodies))
    return n_tokens / (time.perf_counter() - start)


def batched_rate(model: str) -> float:
    sizes = ["-npp", str(PROMPT), "-ntg", str(REPLY), "-npl", str(N_STREAMS)]
    command = [str(PROGRAMS / "llama-batched-bench"), "-m", model, *sizes, "--output-format", "jsonl"]
    return float(json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["speed"])


def time_to_first_token(server: Server, prompt: list[int]) -> float:
    start = time.perf_counter()
    server.tokens({"prompt": prompt, "n_predict": 1})
    return time.perf_counter() - start


def measure_speed(model: str, rounds: int) -> None:
    rng = random.Random(1)
    shares, gains = [], []
    with contextlib.closing(Server(model, "-c", "4096")) as server:
        for _ in range(rounds):
            served, batched = served_rate(server, rng), batched_rate(model)
            prefix = random_prompt(rng, PREFIX)
            cold, warm = (time_to_first_token(server, prefix + random_prompt(rng, PROMPT)) for _ in range(2))
            print(
                f"served {served:.0f} tok/s, batched {batched:.0f} tok/s; first token {cold:.3f} s, then {warm:.3f} s"
            )
            shares.append(served / batched)
            gains.append(cold / warm)
    print(f"median: {statistics.median(shares):.0%} of the batched rate, first token {statistics.median(gains):.0f}x")


def soak_client(server: Server, cases: list[tuple[Json, list[int]]], seed: int, end: float) -> list[str]:
    rng = random.Random(seed)
    outcomes = []
    while time.monotonic() < end:
        body, solo = rng.choice(cases)
        if rng.random() < 1 / 3:
            with contextlib.closing(server.send(body)):
                time.sleep(rng.random() ** 2 * 4)
            outcomes.append("hung up")
        else:
            outcomes.append("equal" if server.tokens(body) == solo else "WRONG")
    return outcomes


def soak(model: str, seconds: int) -> None:
    rng = random.Random(1)
    prefixes = [random_prompt(rng, size) for size in (1, 70, 300)]
    bodies = [
        {"prompt": rng.choice(prefixes) + random_prompt(rng, 30), "n_predict": rng.randrange(1, 300), "seed": seed}
        for seed in range(48)
    ]
    with contextlib.closing(Server(model, "-c", str(SOAK_CONTEXT), "-t", "1")) as server:
        cases = [(body, server.tokens(body)) for body in bodies]
        end = time.monotonic() + seconds
        with ThreadPoolExecutor(N_CLIENTS) as pool:
            clients = [pool.submit(soak_client, server, cases, seed, end) for seed in range(N_CLIENTS)]
            for _ in range(10):
                time.sleep(seconds / 10)
                print(f"resident {server.resident_mb():.1f} MB", flush=True)
        outcomes = [outcome for client in clients for outcome in client.result()]
        n_filled = len(server.tokens({"prompt": random_prompt(rng, 1)}))
    print({outcome: outcomes.count(outcome) for outcome in ("equal", "hung up", "WRONG")})
    print(f"one reply then filled {n_filled} of {SOAK_CONTEXT} positions")
    if "WRONG" in outcomes or n_filled != SOAK_CONTEXT:
        raise SystemExit(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["speed", "soak"])
    parser.add_argument("model")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=600)
    arguments = parser.parse_args()
    if arguments.check == "speed":
        measure_speed(arguments.model, arguments.rounds)
    else:
        soak(arguments.model, arguments.seconds)
