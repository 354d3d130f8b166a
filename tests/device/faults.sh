#!/usr/bin/env bash
# Usage: faults.sh plant FOLDER SOURCE_DIR     copies the CUDA backend's headers, with faults that can be switched on
#        faults.sh find FOLDER PROGRAM         checks that the tests, built with that copy, fail under each fault
#
# Every barrier can be removed, and a few indices made wrong. One build serves them all: FAULT names a file and a line.
# The rig must also stop each of the tests' `mistakes`.
set -euo pipefail
folder=$2 headers=$2/cdib/backend/cuda

# mistake HEADER RIGHT WRONG
mistake() {
  local text
  text=$(<"$headers/$1")
  [[ $text == *"$2"* ]] || { echo "$1 no longer has '$2': choose another place for the fault" >&2 && exit 1; }
  printf '%s\n' "${text/"$2"/"(PLANTED ? $3 : $2)"}" >"$headers/$1"
}

plant() {
  mkdir -p "$headers"
  cp "$1"/include/cdib/backend/cuda/*.hpp "$headers"
  sed -i 's/__syncthreads();/if (!PLANTED) __syncthreads();/' "$headers"/*.hpp
  mistake tile.hpp 'c < from.cols' 'c <= from.cols'
  mistake attention.hpp 'key > horizon(query)' 'key > horizon(query) + 1'
  mistake cross_entropy.hpp 'first_row + block_x()' 'block_x()'
  mistake element_stages.hpp 'value.picked != nullptr' 'false'
  mistake chain.hpp 'a.begin == b.begin' 'true'
  mistake matmul.hpp 'left.stored.cols' 'left.stored.rows'
  cat >"$folder/operations.cpp" <<END
#include <cstdlib>
#include <string>
#define PLANTED [] { static const bool on = (__FILE__ ":" + std::to_string(__LINE__)).ends_with(std::getenv("FAULT")); return on; }()
#include "$1/tests/device/operations.cu"
END
}

find_faults() {
  local site cases subcases missed=0
  FAULT=none "$1" --minimal
  for site in $(cd "$headers" && grep -n PLANTED -- *.hpp | cut -d: -f1,2); do
    cases='*operations,*TF32*,*sample*'
    case $site in
      tile* | attention*) subcases=attention ;;
      ranking* | top_items*) subcases=ranking ;;
      small_matmul* | matmul* | linear*) subcases=linear ;;
      scatter_add*) subcases=scatter_add ;;
      first_places*) subcases=first_places ;;
      sampling*) subcases=sampling ;;
      chain* | element_stages* | fusion*) cases='chains*' ;;
      gru*) subcases=gru ;;
      cross_entropy*) subcases=cross_entropy ;;
      *) subcases='*' ;;
    esac
    if (FAULT=/$site "$1" --abort-after=1 --test-case="${cases}" --subcase="$subcases" && :) >log 2>&1; then
      echo "MISSED $site"
      missed=1
    else
      echo "found  $site"
    fi
  done
  FAULT=none "$1" --minimal --no-skip --test-case=mistakes --subcase=none
  for site in host_reads_device loop_reads_host stage_reads_host overrun unset_memory other_gpu; do
    (FAULT=none "$1" --no-skip --test-case=mistakes --subcase=$site && :) >log 2>&1 || true
    if grep -qE 'device rig:|AddressSanitizer|SIGSEGV|SIGFPE' log; then echo "found  $site"; else echo "MISSED $site" && missed=1; fi
  done
  return $missed
}

if [[ $1 == plant ]]; then plant "$3"; else find_faults "$3"; fi
