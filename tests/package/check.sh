#!/usr/bin/env bash
# Uses Cria in each way that it is shipped: check.sh BUILD_FOLDER [WAY...]. The build folder must be complete.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath "$1")
shift
ways=(tarball debian find_package pkg_config engine_alone fetch_content)
(($#)) && ways=("$@")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
outside=$root/tests/package/outside
checkpoint=$root/tests/fixtures/checkpoints/llama
prefix="$work/a prefix"
export LLAMA_CACHE=$work/cache

expect() {
    local want=$1 got
    shift
    got=$("$@")
    [[ $got == "$want" ]] && return
    echo "error: $* printed '$got', not '$want'" >&2
    return 1
}

build_project() {
    cmake -S "$1" -B "$2" -G Ninja --log-level=WARNING --no-warn-unused-cli -DGGML_VULKAN=OFF -DGGML_CUDA=OFF \
        "${@:3}" >/dev/null
    cmake --build "$2" --parallel "$(nproc)" >"$2/log" || ! cat "$2/log"
}

check_engines() {
    expect 14 "$1/engine"
    expect 14 "$1/engine-static"
}

check_runtimes() {
    local likeliest
    likeliest=$(od -An -v -w4 -tf4 "$checkpoint/logits.f32" | nl -v0 | sort -gk2 | awk 'END { print $1 }')
    expect "$likeliest" "$1/runtime" model.gguf
    expect "$likeliest" "$1/runtime-static" model.gguf
}

check_chat() {
    ldd "$1/bin/llama-cli" | grep -F "libllama.so.0 => $1/" >/dev/null
    expect HELLO "$1/bin/llama-cli" -m "$checkpoint" -st -p ABC --chat-template '{{ messages[0].content }}' \
        --grammar 'root ::= "HELLO"' --log-disable
}

way_tarball() {
    check_chat "$prefix"
}

way_debian() {
    cpack --config "$build/CPackConfig.cmake" -G DEB -B debian >/dev/null
    dpkg-deb --field debian/cria_*.deb Depends | grep libpcre2 >/dev/null
    dpkg-deb --extract debian/cria_*.deb debian/root
    check_chat "$work/debian/root/usr"
}

way_find_package() {
    build_project "$outside" found -DCMAKE_PREFIX_PATH="$prefix"
    check_engines found
    check_runtimes found
}

way_pkg_config() {
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    mkdir linked
    pkg-config --cflags --libs llama | xargs c++ "$outside/runtime.cpp" -o linked/runtime
    pkg-config --cflags --libs --static llama | xargs c++ "$outside/runtime.cpp" -o linked/runtime-static -static
    LD_LIBRARY_PATH=$prefix/lib check_runtimes linked
}

way_engine_alone() {
    cp -r "$root/ggml" engine-source
    build_project engine-source engine-build -DBUILD_SHARED_LIBS=OFF
    cmake --install engine-build --prefix engine-prefix >/dev/null
    build_project "$outside" alone -DENGINE_ONLY=ON -DCMAKE_PREFIX_PATH="$work/engine-prefix"
    check_engines alone
}

# A repository of the working tree, so that uncommitted changes count. Debug compiles soonest.
way_fetch_content() {
    git init -q repository
    git -C repository --work-tree="$root" add CMakeLists.txt ggml llama
    git -C repository -c user.name=test -c user.email=test commit -qm Snapshot
    build_project "$outside" fetched -DCRIA_URL="file://$work/repository" -DCMAKE_BUILD_TYPE=Debug \
        -DCMAKE_C_FLAGS_DEBUG= -DCRIA_COMMIT="$(git -C repository rev-parse HEAD)"
    check_engines fetched
    check_runtimes fetched
}

cpack --config "$build/CPackConfig.cmake" -G TGZ -B tarball >/dev/null
mkdir "$prefix"
tar -xzf tarball/cria-*.tar.gz -C "$prefix" --strip-components=1
"$prefix/bin/llama-convert" "$checkpoint" --outtype f32 -o model.gguf --log-disable
for way in "${ways[@]}"; do
    echo "$way"
    "way_$way"
done
