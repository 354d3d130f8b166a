#!/usr/bin/env bash
# Usage: own_variant.sh PROGRAM
# A program that calls cli_main is the whole command, for its own variants and their settings.
source "$(dirname "$0")/../cli/helpers.bash"
shop 60 14 >shop.csv

"$cdib" train --help >help.out
says help.out "openness=0.2"
"$cdib" train shop.csv "${small[@]}" --epochs 1 --set openness=0.4 --out model --json >train.json
holds train.json '.model == "surprise" and .settings.openness == 0.4'
jq .settings train.json >settings.json
"$cdib" train shop.csv --config settings.json --out again >/dev/null
cmp model again
"$cdib" recommend model --history i1 >/dev/null

"$cdib" compare shop.csv --models surprise,sasrec --seeds 1 --epochs 1 "${small[@]}" --grid openness=0.1,0.3 --out out
holds out/results.json '[.runs[].point.openness] == ["0.1", "0.3", null] and .data[0].models[0].mask.positions > 0'
refuses 2 "this model adds openness" train shop.csv --set opennes=0.4
refuses 2 "unknown setting 'openness'" train shop.csv --model sasrec --set openness=0.4
refuses 2 "openness is 2" train shop.csv --set openness=2
refuses 2 "--model" train shop.csv --model cdib
