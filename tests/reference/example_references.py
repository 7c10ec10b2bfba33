"""What transformers makes of the inputs of the ResNet and Whisper examples."""

import wave
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

RATE = 16000


def pixels_of(checkpoint: Path, picture: Path) -> Any:
    processor = transformers.ConvNextImageProcessorPil.from_pretrained(checkpoint)
    return processor(Image.open(picture).convert("RGB"), return_tensors="pt").pixel_values


def classify(checkpoint: Path, picture: Path) -> list[float]:
    model = transformers.ResNetForImageClassification.from_pretrained(checkpoint)
    with torch.inference_mode():
        return list(model(pixels_of(checkpoint, picture)).logits[0].tolist())


def read_sound(path: Path) -> NDArray[np.float32]:
    """Reads 16-bit mono WAV at 16 kHz."""
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16).astype(np.float32) / np.float32(32768)


def write_sound(path: Path, samples: NDArray[Any]) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype(np.int16).tobytes())


def transcribe(model: Any, extractor: Any, samples: NDArray[np.float32], language: str | None = None) -> list[int]:
    features = extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    return list(model.generate(features, task="transcribe", language=language)[0].tolist())
