"""Writes tests/fixtures/architectures/: for each tiny model its settings, the shapes of its tensors, and the last
row of its results. These come from transformers and peft or, for an architecture that they lack, from llama.cpp.

It also runs Cria's conversion of each checkpoint in llama.cpp, and prints both runtimes' errors over all tokens.
"""

import argparse
import copy
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import checkpoint_cases
import gguf
import gguf_cases
import numpy as np
import peft
import published_cases
import runtimes
import torch
import transformers
from make_checkpoints import save_tokenizer
from safetensors.torch import load_file, save_file
from seeded import SOURCE, TOKENS, weights

FOLDER = Path(__file__).parent.parent / "fixtures" / "architectures"
AUTO_CLASSES = {"logits": "AutoModelForCausalLM", "tokens": "AutoModel", "pooled": "AutoModelForSequenceClassification"}
PEER_TOLERANCE = 1e-3


def reseed(path: Path) -> dict[str, list[int]]:
    shapes = {name: list(tensor.shape) for name, tensor in sorted(load_file(path).items())}
    save_file({name: torch.tensor(weights(name, shape)) for name, shape in shapes.items()}, path, {"format": "pt"})
    return shapes


def add_adapter(model: Any, settings: dict[str, Any], folder: Path) -> tuple[Any, dict[str, Any]]:
    peft.get_peft_model(copy.deepcopy(model), peft.LoraConfig(**settings)).save_pretrained(
        folder, save_embedding_layers=False
    )
    tensors = reseed(folder / "adapter_model.safetensors")
    config = json.loads((folder / "adapter_config.json").read_text())
    kept = {key: value for key, value in config.items() if key in {*settings, "peft_type"} - {"target_modules"}}
    return peft.PeftModel.from_pretrained(model, folder), {"adapter": {"config": kept, "tensors": tensors}}


def run_model(model: Any, case: checkpoint_cases.Case) -> np.ndarray:
    inputs = {"input_ids": torch.tensor([TOKENS])}
    if case.kind == "logits" and model.config.is_encoder_decoder:
        inputs = {"input_ids": torch.tensor([SOURCE]), "decoder_input_ids": inputs["input_ids"]}
    if case.kind == "pooled" and getattr(model.config, "type_vocab_size", 1) > 1:
        separator = TOKENS.index(case.settings["sep_token_id"])
        inputs["token_type_ids"] = (torch.arange(len(TOKENS)) > separator).long()[None]
    with torch.no_grad():
        output = model(**inputs)[0]
    return output.reshape(-1, output.shape[-1]).numpy()


def round_gelu(model: Any) -> Any:
    """llama.cpp looks GELU up in a table of halves, which alone moves a deep Gemma by 3e-3."""
    for module in model.modules():
        if type(module).__name__ in ("GELUTanh", "NewGELUActivation"):
            module.register_forward_pre_hook(lambda _, inputs: inputs[0].half().float())
            module.register_forward_hook(lambda _, __, output: output.half().float())
    return model


def make_checkpoint(case: checkpoint_cases.Case, folder: Path) -> tuple[dict[str, Any], np.ndarray, np.ndarray]:
    auto_class = getattr(transformers, case.auto_class or AUTO_CLASSES[case.kind])
    config = transformers.AutoConfig.for_model(case.model_type, **copy.deepcopy(case.settings))
    auto_class.from_config(config).save_pretrained(folder)
    save_tokenizer(folder / "tokenizer.json")
    fixture = {
        "config": json.loads((folder / "config.json").read_text()),
        "tensors": reseed(folder / "model.safetensors"),
    }
    model = auto_class.from_pretrained(folder, attn_implementation="eager")
    if case.lora:
        model, adapter = add_adapter(model, case.lora, folder / "adapter")
        fixture |= adapter
    return fixture, run_model(model, case), run_model(round_gelu(model), case)


def write_gguf(path: Path, architecture: str, keys: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    writer = gguf.GGUFWriter(path, architecture)
    adders = {bool: writer.add_bool, int: writer.add_uint32, float: writer.add_float32, str: writer.add_string}
    for key, value in keys.items():
        adders[type(value)](key, value)
    for name, values in arrays.items():
        writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def make_gguf(case: gguf_cases.GgufCase, path: Path) -> dict[str, Any]:
    write_gguf(path, case.architecture, case.all_keys(), {n: weights(n, shape) for n, shape in case.tensors().items()})
    return {"keys": {"general.architecture": case.architecture} | case.all_keys(), "tensors": case.tensors()}


def make_published(case: published_cases.PublishedCase, folder: Path) -> dict[str, Any]:
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(case.config))
    save_tokenizer(folder / "tokenizer.json")
    save_file({n: torch.tensor(weights(n, shape)) for n, shape in case.tensors().items()}, folder / "model.safetensors")
    return {"config": case.config, "tensors": case.tensors(), "reference": "llama.cpp"}


def error_of(runtime: runtimes.Runtime, files: list[Path], kind: str, want: np.ndarray) -> float:
    has_source = gguf.GGUFReader(files[0]).fields["general.architecture"].contents() == "t5"
    try:
        return runtimes.relative_error(
            runtime.evaluate(files[0], [SOURCE, TOKENS] if has_source else [TOKENS], kind, 0, *files[1:]).values, want
        )
    except subprocess.CalledProcessError:
        return float("inf")


def make(name: str, cria: runtimes.Runtime, peer: runtimes.Runtime, work: Path) -> bool:
    files = [work / "model.gguf"]
    if name in gguf_cases.CASES:
        kind = gguf_cases.CASES[name].kind
        fixture = make_gguf(gguf_cases.CASES[name], files[0])
        want = peer.evaluate(files[0], [TOKENS], kind).values.reshape(len(TOKENS), -1)
        agrees, remark = True, "is the reference"
    elif name in published_cases.CASES:
        published = published_cases.CASES[name]
        kind = published.kind
        write_gguf(files[0], published.architecture, published.all_keys(), published.arrays())
        want = peer.evaluate(files[0], [TOKENS], kind).values.reshape(len(TOKENS), -1)
        fixture = make_published(published, work / name)
        runtimes.convert(work / name, files[0], "f32", "--model-name", "tiny")
        error = error_of(peer, files, kind, want)
        agrees, remark = error < PEER_TOLERANCE, f"is the reference, and {error:.0e} on Cria's file"
    else:
        case = checkpoint_cases.CASES[name]
        kind = case.kind
        fixture, want, peer_want = make_checkpoint(case, work / name)
        runtimes.convert(work / name, files[0], "f32", "--model-name", "tiny")
        if case.lora:
            files.append(runtimes.convert(work / name / "adapter", work / "adapter.gguf", "f32", "--base", files[0]))
        error = error_of(peer, files, kind, peer_want)
        agrees, remark = (error < PEER_TOLERANCE) != bool(case.departure), f"{error:.0e} {case.departure}"
    fixture |= {"kind": kind, "expected": [float(f"{value:.7g}") for value in want[-1]]}
    (FOLDER / f"{name}.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")
    print(f"{name:24} Cria {error_of(cria, files, kind, want):.0e}, llama.cpp {remark}", flush=True)
    return agrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="its prefix, with bin, include and lib")
    parser.add_argument(
        "names", nargs="*", default=[*checkpoint_cases.CASES, *gguf_cases.CASES, *published_cases.CASES]
    )
    arguments = parser.parse_args()
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        cria, peer = runtimes.cria(work), runtimes.llama_cpp(work, arguments.llama_cpp)
        surprises = [name for name in arguments.names if not make(name, cria, peer, work)]
    sys.exit(f"llama.cpp does not behave as listed: {' '.join(surprises)}" if surprises else 0)


if __name__ == "__main__":
    main()
