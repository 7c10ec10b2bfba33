"""Compares the ResNet or Whisper example with transformers on a real checkpoint, in results or in speed."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from example_references import classify, pixels_of, read_sound, transcribe

ROUNDS = 7


def run(command: list[str | Path]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=True)


def milliseconds(call: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    time.sleep(0.1)  # lets its threads stop spinning
    return statistics.median(times[1:])


def race(command: list[str | Path], file: Path, peers: dict[str, Callable[[], object]], repeats: int) -> None:
    """Each round times everyone in turn, after one run to warm up."""
    times: dict[str, list[float]] = {name: [] for name in ["Cria", *peers]}
    for _ in range(ROUNDS):
        lines = run([*command, *[file] * (repeats + 1)]).stderr.splitlines()
        times["Cria"].append(statistics.median(float(line.split()[0]) for line in lines[1:]))
        for name, call in peers.items():
            times[name].append(milliseconds(call, repeats))
    for name, own in times.items():
        ratio = statistics.median(theirs / ours for theirs, ours in zip(own, times["Cria"], strict=True))
        print(f"{name}: {statistics.median(own):.1f} ms, {ratio:.2f} times Cria's time")


def check_resnet(command: list[str | Path], checkpoint: Path, pictures: list[Path]) -> None:
    for picture in pictures:
        ours = map(float, run([*command, "-l", picture]).stdout.split())
        worst = max(abs(a - b) for a, b in zip(ours, classify(checkpoint, picture), strict=True))
        print(f"{picture.name}: the logits differ by at most {worst:.1e}")


def time_resnet(command: list[str | Path], checkpoint: Path, picture: Path, threads: int) -> None:
    import onnxruntime

    model = transformers.ResNetForImageClassification.from_pretrained(checkpoint)
    pixels = pixels_of(checkpoint, picture)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        torch.onnx.export(model, (pixels,), file.name, input_names=["pixels"], dynamo=False)
        session = onnxruntime.InferenceSession(file.name, options)
    peers = {"PyTorch": lambda: model(pixels), "ONNX Runtime": lambda: session.run(None, {"pixels": pixels.numpy()})}
    with torch.inference_mode():
        race(command, picture, peers, repeats=5)


def compare_whisper(command: list[str | Path], checkpoint: Path, sounds: list[Path], times: bool) -> None:
    model = transformers.WhisperForConditionalGeneration.from_pretrained(checkpoint)
    processor = transformers.WhisperProcessor.from_pretrained(checkpoint)

    def transcript(sound: Path) -> str:
        # To detect the language, transformers would run the encoder a second time.
        ids = transcribe(model, processor.feature_extractor, read_sound(sound), "en" if times else None)
        return str(processor.decode(ids, skip_special_tokens=True))

    if times:
        race(command, sounds[0], {"PyTorch": lambda: transcript(sounds[0])}, repeats=1)
        return
    for sound in sounds:
        ours, theirs = run([*command, sound]).stdout.strip(), transcript(sound).strip()
        print(f"{sound.name}: same: {ours}" if ours == theirs else f"{sound.name}: differs:\n{ours}\n{theirs}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="example-resnet or example-whisper")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("files", type=Path, nargs="+", help="pictures, or 16 kHz mono WAV files of up to 30 s")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--time", action="store_true", help="time the first file instead")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    command = [args.program, "-v", "-t", str(args.threads), args.checkpoint]
    if "whisper" in args.program.name:
        compare_whisper(command, args.checkpoint, args.files, args.time)
    elif args.time:
        time_resnet(command, args.checkpoint, args.files[0], args.threads)
    else:
        check_resnet(command, args.checkpoint, args.files)


if __name__ == "__main__":
    main()
