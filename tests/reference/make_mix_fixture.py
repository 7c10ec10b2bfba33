"""Records the type that llama.cpp's quantizer gives each tensor of several model shapes, in every mix.

Usage: make_mix_fixture.py PATH/TO/llama-quantize > tests/fixtures/formats/mixes.txt

A "model" line gives the architecture, blocks, row length, query heads per KV head, experts, and whether the output is
tied. Each "mix" line after it gives a mix, whether there was an importance matrix, and then each kind of tensor with
its type per block, in runs such as "q6_K*4,q4_K*2".
"""

import itertools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np

MIXES = """Q8_0 Q6_K Q5_K_M Q5_K_S Q5_1 Q5_0 Q4_K_M Q4_K_S Q4_1 Q4_0 IQ4_NL IQ4_XS Q3_K_L Q3_K_M Q3_K_S IQ3_M IQ3_S
IQ3_XS IQ3_XXS Q2_K Q2_K_S IQ2_M IQ2_S IQ2_XS IQ2_XXS IQ1_M IQ1_S TQ2_0 TQ1_0 Q1_0 MXFP4_MOE F16""".split()
MODELS = [
    ("llama", 16, 256, 1, 0, False),
    ("llama", 16, 256, 2, 0, True),
    ("llama", 16, 256, 4, 0, False),
    ("llama", 16, 256, 1, 8, False),
    ("llama", 16, 256, 1, 4, False),
    ("llama", 80, 256, 2, 0, False),
    ("llama", 8, 384, 1, 0, True),
    ("gpt2", 12, 256, 1, 0, True),
    ("falcon", 16, 256, 4, 0, False),
]


def matrices(arch, n_blocks, n_experts, tied):
    attention = ["attn_q", "attn_k", "attn_v"] if arch == "llama" else ["attn_qkv"]
    ffn = ["ffn_gate", "ffn_up", "ffn_down"] if arch == "llama" else ["ffn_up", "ffn_down"]
    kinds = [*attention, "attn_output", *(kind + "_exps" if n_experts else kind for kind in ffn)]
    return ["token_embd", *([] if tied else ["output"]), *(f"blk.{i}.{k}" for i in range(n_blocks) for k in kinds)]


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_files(folder, arch, n_blocks, width, group, n_experts, tied):
    model = gguf.GGUFWriter(folder / "model.gguf", arch)
    model.add_block_count(n_blocks)
    model.add_context_length(64)
    model.add_embedding_length(width)
    model.add_feed_forward_length(width)
    model.add_head_count(4)
    model.add_head_count_kv(4 // group)
    model.add_layer_norm_eps(1e-5)
    model.add_layer_norm_rms_eps(1e-5)
    model.add_expert_count(n_experts)
    model.add_expert_used_count(min(n_experts, 2))
    imatrix = gguf.GGUFWriter(folder / "imatrix.gguf", "none")
    imatrix.add_type("imatrix")
    imatrix.add_array("imatrix.datasets", ["none"])
    imatrix.add_uint32("imatrix.chunk_count", 1)
    imatrix.add_uint32("imatrix.chunk_size", 1)
    for name in matrices(arch, n_blocks, n_experts, tied):
        count = n_experts if name.endswith("_exps") else 1
        model.add_tensor(f"{name}.weight", np.zeros((count, 2, width), np.float32))
        imatrix.add_tensor(f"{name}.weight.in_sum2", np.ones((count, width), np.float32))
        imatrix.add_tensor(f"{name}.weight.counts", np.ones((count, 1), np.float32))
    finish(model)
    finish(imatrix)


def describe(program, folder, mix, weighted):
    flags = ["--imatrix", folder / "imatrix.gguf"] if weighted else []
    run = subprocess.run([program, "--dry-run", *flags, folder / "model.gguf", mix], capture_output=True, text=True)
    run.check_returncode()
    kinds = {}
    for kind, new_type in re.findall(r"\] (?:blk\.\d+\.)?(\w+)\.weight .*\((\w+)\)", run.stderr):
        kinds.setdefault(kind, []).append(new_type)
    runs = {kind: [f"{t}*{len(list(same))}" for t, same in itertools.groupby(types)] for kind, types in kinds.items()}
    return " ".join(f"{kind}={','.join(parts)}" for kind, parts in runs.items())


with tempfile.TemporaryDirectory() as scratch:
    for arch, *sizes in MODELS:
        write_files(Path(scratch), arch, *sizes)
        print("model", arch, *map(int, sizes))
        for mix in MIXES:
            plain, weighted = (describe(sys.argv[1], Path(scratch), mix, flag) for flag in (False, True))
            print("mix", mix, 0, plain)
            if weighted != plain:
                print("mix", mix, 1, weighted)
