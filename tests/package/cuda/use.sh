#!/usr/bin/env bash
# Usage: use.sh SOURCE_DIR BUILD_DIR
# Builds a GPU program against an installed cdib, in the current folder. It must run, or say that there is no GPU.
set -euo pipefail
source=$1 build=$2

cmake --install "$build" --prefix installed >/dev/null
cmake -S "$source/tests/package/cuda" -B shop -DCMAKE_PREFIX_PATH="$PWD/installed" -DCMAKE_CUDA_ARCHITECTURES=80-virtual \
  -DCMAKE_CUDA_FLAGS=-Werror=all-warnings
cmake --build shop
shop/on_gpu 2>errors || grep "found no GPU" errors || { cat errors && exit 1; }
