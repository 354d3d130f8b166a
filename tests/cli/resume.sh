#!/usr/bin/env bash
# A run that is killed or interrupted, and resumed, ends with the bytes of one that never was.
source "$(dirname "$0")/helpers.bash"
shop 300 30 >shop.csv
train=("$cdib" train shop.csv "${small[@]}" --epochs 45 --patience 100)
"${train[@]}" --out whole >/dev/null 2>&1

# after_an_epoch SIGNAL DELAY ARGUMENT...: starts a run, and signals it that many milliseconds after an epoch has ended.
# Its progress goes through a pipe, so the wait doesn't depend on the machine's speed. Returns its exit code.
after_an_epoch() {
  local line progress pid
  "${train[@]}" "${@:3}" >/dev/null 2>progress.pipe &
  pid=$!
  exec {progress}<progress.pipe
  while read -r -u $progress line && [[ $line != epoch* ]]; do :; done
  sleep "$(printf '0.%03d' "$2")"
  kill "-$1" $pid 2>/dev/null || true
  cat <&$progress >last.log
  exec {progress}<&-
  wait $pid
}
mkfifo progress.pipe

RANDOM=1 kills=0
while ((kills < 20)); do
  code=0
  after_an_epoch KILL $((RANDOM % 60)) --checkpoint run --resume --out resumed 2>/dev/null || code=$?
  if ((code == 137)); then
    ((++kills))
  else
    # A fast machine may finish first: check that run, and start another.
    ((code == 0)) || fail "exit code $code: $(cat last.log)"
    cmp whole resumed
    rm run resumed
  fi
done
"${train[@]}" --checkpoint run --resume --out resumed >/dev/null 2>&1
cmp whole resumed
"$cdib" train <(shop 40 8) --model sasrec --epochs 1 "${small[@]}" --no-trends --train-on-validation --json >both.json
holds both.json '.protocol.trained_on_validation and .valid["ndcg@10"] == .train.history[0]["valid_ndcg@10"]'
shop 40 8 >brief.csv
"$cdib" compare brief.csv --models sasrec --seeds 1 --epochs 1 "${small[@]}" --no-trends --train-on-validation --json \
  --out both >compared.json
holds compared.json ".data[0].models[0].test[\"ndcg@10\"].mean == $(jq '.test["ndcg@10"]' both.json)"

refuses 2 "its settings.seed is 1, but this run's is 2" "${train[@]:1}" --checkpoint run --resume --seed 2

for signal in INT:130 TERM:143; do
  code=0
  after_an_epoch "${signal%:*}" 0 --out stopped --resume || code=$?
  ((code == ${signal#*:})) || fail "exit code $code after SIG${signal%:*}"
  says last.log "saved stopped.checkpoint"
  [[ ! -e stopped ]] || fail "an unfinished model was saved"
done
"${train[@]}" --out stopped --resume >/dev/null 2>last.log
! grep -q 'epoch   1 ' last.log || fail "it started again"
cmp whole stopped
[[ ! -e stopped.checkpoint ]] || fail "the checkpoint outlived its run"
