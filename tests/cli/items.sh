#!/usr/bin/env bash
# An item table through the command: attributes, titles and rules.
source "$(dirname "$0")/helpers.bash"
shop 60 14 >shop.csv
{
  echo 'sku,title,brand'
  for i in {0..59}; do echo "i$i,\"=HYPERLINK(\"\"x\"\") <b>$i</b>\",b$((i % 4))"; done
  printf 'fresh,"two\nlines",b1\n'
} >items.csv

"$cdib" train shop.csv --items items.csv --attributes brand --split time --epochs 1 "${small[@]}" --out model --json \
  >trained.json 2>trained.err
says trained.err "no row for the item 'i60'"
"$cdib" evaluate model shop.csv --json >again.json
holds again.json '.test["ndcg@10"] == $trained[0].test["ndcg@10"]' --slurpfile trained trained.json
"$cdib" inspect model | grep -q '^attributes *brand$' || fail "inspect doesn't name the attributes"

ask() { "$cdib" recommend model --items items.csv "$@"; }
echo 'later,Later,b1' >>items.csv
"$cdib" evaluate model shop.csv --items items.csv --against model --json >itself.json
holds itself.json '.against.difference == 0'
sed 's/,b\([0-3]\)$/,B\1/' items.csv >respelled.csv
"$cdib" train shop.csv --from model --items respelled.csv >/dev/null 2>update.err
says update.err "have lost 100% of their values, such as 'brand=b"
ask --history i1 -k 99 --only brand=b1 --seen exclude --show title,brand --json >only.json
holds only.json '.items | length == 16 and all(.show.brand == "b1") and any(.id == "fresh") and any(.id == "later")'
ask --history i1 --at-most brand=2 --deny <(echo i60) --show brand --json >quota.json
holds quota.json '[.items[].show.brand] | sort == ["b0", "b0", "b1", "b1", "b2", "b2", "b3", "b3"]'
ask --history i1 --candidates <(echo fresh) --show title >line.txt
says line.txt $'\ttwo lines'

printf 'user,item\nu1,i50\nu1,i51\nu2,i52\n' >own.csv
ask --histories shop.csv --candidates own.csv --seen keep --show title >own.out 2>own.err
[[ $(cut -d, -f1,3 own.out | sort | xargs) == 'u1,i50 u1,i51 u2,i52 user,item' ]] || fail "$(cat own.out)"
says own.out "\"'=HYPERLINK(\"\"x\"\") <b>52</b>\""
says own.err '58 of the 60 users'

"$cdib" compare shop.csv --items items.csv --attributes brand --models cdib,popularity --seeds 1 --epochs 1 \
  "${small[@]}" --out report >/dev/null
says report/report.html '&lt;b&gt;'
! grep -q '<b>[0-9]' report/report.html || fail "a title became markup"

refuses 2 "no column 'colour'" train shop.csv --items items.csv --attributes colour
refuses 2 "no column 'colour'" recommend model --history i1 --items items.csv --at-most colour=1
refuses 2 "takes COLUMN=N" recommend model --history i1 --items items.csv --at-most brand=few
refuses 2 "requires --items" recommend model --history i1 --only brand=b1
refuses 2 "would overwrite" train shop.csv --items items.csv --attributes brand --out items.csv
echo 'i7,Again,b0' >>items.csv
refuses 2 "line 65: the id 'i7' has a row already" recommend model --history i1 --items items.csv
