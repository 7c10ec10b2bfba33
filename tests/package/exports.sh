#!/usr/bin/env bash
# exports.sh LIBRARY INCLUDE_FOLDER [OTHER_INCLUDE_FOLDER]: the library exports just the functions of its headers.
set -euo pipefail
library=$1 folder=$2

declared() {
    grep -LF '<memory>' "$folder"/*.h | sed 's/.*/#include "&"/' | cc -E -I"$folder" -I"${3:-$folder}" - |
        awk -v folder="\"$folder/" '/^# [0-9]/ { ours = index($0, folder) } ours && !/^#/' | tr '\n;' ' \n' |
        sed -nE 's/__attribute__\(\(noreturn\)\)//; s/.*visibility\("default"\)\)\) extern[^(]*[ *]([a-z_0-9A-Z]+) *\(.*/\1/p' |
        sort -u
}

exported() {
    nm --extern-only --defined-only "$library" | awk 'NF == 3 { print $3 }' | sort -u
}

[[ -n $(exported) ]]
diff --label declared --label exported -U0 <(declared "$@") <(exported)
