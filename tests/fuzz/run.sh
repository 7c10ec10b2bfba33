#!/usr/bin/env bash
# run.sh [SECONDS [TARGET...]]: fuzzes each target under ASan and UBSan. Inputs that show a fault are left in
# build-fuzz/found; once it is mended, keep a small one in tests/fixtures/fuzz/TARGET.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source cmake/packages.sh
need "${build_needs[@]}" "${test_needs[@]}" program:clang:clang optional:libFuzzer:libclang-rt-dev
cmake --preset fuzz --log-level=WARNING
cmake --build build-fuzz --target fuzzer

seconds=${1:-300} targets=("${@:2}") status=0
((${#targets[@]})) || mapfile -t targets < <(build-fuzz/bin/fuzzer)
for target in "${targets[@]}"; do
    mkdir -p build-fuzz/found "build-fuzz/corpus/$target"
    # Running out of memory is an error that the code must report, so a huge request is to fail and not to abort.
    CRIA_FUZZ_TARGET=$target ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=1024 \
        build-fuzz/bin/fuzzer -max_total_time="$seconds" -timeout=60 -rss_limit_mb=4096 -malloc_limit_mb=2000000000 \
        -artifact_prefix="build-fuzz/found/$target-" "build-fuzz/corpus/$target" || status=1
done
exit $status
