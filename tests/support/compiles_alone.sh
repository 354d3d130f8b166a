#!/usr/bin/env bash
# Usage: compiles_alone.sh prepare FOLDER "HEADER..." COMPILER [FLAG...]   precompiles these headers in FOLDER
#        compiles_alone.sh check FOLDER HEADER COMPILER [FLAG...]          passes if HEADER needs nothing before it
#
# A check starts from the first precompiled header that HEADER includes anyway, which can hide no missing include.
set -euo pipefail
action=$1 folder=$2 headers=$3
shift 3

prepare() {
  local header number=10
  rm -rf "$folder"
  mkdir -p "$folder"
  for header in $headers; do
    number=$((number + 1))
    echo "#include <$header>" >"$folder/$number.hpp"
    "$@" -x c++-header "$folder/$number.hpp" -o "$folder/$number.hpp.gch"
  done
}

check() {
  local included candidate part start=()
  included=$("$@" -M -MG -nostdinc -include "$headers" -x c++ /dev/null)
  for candidate in "$folder"/*.hpp; do
    part=$(sed 's/.*<\(.*\)>/\1/' "$candidate")
    if [[ $included == *"$part"* && $part != "$headers" ]]; then
      start=(-include "$candidate")
      break
    fi
  done
  "$@" -fsyntax-only "${start[@]}" -include "$headers" -x c++ /dev/null
}

"$action" "$@"
