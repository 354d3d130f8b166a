#!/usr/bin/env bash
# Usage: command.sh CDIB
# With a GPU, every variant trains on it and loads on the host. Without one, each says so and leaves no model.
set -euo pipefail
cdib=$1

awk 'BEGIN { print "user,item,time"; for (u = 0; u < 50; u++) for (t = 0; t < 20; t++) print u "," (u + 3 * t) % 41 "," t }' >log.csv
models=$("$cdib" models | awk '{ print $1 }')
[[ $models == *sasrec* ]]

for model in $models; do
  status=0
  "$cdib" train log.csv --model "$model" --backend cuda --epochs 2 --out "$model.safetensors" 2>errors || status=$?
  cat errors
  if ((status == 0)); then
    "$cdib" recommend "$model.safetensors" --history 1 4 --backend cuda
    "$cdib" evaluate "$model.safetensors" log.csv --backend host
  else
    ((status == 1))
    grep -q "found no GPU" errors
    [[ ! -e $model.safetensors ]]
  fi
done

# An input error keeps its exit code on its way out of the module.
status=0
"$cdib" recommend missing --history 1 --backend cuda || status=$?
((status == 2))
