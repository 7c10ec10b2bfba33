"""Writes tests/fixtures/formats/ with the `gguf` package.

Usage: make_format_fixtures.py LIBGGML_BASE_SO

The package cannot decode Q1_0, so that type's values come from llama.cpp's library, called as a black box.
"""

import ctypes
import sys
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

FOLDER = Path(__file__).parent.parent / "fixtures" / "formats"
NO_DECODER = {Type.Q8_1, Type.Q8_K, Type.I8, Type.I16, Type.I32, Type.I64, Type.F64}
N_VALUES = 2048


def save(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def decode(blocks: NDArray[np.uint8], kind: Type, library: ctypes.CDLL) -> NDArray[np.float32]:
    if kind != Type.Q1_0:
        return np.asarray(gguf.dequantize(blocks, kind), dtype=np.float32).ravel()
    values = np.zeros(N_VALUES, np.float32)
    library.dequantize_row_q1_0(blocks.ctypes, values.ctypes, ctypes.c_int64(N_VALUES))
    return values


def random_blocks(kind: Type, rng: np.random.Generator) -> NDArray[np.uint8]:
    block_size, type_size = gguf.GGML_QUANT_SIZES[kind]
    blocks = rng.integers(0, 256, (N_VALUES // block_size, type_size), dtype=np.uint8)
    if kind == Type.MXFP4:
        blocks[:5, 0] = [0, 1, 2, 254, 255]
    if kind == Type.NVFP4:
        blocks[:2, :4] = [[0, 1, 7, 8], [0x7E, 0x7F, 0x80, 0xFF]]
    return blocks.reshape(1, -1)


def encoder_input(rng: np.random.Generator) -> NDArray[np.float32]:
    rows = rng.standard_normal((64, 32)) * 10.0 ** rng.uniform(-9, 4, (64, 1))
    rows[0] = 0
    rows[1] = -3
    rows[2] = [127, *np.arange(-15, 16) + 0.5]  # ties in Q8_0
    rows[3] = [-8, 8, *np.arange(-15, 15) / 2]  # ties in Q4_0, and an extreme of both signs
    rows[4] = 1 + np.arange(32) * 2.0**-11  # ties in F16
    rows[5] = 1 + np.arange(32) * 2.0**-8  # ties in BF16
    rows[6] = np.arange(32) * 2.0**-25  # ties among subnormal halves
    rows[7] = 65504 + np.arange(32)  # the edge of overflow in F16
    return rows.astype(np.float32).reshape(1, -1)


def write_blocks(library: ctypes.CDLL) -> None:
    rng = np.random.default_rng(1)
    writer = gguf.GGUFWriter(FOLDER / "blocks.gguf", "test")
    for kind in sorted(set(Type) - NO_DECODER):
        blocks = random_blocks(kind, rng)
        writer.add_tensor(f"{kind.name.lower()}.blocks", blocks, raw_dtype=kind)
        writer.add_tensor(f"{kind.name.lower()}.decoded", decode(blocks, kind, library))
    values = encoder_input(rng)
    writer.add_tensor("input", values)
    for kind in (Type.F32, Type.F16, Type.BF16, Type.Q8_0, Type.Q4_0):
        writer.add_tensor(f"{kind.name.lower()}.encoded", gguf.quantize(values, kind).view(np.uint8), raw_dtype=kind)
    save(writer)


def write_sample(name: str, endianess: gguf.GGUFEndian) -> None:
    writer = gguf.GGUFWriter(FOLDER / name, "test", endianess=endianess)
    writer.add_custom_alignment(64)
    writer.add_uint8("u8", 200)
    writer.add_int8("i8", -100)
    writer.add_uint16("u16", 60000)
    writer.add_int16("i16", -30000)
    writer.add_uint32("u32", 4_000_000_000)
    writer.add_int32("i32", -2_000_000_000)
    writer.add_float32("f32", 1.5)
    writer.add_uint64("u64", 2**63 + 1)
    writer.add_int64("i64", -(2**62))
    writer.add_float64("f64", 0.1)
    writer.add_bool("bool", True)
    writer.add_string("text", "naïve")
    writer.add_array("numbers", [1, -2, 3])
    writer.add_array("strings", ["one", "", "a\0b"])
    writer.add_tensor("matrix", np.arange(6, dtype=np.float32).reshape(2, 3))
    writer.add_tensor("cube", np.arange(32, dtype=np.int16).reshape(4, 4, 2))
    save(writer)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    np.seterr(all="ignore")
    write_blocks(ctypes.CDLL(sys.argv[1]))
    write_sample("sample.gguf", gguf.GGUFEndian.LITTLE)
    write_sample("sample-big-endian.gguf", gguf.GGUFEndian.BIG)


if __name__ == "__main__":
    main()
