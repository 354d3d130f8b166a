#!/usr/bin/env bash
# nightly.sh LOG FOLDER [OPTION...]: updates FOLDER/current.safetensors with the log's newer events, and exports it to
# FOLDER/live.safetensors unless the gate refuses it. The options say how to read the log, and ITEMS may name an item table.
# Kill it at any moment and run it again: every file changes in one step, and each step starts from those that are there.
set -euo pipefail
log=$1 folder=$2 reading=("${@:3}")
current=$folder/current.safetensors trial=$folder/trial.safetensors live=$folder/live.safetensors

last_time() { cdib inspect "$@" --json | grep -oP '"last_time": *\K-?\d+'; } # jq would round nanoseconds
learned=$(last_time "$current")
newest=$(last_time "$log" "${reading[@]}")
reading+=(${ITEMS:+--items "$ITEMS"})
if ((newest > learned)); then
  # The gate needs cases that neither model has learned, so a trial update leaves out the last quarter of the new time.
  cut=$((newest - (newest - learned) / 4))
  cdib train "$log" "${reading[@]}" --from "$current" --valid-from $cut --test-from $cut --out "$trial" >/dev/null
  cdib evaluate "$trial" "$log" "${reading[@]}" --since $cut --against "$current" --gate # a refusal ends the script with 3
  cdib train "$log" "${reading[@]}" --from "$trial" --out "$current" >/dev/null
fi
cdib export "$current" --out "$live"
