#!/usr/bin/env bash
# The guide's nightly script, killed before each of its commands; a backtest, stopped and resumed; and inspecting a model.
source "$(dirname "$0")/helpers.bash"
script=$(cd "$(dirname "$0")/../../examples" && pwd)/nightly.sh
shop 80 20 >old.csv
shop 80 24 >new.csv
"$cdib" train old.csv "${small[@]}" --model sasrec --epochs 20 --split none --out first
"$cdib" inspect first --json >first.json
holds first.json '.model | .name == "sasrec" and .items == 61 and .last_time == 1701641680 and .has_ranker'
"$cdib" inspect first >table
says table "learned until    2023-12-03T22:14:40Z"

# In place of the command: it kills the script at the call whose number is in LAST_CALL.
mkdir bin
cat >bin/cdib <<END
#!/usr/bin/env bash
echo >>calls
if ((\$(wc -l <calls) == LAST_CALL)); then kill -KILL "\$(cat script.pid)" && exit 1; fi
exec "$cdib" "\$@"
END
chmod +x bin/cdib
nightly() {
  rm -f calls
  PATH=$PWD/bin:$PATH LAST_CALL=$2 bash -c 'echo $$ >script.pid && exec bash "$@"' _ "$script" new.csv "$1"
}
for call in 0 1 2 3 4 5 6; do
  mkdir "night$call" && cp first "night$call/current.safetensors"
  if ((call > 0)) && nightly "night$call" $call; then fail "call $call was never made"; fi
  nightly "night$call" 0 >gate
  cmp "night$call/live.safetensors" night0/live.safetensors
done
"$cdib" inspect night0/live.safetensors --json >live.json
holds live.json '.model.last_time == 1701987280'

backtest=(backtest new.csv "${small[@]}" --model sasrec --epochs 4 --every 2d --periods 3 --json)
"$cdib" "${backtest[@]}" >whole.json
holds whole.json '[.policies[].name] == ["frozen", "live", "update", "retrain"] and .counts.cases == 480'
holds whole.json '.policies | all(.periods | map(.cases) == [160, 160, 160]) and .[0].seconds == 0 and .[2].seconds > 0'
holds whole.json '.policies | (.[1:] | map(.periods[0]["ndcg@10"]) | unique | length) == 1'
"$cdib" backtest new.csv "${small[@]}" --model sasrec --epochs 4 --every 2d --periods 2 --since 2023-12-02 --out report >summary
"$cdib" "${backtest[@]}" --out report >resumed.json 2>notes
[[ $(grep -c ^Training notes) == 2 ]] || fail "$(cat notes)"
figures='[.policies[] | [.["ndcg@10"], .alone["ndcg@10"]]]'
holds resumed.json "$figures == (\$whole[0] | $figures)" --slurpfile whole whole.json
says report/backtest.html "<svg"
says summary "from counts, the ranker without any network"
refuses 2 "nothing to train on" backtest new.csv --every 2d --periods 40
refuses 2 "needs a log with times" backtest new.csv --time none --every 2d
