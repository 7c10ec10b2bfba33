"""Times Q4_K_M quantizing against a native llama.cpp, in alternating runs.

Run it with the Python of the virtual environment that `./run bench` compiles llama-cpp-python into. Our time is the
whole process, and llama.cpp's only its llama_model_quantize.
"""

import argparse
import ctypes
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import llama_cpp  # type: ignore[import-not-found, unused-ignore]

PROGRAM = Path(__file__).resolve().parent.parent / "build/bin/llama-quantize"


def time_ours(model: Path, output: Path, threads: int) -> float:
    start = time.perf_counter()
    subprocess.run([PROGRAM, "--log-disable", model, output, "Q4_K_M", str(threads)], check=True)
    return time.perf_counter() - start


def time_peer(model: Path, output: Path, threads: int) -> float:
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype, params.nthread = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_K_M, threads
    start = time.perf_counter()
    if llama_cpp.llama_model_quantize(bytes(model), bytes(output), ctypes.byref(params)) != 0:
        raise SystemExit("error: llama.cpp could not quantize the model")
    return time.perf_counter() - start


def peak_megabytes(model: Path, output: Path, threads: int) -> float:
    """Polls, since a child's ru_maxrss counts the process that it was forked from."""
    peak = 0
    with subprocess.Popen([PROGRAM, "--log-disable", model, output, "Q4_K_M", str(threads)]) as process:
        while process.poll() is None:
            found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.005)
    return peak * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an F16 GGUF file")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        job = (args.model, Path(folder) / "out.gguf", args.threads)
        peak = peak_megabytes(*job)
        pairs = [(time_ours(*job), time_peer(*job)) for _ in range(args.rounds)]
    ours, peer = (statistics.median(times) for times in zip(*pairs, strict=True))
    ratio = statistics.median(a / b for a, b in pairs)
    print(f"Cria {ours:.2f} s, peak {peak:.0f} MB; llama-cpp-python {llama_cpp.__version__} {peer:.2f} s")
    print(f"median ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
