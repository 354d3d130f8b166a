#!/usr/bin/env bash
# Comparisons in --where, and sessions.
source "$(dirname "$0")/helpers.bash"
cat >orders.csv <<'END'
user,item,time,quantity,note
ann,tea,2024-03-01 09:00,2,a>b
ann,cup,2024-03-01 09:30,-1,
ann,jam,2024-03-01 10:01,12,
bob,tea,2024-03-01 09:10,0,
END

# counts FILTER OPTION...
counts() {
  "$cdib" inspect orders.csv --json "${@:2}" >facts.json
  holds facts.json ".data | $1"
}
counts '.events == 2' --where 'quantity>0'
counts '.events == 3' --where 'quantity >= 0'
counts '.events == 1' --where 'quantity<=2' --where 'quantity>-1' --where 'user!=bob'
counts '.events == 1' --where 'note=a>b'
refuses 2 "put it in quotes" inspect orders.csv --where quantity
refuses 2 "COLUMN=VALUE" inspect orders.csv --where '>=1'
refuses 2 "needs a number" inspect orders.csv --where 'quantity<>1'

counts '.users == 3 and .events == 4' --session-gap 30m
counts '.users == 2' --session-gap 1h
refuses 2 "only an order" inspect orders.csv --time none --session-gap 30m
refuses 2 "--session-gap" inspect orders.csv --session-gap soon
