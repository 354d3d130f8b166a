#!/usr/bin/env bash
# Nothing that is secondary may cost the model.
source "$(dirname "$0")/helpers.bash"
shop 60 14 >shop.csv
train=("$cdib" train shop.csv --model sasrec "${small[@]}")
"${train[@]}" --epochs 2 --out expected

"${train[@]}" --epochs 2 --out full 2>/dev/full
"${train[@]}" --epochs 2 --out closed 2>&-
{ "${train[@]}" --epochs 2 --out piped 2>&1 >/dev/null; } > >(true)
for model in full closed piped; do cmp expected $model; done
{ "$cdib" compare shop.csv --models popularity --seeds 1 --out report 2>&1 >/dev/null; } > >(true)

# The lock holds the save up, as a slow disk would.
"${train[@]}" --epochs 200 --patience 200 --no-trends --out slow 2>progress &
until grep -qs epoch progress; do sleep 0.01; done
kill -STOP $! && exec 9>.slow.partial && flock 9 && kill -CONT $!
until grep -qs "epoch 200" progress; do sleep 0.01; done
kill -TERM $!
exec 9>&-
wait $! || true
[[ -s slow || -s slow.checkpoint ]] || fail "a signal after the last epoch cost the model"
rm progress

env --default-signal=HUP "${train[@]}" --epochs 100000 --patience 100000 --out hung 2>progress &
until grep -qs epoch\ \ \ 1 progress; do sleep 0.05; done
kill -HUP $!
code=0
wait $! || code=$?
[[ $code == 129 && -s hung.checkpoint ]] || fail "a hang-up ended with $code"

# The checkpoint is several times the model, which has no live state here.
"${train[@]}" --epochs 2 --no-trends --refit --out roomy
(
  ulimit -f $(($(wc -c <roomy) / 1024 + 2))
  "${train[@]}" --epochs 2 --no-trends --refit --out cramped 2>cramped.err
)
says cramped.err "goes on without that checkpoint"
cmp roomy cramped

"${train[@]}" --epochs 1 --split time --refit --checkpoint run --resume --out first
"${train[@]}" --epochs 6 --split time --refit --checkpoint run --resume --out resumed
"${train[@]}" --epochs 6 --split time --refit --out whole
cmp resumed whole

# Here the ids are larger than the vectors.
sed "2,\$s/,i/,$(printf 'x%.0s' {1..500})/" shop.csv >long.csv
"$cdib" train long.csv --model sasrec "${small[@]}" --epochs 1 --out long
"$cdib" export expected --item-vectors items.npy
cat items.npy items.ids.txt >before
(
  trap '' XFSZ
  ulimit -f 10
  refuses 1 "items.ids.txt" export long --item-vectors items.npy
)
cat items.npy items.ids.txt | cmp - before
