#!/usr/bin/env bash
# The live ranker: new items, the headline of a split by time, --recent, a refit, and the model without a network.
source "$(dirname "$0")/helpers.bash"

# feed FIRST LAST: a made-up news feed. Each hour brings a story, which ten users then read over some hours.
feed() {
  awk -v first="$1" -v last="$2" 'BEGIN {
    print "user,item,time"
    for (hour = first; hour <= last; ++hour)
      for (reader = 0; reader < 10; ++reader)
        printf "u%d,s%d,%d\n", (7 * hour + 3 * reader) % 53, hour - reader % 3, 1700000000 + 3600 * hour + 60 * reader
  }'
}
feed 2 200 >week.csv
feed 201 210 >today.csv

"$cdib" train week.csv "${small[@]}" --epochs 2 --split time --out model --json >train.json
holds train.json '.protocol.ranker and .test.cold["hr@10"] > 0.8 and .train.ranker_seconds > 0'
"$cdib" evaluate model week.csv --json >evaluate.json
holds evaluate.json '.test.all == $train[0].test.all' --slurpfile train train.json
"$cdib" evaluate model week.csv --no-trends --json >alone.json
holds alone.json '(.protocol | .trends or .ranker | not) and .test.all["hr@10"] < 0.05'
"$cdib" train week.csv "${small[@]}" --epochs 2 --split time --no-trends --json >plain.json
holds plain.json '.test.all == $alone[0].test.all' --slurpfile alone alone.json

"$cdib" train week.csv --model counts --split time --out counts >table
[[ $(awk '$1 == "validation" { print $2 }' table) == $(jq .valid.all.cases train.json) ]] || fail "$(cat table)"
says table "validation, warm"
"$cdib" recommend counts --history s130 -k 1 --json >hits.json
holds hits.json '.items[0].id | ltrimstr("s") | tonumber > 135'

"$cdib" train week.csv "${small[@]}" --epochs 2 --split time --refit --out refit
"$cdib" train week.csv "${small[@]}" --epochs 2 --out per-user
for model in refit per-user counts; do
  "$cdib" recommend $model --history s205 --recent today.csv -k 3 --unknown fail --json >hits.json
  holds hits.json 'any(.items[]; .id == "s210")'
done
refuses 2 "'s205'" recommend refit --history s205 --recent today.csv --no-trends --unknown fail

printf 's3\ns209\n' >allowed
"$cdib" recommend refit --history s205 --recent today.csv --allow allowed --json >hits.json 2>notes
holds hits.json '[.items[].id] == ["s209", "s3"]'
! grep -q warning notes || fail "$(cat notes)"

echo 'u1,s3,4100000000' >>today.csv
"$cdib" recommend refit --history s205 --recent today.csv -k 3 --json >hits.json 2>notes
says notes "user 'u1' on item 's3' is dated 2099"
holds hits.json 'any(.items[]; .id == "s210")'
