"""Writes tests/fixtures/examples: a tiny random ResNet and Whisper, inputs, and what transformers makes of them."""

import json
from pathlib import Path

import numpy as np
import torch
import transformers
from example_references import classify, read_sound, transcribe, write_sound
from PIL import Image

ROOT = Path(__file__).parent.parent / "fixtures" / "examples"


def make_resnet(folder: Path) -> None:
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8, 16], depths=[2, 1], num_labels=6)
    model = transformers.ResNetForImageClassification(config)
    for name, values in model.state_dict().items():
        if "normalization" in name and values.is_floating_point():
            values.uniform_(*((0.5, 1.5) if name.endswith(("weight", "var")) else (-0.3, 0.3)))
    model.save_pretrained(folder)
    settings = {"size": 32, "crop_pct": 0.875, "resample": 3, "image_mean": [0.5, 0.4, 0.3], "image_std": [0.2] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    for name, shape in [("wide.png", (41, 54, 3)), ("tall.jpg", (29, 20, 3))]:
        Image.fromarray(np.random.default_rng(1).integers(0, 256, shape, dtype=np.uint8)).save(folder / name)
        (folder / f"{name}.logits").write_text("".join(f"{value:.7g}\n" for value in classify(folder, folder / name)))


def make_whisper(folder: Path) -> None:
    end = 20
    special = {"pad_token_id": end, "bos_token_id": end, "eos_token_id": end, "decoder_start_token_id": 21}
    sizes = {"attention_heads": 2, "layers": 2, "ffn_dim": 16}
    config = transformers.WhisperConfig(
        vocab_size=27,
        num_mel_bins=16,
        d_model=16,
        max_source_positions=50,
        max_target_positions=24,
        init_std=0.5,
        begin_suppress_tokens=None,
        **{f"{half}_{key}": size for half in ("encoder", "decoder") for key, size in sizes.items()},
        **special,
    )
    transformers.WhisperForConditionalGeneration(config).save_pretrained(folder)
    rules = {
        **special,
        "is_multilingual": True,
        "lang_to_id": {"<|en|>": 22, "<|de|>": 23},
        "task_to_id": {"transcribe": 24, "translate": 25},
        "no_timestamps_token_id": 26,
        "suppress_tokens": [3, *range(21, 27)],
        "begin_suppress_tokens": [0, end],
        "max_length": 24,
    }
    (folder / "generation_config.json").write_text(json.dumps(rules))
    (folder / "preprocessor_config.json").write_text(json.dumps({"feature_size": 16, "chunk_length": 1}))
    letters = "abcdefghijklmnopqrst"
    (folder / "vocab.json").write_text(json.dumps({f"Ġ{letter}Ã©": i for i, letter in enumerate(letters)}))
    seconds = np.arange(4000) / 16000
    write_sound(folder / "chirp.wav", 0.5 * np.sin(2 * np.pi * (200 + 9000 * seconds) * seconds))
    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(folder)
    ids = transcribe(model, extractor, read_sound(folder / "chirp.wav"))
    (folder / "chirp.txt").write_text("".join(f" {letters[i]}é" for i in ids if i < end) + "\n")


if __name__ == "__main__":
    torch.manual_seed(2)
    make_resnet(ROOT / "resnet")
    make_whisper(ROOT / "whisper")
