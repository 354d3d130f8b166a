#!/usr/bin/env bash
# Baskets, event types, the count baselines, and one model tested against another.
source "$(dirname "$0")/helpers.bash"

# Each customer orders every other day: two favourites, which are bought, and two items that are only viewed.
# A row is stamped up to 3 seconds after its order began.
orders() {
  awk -v spread="$1" 'BEGIN {
    print "user,item,time,order,kind"
    for (day = 0; day < 40; ++day)
      for (user = day % 2; user < 40; user += 2)
        for (row = 0; row < 4; ++row)
          printf "u%d,i%d,%d,o%d-%d,%s\n", user, row < 2 ? 2 * user + row : 100 + (7 * user + 11 * day + 29 * row) % 97,
            1700006400 + 86400 * day + 10 * user + spread * row, day, user, row < 2 ? "buy" : "view"
  }'
}
orders 0 >tied.csv
orders 1 >spread.csv

"$cdib" train tied.csv --model buy-again --split time --at 2 --out again --json >tied.json 2>notes
says notes "are a basket"
holds tied.json '.test.baskets | .cases == 200 and .["precision@2"] == 1 and .["recall@2"] == 0.5'
"$cdib" train spread.csv --basket order --model buy-again --split time --at 2 --json >spread.json
holds spread.json '.test.baskets == $tied[0].test.baskets' --slurpfile tied tied.json
"$cdib" train tied.csv --basket none --model popularity --split time --json >none.json
holds none.json '.test | (has("baskets") | not) and .untied.cases == 200 and .all.cases == 800'

typed=(tied.csv --type kind --target buy)
"$cdib" train "${typed[@]}" "${small[@]}" --epochs 2 --split time --out ours --json >typed.json
holds typed.json '.test | (.by_type | keys) == ["buy"] and .all.cases == 400 and .all["hr@10"] > 0.9'
"$cdib" evaluate ours tied.csv --type kind --json >again.json
holds again.json '.test.all == $typed[0].test.all' --slurpfile typed typed.json
refuses 2 "--type" train tied.csv --target buy
refuses 2 "view" train tied.csv --type kind --target bought
"$cdib" train tied.csv --where kind=buy --model popularity --seen exclude 2>notes
says notes "100% of the targets could not be recommended"

for model in recent-popularity item-knn pctm vstan ease; do
  "$cdib" train tied.csv --model $model --split time --refit --out $model >table
  says table "Counted $model with"
  "$cdib" recommend $model --history i2 i3 -k 4 --json >hits.json
  holds hits.json '.items | length == 4'
done
"$cdib" compare tied.csv --models buy-again,pctm --grid pctm_window=1,2 --seeds 1 --split time --out report >summary
says summary "buy-again, live"
says summary "basket precision@10"
"$cdib" train tied.csv --model pctm --config report/pctm.config.json --json >winner.json
holds report/results.json '.data[0].models[1].chosen.pctm_window | tonumber == $winner[0].settings.pctm_window' --slurpfile winner winner.json
holds report/results.json '.data[0].models | map(.live) == [true, false] and (.[1].settings | has("pctm_tau"))'

"$cdib" train tied.csv --model recent-popularity --split time --out popular
"$cdib" evaluate again tied.csv --against popular --gate --by-day --json >better.json
holds better.json '.against | .difference > 0.4 and .p < 1e-6 and .error > 0'
holds better.json '(.against.difference - .test.baskets["ndcg@10"] + .against.test.baskets["ndcg@10"] | fabs) < 1e-9'
holds better.json '.days | length == 10 and all(.cases == 80) and .[9].day == "2023-12-24"'
"$cdib" evaluate again tied.csv --against again --gate >table
says table "differs by +0.0000"
code=0
"$cdib" evaluate popular tied.csv --against again --gate --json >worse.json 2>notes || code=$?
((code == 3)) || fail "the gate's exit code is $code"
holds worse.json '.against.difference == -$better[0].against.difference' --slurpfile better better.json
refuses 2 "no cases" evaluate again tied.csv --against pctm --gate # which was refitted on them
"$cdib" train tied.csv --model pctm --out held
refuses 2 "may have learned them" evaluate held tied.csv --against pctm --gate
refuses 2 "no cases" evaluate again tied.csv --against popular --gate --since 2030-01-01
