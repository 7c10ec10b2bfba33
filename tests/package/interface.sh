#!/usr/bin/env bash
# interface.sh BUILD_FOLDER [--add]: every function and flag that tests/fixtures/interface lists is still there, and the
# lists have all that there are. --add puts new names on the lists. Nothing takes one off, since programs depend on it.
set -euo pipefail
export LC_ALL=C
build=$1 lists=$(dirname "${BASH_SOURCE[0]}")/../fixtures/interface status=0

names_of() {
    if [[ $1 == *.so ]]; then
        nm --dynamic --defined-only "$1" | awk '$2 == "T" { print $3 }'
    else
        "$1" --completion-bash | sed -n "s/.*local words=' *\(.*\)'/\1/p" | tr ' ' '\n'
    fi | sort -u
}

for file in "$build"/lib/lib{ggml,llama}.so "$build"/bin/{llama-*,rpc-server}; do
    [[ -e $file ]] || continue
    list=$lists/$(basename "$file" .so).txt
    names=$(names_of "$file")
    if [[ ${2:-} == --add ]]; then
        touch "$list"
        sort -u -o "$list" "$list" - <<<"$names"
    fi
    diff --label "listed in $list" --label "found in $file" -U0 "$list" - <<<"$names" || status=1
done
exit $status
