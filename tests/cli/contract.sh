#!/usr/bin/env bash
# The subcommands, their JSON and their agreement with each other.
source "$(dirname "$0")/helpers.bash"
shop 80 20 >shop.csv

names=(cdib cdib-no-lm cdib-no-dg cdib-no-ib cdib-random cdib-control cdib-club sasrec popularity
  gru4rec caser ips s-dro dros diffuasr-cg diffuasr-cf cl4srec duorec dcrec
  prefergrow-{hybrid,adaptive,pointwise,pairwise} dreamrec preferdiff diffrec ddsr
  ncl-sr ncl-sr-random ncl-sr-nce coserec ec4srec bert4rec narm lrurec
  counts recent-popularity buy-again item-knn pctm vstan ease)
[[ $("$cdib" models | cut -d' ' -f1 | xargs) == "${names[*]}" ]] || fail "the list of models"
"$cdib" --version | tail -n 1 | grep -qE '^vectors: (SSE2|AVX|AVX2|AVX-512|NEON)$' || fail "the version names no vectors"
"$cdib" inspect - --json <shop.csv >inspect.json
holds inspect.json '.data | .users == 80 and .items == 61 and .events == 1600'

for model in $("$cdib" models | cut -d' ' -f1); do
  "$cdib" train shop.csv --model "$model" "${small[@]}" --epochs 2 --at 3,10 --out "$model" --json >train.json 2>progress
  holds train.json '.model == $model and .train.targets == 1360 and .valid.cases == 80 and .test["hr@3"] <= .test["hr@10"]' \
    --arg model "$model"
  "$cdib" evaluate "$model" shop.csv --at 3,10 --json >evaluate.json
  holds evaluate.json '(.test | del(.seconds)) == ($train[0].test | del(.seconds)) and .protocol == $train[0].protocol' \
    --slurpfile train train.json
done

for preset in fast released paper; do
  "$cdib" train shop.csv --preset $preset "${small[@]}" --epochs 1 --out first --json >train.json 2>progress
  holds train.json '.train | .epochs == 1 and .seconds > 0 and .targets_per_second > 0'
  [[ $preset == fast ]] || holds train.json '.protocol | .seen == "keep" and .repeat_bias == false'
  says progress "epoch   1"
  says progress "--refit"
  ! grep -q $'\r' progress || fail "a progress bar without a terminal"
  jq .settings train.json >config.json
  "$cdib" train shop.csv --config config.json --out second >/dev/null
  cmp first second
done

for split in leave-one-out time users; do
  "$cdib" train shop.csv --model popularity --split $split --json >train.json
  holds train.json '.test.cases > 0 and .protocol.split == $split' --arg split $split
done
"$cdib" train shop.csv --model popularity --split none --json >train.json
holds train.json '.test.cases == 0 and .test["hr@10"] == null'

"$cdib" recommend cdib --history i1 i2 nothing -k 4 --json >hits.json
holds hits.json '(.items | length) == 4 and .unknown == 1 and .fell_back == false and (.items[0].id | startswith("i"))'
printf '\xef\xbb\xbfi1\r\ni5\r\n\r\n i6 \r\n' >allow.txt
echo i6 >deny.txt
"$cdib" recommend cdib --history i1 --seen exclude --allow allow.txt --deny deny.txt --json >hits.json
holds hits.json '[.items[].id] == ["i5"]'
"$cdib" recommend cdib --history --json >hits.json
holds hits.json '.fell_back and (.items | length) == 10'
"$cdib" recommend cdib --similar-to i3 -k 100 --json >hits.json
holds hits.json '(.items | length) == 60'
[[ $("$cdib" recommend cdib --histories shop.csv -k 3 --json | jq .user | sort -u | wc -l) == 80 ]] || fail "a line for each user"

"$cdib" export cdib --out served --item-vectors items.npy --query-vectors users.npy --histories shop.csv
grep -q u79u80 cdib || fail "the whole model has no user ids"
! grep -q u79u80 served || fail "the exported model has user ids"
cmp <("$cdib" recommend cdib --histories shop.csv) <("$cdib" recommend served --histories shop.csv)
says items.npy "(61, 16)"
says users.npy "(80, 16)"
[[ $(wc -l <items.ids.txt) == 61 && $(tail -n 1 users.ids.txt) == u80 ]] || fail "the vectors' ids"

printf '%s\n' user,item '@ann,=1+1' '@ann,-7' '@ann,-7' '@ann,"a,""b"""' '@ann,007' >odd.csv
"$cdib" train odd.csv --model popularity --split none --out odd
"$cdib" recommend odd --histories odd.csv >odd.out
diff odd.out - <<'END'
user,rank,item,score
'@ann,1,-7,2
'@ann,2,007,1
'@ann,3,'=1+1,1
'@ann,4,"a,""b""",1
END
"$cdib" recommend odd --histories odd.csv --json >odd.json
holds odd.json '.user == "@ann" and [.items[].id] == ["-7", "007", "=1+1", "a,\"b\""]'

"$cdib" demo "${small[@]}" --epochs 1 >demo.out
says demo.out popularity
says demo.out "we recommend"
says cdib-demo/report.html "What CDIB learned"
