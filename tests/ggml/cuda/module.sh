#!/usr/bin/env bash
# module.sh BUILD_FOLDER: the module that nvcc built loads without CUDA's libraries, and without a GPU the tools run on the
# CPU and say nothing of it.
set -euo pipefail
export CUDA_VISIBLE_DEVICES=
checkpoint=$(dirname "${BASH_SOURCE[0]}")/../../fixtures/checkpoints/llama

fail() {
    echo "error: $1" >&2
    exit 1
}

needed=$(objdump -p "$1/lib/libggml-cuda.so" | grep NEEDED)
[[ $needed != *libcu* ]] || fail "the module links more than it should: $needed"
listed=$(LD_DEBUG=libs "$1/bin/llama-cli" --list-devices 2>&1)
[[ $listed == *"calling init: "*/libggml-cuda.so*"find library=libcuda.so"* ]] || fail "the module did not look for a driver"
said=$("$1/bin/llama-completion" -m "$checkpoint" -p ABC -n 1 2>&1)
[[ ${said^^} != *CUDA* ]] || fail "a tool speaks of CUDA: $said"
echo "passed: the module is quiet without a GPU"
