#!/usr/bin/env bash
# Usage: must_not_compile.sh FILE COMPILER [FLAG...]
# Passes if the compiler refuses FILE with the words after "// expect: " on its first line.
set -euo pipefail
file=$1
shift

fail() {
  echo "$file: $1" >&2
  exit 1
}

expected=$(sed -n '1s|^// expect: ||p' "$file")
[[ -n $expected ]] || fail "the first line must be '// expect: MESSAGE'"

# Quoted source lines are left out, or an assertion that never fired could supply the words.
no_source=-fno-diagnostics-show-caret
[[ $("$1" --version) != *clang* ]] || no_source=-fno-caret-diagnostics

output=$(LC_ALL=C "$@" $no_source "$file" 2>&1) && fail "it compiles, and should not"
[[ $output == *"$expected"* ]] || fail "the compiler did not say '$expected', but:"$'\n'"$output"
