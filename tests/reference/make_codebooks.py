"""Prints ggml/src/quant/codebooks.c from the constants of the `gguf` package. Run clang-format on the result."""

from collections.abc import Iterable

import numpy as np
from gguf import quants

GRIDS = {  # our name: the package's class, our name for its levels
    "iq1": (quants.IQ1_S, "iq1"),
    "iq2_xxs": (quants.IQ2_XXS, "iq2"),
    "iq2_xs": (quants.IQ2_XS, "iq2"),
    "iq2_s": (quants.IQ2_S, "iq2"),
    "iq3_xxs": (quants.IQ3_XXS, "iq3_xxs"),
    "iq3_s": (quants.IQ3_S, "iq3_s"),
}


def pack(level_indices: Iterable[int]) -> int:
    return sum(int(index) << (j % 4 * 8 + j // 4 * 4) for j, index in enumerate(level_indices))


def main() -> None:
    levels: dict[str, list[int]] = {"iq4": list(quants.IQ4_NL.kvalues), "fp4": list(quants.MXFP4.kvalues)}
    grids: dict[str, list[int]] = {}
    for name, (source, levels_name) in GRIDS.items():
        source.init_grid()
        grid = np.squeeze(np.asarray(source.grid)).astype(int)
        found = np.unique(grid).tolist()
        assert levels.setdefault(levels_name, found) == found
        grids[name] = [pack(np.searchsorted(found, entry)) for entry in grid]

    print("/* Printed by tests/reference/make_codebooks.py. */")
    print('#include "quant/codebooks.h"\n')
    for name, values in levels.items():
        print(f"const int8_t {name}_levels[16] = {{{', '.join(map(str, values))}}};")
    for name, entries in grids.items():
        print(f"\nconst uint32_t {name}_grid[{len(entries)}] = {{{''.join(f'0x{e:08x}, ' for e in entries)}}};")


if __name__ == "__main__":
    main()
