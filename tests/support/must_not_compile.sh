#!/usr/bin/env bash
# Usage: must_not_compile.sh FILE COMPILER [FLAG...]
# Passes if the compiler refuses FILE with one error for each "// expect: " line, in the words that follow.
set -euo pipefail
file=$1
shift

fail() {
  echo "$file: $1" >&2
  exit 1
}

expected=$(sed -n 's|^// expect: ||p' "$file")
[[ -n $expected ]] || fail "it needs a line '// expect: MESSAGE'"

# Quoted source lines are left out, or an assertion that never fired could supply the words.
no_source=-fno-diagnostics-show-caret
[[ $("$1" --version) != *clang* ]] || no_source=-fno-caret-diagnostics

output=$(LC_ALL=C "$@" $no_source "$file" 2>&1) && fail "it compiles, and should not"
while read -r words; do
  [[ $output == *"$words"* ]] || fail "the compiler did not say '$words', but:"$'\n'"$output"
done <<<"$expected"
(($(grep -c 'error: ' <<<"$output") == $(wc -l <<<"$expected"))) || fail "further errors bury ours:"$'\n'"$output"
