#!/usr/bin/env bash
# Neither prefixes nor logits are ever held whole, so these runs fit in little memory.
source "$(dirname "$0")/helpers.bash"
narrow=(--model sasrec --threads 1 --epochs 1 --set width=4 --set feed_forward=4 --set layers=1 --json)

# The logits of this one batch would take 720 MB, and the scores of the test cases 240 MB.
awk 'BEGIN { print "user,item"; for (i = 0; i < 60000; ++i) print (i < 6000 ? int(i / 6) : i) "," i }' >catalogue.csv
# Its prefixes, padded to 50 items, would take 400 MB.
shop 4000 500 >long.csv

# peak ARGUMENT...: the command's largest resident size in KiB. Its output goes to train.json.
peak() {
  command time --format=%M --output=peak.txt "$cdib" "$@" >train.json
  cat peak.txt
}
limit=150000

used=$(peak train catalogue.csv "${narrow[@]}" --set batch=4000)
((used < limit)) || fail "a large catalogue took $used KiB"
holds train.json '.data.items == 60000 and .test.cases == 1000'
used=$(peak train <(shop 30 12) "${narrow[@]}" --set negatives=1048576 --out model)
((used < limit)) || fail "many negatives took $used KiB"
used=$(peak recommend model --histories long.csv --no-trends -k 50000)
((used < limit)) || fail "a large k took $used KiB"
used=$(peak train long.csv "${narrow[@]}" --split none)
((used < limit)) || fail "long histories took $used KiB"
holds train.json '.train.targets == 1996000'
