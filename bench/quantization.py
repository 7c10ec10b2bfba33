"""Compares llama-quantize with llama.cpp's by KL divergence, and writes the tables and chart of docs/quantization.md.

Each model is converted to F16 and quantized by both programs, with the same importance matrix or none. Our
llama-perplexity scores every file against the F16 model. Results are kept in --work, so a run can resume.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from programs import divergence, numbers, run

ROOT = Path(__file__).resolve().parent.parent
OURS = ROOT / "build/bin"
MIXES = ["Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q4_0", "IQ4_XS", "Q3_K_M", "Q2_K"]
CALIBRATED_MIXES = ["Q4_K_M", "Q3_K_M"]
METHODS = ["llama.cpp", "Cria", "llama.cpp, imatrix", "Cria, imatrix", "Cria, calibrated"]
Scores = dict[str, list[float]]  # "size": [bytes]; a text's name: [mean KLD, its standard error]
Results = dict[str, dict[str, Scores]]  # by mix, then by method


@dataclass(frozen=True)
class Settings:
    peer: Path
    work: Path
    calibration: Path
    texts: dict[str, Path]
    chunks: int
    calibration_chunks: int
    threads: int


class Model:
    def __init__(self, folder: Path, options: list[str], settings: Settings) -> None:
        self.settings, self.options, self.name = settings, options, folder.name
        self.work = settings.work / folder.name
        self.work.mkdir(parents=True, exist_ok=True)
        self.source, self.imatrix, self.output = (self.work / f"{name}.gguf" for name in ("f16", "imatrix", "out"))
        self.threads = ["-t", settings.threads]
        if not self.source.exists():
            run(OURS / "llama-convert", folder, "--outtype", "f16", "-o", self.source)
        if not self.imatrix.exists():
            text = ["-f", settings.calibration, "--chunks", settings.calibration_chunks]
            run(OURS / "llama-imatrix", "-m", self.source, *text, "--no-ppl", "-o", self.imatrix, *self.threads)
        for name in settings.texts:
            if not self.base(name).exists():
                self.perplexity(OURS, self.source, name, "--kl-divergence-base", self.base(name))

    def base(self, text: str) -> Path:
        return self.work / f"{text}.kld"

    def perplexity(self, tools: Path, model: Path, text: str, *flags: object) -> float:
        chunks = ["-f", self.settings.texts[text], "-c", 256, "--chunks", self.settings.chunks]
        output = run(tools / "llama-perplexity", "-m", model, *chunks, *self.threads, *flags)
        return numbers(r"PPL = ([\d.]+)", output)[0]

    def quantize(self, mix: str, method: str) -> None:
        flags: list[object] = [*self.options]
        if "imatrix" in method:
            flags += ["--imatrix", self.imatrix]
        if "calibrated" in method:
            flags += ["--calibrate", self.settings.calibration, "--chunks", self.settings.calibration_chunks]
        tools = OURS if method.startswith("Cria") else self.settings.peer
        run(tools / "llama-quantize", *flags, self.source, self.output, mix, self.settings.threads)
        if tools == OURS:  # llama.cpp must load it, and find its values sound
            text = ["-p", "A", "-n", 1, "-c", 256, "-no-cnv", "--no-warmup", "--check-tensors"]
            run(self.settings.peer / "llama-completion", "-m", self.output, *text, *self.threads)

    def score(self) -> Scores:
        scores = {"size": [float(self.output.stat().st_size)]}
        for name in self.settings.texts:
            flags = ["--kl-divergence", "--kl-divergence-base", self.base(name), *self.threads]
            output = run(OURS / "llama-perplexity", "-m", self.output, *flags)
            scores[name] = divergence(output)
        return scores

    def measure(self, mixes: list[str]) -> Results:
        saved = self.work / "results.json"
        results: Results = json.loads(saved.read_text()) if saved.exists() else {}
        for mix in mixes:
            for method in METHODS if mix in CALIBRATED_MIXES else METHODS[:-1]:
                if method not in results.setdefault(mix, {}):
                    self.quantize(mix, method)
                    results[mix][method] = self.score()
                    print(self.name, mix, method, results[mix][method], file=sys.stderr)
                    saved.with_suffix(".part").write_text(json.dumps(results))
                    saved.with_suffix(".part").replace(saved)
        return {mix: results[mix] for mix in MIXES if mix in mixes}


def table(model: str, results: Results, texts: list[str]) -> str:
    lines = [f"| {model} | Text | MB | {' | '.join(METHODS)} |", "|---|---|" + "--:|" * (len(METHODS) + 1)]
    for text in texts:
        for mix, row in results.items():
            sizes = dict.fromkeys(f"{scores['size'][0] / 1e6:.1f}" for scores in row.values())
            cells = [
                f"{1000 * row[method][text][0]:.2f} ± {1000 * row[method][text][1]:.2f}" if method in row else ""
                for method in METHODS
            ]
            lines.append(f"| {mix} | {text} | {', '.join(sizes)} | {' | '.join(cells)} |")
    return "\n".join(lines)


def draw_chart(models: dict[str, Results], text: str, path: Path) -> None:
    from matplotlib.figure import Figure  # type: ignore[import-not-found, unused-ignore]

    figure = Figure(figsize=(5 * len(models), 4), layout="constrained")
    for axes, (model, results) in zip(figure.subplots(1, len(models), squeeze=False)[0], models.items(), strict=True):
        for method, style in zip(METHODS, ["C1.:", "C0.:", "C1o-", "C0o-", "C2*"], strict=True):
            rows = [row[method] for row in results.values() if method in row]
            points = sorted((scores["size"][0] / 1e6, scores[text][0]) for scores in rows)
            axes.semilogy([x for x, _ in points], [y for _, y in points], style, label=method, markersize=5)
        axes.set(title=model, xlabel="File size, MB", ylabel=f"Mean KL divergence on {text}")
        axes.legend()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="FOLDER, or FOLDER:MIX,... for fewer mixes")
    parser.add_argument("--peer", type=Path, required=True, help="the folder of llama.cpp's programs")
    parser.add_argument("--wikitext", type=Path, required=True, help="the folder of valid.txt and test.txt")
    parser.add_argument("--code", type=Path, required=True, help="a source file to score on")
    parser.add_argument("--f16-embedding", action="append", default=[], metavar="NAME", help="for this model")
    parser.add_argument("--chunks", type=int, default=12, help="of 256 tokens, from each scored text")
    parser.add_argument("--calibration-chunks", type=int, default=32, help="of 512 tokens")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--work", type=Path, default=ROOT / "build/quantization")
    parser.add_argument("--chart", type=Path, default=ROOT / "docs/quantization.png")
    args = parser.parse_args()
    texts = {"prose": args.wikitext / "test.txt", "code": args.code}
    counts = (args.chunks, args.calibration_chunks, args.threads)
    settings = Settings(args.peer, args.work, args.wikitext / "valid.txt", texts, *counts)

    models = {}
    for argument in args.models:
        folder, _, mixes = argument.partition(":")
        options = ["--token-embedding-type", "f16"] if Path(folder).name in args.f16_embedding else []
        model = Model(Path(folder), options, settings)
        models[model.name] = model.measure(mixes.split(",") if mixes else MIXES)
        print(table(model.name, models[model.name], list(texts)), end="\n\n")
    draw_chart(models, "prose", args.chart)


if __name__ == "__main__":
    main()
