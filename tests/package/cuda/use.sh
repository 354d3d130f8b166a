#!/usr/bin/env bash
# Usage: use.sh SOURCE_DIR BUILD_DIR
# Builds a GPU program against an installed cdib, in the current folder. It must run, or say that there is no GPU.
set -euo pipefail
source=$1 build=$2

cmake --install "$build" --prefix installed >/dev/null
cmake -S "$source/tests/package/cuda" -B shop -DCMAKE_PREFIX_PATH="$PWD/installed" \
  "-DCMAKE_CUDA_ARCHITECTURES=75-virtual;80-virtual" # without and with tensor cores
cmake --build shop
shop/on_gpu 2>errors || grep "found no GPU" errors || { cat errors && exit 1; }

if cmake --build shop --target host_formula >refusal 2>&1; then
  echo "A formula without CDIB_SHARED compiles" && exit 1
fi
grep 'error.*calling a __host__ function' refusal || { cat refusal && exit 1; }

# An old toolkit is refused by name, or else passed over.
printf '#!/bin/sh\necho "Cuda compilation tools, release 12.2, V12.2.140"\n' >nvcc && chmod +x nvcc
library_alone=(-S "$source" -DCDIB_BUILD_{CLI,TESTS,BENCHMARKS}=OFF -DCDIB_MPI=OFF -DCDIB_CAN_DISPATCH=0)
CUDACXX=$PWD/nvcc cmake "${library_alone[@]}" -B old -DCDIB_CUDA=AUTO >said
grep "for the host alone" said
! CUDACXX=$PWD/nvcc cmake "${library_alone[@]}" -B old -DCDIB_CUDA=ON 2>said || exit 1
grep "needs CUDA 12.4 or later" said
