"""Builds the programs of tests/ggml/outside against llama.cpp's libraries, and records what they print."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
FIXTURES = TESTS / "fixtures/outside"
QUIET = os.environ | {"GGML_NO_BACKTRACE": "1"}


def build(source: Path, prefix: Path, work: Path) -> Path:
    compiler, libraries = "c++" if source.suffix == ".cpp" else "cc", prefix / "lib"
    flags = [f"-I{prefix}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lggml", "-lggml-base", "-lggml-cpu"]
    subprocess.run([compiler, "-w", source, "-o", work / source.stem, *flags, "-lm"], check=True)
    return work / source.stem


def answers(program: Path) -> list[list[str]]:
    """The library aborts on a form that it does not take, so the program is started again after that case."""
    cases, found = subprocess.check_output([program, "list"], text=True).splitlines(keepends=True), []
    while cases:
        run = subprocess.run([program], input="".join(cases), text=True, capture_output=True, env=QUIET, check=False)
        lines = run.stdout.splitlines()
        found += [line.split() for line in lines]
        cases = cases[len(lines) + 1 :]
    return found


def sound_answers(program: Path) -> str:
    """Some forms are misread without a complaint. All hold the same values, so those differ from an op's first form."""
    first, kept = {}, []
    for words in answers(program):
        figures = [float(word) for word in words[-3:]]
        pairs = list(zip(figures, first.setdefault(words[0], figures), strict=True))
        if all(abs(a - b) < 0.03 * max(1, abs(b)) for a, b in pairs[words[1] == "i32" :]):  # integers are larger
            kept.append(" ".join(words) + "\n")
    return "".join(kept)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="the prefix under which it is installed")
    prefix = parser.parse_args().llama_cpp
    FIXTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        for source in (TESTS / "ggml/outside/sources").glob("*.c*"):
            program = build(source, prefix, Path(work))
            if source.stem == "ops":
                text = sound_answers(program)
            else:
                text = subprocess.check_output([program, Path(work) / "model.gguf"], text=True, env=QUIET)
            (FIXTURES / f"{source.stem}.txt").write_text(text)


if __name__ == "__main__":
    main()
