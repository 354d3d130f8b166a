#!/usr/bin/env bash
# A text encoder through the command: training, new items, updates and comparisons.
source "$(dirname "$0")/helpers.bash"
bert=$(dirname "$0")/../fixtures/text-model
shop 60 14 >monday.csv
{ shop 60 15 && echo u1,fresh,1701300000; } >tuesday.csv
{
  echo id,title,brand
  for i in {1..60}; do echo "i$i,Crème tea $i,b$((i % 3))"; done
  printf '%s\n' "fresh,green teapot,b1" "twin,GREEN TEAPOT,b1" "bare,,"
} >items.csv
reading=(--items items.csv --text-model "$bert")
training=(--model sasrec --epochs 1 "${small[@]}" "${reading[@]}")

if ! "$cdib" train monday.csv "${training[@]}" --text title --text-prefix 'a: ' --split none --out monday 2>notes; then
  says notes "built without utf8proc"
  echo "Skipped: this build has no utf8proc" && exit 77
fi
says notes "has no row for the item 'i0' (1 of the 61 have none)"
says notes "Encoded 60 texts"
"$cdib" inspect monday --json >info.json
holds info.json '.model | .item_vectors.width == 12 and .attributes.text == [] and .items == 61'
holds info.json '.model.item_text | .columns == ["title"] and .prefix == "a: "'

asking=(--history i1 -k 100 --json)
"$cdib" recommend monday "${asking[@]}" "${reading[@]}" >hits.json 2>notes
says notes "Encoded 2 texts"
holds hits.json '.items | map({(.id): .score}) | add | has("fresh") and .fresh == .twin and (has("bare") | not)'
"$cdib" export monday "${reading[@]}" --out larger
"$cdib" recommend larger "${asking[@]}" | cmp - hits.json
"$cdib" evaluate monday tuesday.csv --since 1701200000 "${reading[@]}" --json >scores.json
holds scores.json '.test.cold.cases == 0'

"$cdib" train tuesday.csv --from monday "${reading[@]}" --out tuesday
"$cdib" inspect tuesday --json >later.json
holds later.json '.model | .items == 62 and .item_text == $first[0].model.item_text' --slurpfile first info.json

"$cdib" train monday.csv "${training[@]}" --text title --attributes brand --out both
"$cdib" recommend both "${asking[@]}" >hits.json
holds hits.json 'any(.items[]; .id == "twin")'
"$cdib" compare monday.csv --models sasrec --seeds 1 --epochs 1 "${small[@]}" "${reading[@]}" --text title --out report
holds report/results.json '[.. | .item_vector_width? | values] == [12]'

"$cdib" models --all >models.txt
says models.txt ncl-sr-e5
"$cdib" compare monday.csv --models ncl-sr-e5,e5 --seeds 1 --epochs 2 --set warm_up=1 --set last_targets=1 --no-trends \
  "${reading[@]}" --text title --out tuned
holds tuned/results.json '[.runs[].status] == ["finished", "finished"]'
"$cdib" recommend "$(jq -r ".runs[0].file" tuned/results.json)" "${asking[@]}" >hits.json
holds hits.json '.items | length > 50'
refuses 2 "needs --items, --text and --text-model" train monday.csv --model e5

cp -R "$bert" other
jq '.do_lower_case = false' "$bert/tokenizer_config.json" >other/tokenizer_config.json
refuses 2 "another text encoder" recommend monday --history i1 --items items.csv --text-model other
refuses 2 "another text encoder" train tuesday.csv --from monday --items items.csv --text-model other
refuses 2 "the prefix 'a: '" train tuesday.csv --from monday "${reading[@]}" --text-prefix 'b: '
refuses 2 "give --items and --text-model" train tuesday.csv --from monday
refuses 2 "needs --text" train monday.csv "${training[@]}"
sed 's/,Crème[^,]*,/,,/' items.csv >blank.csv
refuses 2 "blank.csv has no text for the item" train monday.csv --items blank.csv --text title --text-model "$bert"
refuses 2 "is no folder" train monday.csv --items items.csv --text title --text-model intfloat/e5-small-v2
"$cdib" train monday.csv --model popularity --out plain
refuses 2 "trained with --text-model" recommend plain --history i1 "${reading[@]}"
