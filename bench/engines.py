"""Builds bench/driver.c against Cria and against a native llama.cpp, and talks to the two programs."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
AVX2_OPTIONS = " -DGGML_NATIVE=OFF" + "".join(f" -DGGML_{name}=ON" for name in ("AVX", "AVX2", "BMI2", "FMA", "F16C"))


def compile_program(source: str, out: Path, *flags: str) -> Path:
    subprocess.run(["cc", "-O2", "-w", str(BENCH / source), "-o", str(out), *flags], check=True)
    return out


def link_driver(source: str, out: Path, includes: list[Path], libraries: Path) -> Path:
    flags = [f"-I{folder}" for folder in includes] + [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lllama"]
    return compile_program(source, out.with_name(f"{out.name}-{Path(source).stem}"), *flags)


def cria_driver(work: Path, source: str = "driver.c") -> Path:
    return link_driver(source, work / "cria", [ROOT / "ggml/include", ROOT / "llama/include"], ROOT / "build/lib")


def peer_driver(work: Path, venv: Path, avx2: bool, source: str = "driver.c") -> Path:
    """Ready-made builds of llama.cpp leave out instruction sets, so pip compiles one for this CPU."""
    pattern = "lib/python*/site-packages/llama_cpp/lib"
    if not any(venv.glob(pattern)):
        print("Compiling llama.cpp, which takes a few minutes", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", str(venv)], check=True)
        options = {"CMAKE_ARGS": "-DLLAVA_BUILD=OFF" + (AVX2_OPTIONS if avx2 else "")}
        pip = [str(venv / "bin/pip"), "install", "--quiet", "--no-cache-dir", "--no-binary", "llama-cpp-python"]
        subprocess.run([*pip, "llama-cpp-python"], check=True, env=os.environ | options)
    libraries = next(venv.glob(pattern))
    return link_driver(source, work / "llama.cpp", [libraries.parent.parent / "include"], libraries)


def ceilings(work: Path, threads: int) -> tuple[float, float]:
    """The read rate in GB/s, and the int8 rate in G multiply-adds a second."""
    words = subprocess.check_output([str(work / "limits"), str(threads)], text=True).split()
    return float(words[1]), float(words[3])


@dataclass(frozen=True)
class Setup:
    model: Path
    threads: int
    depth: int = 0
    sequences: int = 1


class Engine:
    """A driver that keeps its model loaded, and sleeps between measurements."""

    def __init__(self, program: Path, setup: Setup, flash: bool = True) -> None:
        numbers = (setup.threads, int(flash), setup.depth, setup.sequences)
        command = [str(program), str(setup.model), *map(str, numbers)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        self.system_info = self.read_line()
        self.peak_mib = 0.0

    def read_line(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line:
            sys.exit(f"error: {self.process.args!r} ended with status {self.process.wait()}")
        return line.strip()

    def rate(self, tokens: int, steps: int) -> float:
        print(tokens, steps, file=self.process.stdin)
        rate, self.peak_mib = map(float, self.read_line().split())
        return rate

    def close(self) -> None:
        self.process.communicate()
