#!/usr/bin/env bash
# Failures name their cause, exit with the right code, and leave existing files alone.
source "$(dirname "$0")/helpers.bash"
shop 40 12 >shop.csv
"$cdib" train shop.csv "${small[@]}" --epochs 1 --out model
cp model model.before
train=(train "${small[@]}" --out model)

refuses 2 "missing.csv" "${train[@]}" missing.csv
sed '5s/,[0-9]*$/,soon/' shop.csv >broken.csv
refuses 2 "broken.csv, line 5" "${train[@]}" broken.csv
refuses 2 "0 events" "${train[@]}" shop.csv --min-user-events 100
refuses 2 "--frobnicate" "${train[@]}" shop.csv --frobnicate
refuses 2 "--model" "${train[@]}" shop.csv --model gpt
refuses 2 "epochs is 0" "${train[@]}" shop.csv --epochs 0
refuses 2 "unknown setting 'depth'" "${train[@]}" shop.csv --set depth=3
refuses 2 "KEY=VALUE" "${train[@]}" shop.csv --set dropout
echo '{"dropout": }' >config.json
refuses 2 "--config config.json" "${train[@]}" shop.csv --config config.json
refuses 1 "no longer finite" "${train[@]}" shop.csv --set learning_rate=1e30
cmp model model.before

# A setting that no model reads is no failure, but it is named.
"$cdib" train shop.csv "${small[@]}" --epochs 1 --model cdib-no-ib --set beta=5 >/dev/null 2>unread.err
says unread.err "warning: the setting beta has no effect, since cdib-no-ib doesn't read it"
"$cdib" compare shop.csv --models popularity --seeds 1 --set beta=5 --out unread >/dev/null 2>unread.err
says unread.err "warning: the setting beta has no effect, since none of these models reads it"

# A write that fails half way, here at a limit on the size of files.
(
  trap '' XFSZ
  ulimit -f 8
  refuses 1 "cannot write model" "${train[@]}" shop.csv --epochs 1 --seed 2
)
cmp model model.before
[[ $(ls -A | grep -c partial) == 0 ]] || fail "a temporary file was left"

refuses 2 "nowhere/model" train shop.csv --out nowhere/model
! grep -q epoch refused.err || fail "it trained before it checked --out"
refuses 2 "empty" train shop.csv --out ""
refuses 2 "would overwrite" train shop.csv --out ./shop.csv
mkdir logs && cp shop.csv logs
refuses 2 "lies in the folder" train logs --out logs/shop.csv
refuses 2 "would overwrite" export model --query-vectors users.npy --histories users.ids.txt
refuses 2 "--checkpoint" train shop.csv --resume

head -c 3000 model >cut
refuses 2 "truncated" recommend cut --history i1
cp model altered && printf 'oops' | dd of=altered bs=1 seek=20000 conv=notrunc status=none
refuses 2 "checksum" recommend altered --history i1
refuses 2 "not a safetensors file" evaluate shop.csv shop.csv
refuses 2 "'nothing'" recommend model --history i1 nothing --unknown fail
refuses 2 "'[i1]'" recommend model --history i2 '[i1]' --unknown fail
refuses 2 "--history" recommend model
printf 'item,reason\ni1,recalled\n' >deny.csv
refuses 2 "one id a line" recommend model --history i2 --deny deny.csv
shop 40 13 >later.csv
refuses 2 "--since" evaluate model later.csv
