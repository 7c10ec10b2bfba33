#!/usr/bin/env bash
# check.sh BUILD_FOLDER: builds and runs the GPU tests in a folder configured with -DCRIA_CUDA_SHIM=ON. A missing device
# fails. sm_75 has less shared memory than sm_90, and so gets other tiles.
set -euo pipefail

# The longest come first.
checks=(
    "90 ggml-gpu-shapes CUDA"
    "90 ggml-gpu-graphs CUDA"
    "90 ggml-ops-reference CUDA"
    "75 ggml-gpu-shapes CUDA attention"
    "90 llama-gpu-models CUDA"
    "90 ggml-cuda-host"
    "90 ggml-gpu-indices CUDA"
    "90 ggml-gpu-memory CUDA"
)

# run CAPABILITY PROGRAM [ARGUMENTS]
run() {
    local log
    if log=$(CUDA_SHIM_DEVICES=$1 "./$2" "${@:3}" 2>&1); then
        echo "passed in $SECONDS s: $*"
    else
        printf '%s\nFAILED: %s\n' "$log" "$*"
        return 1
    fi
}
export -f run

printf '%s\n' "${checks[@]}" | cut -d ' ' -f 2 | sort -u | xargs cmake --build "$1" --parallel "$(nproc)" --target
cd "$1/tests"
printf '%s\n' "${checks[@]}" | xargs -L 1 -P "$(nproc)" bash -c 'run "$@"' run
