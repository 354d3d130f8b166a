#!/usr/bin/env bash
# Refitting, updating with a new day, and comparing two models on the day after.
source "$(dirname "$0")/helpers.bash"
shop 80 20 >monday.csv
{ shop 90 21 && echo u1,novelty,1701728500; } >tuesday.csv
{ shop 90 22 && echo u1,novelty,1701728500 && echo u2,novelty,1701814900; } >wednesday.csv

"$cdib" train monday.csv "${small[@]}" --epochs 3 --refit --out monday --json >train.json
jq .settings train.json >chosen.json
"$cdib" train monday.csv --config chosen.json --epochs "$(jq .train.best_epoch train.json)" --split none --out direct
cmp monday direct
refuses 2 "--since" evaluate monday monday.csv

"$cdib" train tuesday.csv --from monday --out tuesday --json >train.json
# One day of all 90 users, the novelty, and the last ten events of the day before, which are newer than the model.
holds train.json '.train.targets == 101 and .train.epochs == 1 and .settings.width == 16'
refuses 2 "'novelty'" recommend monday --history novelty --unknown fail
"$cdib" recommend tuesday --history novelty --unknown fail
refuses 2 "nothing new" train tuesday.csv --from tuesday

for model in monday tuesday; do "$cdib" evaluate $model wednesday.csv --since 2023-12-05T20:00:00Z --json >$model.json 2>notes; done
! grep -q warning notes || fail "$(cat notes)"
holds monday.json '.test | .all.cases == 91 and .cold.cases == 1'
holds tuesday.json '.test | .all.cases == 91 and .cold.cases == 0'
"$cdib" evaluate tuesday wednesday.csv --since 2023-12-01 2>notes
says notes "may have learned them"

"$cdib" train monday.csv --model popularity --where item=i1 --where item=i2 --max-user-events 9 --split none --out few
"$cdib" evaluate few tuesday.csv --since 2023-12-04 --read-afresh 2>notes
says notes "which had --where item=i1 --where item=i2 --max-user-events 9"

# Trends: evaluation replays later events, and a request follows those of --recent.
"$cdib" train monday.csv "${small[@]}" --epochs 1 --split none --set trend_weight=2 --set trend_half_life=1 --out follower
"$cdib" evaluate follower wednesday.csv --since 2023-12-05T20:00:00Z --json >with.json
"$cdib" evaluate follower wednesday.csv --since 2023-12-05T20:00:00Z --no-trends --json >without.json
holds with.json '.protocol.trends and ($other[0].protocol.trends | not) and .test["mrr@20"] != $other[0].test["mrr@20"]' \
  --slurpfile other without.json
{ cat monday.csv && seq -f 'fan%.0f,i40,1701900000' 500; } >craze.csv
"$cdib" recommend follower --history i1 --recent craze.csv -k 1 --json >hits.json
holds hits.json '.items[0].id == "i40"'
seq -f 'late%.0f,i1,1801900000' 3 >>craze.csv
"$cdib" recommend follower --history i1 --recent craze.csv --keep-stray-dates 2>notes
says notes "counts have faded; it must hold all events of its last 12.0 days" # three half-lives of pairs
"$cdib" train monday.csv --model popularity --preset fast --out still
refuses 2 "follows no trends" recommend still --history i1 --recent craze.csv
