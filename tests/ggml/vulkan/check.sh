#!/usr/bin/env bash
# check.sh BUILD_FOLDER: validates the shaders, and runs the Vulkan tests under the validation layer. It uses the
# driver's first device, a software one too, unless GGML_VK_VISIBLE_DEVICES names another. A missing device or layer
# fails, as does any message of the layer.
set -euo pipefail

export GGML_VK_VISIBLE_DEVICES=${GGML_VK_VISIBLE_DEVICES:-0}
export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LOADER_DEBUG=layer
export VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT

# run PRODUCTS PROGRAM [ARGUMENTS]
run() {
    local log
    if log=$(GGML_VK_PRODUCTS=$1 "./$2" "${@:3}" 2>&1) && grep -q 'Insert instance layer.*KHRONOS_validation' <<<"$log" &&
        ! grep -qE 'Validation (Error|Warning)|VUID-' <<<"$log"; then
        echo "passed in $SECONDS s: $*"
    else
        grep -vE '^(LAYER|INFO|DEBUG|WARNING . LAYER|$)' <<<"$log" || true
        echo "FAILED: $*"
        return 1
    fi
}
export -f run

cd "$1/tests"
for shader in ../ggml/src/vulkan/*.spv; do spirv-val --target-env vulkan1.2 --scalar-block-layout "$shader"; done

# The longest come first. Compiling pipelines takes most of the time, so lesser kinds of product get fewer cases.
xargs -L 1 -P "$(nproc)" bash -c 'set -f; run "$@"' run <<'LIST'
matrix ggml-ops-reference Vulkan
matrix llama-gpu-models Vulkan
matrix ggml-gpu-graphs Vulkan
integer ggml-gpu-graphs Vulkan product*
float ggml-gpu-graphs Vulkan product*
matrix ggml-gpu-indices Vulkan
matrix ggml-gpu-memory Vulkan
matrix ggml-vulkan-setup
LIST
