"""Prints the squared error of llama.cpp's encoders, without and with importances, on the rows of test_search.c.

Usage: measure_peer_errors.py PATH/TO/libggml-base.so > tests/fixtures/formats/peer-errors.txt
"""

import ctypes
import sys

import gguf
import numpy as np

WIDTH, HEIGHT = 256, 5
TYPES = """Q8_0 Q6_K Q5_K Q5_1 Q5_0 Q4_K Q4_1 Q4_0 IQ4_NL IQ4_XS MXFP4 NVFP4 Q3_K IQ3_S IQ3_XXS Q2_K IQ2_S IQ2_XS
IQ2_XXS IQ1_M IQ1_S TQ2_0 TQ1_0 Q1_0""".split()


def draw(count):
    state = 1
    for _ in range(4 * count):
        state = (state * 1664525 + 1013904223) % 2**32
        yield (state >> 16) / 65536


sums = (np.fromiter(draw(WIDTH * (HEIGHT + 1)), float).reshape(-1, WIDTH, 4).sum(axis=2) - 2).astype(np.float32)
values, importance = sums[:HEIGHT] / 16, np.float32(0.1) + 2 * sums[HEIGHT] ** 2
peer = ctypes.CDLL(sys.argv[1])
peer.ggml_quantize_requires_imatrix.restype = ctypes.c_bool


def address(array):
    return None if array is None else ctypes.c_void_p(array.ctypes.data)


for name in TYPES:
    kind = gguf.GGMLQuantizationType[name]
    for weights in [importance] if peer.ggml_quantize_requires_imatrix(kind) else [None, importance]:
        blocks = np.zeros(values.size * 2, np.uint8)
        shape = map(ctypes.c_int64, (0, HEIGHT, WIDTH))
        peer.ggml_quantize_chunk(kind, address(values), address(blocks), *shape, address(weights))
        decoded = np.zeros_like(values)
        getattr(peer, "dequantize_row_" + name.lower().replace("_k", "_K"))(
            address(blocks), address(decoded), ctypes.c_int64(values.size)
        )
        error = ((decoded - values) ** 2 * (1 if weights is None else weights)).sum(dtype=float)
        print(name, int(weights is not None), f"{error:.6g}")
