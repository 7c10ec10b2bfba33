"""Weights that follow from a tensor's name. tests/support/seeded_model.c computes the same."""

import math

import numpy as np

N_VOCAB = 64
TOKENS = [(7 * i + 3) % N_VOCAB for i in range(24)]
SOURCE = [(5 * i + 1) % N_VOCAB for i in range(19)]  # what an encoder-decoder encodes


def weights(name: str, shape: list[int]) -> np.ndarray:
    """Uniform within 5/16 of 1 for a vector that is no bias, and of 0 for all else."""
    seed = 0
    for byte in name.encode():
        seed = (seed * 131 + byte) % 2**32
    x = (np.arange(math.prod(shape), dtype=np.uint32) + np.uint32(seed)) * np.uint32(0x9E3779B1)
    for _ in range(2):
        x = (x ^ x >> 15) * np.uint32(0x85EBCA77)
    centre = len(shape) == 1 and not name.endswith("bias")
    return (((x >> 16) / 32768 - 1) * 5 / 16 + centre).astype(np.float32).reshape(shape)
