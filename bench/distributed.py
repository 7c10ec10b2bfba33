#!/usr/bin/env python3
"""Measure workers on loopback against one process: speed, peak memory, and the bytes and round trips of a token."""

import argparse
import contextlib
import json
import os
import re
import shlex
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import engines
from relay import Relay

PROGRAMS = engines.ROOT / "build/bin"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "3"]
ADDED_ROUND_TRIP = 0.2  # seconds


@dataclass(frozen=True)
class Worker:
    process: int
    port: int


@contextlib.contextmanager
def workers(count: int) -> Iterator[list[Worker]]:
    with contextlib.ExitStack() as stack:
        started = []
        for _ in range(count):
            command = [str(PROGRAMS / "rpc-server"), "-d", "CPU", "-t", "1", "-p", "0"]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            stack.callback(process.terminate)
            assert process.stderr
            started.append(Worker(process.pid, int(process.stderr.readline().rpartition(":")[2])))
        yield started


def bench_command(model: str, n_prompt: int, n_generated: int, ports: list[int]) -> list[str]:
    command = [str(PROGRAMS / "llama-bench"), "-m", model, "-t", "1", "-r", "1", "-o", "json"]
    command += ["-p", str(n_prompt), "-n", str(n_generated)]
    return [*command, "--rpc", ",".join(f"127.0.0.1:{port}" for port in ports)] if ports else command


def rate_of(command: list[str]) -> float:
    return float(json.loads(subprocess.check_output(command))[0]["avg_ts"])


def speed(options: argparse.Namespace) -> None:
    print("| Test | Set-up | tok/s | Median ratio | Ratios |\n" + "|---" * 5 + "|")
    for n_prompt, n_generated in [(0, options.generated), (options.prompt, 0)]:
        if n_prompt + n_generated == 0:
            continue
        with workers(2) as pair:
            alone = bench_command(options.model, n_prompt, n_generated, [])
            commands = {
                "one process": alone,
                "TCP": bench_command(options.model, n_prompt, n_generated, [worker.port for worker in pair]),
                "MPI": [*MPIRUN, *alone, "--mpi", "--mpi-threads", "1"],
            }
            rounds = [
                {name: rate_of(shlex.split(options.under) + command) for name, command in commands.items()}
                for _ in range(options.rounds)
            ]
        for name in commands:
            ratios = sorted(rates[name] / rates["one process"] for rates in rounds)
            rate = statistics.median(rates[name] for rates in rounds)
            test = f"prompt of {n_prompt}" if n_prompt else f"{n_generated} generated"
            spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
            print(f"| {test} | {name} | {rate:.1f} | {statistics.median(ratios):.2f} | {spread} |", flush=True)


def peak_of_run(command: list[str]) -> int:
    """In KiB."""
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, command
    return usage.ru_maxrss


def peak_of_worker(worker: Worker) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.process}/status").read_text())[0])


def memory(options: argparse.Namespace) -> None:
    peaks = {"One process": peak_of_run(bench_command(options.model, options.prompt, options.generated, []))}
    with workers(3) as three:
        ports = [worker.port for worker in three]
        peaks["Driver"] = peak_of_run(bench_command(options.model, options.prompt, options.generated, ports))
        peaks |= {f"Worker {number}": peak_of_worker(worker) for number, worker in enumerate(three, 1)}
    print("| Process | Peak, MiB | Share |\n|---|---|---|")
    for name, peak in peaks.items():
        print(f"| {name} | {peak >> 10} | {peak / peaks['One process']:.0%} |")


def through_relays(
    options: argparse.Namespace, sizes: tuple[int, int], delay: float, *flags: str
) -> tuple[float, list[int]]:
    """Returns the rate, and the bytes to and from each of two workers."""
    with workers(2) as pair:
        relays = [Relay(worker.port, delay) for worker in pair]
        command = bench_command(options.model, *sizes, [relay.port for relay in relays])
        rate = rate_of([*shlex.split(options.under), *command, *flags])
        return rate, [count for relay in relays for count in relay.finish()]


def traffic(options: argparse.Namespace) -> None:
    """Loading cancels out in the difference between a run and one of twice the length. A warm-up would not."""
    print("| Bytes for a token | To worker 1 | From it | To worker 2 | From it |\n" + "|---" * 5 + "|")
    for name, n_prompt, n_generated in [("Generated", 0, options.generated), ("Of a prompt", options.prompt, 0)]:
        _, short = through_relays(options, (n_prompt, n_generated), 0, "--no-warmup")
        _, long = through_relays(options, (2 * n_prompt, 2 * n_generated), 0, "--no-warmup")
        counts = [f"{(more - less) / (n_prompt + n_generated):,.0f}" for less, more in zip(short, long, strict=True)]
        print(f"| {name} | {' | '.join(counts)} |", flush=True)
    near, _ = through_relays(options, (0, options.generated), 0)
    far, _ = through_relays(options, (0, options.generated), ADDED_ROUND_TRIP / 2)
    print(f"\nRound trips for a generated token on two workers: {(1 / far - 1 / near) / ADDED_ROUND_TRIP:.2f}")


def main() -> None:
    measures = {"speed": speed, "memory": memory, "traffic": traffic}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("model")
    parser.add_argument("-p", "--prompt", type=int, default=2048, help="tokens")
    parser.add_argument("-n", "--generated", type=int, default=64, help="tokens")
    parser.add_argument("-r", "--rounds", type=int, default=5)
    parser.add_argument("--under", default="", help="a command that starts each timed run, such as a lock")
    options = parser.parse_args()
    measures[options.measure](options)


if __name__ == "__main__":
    main()
