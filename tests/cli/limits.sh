#!/usr/bin/env bash
# The time limit, the sampled softmax and samples of cases all say what they did.
source "$(dirname "$0")/helpers.bash"
shop 300 30 >shop.csv

"$cdib" train shop.csv "${small[@]}" --set negatives=9 --set eval_cases=50 --time-limit 0.000001m --out model --json \
  >train.json 2>train.log
holds train.json '.train.out_of_time and .train.epochs == 1 and .protocol.negatives == 9 and .test.cases == 50'
holds train.json '.protocol.text | contains("a fixed sample of 50 of the 600")'
for words in "sampled softmax" "a fixed sample of 50" "time limit"; do says train.log "$words"; done
"$cdib" train shop.csv "${small[@]}" --set negatives=9 --set eval_cases=50 --time-limit 1e-9 --out more --resume &>/dev/null
[[ -f more.checkpoint ]] || fail "a run that is out of time left nothing to go on from"

"$cdib" evaluate model shop.csv --json >same.json 2>/dev/null
holds same.json '.test."mrr@20" == $train[0].test."mrr@20"' --slurpfile train train.json
"$cdib" evaluate model shop.csv --cases 0 --json >all.json 2>/dev/null
holds all.json '.test.cases == 600'

refuses 2 "--time-limit" train shop.csv --time-limit 3weeks
refuses 2 "--time-limit" train shop.csv --time-limit 0
"$cdib" train shop.csv "${small[@]}" --epochs 2 --refit --out unlimited &>/dev/null
"$cdib" train shop.csv "${small[@]}" --epochs 2 --refit --time-limit 1h --out ample &>/dev/null
cmp unlimited ample
"$cdib" train shop.csv "${small[@]}" --refit --time-limit 1e-9 --out scant 2>scant.log
(($(grep -c "The time limit ended training" scant.log) == 2)) && [[ -s scant ]] || fail "$(cat scant.log)"
refuses 1 "rows read, so nothing was trained" train <(echo user,item && yes u1,i1) --time-limit 1e-9
