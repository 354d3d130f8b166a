#!/usr/bin/env bash
# Made-up files in the shapes of real ones, each of which is easy to misread.
source "$(dirname "$0")/helpers.bash"
cp -r "$(dirname "$0")"/../cases/* .

# run ARGUMENT...: the result goes to out.json, and the notes to out.err.
run() { "$cdib" "$@" --json >out.json 2>out.err || fail "$(cat out.err)"; }
train() { run train "$@" "${small[@]}"; }
# counts USERS ITEMS EVENTS ARGUMENT...
counts() {
  run inspect "${@:4}"
  holds out.json ".data | [.users, .items, .events] == [$1, $2, $3]"
}
spans() { holds out.json ".data | [.first_time, .last_time | todate] == [\"$1\", \"$2\"]"; }

train twin-events.csv --model sasrec --epochs 10
holds out.json '.test."ndcg@10" < 0.15 and .protocol.seen == "exclude"'
says out.err "210 events repeat"
train baskets.csv --model sasrec --epochs 10
holds out.json '.test."hr@10" < 0.25'

run inspect overlap.d
says out.err "visits_train_full.txt and overlap.d/visits_train_tr.txt overlap"

train future-date.d/day1.csv --model sasrec --epochs 2 --refit --out stray
says out.err "day1.csv, line 122: the event of user 'u3' on item 'i4' is dated 2099"
for day in 1 2; do grep -v 2099 future-date.d/day$day.csv >day$day.csv; done
train day1.csv --model sasrec --epochs 2 --refit --out clean
cmp stray clean
cmp <("$cdib" recommend stray --history i1 --recent future-date.d/day2.csv) <("$cdib" recommend clean --history i1 --recent day2.csv)
run train future-date.d/day2.csv --from stray
holds out.json '.train.targets == 60'
run inspect future-date.d/day1.csv --keep-stray-dates
holds out.json '.data.events == 121'

shop 30 12 >shop.csv
{ cat shop.csv && seq -f 'late%.0f,i1,4070908800' 6; } >placeholders.csv
counts 30 61 360 placeholders.csv
{ cat shop.csv && echo u1,i1,1700000000000; } >one-in-milliseconds.csv
counts 30 61 360 one-in-milliseconds.csv
holds out.json '.data.first_time == 1700000001'
{ cat shop.csv && echo me,i1,1730000000; } >one-later.csv # which may be true
counts 31 61 361 one-later.csv
says out.err "line 362: the event of user 'me'"

train id-respelling.d/day1.csv --model sasrec --epochs 1 --split none --out respelled
run train id-respelling.d/day2.csv --from respelled
says out.err "12 of the 12 items are new, and 12 seem only respelled"

train serve-columns.csv --user session_id --model popularity --out sessions
run recommend sessions --histories serve-columns.csv
(($(wc -l <out.json) == 18)) || fail "it did not answer for each session"

train filtered-seen.csv --min-rating 4 --model sasrec --epochs 1 --out rated
"$cdib" recommend rated --histories filtered-seen.csv -k 3 | cut -d, -f1,3 >recommended.csv
(($(wc -l <recommended.csv) > 30)) || fail "too few recommendations"
! cut -d, -f1,2 filtered-seen.csv | grep -xFf recommended.csv || fail "a rated item was recommended"

run inspect no-header-guess.tsv
says out.err "holds fractions"
counts 6 12 30 no-header-guess.tsv --item 5
run inspect history-column.tsv --user 2 --item 4
says out.err "holds lists"
for option in "" "--time 8"; do
  counts 6 12 30 weekday-times.tsv $option
  spans 2024-03-01T17:00:16Z 2024-03-09T04:08:51Z
done
counts 6 12 30 order-columns.tsv
spans 2017-10-16T00:00:00Z 2022-06-21T00:00:00Z
counts 6 12 30 json-array.jsonl --item events.aid --time events.ts
refuses 2 "holds lists" inspect list-cell.csv
refuses 2 --no-quotes inspect tsv-quotes.tsv
counts 6 11 30 tsv-quotes.tsv --no-quotes
counts 12 12 60 side-files.d
refuses 2 "'user_pseudo_id'" inspect device-id.csv
counts 6 12 30 device-id.csv --user user_pseudo_id
counts 6 11 30 time-forms.csv
spans 2024-03-01T20:00:00Z 2024-03-08T00:00:00Z

train event-types.csv --type event_type --target apply --split none --model sasrec --epochs 1
holds out.json '.train.targets == 20'
counts 15 "$(tail -n +2 session-gap.csv | cut -d, -f2 | sort -u | wc -l)" 45 session-gap.csv --session-gap 30m

train candidates.d/events.csv --model popularity --out scorer
warns "doesn't know 2 of the 9 items" recommend scorer --histories candidates.d/events.csv --candidates candidates.d/pairs.csv
sed '2{p;s/,i[0-9]*/,i3/;p;s/,i3/,i4/}' candidates.d/events.csv >with-all-items.csv
train with-all-items.csv --model sasrec --epochs 1 --no-trends --out scorer
ask=("$cdib" recommend scorer --histories candidates.d/events.csv --seen keep -k 99)
"${ask[@]}" --candidates candidates.d/pairs.csv | tail -n +2 | cut -d, -f1,3,4 >own.csv
(($("${ask[@]}" | cut -d, -f1,3,4 | grep -cxFf own.csv) == 9 && $(wc -l <own.csv) == 9)) || fail "$(cat own.csv)"

train attributes.d/events.csv --items attributes.d/items.csv --attributes genre --model sasrec --epochs 1 --out genres
run recommend genres --history i1 -k 99
holds out.json '["i12", "i13", "i14"] - [.items[].id] == []'
