#!/usr/bin/env bash
# Logs that aren't what they seem, shapes that people have, and what a model keeps of how its log was read.
source "$(dirname "$0")/helpers.bash"
shop 30 12 >shop.csv
"$cdib" inspect shop.csv --json >clean.json

rows() { tail -n +2 shop.csv | jq -Rc 'split(",") | {user: .[0], item: .[1], time: (.[2] | tonumber)}'; }
spelled() { echo "$1" && rows | jq -r "$2 | @tsv"; }
first_time() { "$cdib" inspect "$1" --json 2>/dev/null | jq .data.first_time; }

spelled $'user\titem\ttime' '[.user, .item, (.time | strftime("%a %b %d %H:%M:%S +0000 %Y"))]' >weekdays.tsv
same weekdays.tsv
spelled $'user\titem\ttime' '[.user, .item, .time / 86400 + 25569]' >serial.tsv
same serial.tsv
says same.err "day numbers"
spelled $'user\titem\ttime' '[.user, .item, (.time | strftime("%Y-%m-%d %H"))]' >hours.tsv
(($(first_time hours.tsv) == 1700000001 / 3600 * 3600)) || fail "times to the hour"
spelled $'user\titem\tday\tmonth\tyear' '[.user, .item, (.time | gmtime | .[2], .[1] + 1, .[0])]' >parts.tsv
(($(first_time parts.tsv) == 1700000001 / 86400 * 86400)) || fail "a date in three columns"
warns "may order the events" inspect <(sed '1s/time/order_number/; s/,17000/,/; s/,17/,/' shop.csv)

rows | jq -sc 'reduce .[] as $row ({}; .[$row.user] += [$row | del(.user)]) | to_entries[] | {events: .value, user: .key}' |
  sed 's/}$/,"note":"NaN","price":NaN}/' >nested.jsonl
echo '{"user": "idle", "events": []}' >>nested.jsonl
same nested.jsonl --item events.item --time events.time
refuses 2 "events.KEY" inspect nested.jsonl

tr , '\t' <shop.csv | sed '2~3s/$/\t"Open/; 3~3s/$/\t12" mix/; 1s/$/\ttitle/' >quotes.tsv
refuses 2 --no-quotes inspect quotes.tsv
same quotes.tsv --no-quotes

{ head -n 100 shop.csv | gzip && head -c 512 /dev/zero && tail -n +101 shop.csv | gzip && head -c 9 /dev/zero; } >padded.gz
same padded.gz
{ head -n 100 shop.csv | gzip && tail -n +101 shop.csv; } >appended.gz
refuses 2 "other bytes follow" inspect appended.gz

mkdir recbole days
cp shop.csv recbole/x.inter && printf 'item_id:token\tclass:token_seq\ni1\ta b\n' >recbole/x.item
same recbole
head -n 200 shop.csv >days/monday.csv && sed 2,180d shop.csv >days/tuesday.csv
warns "days/monday.csv and days/tuesday.csv overlap in 20 events" inspect days

refuses 2 "holds lists" inspect <(printf 'user,item\nu1,"[1, 2]"\nu2,"[2, 3]"\n')
warns "holds lists" inspect <(printf 'user,item\nu1,A1 A2 A3\nu2,A2 A3 A7\n')
warns "column 2 is taken for the item, but holds fractions" inspect <(tail -n +2 shop.csv | sed 's/,i/,51.1/')
warns "holds event types" inspect <(tail -n +2 shop.csv | sed 's/^/view,/')
warns "user 'u3' on item 'i4' is dated 2099" inspect <(cat shop.csv && echo u3,i4,4102358400)
seq -f 'bot,i1,1700%06.0f' 2000 | cat shop.csv - >crawled.csv
warns "user 'bot' has 2000 events, 84% of all" inspect crawled.csv
"$cdib" compare crawled.csv --models popularity --seeds 1 --out report >/dev/null
says report/report.html "has 2000 events"
refuses 2 "starts at time 2030-01-01T00:00:00Z, after the last event at 2023-11" train shop.csv --test-from 2030-01-01
refuses 2 "lower diffusion_steps" train shop.csv --preset paper --set diffusion_steps=200
refuses 2 "'user_pseudo_id' instead" inspect <(printf 'user_id,user_pseudo_id,item\nann,7,a\n,8,b\n')
refuses 2 "include 'u1', 'u2'" inspect shop.csv --where user=ann
refuses 2 "not UTF-8" train shop.csv --where $'user!=\xE9'

# A later log is read as the model's own was.
awk -F, -v OFS=, 'NR == 1 { print "user,visit,item,time,stars"; next } { print "a" NR % 3, $1, $2, $3, NR % 5 + 1 }' shop.csv >visits.csv
reading=(--user visit --min-rating 2 --max-user-events 50)
"$cdib" train <(head -n 300 visits.csv) "${reading[@]}" --split none --model sasrec --epochs 1 "${small[@]}" --out model
"$cdib" recommend model --histories visits.csv >kept.csv
cmp kept.csv <("$cdib" recommend model --histories visits.csv "${reading[@]}")
(($("$cdib" recommend model --histories visits.csv --read-afresh -k 1 | wc -l) == 4)) || fail "--read-afresh"
warns "user column 'visit' is absent" recommend model --histories shop.csv
awk 'BEGIN { for (i = 0; i < 60; ++i) print "a0,bot,spam," 1701000000 + i ",5" }' | cat visits.csv - >bot.csv
"$cdib" recommend model --history i1 -k 99 --recent bot.csv --read-afresh --user visit | grep -q spam || fail "no spam"
! "$cdib" recommend model --history i1 -k 99 --recent bot.csv | grep -q spam || fail "--recent ignores the filters"
"$cdib" train bot.csv --from model --out updated
"$cdib" inspect updated --json >updated.json
holds updated.json '.model | .reading.user == "visit" and .reading.min_rating == 2 and .filters.max_user_events == 50'
warns "seem only respelled, such as 'I" train <(sed '2,$s/,i/,I/' visits.csv) --from model
"$cdib" train <(head -n 300 shop.csv | grep -v ,17009) --model ddsr --split none --epochs 1 "${small[@]}" --out ddsr
warns "codes anew" train shop.csv --from ddsr
"$cdib" export --help >help.txt
says help.txt "unless, like Caser,"
warns "between spaces" recommend model --history i1,i2
