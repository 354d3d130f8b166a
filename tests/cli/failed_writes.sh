#!/usr/bin/env bash
# Each write, flush and rename fails in turn. Afterwards either the old or the new files are whole.
source "$(dirname "$0")/helpers.bash"
shop 60 14 >monday.csv
shop 70 18 >friday.csv
sasrec=(--model sasrec "${small[@]/#2/1}" --epochs 2)
"$cdib" train monday.csv "${sasrec[@]}" --split none --seed 5 --out base
"$cdib" train <(sed 1!s/,i/,other/ friday.csv) "${sasrec[@]}" --out earlier

lay_old_files() { rm -rf out && cp -r old out; }
mkdir old && cp earlier old/model
"$cdib" export earlier --item-vectors old/items.npy --histories monday.csv --query-vectors old/users.npy

# whole FILE...: together they are the old files or the new ones.
whole() {
  local version
  for version in old new; do
    cmp -s <(cd out && cat "$@") <(cd $version && cat "$@") && return
  done
  fail "call $call left $* neither old nor new"
}

# survives FEWEST_CALLS ARGUMENT...
survives() {
  lay_old_files && "$cdib" "${@:2}" &>log && rm -rf new && mv out new
  for ((call = 1; ; ++call)); do
    lay_old_files && rm -f call-failed
    local code=0
    LD_PRELOAD=$FAILING_CALLS CDIB_FAILING_CALL=$call "$cdib" "${@:2}" &>log || code=$?
    [[ -e call-failed ]] || break
    whole model items.npy items.ids.txt users.npy users.ids.txt
    [[ -z $(find out -name '.*') ]] || fail "call $call left $(ls -A out)"
    if ((code == 0)); then
      diff -rq -x 'run*' -x '*.checkpoint*' out new || fail "call $call failed without a word"
    else
      ((code == 1)) && says log "cannot write out/" || fail "call $call ended with $code"
      ! grep -q "error: cannot write out/run" log || fail "call $call: a checkpoint cost the model"
    fi
    # What is left of a checkpoint leads to the same model.
    if [[ -e out/run ]]; then "$cdib" "${@:2}" --resume &>log && cmp out/model new/model || fail "call $call: $(cat log)"; fi
  done
  ((call > $1)) || fail "only $call calls were tried"
}

survives 12 train friday.csv "${sasrec[@]}" --checkpoint out/run --out out/model
survives 16 train friday.csv "${sasrec[@]}" --refit --checkpoint out/run --out out/model
survives 8 train friday.csv --from base --threads 1 --out out/model
survives 20 export base --out out/model --item-vectors out/items.npy --histories friday.csv --query-vectors out/users.npy
