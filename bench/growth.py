#!/usr/bin/env python3
"""Time each kind of input at a usual size and at ten times that, to show any cost that grows faster than its job."""

import argparse
import contextlib
import http.client
import json
import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import make_model
from programs import run
from server import PROGRAMS, Json, Server, random_prompt

TINY = make_model.SHAPES["tiny"]
Job = Callable[[], object]


class Jobs:
    """Each method prepares an input of some size, and returns what is to be timed."""

    def __init__(self, folder: Path, server: Server) -> None:
        self.folder, self.server = folder, server

    def load(self, shape: make_model.Shape) -> Job:
        path = self.folder / "grown.gguf"
        make_model.write(shape, "Q8_0", path)
        return lambda: run(PROGRAMS / "llama-completion", "-m", path, "-p", "a", "-n", 1, "-c", 64)

    def post(self, route: str, body: Json) -> Job:
        text = json.dumps(body)

        def send() -> None:
            with contextlib.closing(http.client.HTTPConnection(self.server.address)) as connection:
                connection.request("POST", route, text)
                reply = connection.getresponse()
                content = reply.read()
                assert reply.status == 200, content

        return send

    def prompt(self, n_words: int) -> Job:
        rng = random.Random(1)
        return self.post("/tokenize", {"content": " ".join(f"w{rng.randrange(10**6)}" for _ in range(n_words))})

    def vocabulary(self, n_tokens: int) -> Job:
        return self.load(replace(TINY, vocab=n_tokens))

    def layers(self, n_layers: int) -> Job:
        return self.load(replace(TINY, layers=n_layers))

    def schema(self, n_properties: int, are_required: bool) -> Job:
        names = [f"field{i}" for i in range(n_properties)]
        schema = {"properties": dict.fromkeys(names, {"type": "integer"}), "required": names if are_required else []}
        return self.post("/completion", {"prompt": "a", "n_predict": 4, "json_schema": {"type": "object", **schema}})

    def conversation(self, n_turns: int) -> Job:
        messages = [{"role": ("user", "assistant")[i % 2], "content": f"Turn {i}. " * 20} for i in range(n_turns + 1)]
        return self.post("/apply-template", {"messages": messages})

    def clients(self, count: int) -> Job:
        rng = random.Random(1)

        def ask() -> None:
            bodies = [{"prompt": random_prompt(rng, 8), "n_predict": 4} for _ in range(count)]
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(self.server.tokens, bodies))

        return ask


def best_seconds(job: Job) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a small chat model")
    model = parser.parse_args().model
    server = Server(model, "-c", "8192", "--max-queue", "1000")
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(server):
        jobs = Jobs(Path(folder), server)
        kinds: list[tuple[str, int, Callable[[int], Job]]] = [
            ("Words of a prompt, tokenized", 100_000, jobs.prompt),
            ("Tokens of a vocabulary, loaded", 100_000, jobs.vocabulary),
            ("Layers of 9 tensors, loaded", 100, jobs.layers),
            ("Required properties of a schema", 200, lambda size: jobs.schema(size, True)),
            ("Optional properties of a schema", 200, lambda size: jobs.schema(size, False)),
            ("Turns of a conversation, rendered", 1000, jobs.conversation),
            ("Clients at once", 64, jobs.clients),
        ]
        print("| Input | Size | Seconds | At ten times the size | Ratio |\n|---|--:|--:|--:|--:|")
        for name, size, prepare in kinds:
            usual, grown = best_seconds(prepare(size)), best_seconds(prepare(10 * size))
            print(f"| {name} | {size:,} | {usual:.3f} | {grown:.3f} | {grown / usual:.1f} |", flush=True)


if __name__ == "__main__":
    main()
